"""Sessions and messages, in one form for all of opencode's layouts. Parts keep the shape of 1.x."""

from typing import Any

from msgspec import Struct

from touchlog_adapters.agents.opencode import ids
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_count, as_dict, as_text, as_time

Part = dict[str, Any]
_NO_TOKENS = Tokens()


class Session(Struct):
    id: str
    created: int
    updated: int
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    parent: str | None = None
    forked_from: str | None = None
    worktree: str | None = None


class Message(Struct):
    """What the person sent, or one request to the model with the calls that it made."""

    id: str
    session: str
    role: str
    created: int
    seq: int
    parts: list[Part] = []
    completed: int | None = None
    model: str | None = None
    cwd: str | None = None
    root: str | None = None
    tokens: Tokens = _NO_TOKENS
    error: str | None = None
    is_summary: bool = False
    is_abandoned: bool = False
    """A later step has begun, so whatever still runs in this one was cut off by a crash."""
    damage: list[Exception] = []
    """Why parts are missing."""

    @property
    def is_open(self) -> bool:
        """Whether it is still to change. A message can be completed just ahead of its last call."""
        states = (as_dict(part.get("state")).get("status") for part in self.parts)
        is_unfinished = not self.completed or "running" in states or "pending" in states
        return self.role == "assistant" and is_unfinished and not self.is_abandoned

    def is_copy_in(self, session: Session) -> bool:
        """A fork's copies keep their times, but get new ids.

        A message of the session's own is older than the session only if the clock was set back, and then
        so is its id.
        """
        return self.created < session.created and not ids.was_made_for(self.id, self.created)


def session_from(info: dict[str, Any]) -> Session:
    created = required_time(info["time"]["created"])
    return Session(
        info["id"],
        created,
        as_time(info["time"].get("updated")) or created,
        directory=absolute(info.get("directory") or as_dict(info.get("location")).get("directory")),
        title=as_text(info.get("title")),
        version=as_text(info.get("version")),
        parent=as_text(info.get("parentID")),
    )


def message_from(name: str, session: str, info: dict[str, Any]) -> Message:
    role, path, error = str(info["role"]), as_dict(info.get("path")), as_dict(info.get("error"))
    created = required_time(info["time"]["created"])
    return Message(
        name,
        session,
        role,
        created,
        # An answer can begin in the millisecond of its question.
        seq=created * 1000 + (100 if role == "assistant" else ids.ordinal(name)),
        completed=as_time(info["time"].get("completed")),
        model=as_text(info.get("modelID")),
        cwd=absolute(path.get("cwd")),
        root=absolute(path.get("root")),
        tokens=tokens_from(info),
        error=as_text(as_dict(error.get("data")).get("message")) or as_text(error.get("name")),
        is_summary=info.get("summary") is True,
    )


def tokens_from(info: dict[str, Any], reasoning_apart: bool = False) -> Tokens:
    """Early releases count reasoning as output and later ones apart from it; `total` tells which."""
    used = as_dict(info.get("tokens"))
    cache, reasoning = as_dict(used.get("cache")), as_count(used.get("reasoning"))
    tokens = Tokens(used.get("input"), used.get("output"), cache.get("read"), cache.get("write"))
    is_apart = reasoning_apart or as_count(used.get("total")) >= sum(map(as_count, tokens[:4])) + reasoning
    if reasoning and is_apart:
        tokens = tokens._replace(output=as_count(tokens.output) + reasoning)
    provider = info.get("providerID") or as_dict(info.get("model")).get("providerID")
    return tokens._replace(cost=info.get("cost"), provider=provider)


def start_of(part: Part, message: Message) -> int:
    """When a part was begun: by its id, unless that was made later, for a fork's copy."""
    times = as_dict(part.get("time")) or as_dict(as_dict(part.get("state")).get("time"))
    recorded = as_time(times.get("start")) or message.created
    return min(recorded, ids.made_at(part.get("id"), message.created) or recorded)


def required_time(value: object) -> int:
    if (at := as_time(value)) is None:
        raise ValueError("not a time")
    return at
