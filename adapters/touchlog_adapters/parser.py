"""What every parser has: a state that can be saved, and the methods that report events.

A parser reads one source. It does no I/O of its own: what it needs of other files, it asks of `SideFiles`.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from touchlog_adapters import calls, jsontext, shell, todos
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import (
    Event,
    Kind,
    Message,
    Request,
    SessionFacts,
    ToolCall,
    ToolResult,
    Touch,
    Usage,
)
from touchlog_adapters.paths import absolute
from touchlog_adapters.side_files import SideFiles
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_count, as_dict, as_number, as_text, first_of

_MAX_OPEN_CALLS = 500
_MAX_EARLY_RESULTS = 16
_MAX_UNKNOWN_TYPES = 50
_MAX_BRANCHES = 200
_STANDARD_TIERS = ("standard", "default", "auto")


class NoState(Struct):
    """The state of a parser that needs none."""


class Tokens(NamedTuple):
    """What a request used, as its record has it. `events.Usage` explains the fields."""

    input: object = 0
    output: object = 0
    cache_read: object = 0
    cache_write: object = 0
    cache_write_1h: object = 0
    service_tier: object = None
    cost: object = None
    provider: object = None


class Tally(Struct):
    """What became of a source's records, for `status` and `doctor`."""

    records: int = 0
    records_since_output: int = 0
    """Records read since the last one that gave a message or a call."""
    skipped: int = 0
    skip_reason: str | None = None
    unknown: dict[str, int] = {}
    """Counts, by `VERSION TYPE`."""
    fault: str | None = None
    """An error in the adapter itself, which reading again may cure."""
    awaited: list[str] = []
    """Side files that were missing."""


class Unfinished(Struct):
    """Saved apart from the state, because it holds transcript text that must be erasable."""

    calls: dict[str, Call] = {}
    results: dict[str, Result] = {}
    fragments: list[bytes] = []


S = TypeVar("S", bound=Struct)


