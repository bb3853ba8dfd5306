"""The messages of opencode 2, which its database and its exports share, put into the form of 1.x.

The shapes are those of packages/schema/src/session-message.ts in opencode's source.
"""

from collections.abc import Iterable
from typing import Any

from touchlog_adapters.agents.opencode.records import Message, Part, Session, tokens_from
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_count, as_dict, as_list, as_text, as_time, joined_text

SILENT_TYPES = (
    "agent-switched",
    "model-switched",
    "location-switched",
    "idle",
    "synthetic",
    "system",
    "skill",
)
"""Bookkeeping, and text that nobody typed."""

_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"


def fill(message: Message, data: dict[str, Any], session: Session) -> None:
    """Give a message the role and the parts that 1.x would have. An unknown type stays as its role."""
    kind = message.role
    message.model = as_text(as_dict(data.get("model")).get("id"))
    message.tokens = tokens_from(data, reasoning_apart=True)
    message.error = as_text(as_dict(data.get("error")).get("message"))
    if kind == "user":
        text = data["text"].removeprefix(_SUBAGENT_PREAMBLE) if session.parent else data["text"]
        files = [{"type": "file", "mime": as_dict(file).get("mime")} for file in as_list(data.get("files"))]
        message.parts = [{"type": "text", "text": text}, *files]
    elif kind == "assistant":
        message.completed = as_time(as_dict(data.get("time")).get("completed"))
        message.parts = [_part(as_dict(content)) for content in as_list(data.get("content"))]
        if names := as_list(as_dict(data.get("snapshot")).get("files")):
            message.root = session.worktree if session.worktree != "/" else None
            message.parts.append({"type": "patch", "files": [absolute(name, message.root) for name in names]})
    elif kind == "shell":
        state = {"status": "completed", "input": {"command": data["command"]}}
        message.role, message.completed = "assistant", message.created
        message.parts = [{"type": "tool", "tool": "shell", "callID": "", "state": state, "byUser": True}]
    elif kind == "compaction":
        message.role, message.is_summary = "assistant", True
        if data.get("status") != "running":
            message.completed = message.created
            message.parts = [{"type": "text", "text": data.get("summary")}]


def background_shells(message: Message) -> dict[str, Part]:
    """The calls of a step that went on in the background, by the ids of their shells."""
    states = ((part, as_dict(as_dict(part.get("state")).get("metadata"))) for part in message.parts)
    return {str(known.get("shellID")): part for part, known in states if known.get("status") == "running"}


def end_in_background(call: Part, notice: dict[str, Any]) -> None:
    """Give a call the end that a later `synthetic` message tells."""
    state, told = call["state"], as_dict(notice.get("metadata"))
    output = (as_text(notice.get("text")) or "").partition('">\n')[2].removesuffix("\n</shell>")
    state["metadata"], state["output"] = {"exit": told.get("exit")}, output
    state["time"]["end"] = as_dict(notice.get("time")).get("created")


def title_request(session: Session, at: int, totals: Tokens, requests: Iterable[Tokens]) -> Message | None:
    """The request for a session's title has no message, so it is what the others leave of the totals."""
    rest = [as_count(count) for count in totals[:4]]
    cost = totals.cost if isinstance(totals.cost, int | float) else 0
    largest = 0
    for request in requests:
        counts = [as_count(count) for count in request[:4]]
        rest = [left - count for left, count in zip(rest, counts, strict=True)]
        cost -= request.cost if isinstance(request.cost, int | float) else 0
        largest = max(largest, sum(counts))
    # More than that are undone turns, which were counted if they were read in time.
    if min(rest) < 0 or not 0 < sum(rest) <= largest:
        return None
    tokens = Tokens(*rest)._replace(cost=round(cost, 9))
    return Message("title", session.id, "assistant", at, at * 1000, completed=at, tokens=tokens)


def _part(content: dict[str, Any]) -> Part:
    times = as_dict(content.get("time"))
    span = {"start": times.get("created"), "end": times.get("completed")}
    if content.get("type") != "tool":
        return {"type": content.get("type"), "text": content.get("text"), "time": span}
    state = as_dict(content.get("state"))
    error = as_dict(state.get("error"))
    return {
        "type": "tool",
        "tool": content.get("name"),
        "callID": content.get("id"),
        "state": {
            "status": "pending" if state.get("status") == "streaming" else state.get("status"),
            "input": state.get("input"),
            "output": joined_text(state.get("content")),
            "metadata": state.get("metadata"),
            "error": error.get("message"),
            "denied": error.get("type") == "permission.rejected",
            "time": span,
        },
    }
