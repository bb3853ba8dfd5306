"""Turn events into rows that are ready to be bound. Every value is cleaned here, and nowhere else.

This runs wherever a source is read, so that the one writer has nothing left to do but merge and write.
"""

import re
from collections.abc import Callable
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import Struct

from touchlog.store import exact
from touchlog.store.writing.exclusion import look_again
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.rows import CallRow, MessageRow, Result, TouchRow, UsageRow
from touchlog.text.plain import both_ends, storable
from touchlog.text.terms import is_unspaced
from touchlog.trees import Tree, without_password
from touchlog_adapters import diffs
from touchlog_adapters.events import (
    Event,
    Message,
    Request,
    SessionFacts,
    TodoUpdate,
    ToolCall,
    ToolResult,
    Touch,
    Usage,
)

TITLES = ("title", "custom_title")
_SESSION_IDS = ("parent", "forked_from")
_FACTS = ("agent_session_id", "cwd", "repo", "remote", "branch", "model", "parent_call_id")
_RESULT_WEIGHTS = {"pending": 0, "unknown": 1}
_FINAL = 2
_LONGEST_REPORT = 50_000  # characters
_NO_WORK = re.compile(
    r"""\A/dev/ | /\.git/ (?: worktrees/[^/]+/ | modules/.+/ )? (?:
        [^/]+\.lock | [A-Z_]+ | index | packed-refs | shallow | gc\.(?:log|pid) | worktrees(?:/[^/]+)?
        | (?: objects | refs | logs | rebase-merge | rebase-apply | sequencer | rr-cache ) (?:/.*)?
    )\Z""",
    re.VERBOSE,
)
"""Devices, and git's own state. Its hooks and settings are files that somebody writes."""
_KEY_HASH = blake2b(digest_size=8)


class Cursor(Struct, frozen=True):
    """How far a source was read: the reader's position and the parser's state."""

    recipe: int
    position: bytes
    state: bytes
    unfinished: bytes | None


class Fact(NamedTuple):
    name: str
    """A column of the table `session`."""
    value: str
    seq: int


class SessionRows(Struct):
    """One session's part of a batch. Each list is in the order of the source, repetitions included."""

    agent_session_id: str
    facts: list[Fact] = []
    copied_until: int = 0
    copied_seq: int = 0
    may_be_copy: bool = False
    messages: list[MessageRow] = []
    amendments: set[int] = set()
    """The places in `messages` of those that count only if their message is already there."""
    calls: list[CallRow | Result] = []
    usage: list[UsageRow] = []
    contents: dict[bytes, bytes] = {}
    """The exact texts that the touches name."""

    def has_records(self) -> bool:
        return bool(self.messages or self.calls or self.usage)

    def __reduce__(self) -> tuple[Callable[[bytes], "SessionRows"], tuple[bytes]]:
        """Workers send these to the writer, and MessagePack takes a fraction of pickle's time."""
        return _unpacked, (msgspec.msgpack.encode(self),)


def _unpacked(data: bytes) -> SessionRows:
    return msgspec.msgpack.decode(data, type=SessionRows)


class Batch(Struct):
    """What one stretch of one source gave. Without a cursor it only reports a fault."""

    path: str
    agent: str
    parser: str
    last: bool = True
    from_start: bool = False
    """The stretch is the source's first."""
    cursor: Cursor | None = None
    signature: int = 0
    is_transcript: bool = True
    rank: int = 0
    size: int = 0
    unread: int = 0
    consumed: int = 0
    yields_nothing: bool = False
    skipped: int = 0
    newly_skipped: int = 0
    skip_reason: str | None = None
    unknown: dict[str, int] = {}
    awaited: list[str] = []
    fault: str | None = None
    sessions: dict[str, SessionRows] = {}
    trees: list[Tree] = []


def session_id(agent: str, session: str) -> str:
    return blake2b(f"{agent}\0{session}".encode(errors="replace"), digest_size=7).hexdigest()


def session_rows(agent: str, rank: int, events: list[Event], policy: Policy) -> dict[str, SessionRows]:
    look_again()
    parts: dict[str, SessionRows] = {}
    for event in events:
        part = parts.get(event.session)
        if part is None:
            part = parts[event.session] = SessionRows(storable(str(event.session)))
        if type(event) is Usage:
            part.usage.append(_usage_row(agent, rank, event))
        elif type(event) is ToolCall:
            part.calls.append(_call_row(agent, rank, event, policy))
        elif type(event) is ToolResult:
            part.calls.append(_result(agent, rank, event, policy, part.contents))
        elif type(event) is Message:
            if not event.text:
                part.amendments.add(len(part.messages))
            part.messages.append(_message_row(agent, rank, event, policy))
        elif type(event) is SessionFacts:
            _add_facts(agent, event, policy, part)
    return {session_id(agent, name): part for name, part in parts.items()}


def touch_rows(
    touches: list[Touch],
    at: int | None,
    policy: Policy,
    contents: dict[bytes, bytes],
    request: Request | None = None,
) -> tuple[TouchRow, ...]:
    """The touches that are wanted. Their exact texts are added to `contents`."""
    return tuple(
        _touch_row(touch, at, policy, contents, request)
        for touch in touches
        if not policy.excludes(touch.path) and not _NO_WORK.search(touch.path)
    )


def result_weight(status: str) -> int:
    return _RESULT_WEIGHTS.get(status, _FINAL)


def todos_as_json(update: TodoUpdate | None) -> str | None:
    if update is None:
        return None
    items = [msgspec.structs.replace(item, id=clean(item.id), text=clean(item.text)) for item in update.items]
    return msgspec.json.encode(TodoUpdate(tuple(items), update.replaces)).decode()