class Parser(Generic[S]):
    """Subclass `LineParser`, `DocumentParser` or `DatabaseParser`."""

    state_type: ClassVar[type[Struct]] = NoState
    """A Struct whose fields all have defaults. Keep it small, and free of message text."""

    rank: ClassVar[int] = 0
    """Where several sources hold one session, only the rows of the highest rank count."""

    is_transcript: ClassVar[bool] = True
    """False for a side file, which only adds facts."""

    def __init__(self, adapter: Dialect, path: Path, modified_at: int = 0) -> None:
        self.adapter = adapter
        self.path = path
        self.modified_at = modified_at
        self.side_files = SideFiles()
        self.agent_version: str | None = None
        self.state: S = self.state_type()  # type: ignore[assignment]
        self.events: list[Event] = []
        self.tally = Tally()
        self.unfinished = Unfinished()
        self._seq = 0
        self._branches: dict[str, str] = {}
        """The branch that each session is on, as of the last record."""
        self._last_usage: object = None
        self._last_usage_seq = 0

    def save(self) -> tuple[bytes, bytes]:
        state = (self._seq, self._branches, self.agent_version, self.tally, self.state)
        return msgspec.json.encode(state), msgspec.json.encode(self.unfinished)

    def restore(self, state: bytes, unfinished: bytes | None) -> None:
        self._seq, self._branches, self.agent_version, self.tally, own = _SAVED.decode(state)
        self.state = msgspec.json.decode(own, type=self.state_type)  # type: ignore[assignment]
        if unfinished:
            self.unfinished = msgspec.json.decode(unfinished, type=Unfinished)

    def next_seq(self, at: int | None) -> int:
        """Rises with every record, and with time, so that records from several sources fall into order."""
        by_time = (at or 0) * 1000
        self._seq = by_time if by_time > self._seq else self._seq + 1
        return self._seq

    def facts(self, session: str, at: int | None = None, **facts: Any) -> None:
        """Report any fields of `SessionFacts`. A `branch` holds for the records that follow."""
        if branch := as_text(facts.get("branch")):
            keep_recent(self._branches, session, branch, _MAX_BRANCHES)
        if copied_until := facts.get("copied_until"):
            # What follows the copies is then placed after them, even if the clock has stepped back.
            self._seq = max(self._seq, copied_until * 1000 + 999)
        self.events.append(SessionFacts(session, max(self._seq, (at or 0) * 1000), **facts))

    def message(
        self,
        session: str,
        key: str,
        at: int | None,
        kind: Kind,
        text: str,
        *,
        asks: bool = False,
        shared: bool = False,
        seq: int | None = None,
        verbatim: bool = False,
    ) -> None:
        """Report a message, unless it is all injected. `verbatim` text is known to hold none."""
        if verbatim:
            own = text.strip()
        else:
            own = self.adapter.typed_text(text) if kind == "prompt" else self.adapter.strip_tags(text)
        if own:
            seq = self._counted(at, seq)
            said = Message(session, key, seq, at, kind, own, asks or kind == "prompt", shared)
            said.branch = self._branches.get(session)
            self.events.append(said)
        elif text and kind == "prompt":
            self.retract(session, key, at, shared=shared)

    def shell_command(
        self, session: str, key: str, at: int | None, command: str, output: object, seq: int | None = None
    ) -> None:
        """Report a command that the person ran with `!`."""
        seq, printed = self._counted(at, seq), as_text(output) or ""
        self.events.append(Message(session, key, seq, at, "command", f"!{command}".strip(), output=printed))

    def retract(self, session: str, key: str, at: int | None, *, shared: bool = False) -> None:
        """A message is no prompt. If an earlier reading stored it as one, it becomes a notice."""
        seq = max(self._seq + 1, (at or 0) * 1000)
        self.events.append(Message(session, key, seq, at, "notice", "", shared=shared))

    def usage(
        self,
        session: str,
        key: str,
        at: int | None,
        model: str | None,
        tokens: Tokens | tuple[object, object, object, object],
        *,
        shared: bool = False,
    ) -> None:
        """Report a request's tokens: uncached input, output, read from the cache, written to it."""
        report, seq = (session, key, model, tokens), max(self._seq, (at or 0) * 1000)
        if report == self._last_usage and seq >= self._last_usage_seq:
            return  # some agents repeat it with every block of a response
        self._last_usage, self._last_usage_seq = report if at else None, seq
        used = tokens if isinstance(tokens, Tokens) else Tokens(*tokens)
        fresh, output, read, written, for_an_hour = self.counts(*used[:5])
        if fresh or output or read or written:
            usage = Usage(session, key, seq, at, model, fresh, output, read, written, shared)
            usage.cache_write_1h_tokens = min(for_an_hour, written)
            if used.service_tier not in _STANDARD_TIERS:
                usage.service_tier = as_text(used.service_tier)
            if used.cost is not None and (cost := as_number(used.cost)) is not None and 0 <= cost < 10**6:
                usage.cost = cost
            usage.provider, usage.branch = as_text(used.provider), self._branches.get(session)
            self.events.append(usage)

    def counts(self, *recorded: object) -> tuple[int, ...]:
        """Counts of tokens, as numbers. One that is missing is 0, and one that is no number is a skip too."""
        counts = tuple(map(as_count, recorded))
        if counts != recorded and None in map(as_number, filter(None, recorded)):
            self.skip("a count of tokens is no number")
        return counts

    def call(
        self,
        session: str,
        call_id: str,
        at: int | None,
        tool: str,
        arguments: Any,
        cwd: str | None,
        *,
        key: str | None = None,
        shared: bool = False,
        seq: int | None = None,
        wait: bool = True,
    ) -> Call:
        """Report a call. With `wait` it is remembered for `answer`; otherwise hand it to `finish`."""
        spec = self.adapter.tool(tool)
        if spec.workdir and (workdir := as_text(first_of(arguments, spec.workdir))):
            cwd = absolute(workdir, cwd)
        key = key or call_id
        summary = self.adapter.tool_summary(tool, arguments)
        as_json = msgspec.json.encode(arguments).decode()
        seq = self._counted(at, seq)
        event = ToolCall(session, key, call_id, seq, at, tool, spec.icon, summary, as_json, cwd, shared)
        event.kind, event.branch = spec.kind, self._branches.get(session)
        event.todos = todos.update_of(arguments) if spec.kind == "todo" else None
        self.events.append(event)
        call = Call(session, key, tool, arguments, cwd, shared)
        if wait:
            if spec.kind == "task" and not spec.modifies:
                # The rest is a whole prompt, and of no use to the result.
                call.input = {
                    name: value for name, value in as_dict(arguments).items() if name.endswith("_id")
                }
            if early := self.unfinished.results.pop(call_id, None):
                self.finish(call, early)
            else:
                self.remember(call_id, call)
        return call

    def remember(self, call_id: str, call: Call) -> None:
        """Keep a call open, for a result that is still to come."""
        keep_recent(self.unfinished.calls, call_id, call, _MAX_OPEN_CALLS)

    def take(self, call_id: object) -> Call | None:
        """Return an open call, which is then no longer remembered."""
        return self.unfinished.calls.pop(call_id, None) if isinstance(call_id, str) else None

    def answer(self, call_id: str, result: Result) -> None:
        """Report the result of a call, even of one whose record is still to come."""
        if call := self.take(call_id):
            self.finish(call, result)
        else:
            keep_recent(self.unfinished.results, call_id, result, _MAX_EARLY_RESULTS)

    def give_up(self, session: str | None, at: int | None) -> None:
        """The agent has moved on, so the calls that wait end as `unknown`. A late result still counts."""
        for call in self.unfinished.calls.values():
            if session in (None, call.session) and not call.has_ended:
                call.has_ended = True
                self.events.append(ToolResult(call.session, call.key, at, "unknown", shared=call.shared))

    def move_shell(self, session: str, folder: str | None) -> None:
        """A command has left the session's one shell in another folder, where those that wait will run."""
        for call in self.unfinished.calls.values():
            tool = self.adapter.tool(call.tool)
            waits = call.session == session and tool.command and not call.has_ended
            if waits and not first_of(call.input, tool.workdir):
                call.cwd = folder

    def finish(self, call: Call, result: Result) -> None:
        call.has_ended = result.status != "pending"
        touches = self.touches(call, result) if result.touches is None else result.touches
        if len(touches) > 1:
            touches = calls.one_per_path_and_op(touches)
        tool = self.adapter.tool(call.tool)
        command = tool.command and self.adapter.tool_command(call.tool, call.input)
        commits = shell.commits(command, result.output) if command else []
        event = ToolResult(
            call.session, call.key, result.at, result.status, result.output, touches, commits, call.shared
        )
        if tool.kind == "todo":
            event.todos = todos.numbered(call.input, result.output)
        event.is_report = tool.kind == "task"
        event.request = Request(tool.kind, call.cwd, call.input, polls=_polls(tool, call.input))
        self.events.append(event)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        """Work out what a call changed. Override it where results say more than inputs do."""
        return calls.touches_of(self.adapter, call, result)

    def side_file(self, path: Path) -> bytes | None:
        """Read a small file that the source depends on. If it comes later, the source is read again."""
        if data := self.side_files.read(path):
            return data
        if str(path) not in self.tally.awaited:
            self.tally.awaited.append(str(path))
        return None

    def side_json(self, path: Path) -> dict[str, Any]:
        """Read a side file that holds a JSON object. One that is missing or damaged is empty."""
        try:
            return as_dict(jsontext.loads(self.side_file(path) or b"{}"))
        except ValueError:
            return {}

    def pass_over(self) -> None:
        """The record just read is rightly empty, and no sign that the format has changed."""
        self.tally.records_since_output = max(0, self.tally.records_since_output - 1)

    def unknown(self, record_type: object) -> None:
        """Count a record of a type that this adapter has never heard of."""
        counts = self.tally.unknown
        name = f"{str(self.agent_version or '?')[:40].replace(' ', '')} {str(record_type)[:80]}"
        if name not in counts and len(counts) >= _MAX_UNKNOWN_TYPES:
            name = "? (others)"
        counts[name] = counts.get(name, 0) + 1

    def skip(self, reason: str) -> None:
        """Count a record that could not be read. The reason is logged, so it must not quote the record."""
        self.tally.skipped += 1
        self.tally.skip_reason = reason

    @contextmanager
    def one_record(self) -> Iterator[None]:
        """An error within costs only this record. If a database fails, its page must be read again."""
        try:
            yield
        except sqlite3.Error:
            raise
        except Exception as error:
            self.failed(error)

    def failed(self, error: Exception) -> None:
        """Count a record on which the adapter raised, so that the records after it are still read."""
        if isinstance(error, RecursionError):
            self.skip("nested too deeply")
        elif isinstance(error, ValueError | TypeError | LookupError | AttributeError | OverflowError):
            self.skip(f"unexpected shape ({type(error).__name__})")
        else:
            self.tally.fault = f"the {self.adapter.id} adapter raised {type(error).__name__}"
            self.skip(self.tally.fault)

    def _counted(self, at: int | None, seq: int | None) -> int:
        self.tally.records += 1
        self.tally.records_since_output = 0
        return self.next_seq(at) if seq is None else seq


def _polls(tool: ToolSpec, arguments: object) -> bool:
    """A tool that asks after a task by its id is answered for a command as well as for a subagent."""
    if tool.kind == "task":
        return "task_id" in as_dict(arguments)
    return tool.kind == "shell" and not tool.command


_SAVED = msgspec.json.Decoder(tuple[int, dict[str, str], str | None, Tally, msgspec.Raw])
