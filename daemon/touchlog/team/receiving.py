"""Turn what a teammate pushed into rows for this store. None of it is trusted."""

import re
from typing import NamedTuple

import msgspec

from touchlog.history.subjects import as_input
from touchlog.store.connection import Store
from touchlog.store.exchange.foreign import ForeignSession
from touchlog.store.places import repositories
from touchlog.store.places.repositories import COPY_KEY, ROOT_KEY, Placement
from touchlog.store.writing.batch import SessionRows, result_weight
from touchlog.store.writing.facts import Facts
from touchlog.store.writing.rows import CallRow, MessageRow, Result, TouchRow, UsageRow
from touchlog.team import wire
from touchlog.team.listing import Patterns
from touchlog.team.wire import Folder, Head, Record
from touchlog.text.terms import is_unspaced
from touchlog.trees import is_absolute

_RECORDS: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
# `..` would lead a path out of its repository once it is joined to a folder here.
_ODD_STEP = re.compile(r"/(?:\.\.?)?(?:/|\Z)")


class Received(NamedTuple):
    session: ForeignSession | None
    """Its placements are still to be made from `folders`."""
    folders: list[Folder]
    skipped: int
    """How many records or touches were not as a store would have sent them."""


def receive(session: str, head_json: str, bodies: list[str], patterns: Patterns) -> Received:
    """Only what lies in repositories that are listed here too, by the same rules as in sharing.py."""
    try:
        head = msgspec.json.decode(head_json, type=Head)
    except (msgspec.DecodeError, RecursionError):
        return Received(None, [], len(bodies))
    folders = [folder for folder in head.folders if folder.remote in patterns and _is_sound(folder)]
    if not folders:
        return Received(None, [], len(bodies))
    reader = _Reader(head, folders, patterns)
    for body in bodies:
        try:
            reader.add(_RECORDS.decode(body))
        except (msgspec.DecodeError, RecursionError):
            reader.skipped += 1
    for rows in (reader.rows.messages, reader.rows.usage):
        rows.sort(key=lambda row: row.seq)
    for call in sorted(reader.calls, key=lambda call: call[0].seq):
        reader.rows.calls += call
    given = ForeignSession(session, head.agent, _facts(head, reader.at_home), reader.rows, [])
    return Received(given, folders, reader.skipped)


def placement_of(db: Store, session: str, folder: Folder) -> Placement:
    """A teammate's word can add a repository, but never join two that are known here."""
    keys = [folder.remote, *([ROOT_KEY + folder.root_commit] if folder.root_commit else [])]
    known = (repo for key in keys if (repo := repositories.repository_known_by(db, key)))
    repo = next(known, None) or repositories.register(db, keys)
    return Placement(session, folder.path, repo, "told", folder.subfolder)


class _Reader:
    def __init__(self, head: Head, folders: list[Folder], patterns: Patterns) -> None:
        self.rows = SessionRows(head.agent_session_id)
        self.calls: list[tuple[CallRow, Result]] = []
        self.skipped = 0
        self.at_home = any(folder.is_home for folder in folders)
        self._keys: set[int] = set()
        self._tops = tuple(f"{folder.path}/" for folder in folders)
        self._unwanted = {folder.remote for folder in head.folders if folder.remote not in patterns}

    def add(self, r: Record) -> None:
        if r.key in self._keys:
            self.skipped += 1
            return
        self._keys.add(r.key)
        r.branch = r.branch if self.at_home else None
        if isinstance(r, wire.Call):
            self._add_call(r)
        elif isinstance(r, wire.Message) and (self.at_home or r.starts_turn):
            text = r.text if self.at_home else None
            unspaced = int(bool(text and is_unspaced(text)))
            row = MessageRow(
                r.key, r.rank, r.seq, r.at, r.shared, r.kind, r.branch, r.starts_turn, unspaced, text
            )
            self.rows.messages.append(row)
        elif isinstance(r, wire.Usage) and self.at_home:
            tokens = (r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens)
            rest = (r.cache_write_1h_tokens, r.service_tier, r.cost, r.provider)
            self.rows.usage.append(
                UsageRow(r.key, r.rank, r.seq, r.at, r.shared, "usage", r.branch, r.model, *tokens, *rest)
            )

    def _add_call(self, c: wire.Call) -> None:
        wanted = [touch for touch in c.touches if touch.remote not in self._unwanted]
        touches = tuple(
            TouchRow(t.path, t.op, t.from_path, t.via, t.confidence, t.added, t.removed, t.at, t.diff)
            for t in wanted
            if self._is_inside(t.path) and (t.from_path is None or self._is_inside(t.from_path))
        )
        self.skipped += len(wanted) - len(touches)
        made = c.committed if c.committed and self._is_inside(f"{c.committed.folder}/.git") else None
        if touches or made or self.at_home:
            names = (c.call_id, c.tool, c.tool_kind, c.icon, made.folder if made else None)
            row = CallRow(c.key, c.rank, c.seq, c.at, c.shared, "call", c.branch, *names, 0, None, None, None)
            if made and made.subjects:
                row.text, row.input = "; ".join(made.subjects), as_input(made.subjects)
                row.unspaced = int(is_unspaced(row.text))
            ending = (
                result_weight(c.status),
                c.status,
                c.ended_at,
                " ".join(made.shas) or None if made else None,
            )
            self.calls.append((row, Result(c.key, c.rank, *ending, None, None, touches)))

    def _is_inside(self, path: str) -> bool:
        return path.startswith(self._tops) and not _ODD_STEP.search(path, 1)


def _is_sound(folder: Folder) -> bool:
    inside = not folder.subfolder or (
        folder.subfolder.endswith("/") and not _ODD_STEP.search(f"/{folder.subfolder[:-1]}")
    )
    is_remote = not folder.remote.startswith((ROOT_KEY, COPY_KEY))
    return inside and is_remote and _is_plain(folder.path)


def _is_plain(path: str) -> bool:
    return is_absolute(path) and path != "/" and not _ODD_STEP.search(path, 1)


def _facts(head: Head, at_home: bool) -> Facts:
    facts = Facts(head.agent_session_id, head.parent_id, head.parent_call_id, head.forked_from_id)
    facts.model, facts.rank = head.model, head.rank
    if home := next((folder for folder in head.folders if folder.is_home and at_home), None):
        facts.cwd = head.cwd if head.cwd and _is_plain(head.cwd) else None
        facts.remote, facts.branch, facts.title = home.remote, head.branch, head.title
    return facts
