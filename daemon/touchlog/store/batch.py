"""Turn events into rows that are ready to be bound. Every value is cleaned here, and nowhere else.

This runs wherever a source is read, so that the one writer has nothing left to do but write.
"""

from hashlib import blake2b
from typing import Any

from msgspec import Struct

from touchlog.store.policy import Policy
from touchlog.store.search import is_unspaced
from touchlog.text import both_ends, storable
from touchlog.worktrees import Tree, without_password
from touchlog_adapters import Call, diffs
from touchlog_adapters.events import Event, Message, SessionFacts, ToolCall, ToolResult, Touch, Usage

_FIRST_WINS = ("cwd", "repo", "remote", "parent_call_id")
_LAST_WINS = ("agent_session_id", "branch", "model", "title", "custom_title", "parent", "forked_from")
_RESULT_WEIGHTS = {"pending": 0, "unknown": 1}
_NO_RESULT = (0, "pending", None, None, None)


class Cursor(Struct, frozen=True):
    """How far a source was read: the reader's position and the parser's state."""

    recipe: int
    position: bytes
    state: bytes
    unfinished: bytes | None


class SessionRows(Struct):
    """One session's part of a batch. Rows are keyed by the hash of their record's key."""

    agent_session_id: str
    facts: dict[str, tuple[int, str]] = {}
    """Each with its weight; the heavier wins."""
    copied_until: int = 0
    may_be_copy: bool = False
    messages: dict[int, tuple[Any, ...]] = {}
    calls: dict[int, tuple[Any, ...]] = {}
    usage: dict[int, tuple[Any, ...]] = {}
    results: dict[int, tuple[Any, ...]] = {}
    """Only those whose call came in an earlier batch; the others are part of their call's row."""
    touches: dict[int, tuple[int, list[tuple[Any, ...]]]] = {}
    """For every result, its weight and its touches."""
    unspaced: list[int] = []

    def has_records(self) -> bool:
        return bool(self.messages or self.calls or self.usage or self.results)


class Batch(Struct):
    """What one stretch of one source gave. Without a cursor it only reports a fault."""

    path: str
    agent: str
    parser: str
    last: bool = True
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


def call_key(agent: str, call: Call) -> int:
    return _hashed(agent, call.session, "c", call.key, call.shared)


def _hashed(agent: str, session: str, kind: str, key: str, shared: bool) -> int:
    name = f"{agent}\0{kind}{key}" if shared else f"{agent}\0{session}\0{kind}{key}"
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)


def session_rows(agent: str, events: list[Event], policy: Policy) -> dict[str, SessionRows]:
    builders: dict[str, _Builder] = {}
    for event in events:
        builder = builders.get(event.session)
        if builder is None:
            builder = builders[event.session] = _Builder(agent, event.session, policy)
        _ADD[type(event)](builder, event)
    return {session_id(agent, name): builder.rows for name, builder in builders.items()}


def touch_row(touch: Touch, at: int | None, policy: Policy) -> tuple[Any, ...]:
    added, removed = diffs.count(touch.diff) if touch.diff is not None else (None, None)
    diff = clean(touch.diff) if policy.store_diffs else None
    path, from_path = clean(touch.path) or "", clean(touch.from_path)
    return path, str(touch.op), from_path, str(touch.via), str(touch.confidence), added, removed, at, diff


def clean(text: object) -> str | None:
    return storable(text) if isinstance(text, str) else None


