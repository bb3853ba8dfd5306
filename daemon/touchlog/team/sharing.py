"""What may leave the machine of one session. docs/team.md has the same rules as a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from touchlog.config import Share
from touchlog.known_agents import current_registry
from touchlog.masking import mask_text, masked
from touchlog.provenance.commands import command_of, folder_of
from touchlog.provenance.subjects import subjects_in
from touchlog.store import outgoing
from touchlog.store.calls import calls_that_may_commit, output_of
from touchlog.store.connection import Store
from touchlog.store.outgoing import OwnTouch
from touchlog.store.policy import Policy
from touchlog.team import wire
from touchlog.team.wire import LATEST_TIME, Folder, Head, Record
from touchlog.text import shorten
from touchlog_adapters.events import Op

Folders = dict[str, Folder | None]
"""All of a session's folders by their paths, the innermost first. One that is not listed has None."""

_NAME_LENGTH = 1000
_FIRST_CD = re.compile(r"\A\s*cd\s")
# A commit's message in a here-document is prose, in which "; ssh " or " -C" moves nothing.
_MESSAGE = re.compile(r"""(?ms)(\scommit\s[^\n;&|<]*<<-?\s*['"]?(\w+)['"]?[^\n]*\n).*?^\s*\2$""")
_MOVES = re.compile(
    r"(?:^|[;&|(\"'])\s*(?:cd|pushd|ssh|Set-Location)\s"
    r"|\s(?:-C|--git-dir|--work-tree)|\bGIT_DIR=",
    re.MULTILINE,
)


class Shareable(NamedTuple):
    head: Head
    records: list[Record]
    """They are not masked yet, which takes long and is left to those that have changed."""


def shareable(db: Store, session: str, folders: Folders, share: Share, policy: Policy) -> Shareable | None:
    """Of a session that began in a folder that is not listed, only its changes to listed ones go."""
    own = outgoing.own_session(db, session)
    if policy.excludes(own.cwd):
        return None
    listed = [folder for folder in folders.values() if folder]
    at_home = any(folder.is_home for folder in listed)
    with_text = at_home and share == "prompts" and policy.store_text
    calls = list(
        _calls(db, session, _Places(folders, policy), share != "paths" and policy.store_diffs, at_home)
    )
    if not at_home and not calls:
        return None
    records: list[Record] = [
        wire.Message(m.key, m.seq, _time(m.at), m.rank, m.shared, m.kind, m.starts_turn, m.text)
        for m in outgoing.own_prompts(db, session, with_text)
    ]
    records += calls
    records += _usage(db, session) if at_home else ()
    head = _head(own, listed, at_home, with_text)
    if times := [record.at for record in records if record.at is not None]:
        head.started_at, head.updated_at = min(times), max(times)
    return Shareable(head, records)


def mask(record: Record) -> Record:
    if isinstance(record, wire.Message) and record.text:
        return replace(record, text=mask_text(record.text))
    if isinstance(record, wire.Call) and (made := record.committed):
        record = replace(record, committed=replace(made, subjects=list(map(mask_text, made.subjects))))
    if isinstance(record, wire.Call) and any(touch.diff for touch in record.touches):
        return replace(
            record, touches=[replace(t, diff=t.diff and mask_text(t.diff)) for t in record.touches]
        )
    return record


class _Places:
    """In which listed repository a path lies."""

    def __init__(self, folders: Folders, policy: Policy) -> None:
        self._folders = [(f"{top}/", folder) for top, folder in folders.items()]
        self._policy = policy

    def folder_of(self, path: str) -> Folder | None:
        for top, folder in self._folders:
            if path.startswith(top):
                return None if self._policy.exclude and self._policy.excludes(path) else folder
        return None


def _head(session: outgoing.OwnSession, folders: list[Folder], at_home: bool, with_text: bool) -> Head:
    head = Head(session.agent, session.agent_session_id, folders, session.rank, model=session.model)
    head.parent_id, head.parent_call_id = session.parent, session.parent_call_id
    head.forked_from_id = session.forked_from
    if at_home:
        head.cwd, head.branch = session.cwd, session.branch and _name(mask_text(session.branch))
    if with_text and session.title:
        head.title = _name(masked(session.title, "title"))
    return head


def _calls(db: Store, session: str, places: _Places, with_diffs: bool, at_home: bool) -> Iterator[wire.Call]:
    touches: dict[int, list[wire.Touch]] = defaultdict(list)
    for own in outgoing.own_touches(db, session, with_diffs):
        if touch := _touch(own, places):
            touches[own.call].append(touch)
    committing = dict(_committing(db, session, places, with_subjects=with_diffs))
    for c in outgoing.own_calls(db, session, committing):
        if c.key in touches or c.key in committing or (at_home and c.tool_kind == "task"):
            yield wire.Call(
                *(c.key, c.seq, _time(c.at), c.rank, c.shared),
                *(c.call_id, c.tool, c.tool_kind or "other", c.icon or "default", c.status),
                *(_time(c.ended_at), committing.get(c.key), touches.get(c.key, [])),
            )


def _committing(
    db: Store, session: str, places: _Places, with_subjects: bool
) -> Iterator[tuple[int, wire.Committed]]:
    """By the calls' keys. A command that may have committed in another folder gives no subject."""
    for call in calls_that_may_commit(db, session):
        if not call.commits and not with_subjects:
            continue
        command = command_of(current_registry(), call) or ""
        steps = _MESSAGE.sub(r"\1", command)
        folder = folder_of(call, command) if _MOVES.search(steps) else call.cwd
        if not folder or not places.folder_of(f"{folder}/"):
            continue
        stays = not _MOVES.search(_FIRST_CD.sub("", steps, 1))
        subjects = subjects_in(command, output_of(db, call.id)) if with_subjects and stays else []
        if call.commits or subjects:
            yield call.key, wire.Committed(folder, call.commits.split(), subjects)


def _touch(own: OwnTouch, places: _Places) -> wire.Touch | None:
    """A move across the edge of what is listed shows only its inner end, and no text."""
    path, place = own.path, places.folder_of(own.path)
    if own.from_path:
        origin = places.folder_of(own.from_path)
        if not (origin and place and origin.remote == place.remote):
            op: Op = "write" if place else "delete"
            path, place = (path, place) if place else (own.from_path, origin)
            own = own._replace(op=op, from_path=None, added=None, removed=None, diff=None)
    if not place:
        return None
    relative = place.subfolder + path[len(place.path) + 1 :]
    return wire.Touch(
        *(path, place.remote, relative, own.op, own.from_path, own.via, own.confidence),
        *(own.added, own.removed, _time(own.at), own.diff),
    )


def _usage(db: Store, session: str) -> Iterator[wire.Usage]:
    for u in outgoing.own_usage(db, session):
        yield wire.Usage(
            *(u.key, u.seq, _time(u.at), u.rank, u.shared, u.model),
            *(u.input_tokens, u.output_tokens, u.cache_read_tokens, u.cache_write_tokens),
            *(u.cache_write_1h_tokens, u.service_tier, u.cost),
        )


def _time(at: int | None) -> int | None:
    return at if at is None or at <= LATEST_TIME else None


def _name(text: str) -> str:
    return shorten(text, _NAME_LENGTH)