def clean(text: object) -> str | None:
    if not isinstance(text, str):
        return None
    return text if text.isascii() and "\0" not in text else storable(text)


def _number(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**62 else None


def _key(agent: str, kind: str, event: Message | ToolCall | ToolResult | Usage) -> int:
    name = f"{agent}\0{kind}{event.key}" if event.shared else f"{agent}\0{event.session}\0{kind}{event.key}"
    digest = _KEY_HASH.copy()  # which is quicker than making one
    digest.update(name.encode("utf-8", "replace"))
    return int.from_bytes(digest.digest(), signed=True)


def _message_row(agent: str, rank: int, event: Message, policy: Policy) -> MessageRow:
    text = clean(event.text) if event.text and policy.store_text else None
    return MessageRow(
        key=_key(agent, "m", event),
        rank=rank,
        seq=_number(event.seq) or 0,
        at=_number(event.at),
        shared=1 if event.shared else 0,
        kind=str(event.kind),
        branch=clean(event.branch),
        starts_turn=1 if event.starts_turn else 0,
        unspaced=1 if text and is_unspaced(text) else 0,
        text=text,
        output=_output(event.output, policy) if event.output and not policy.hides_own_output else None,
    )


def _call_row(agent: str, rank: int, event: ToolCall, policy: Policy) -> CallRow:
    shown = not policy.hides_call(event.kind, event.cwd, event.input)
    summary = clean(event.summary) if shown else None
    return CallRow(
        key=_key(agent, "c", event),
        rank=rank,
        seq=_number(event.seq) or 0,
        at=_number(event.at),
        shared=1 if event.shared else 0,
        kind="call",
        branch=clean(event.branch),
        call_id=clean(event.call_id),
        tool=clean(event.tool),
        tool_kind=str(event.kind),
        icon=str(event.icon),
        cwd=clean(event.cwd),
        unspaced=1 if summary and is_unspaced(summary) else 0,
        text=summary,
        input=clean(event.input) if shown else None,
        todos=todos_as_json(event.todos) if event.todos and shown else None,
    )


def _result(agent: str, rank: int, event: ToolResult, policy: Policy, contents: dict[bytes, bytes]) -> Result:
    at = _number(event.at)
    touches = event.touches and [
        touch for touch in event.touches if policy.observe or touch.via != "observed"
    ]
    output = _output(event.output, policy, event.is_report) if event.output else None
    return Result(
        key=_key(agent, "c", event),
        rank=rank,
        weight=result_weight(event.status),
        status=str(event.status),
        ended_at=None if event.status == "pending" else at,
        commits=clean(" ".join(event.commits)) if event.commits else None,
        output=None if not output or policy.hides_output(event.request, output) else output,
        todos=todos_as_json(event.todos) if event.todos and policy.store_text else None,
        touches=touch_rows(touches, at, policy, contents, event.request) if touches else (),
    )


def _output(text: str, policy: Policy, is_report: bool = False) -> str | None:
    if not (policy.store_text and policy.max_output_chars):
        return None
    return storable(both_ends(text, max(policy.max_output_chars, _LONGEST_REPORT if is_report else 0)))


def _touch_row(
    touch: Touch, at: int | None, policy: Policy, contents: dict[bytes, bytes], request: Request | None
) -> TouchRow:
    added, removed = diffs.count(touch.diff) if touch.diff is not None else (None, None)
    before = after = edits = None
    keeps_text = not (policy.hides_diff(touch.from_path) or policy.may_be_copied_out(request, touch))
    if keeps_text and (text := touch.exact):
        before, after = exact.pack(text.before, contents), exact.pack(text.after, contents)
        edits = exact.pack_edits(
            [exact.Edit(e.old, e.new, e.where, e.line, e.if_present) for e in text.edits], contents
        )
    return TouchRow(
        path=storable(touch.path),
        op=str(touch.op),
        from_path=clean(touch.from_path),
        via=str(touch.via),
        confidence=str(touch.confidence),
        added=added,
        removed=removed,
        at=at,
        diff=clean(touch.diff) if keeps_text else None,
        before_hash=before,
        after_hash=after,
        edits_hash=edits,
    )


def _usage_row(agent: str, rank: int, event: Usage) -> UsageRow:
    return UsageRow(
        key=_key(agent, "u", event),
        rank=rank,
        seq=_number(event.seq) or 0,
        at=_number(event.at),
        shared=1 if event.shared else 0,
        kind="usage",
        branch=clean(event.branch),
        model=clean(event.model),
        input_tokens=event.input_tokens,  # the parser has checked the counts
        output_tokens=event.output_tokens,
        cache_read_tokens=event.cache_read_tokens,
        cache_write_tokens=event.cache_write_tokens,
        cache_write_1h_tokens=event.cache_write_1h_tokens,
        service_tier=clean(event.service_tier),
        cost=event.cost if isinstance(event.cost, float) else _number(event.cost),
        provider=clean(event.provider),
    )


def _add_facts(agent: str, event: SessionFacts, policy: Policy, part: SessionRows) -> None:
    seq = _number(event.seq) or 0
    for name in _FACTS + _SESSION_IDS + (TITLES if policy.store_text else ()):
        if (given := getattr(event, name)) and (value := _fact(agent, name, clean(given) or "")):
            part.facts.append(Fact(name, value, seq))
    if copied_until := _number(event.copied_until):
        part.copied_until = max(part.copied_until, copied_until)
        part.copied_seq = max(part.copied_seq, seq)
    part.may_be_copy |= bool(event.may_be_copy)


def _fact(agent: str, name: str, value: str) -> str:
    if name in _SESSION_IDS:
        return value and session_id(agent, value)
    if name in TITLES:
        return " ".join(value[:400].split())
    return without_password(value) if name == "remote" else value