def _number(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**62 else None


class _Builder:
    """A record that comes twice in a batch is merged by the rules that the writer's SQL has too."""

    def __init__(self, agent: str, session: str, policy: Policy) -> None:
        self.rows = SessionRows(clean(str(session)) or "")
        self._agent = agent
        self._policy = policy

    def facts(self, event: SessionFacts) -> None:
        rows, seq = self.rows, _number(event.seq) or 0
        for name in _FIRST_WINS + _LAST_WINS:
            if (value := getattr(event, name)) and (value := self._fact(name, clean(value))):
                weight = -seq if name in _FIRST_WINS else seq
                if name not in rows.facts or _outweighs(name, weight, rows.facts[name][0]):
                    rows.facts[name] = (weight, value)
        rows.copied_until = max(rows.copied_until, _number(event.copied_until) or 0)
        rows.may_be_copy |= bool(event.may_be_copy)

    def message(self, event: Message) -> None:
        key = _hashed(self._agent, event.session, "m", event.key, event.shared)
        text = clean(event.text) if event.text and self._policy.store_text else None
        if text is None and key in self.rows.messages:
            text = self.rows.messages[key][-1]
        if text and is_unspaced(text):
            self.rows.unspaced.append(key)
        start = self._start(key, event, self.rows.messages)
        self.rows.messages[key] = (*start, str(event.kind), 1 if event.starts_turn else 0, text)

    def call(self, event: ToolCall) -> None:
        key = _hashed(self._agent, event.session, "c", event.key, event.shared)
        calls = self.rows.calls
        private = self._policy.hides_call(event.cwd, event.summary, event.input)
        summary, arguments = (None, None) if private else (clean(event.summary), clean(event.input))
        if summary and is_unspaced(summary):
            self.rows.unspaced.append(key)
        result = calls[key][10:] if key in calls else self.rows.results.pop(key, _NO_RESULT)
        names = (clean(event.call_id), clean(event.tool), str(event.icon), clean(event.cwd))
        calls[key] = (*self._start(key, event, calls), *names, summary, arguments, *result)

    def result(self, event: ToolResult) -> None:
        key = _hashed(self._agent, event.session, "c", event.key, event.shared)
        rows, policy = self.rows, self._policy
        weight = _RESULT_WEIGHTS.get(event.status, 2)
        if key in rows.touches and rows.touches[key][0] > weight:
            return
        at, call = _number(event.at), rows.calls.get(key)
        output = self._clipped(event.output) if policy.store_text and (not call or call[9]) else None
        ended_at = None if event.status == "pending" else at
        commits = clean(" ".join(event.commits)) if event.commits else None
        result = (weight, str(event.status), ended_at, commits, output)
        if call:
            rows.calls[key] = call[:10] + result
        else:
            rows.results[key] = result
        kept = []
        for touch in event.touches:
            is_wanted = (policy.observe or touch.via != "observed") and not policy.excludes(touch.path)
            if is_wanted and not touch.path.startswith("/dev/"):
                kept.append(touch_row(touch, at, policy))
        rows.touches[key] = (weight, kept)

    def usage(self, event: Usage) -> None:
        key = _hashed(self._agent, event.session, "u", event.key, event.shared)
        usage = self.rows.usage
        counts = (event.output_tokens, event.input_tokens, event.cache_read_tokens, event.cache_write_tokens)
        if key not in usage or event.output_tokens >= usage[key][5]:
            usage[key] = (*self._start(key, event, usage), clean(event.model), *counts)

    @staticmethod
    def _start(
        key: int, event: Message | ToolCall | Usage, earlier: dict[int, tuple[Any, ...]]
    ) -> tuple[Any, ...]:
        """The columns that every record has. A record stays where it was first seen."""
        seq = _number(event.seq) or 0
        if key in earlier and earlier[key][1] <= seq:
            return earlier[key][:4]
        return key, seq, _number(event.at), 1 if event.shared else 0

    def _fact(self, name: str, value: str | None) -> str | None:
        if not value:
            return None
        if name in ("parent", "forked_from"):
            return session_id(self._agent, value)
        if name in ("title", "custom_title"):
            return " ".join(value[:400].split()) if self._policy.store_text else None
        return without_password(value) if name == "remote" else value

    def _clipped(self, output: str) -> str | None:
        cap = self._policy.max_output_chars
        return storable(both_ends(output, cap)) if cap and output else None


def _outweighs(fact: str, weight: Any, other: Any) -> bool:
    """At equal weight the later report wins, except of a fact that describes the start."""
    return bool(weight > other or (weight == other and fact not in _FIRST_WINS))


_ADD: dict[type, Any] = {
    SessionFacts: _Builder.facts,
    Message: _Builder.message,
    ToolCall: _Builder.call,
    ToolResult: _Builder.result,
    Usage: _Builder.usage,
}
