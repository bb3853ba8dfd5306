"""The entries of a pi session. Those of abandoned branches count too, because their work was done."""

import re
from pathlib import PureWindowsPath
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.time_keys import TimeKeys
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_BOOKKEEPING = ("model_change", "thinking_level_change", "context_edit", "custom", "custom_message", "label")
_INJECTED_ROLES = ("system", "custom", "hookMessage", "branchSummary", "compactionSummary")
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?:\n\n(.+))?', re.DOTALL)
_COMMAND_END = re.compile(r"^Command (?:exited with code (\d{1,9})$|aborted|timed out|terminated)")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


class State(Struct):
    session: str | None = None
    cwd: str | None = None
    model: str | None = None
    provider: str | None = None
    forked_at: int | None = None
    """Set while the entries are a fork's copies, which keep the times of their originals."""
    keys: TimeKeys = field(default_factory=TimeKeys)
    """Entries' ids will not do: the first format has none, and gets them when pi next opens the file."""


class Transcript(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return record.get("type") == "session" and {"id", "timestamp", "cwd"} <= record.keys()

    @property
    def _session(self) -> str:
        return self.state.session or _session_in(self.path.name)

    def handle(self, record: dict[str, Any]) -> None:
        kind, at = record.get("type"), as_time(record.get("timestamp"))
        if kind == "session":
            self._header(record, at)
        elif self._is_copy(at):
            self.tally.records_since_output = 0
        elif kind == "message":
            self._message(record["message"], self.state.keys.next(at), at)
        elif kind in ("compaction", "branch_summary", "usage"):
            key = self.state.keys.next(at)
            self.message(self._session, key, at, "notice", as_text(record.get("summary")) or "")
            self._usage(record, key, at)
        elif kind == "session_info":
            self.facts(self._session, at, custom_title=as_text(record.get("name")))
        elif kind in _BOOKKEEPING:
            self.pass_over()
        else:
            self.unknown(kind)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        tool = self.adapter.tool(call.tool)
        if tool.modifies and (path := self.adapter.tool_path(call.tool, call.input)):
            # pi forgives the `@` of a mention, and spaces that only look like plain ones.
            call = replace(
                call, input=call.input | {tool.path[0]: _ODD_SPACE.sub(" ", path).removeprefix("@")}
            )
        touches = super().touches(call, result)
        if len(touches) == 1 and (patch := as_text(result.details)):
            return [replace(touches[0], diff=diffs.hunks_of(patch), exact=diffs.exact_hunks(patch))]
        return touches

    def _header(self, header: dict[str, Any], at: int | None) -> None:
        origin = as_text(header.get("parentSession") or header.get("branchedFrom"))
        self.state = State(as_text(header.get("id")), absolute(header.get("cwd")))
        self.state.forked_at = at if origin else None
        self.agent_version = f"v{header.get('version', 1)}"  # of the format; the release is not recorded
        self.facts(self._session, at, cwd=self.state.cwd, forked_from=origin and _session_in(origin))

    def _is_copy(self, at: int | None) -> bool:
        if self.state.forked_at and at and at >= self.state.forked_at:
            self.state.forked_at = None
        return self.state.forked_at is not None

    def _message(self, message: dict[str, Any], key: str, at: int | None) -> None:
        name = message.get("role")
        role = self.adapter.normalize_role(name)
        if role == "assistant":
            self._assistant(message, key, at)
        elif role == "user":
            self._user(message.get("content"), key, at)
        elif name == "toolResult":
            self._result(message, key, at)
        elif name == "bashExecution":
            self.shell_command(self._session, key, at, str(message["command"]), message.get("output"))
        elif name not in _INJECTED_ROLES:
            self.unknown(f"message/{name}")

    def _user(self, content: object, key: str, at: int | None) -> None:
        self.give_up(None, at)
        if skill := _SKILL.fullmatch(joined_text(content)):
            self.message(self._session, key, at, "command", f"/skill:{skill[1]} {skill[2] or ''}", asks=True)
        else:
            self.message(self._session, key, at, "prompt", self.adapter.prompt_in(content), verbatim=True)

    def _assistant(self, message: dict[str, Any], key: str, at: int | None) -> None:
        session, state = self._session, self.state
        if (model := as_text(message.get("model"))) and model != state.model:
            state.model = model
            self.facts(session, at, model=model)
        state.provider = as_text(message.get("provider"))
        broke_off = message.get("stopReason") in ("aborted", "error")
        for n, block in enumerate(map(as_dict, as_list(message.get("content")))):
            own_key = f"{key}/{n}"
            if block.get("type") == "toolCall":
                call_id, tool = str(block["id"]), str(block["name"])
                self.call(session, call_id, at, tool, block.get("arguments"), state.cwd, key=own_key)
                if broke_off:  # pi runs none of such a message's calls
                    self.answer(call_id, Result("failed", at))
            elif text := as_text(block.get("text")):
                self.message(session, own_key, at, "reply", text, verbatim=True)
            elif text := as_text(block.get("thinking")):
                self.message(session, own_key, at, "thinking", text, verbatim=True)
        if error := as_text(message.get("errorMessage")):
            self.message(session, f"{key}/error", at, "notice", error)
        self._usage(message, key, at)

    def _result(self, message: dict[str, Any], key: str, at: int | None) -> None:
        self._nested_calls(as_list(as_dict(message.get("nestedCalls")).get("calls")), key, at)
        result = _result_of(joined_text(message.get("content")), bool(message.get("isError")), at)
        result.details = as_dict(message.get("details")).get("patch")
        if call := self.take(message["toolCallId"]):
            self.finish(call, result)
        self._usage(message, key, at)

    def _nested_calls(self, calls: list[dict[str, Any]], key: str, at: int | None) -> None:
        """The calls that a script made. Only their errors are recorded, and no other output."""
        for n, made in enumerate(calls):
            tool, arguments, cwd = str(made["name"]), made.get("arguments"), self.state.cwd
            call = self.call(
                self._session, str(made["id"]), at, tool, arguments, cwd, key=f"{key}/{n}", wait=False
            )
            if made.get("status") == "unfinished":
                self.finish(call, Result("unknown", at, interrupted=True))
            else:
                self.finish(
                    call, _result_of(as_text(made.get("error")) or "", made.get("status") != "ok", at)
                )

    def _usage(self, holder: dict[str, Any], key: str, at: int | None) -> None:
        used = as_dict(holder.get("usage"))
        counts = map(used.get, ("input", "output", "cacheRead", "cacheWrite", "cacheWrite1h"))
        cost, provider = as_dict(used.get("cost")).get("total"), holder.get("provider") or self.state.provider
        tokens = Tokens(*counts)._replace(cost=cost, provider=provider)
        model = as_text(holder.get("responseModel") or holder.get("model")) or self.state.model
        self.usage(self._session, key, at, model, tokens)


def _result_of(output: str, is_error: bool, at: int | None) -> Result:
    """A command that failed says how in its last line. Without that line it never ran."""
    if not is_error:
        return Result("ok", at, output, exit_code=0)
    end = _COMMAND_END.match(output.rpartition("\n")[2])
    code = int(end[1]) if end and end[1] else None
    return Result("failed", at, output, code, interrupted=bool(end) and code is None)


def _session_in(path: str) -> str:
    """The id in a session file's name, on any system."""
    name = PureWindowsPath(path).name.removesuffix(".jsonl")
    return name.partition("_")[2] or name
