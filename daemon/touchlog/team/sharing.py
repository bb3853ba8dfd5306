"""What may leave the machine of one session. docs/team.md has the same rules as a table."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

from touchlog.history.commands import command_of
from touchlog.history.subjects import subjects_in
from touchlog.repos.ignored import Ignored
from touchlog.settings.config import Share
from touchlog.store.connection import Store
from touchlog.store.exchange import outgoing
from touchlog.store.exchange.outgoing import OwnTouch, Selection
from touchlog.store.reading.calls import call_of, output_of
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.rows import RecordRow
from touchlog.team import wire
from touchlog.team.places import Places
from touchlog.team.wire import LATEST_TIME, Head, Record
from touchlog.text.masking import Masker
from touchlog.text.plain import shorten, storable
from touchlog_adapters import shell
from touchlog_adapters.events import Kind, Op, Status

_NAME_LENGTH = 1000


class Shareable(NamedTuple):
    """It is not masked yet."""

    head: Head
    records: list[Record]


def shareable(db: Store, chosen: Selection, places: Places, share: Share, policy: Policy) -> Shareable | None:
    """Of a session that began in a folder that is not listed, only its changes to listed ones go."""
    own = outgoing.own_session(db, chosen.session)
    calls = list(_calls(db, chosen, places, with_diffs=share != "paths" and policy.store_diffs))
    if not places.home and not calls and chosen.keys is None:
        return None
    with_text = places.home is not None and share == "prompts" and policy.store_text
    records: list[Record] = [*_messages(db, chosen, places, with_text), *calls, *_usage(db, chosen, places)]
    for record in records:
        if record.branch and not places.is_at_home(record.seq):
            record.branch = None
    return Shareable(_head(own, places, with_text), records)


def withhold(db: Store, shared: Shareable, session: str, ignored: Ignored) -> None:
    calls = (record for record in shared.records if isinstance(record, wire.Call))
    if touches := [touch for call in calls for touch in call.touches if touch.diff]:
        withheld = ignored.among(db, session, (path for one in touches for path in (one.path, one.from_path)))
        for touch in touches:
            if touch.path in withheld or touch.from_path in withheld:
                touch.diff = None


def mask(shared: Shareable, masker: Masker) -> None:
    head = shared.head
    branches = {head.branch, *(record.branch for record in shared.records)}
    masked = {branch: branch and shorten(masker.text(branch), _NAME_LENGTH) for branch in branches}
    head.branch = masked[head.branch]
    head.title = head.title and shorten(masker.data(head.title, "title"), _NAME_LENGTH)
    for record in shared.records:
        record.branch = masked[record.branch]
        if isinstance(record, wire.Message):
            record.text = record.text and masker.text(record.text)
        elif isinstance(record, wire.Call):
            if record.committed:
                record.committed.subjects = list(map(masker.text, record.committed.subjects))
            for touch in record.touches:
                if touch.diff:
                    names = (touch.path, touch.from_path or touch.path)
                    touch.diff = masker.text(touch.diff, max(names, key=masker.holds))


def _head(session: outgoing.OwnSession, places: Places, with_text: bool) -> Head:
    """A title and a branch have no time, so they go only if the session's folder was listed throughout."""
    head = Head(session.agent, session.agent_session_id, places.folders(), session.rank, model=session.model)
    head.parent_id, head.parent_call_id = session.parent, session.parent_call_id
    head.forked_from_id = session.forked_from
    if places.home and places.home.is_whole:
        head.cwd, head.branch = session.cwd, session.branch
        head.title = session.title if with_text else None
    elif places.home:
        head.cwd = places.home.path
    return head


def _messages(db: Store, chosen: Selection, places: Places, with_text: bool) -> Iterator[wire.Message]:
    for m in outgoing.own_prompts(db, chosen):
        text = m.text if with_text and places.is_at_home(m.seq) else None
        if m.starts_turn or text:
            yield wire.Message(*_identity(m), cast(Kind, m.kind), m.starts_turn, text)


def _calls(db: Store, chosen: Selection, places: Places, with_diffs: bool) -> Iterator[wire.Call]:
    touches: dict[int, list[wire.Touch]] = defaultdict(list)
    for own in outgoing.own_touches(db, chosen, with_diffs):
        if touch := _touch(own, places):
            touches[own.call].append(touch)
    for c, may_commit in outgoing.own_calls(db, chosen):
        made = _committed(db, chosen.session, c.key, places, with_diffs) if may_commit else None
        if made or c.key in touches or (c.tool_kind == "task" and places.is_at_home(c.seq)):
            yield wire.Call(
                *_identity(c),
                *(c.call_id, c.tool, c.tool_kind or "other", c.icon or "default", cast(Status, c.status)),
                *(_time(c.ended_at), made, touches.get(c.key, [])),
            )


def _committed(
    db: Store, session: str, key: int, places: Places, with_subjects: bool
) -> wire.CommitsMade | None:
    """Only if each step that commits is known to run in one listed folder, and each subject has its step."""
    call = call_of(db, session, key)
    if not call or not (call.commits or with_subjects):
        return None
    command, output = command_of(call), output_of(db, call.id)
    outcome = shell.Outcome(0 if call.status == "ok" else None, output)
    folders = (
        shell.commit_folders(command, call.cwd, outcome, os.path.expanduser("~")) if command else [call.cwd]
    )
    folder = storable(folders[0] or "") if len(set(folders)) == 1 else None
    if not folder or not places.has_folder(folder, call.seq):
        return None
    subjects = subjects_in(command, output) if command and with_subjects else []
    subjects = list(map(storable, subjects)) if len(subjects) <= len(folders) else []
    return wire.CommitsMade(folder, call.commits.split(), subjects) if call.commits or subjects else None


def _touch(own: OwnTouch, places: Places) -> wire.Touch | None:
    """A move across the edge of what is listed shows only its inner end, and no text."""
    path, place = own.path, places.of_file(own.path, own.seq, own.id)
    if own.from_path:
        origin = places.of_file(own.from_path, own.seq, own.id)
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


def _usage(db: Store, chosen: Selection, places: Places) -> Iterator[wire.Usage]:
    for u in outgoing.own_usage(db, chosen) if places.home else ():
        if places.is_at_home(u.seq):
            tokens = (u.input_tokens, u.output_tokens, u.cache_read_tokens, u.cache_write_tokens)
            pricing = (u.service_tier, u.cost, u.provider and shorten(u.provider, _NAME_LENGTH))
            yield wire.Usage(*_identity(u), u.model, *tokens, u.cache_write_1h_tokens, *pricing)


def _identity(row: RecordRow) -> tuple[int, int, int | None, int, int, str | None]:
    return row.key, row.seq, _time(row.at), row.rank, row.shared, row.branch


def _time(at: int | None) -> int | None:
    return at if at is None or at <= LATEST_TIME else None
