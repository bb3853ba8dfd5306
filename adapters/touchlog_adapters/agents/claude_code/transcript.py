"""The lines of a Claude Code transcript."""

import hashlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.agents.claude_code import results
from touchlog_adapters.agents.claude_code.records import (
    BOOKKEEPING,
    Block,
    Body,
    Details,
    Record,
    decode_record,
    details_of,
)
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Message, Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_dict, as_text, as_time, joined_text

_NO_DETAILS = Details()
_AT_ONCE = 1000  # ms


def subagent_name(parent: str, agent_id: str) -> str:
    """Older releases give subagents ids of seven digits, which repeat across sessions."""
    return f"{parent}/{agent_id}"


class State(Struct):
    session: str | None = None
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    copied_until: int = 0
    first_copy: str | None = None
    last_copy: str | None = None
    """The uuids of the first and the last record that is marked as a copy."""
    is_repeating: bool = False
    marked_as_copy: bool = False
    warmup: str | None = None
    """A subagent that the program started only to fill its cache."""
    last_command: tuple[str, int, int] | None = None
    """The key, seq and time of a built-in command that may yet turn out to set the model to work."""


class Transcript(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        # Qwen Code's records are linked in the same way, but its messages have `parts`.
        has_content = "uuid" in record and "content" in as_dict(record.get("message"))
        return "sessionId" in record and (has_content or record.get("type") in BOOKKEEPING)

    def decode(self, line: bytes) -> Record:
        return decode_record(line)

    def handle(self, record: Record) -> None:
        kind = record.type
        if kind in BOOKKEEPING:
            return
        if kind in ("custom-title", "ai-title", "summary"):
            self._title(record)
            return
        if record.version:
            self.agent_version = str(record.version)
        role = self.adapter.normalize_role(kind)
        if not role and kind not in ("attachment", "system"):
            self.unknown(kind)
            return
        at = as_time(record.timestamp)
        session = self._enter(record, at)
        if self._is_warmup(record, session) or self._is_copy(record, session, at):
            self.tally.records_since_output = 0
            return
        self._place(record, session, at)
        if role:
            body = record.message if isinstance(record.message, Body) else Body(content=record.message)
            role = self.adapter.normalize_role(body.role) if body.role else role
            if role == "assistant":
                self._assistant(record, body, session, at)
            elif role == "user":
                self._user(record, body, session, at)
        elif kind == "system":
            self._system(record, session, at)
        elif (queued := record.attachment) and queued.type == "queued_command":
            typed = queued.command_mode in ("prompt", None) and not queued.is_meta and _human(queued.origin)
            self._user_text(record, session, at, [joined_text(queued.prompt)], typed)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        tool = self.adapter.tool(call.tool)
        if not tool.modifies:
            return super().touches(call, result)
        needed = call
        if tool.path and as_dict(result.details).get("diff"):  # so none need be worked out from the input
            needed = replace(call, input={tool.path[0]: self.adapter.tool_path(call.tool, call.input)})
        touches = super().touches(needed, result)
        return [results.refined(touches[0], call, result)] if len(touches) == 1 else touches

    def _enter(self, record: Record, at: int | None) -> str:
        """Return the record's session. A subagent's records bear the id of its parent."""
        parent = record.session_id or self.path.name.partition(".")[0]
        agent_id = record.agent_id if record.is_sidechain is not False else None
        if not agent_id and record.is_sidechain:
            agent_id = "sidechain"  # releases before 2.0 kept all subagents in the parent's file
        session = subagent_name(parent, agent_id) if agent_id else parent
        if session != self.state.session:
            self.state = State(session, warmup=self.state.warmup)
            if agent_id:
                self.facts(session, at, parent=parent, agent_session_id=agent_id)
        return session

    def _is_warmup(self, record: Record, session: str) -> bool:
        if record.is_sidechain and record.type == "user" and isinstance(record.message, Body):
            texts = [block.text for block in _blocks(record.message) if block.type == "text"]
            if texts and not record.is_meta:
                self.state.warmup = session if texts == ["Warmup"] else None
        return session == self.state.warmup

    def _is_copy(self, record: Record, session: str, at: int | None) -> bool:
        """Only some of a fork's copies are marked. The store tells the others by their keys and places.

        Some releases write the marked history a second time without marks. Its times alone cannot tell it
        from the fork's own work, because the clock may have stepped back.
        """
        state = self.state
        origin = as_dict(record.forked_from).get("sessionId") or record.request_session_id
        if origin and origin != record.session_id:
            state.copied_until = max(state.copied_until, at or 0)
            state.first_copy, state.last_copy = state.first_copy or record.uuid, record.uuid
            self.facts(session, at, forked_from=as_text(origin), copied_until=state.copied_until)
            return True
        if record.session_kind == "bg" and not state.marked_as_copy:
            state.marked_as_copy = True
            self.facts(session, at, may_be_copy=True)
        is_known = bool(record.uuid) and record.uuid in (state.first_copy, state.last_copy)
        is_repeated = is_known or (state.is_repeating and (at or 0) <= state.copied_until)
        state.is_repeating = is_repeated and record.uuid != state.last_copy
        return is_repeated

    def _place(self, record: Record, session: str, at: int | None) -> None:
        state = self.state
        cwd, branch = record.cwd or state.cwd, record.git_branch or state.branch
        if cwd != state.cwd or branch != state.branch:
            state.cwd, state.branch = cwd, branch
            self.facts(session, at, cwd=absolute(cwd), branch=branch)

    def _title(self, record: Record) -> None:
        # A `summary` at the top of a file describes other sessions.
        if session := record.session_id or self.state.session:
            title = as_text(record.ai_title) or as_text(record.summary)
            self.facts(session, title=title, custom_title=as_text(record.custom_title))

    def _assistant(self, record: Record, body: Body, session: str, at: int | None) -> None:
        if body.model == "<synthetic>" or record.is_api_error_message:  # written by the program itself
            if record.is_api_error_message:
                self._say(record, session, at, "notice", "\n".join(b.text or "" for b in _blocks(body)))
            return
        if body.model and body.model != self.state.model:
            self.state.model = body.model
            self.facts(session, at, model=body.model)
        for n, block in enumerate(_blocks(body)):
            if block.type == "tool_use" and block.id and block.name:
                # Other providers behind the same API number their calls anew in each response.
                key = block.id if block.id.startswith("toolu_") else f"{record.uuid}/{block.id}"
                self.call(
                    session, block.id, at, block.name, block.input, self.state.cwd, key=key, shared=True
                )
            elif block.type == "text" and block.text:
                self._say(record, session, at, "reply", block.text, n)
            elif block.type == "thinking" and block.thinking:
                self._say(record, session, at, "thinking", block.thinking, n)
        if (used := body.usage) and (request := body.id or record.uuid):
            cached = (used.cache_read_input_tokens, used.cache_creation_input_tokens)
            tokens = (used.input_tokens, used.output_tokens, *cached)
            self.usage(session, request, at, body.model, tokens, shared=True)

    def _user(self, record: Record, body: Body, session: str, at: int | None) -> None:
        blocks = _blocks(body)
        answers = [block for block in blocks if block.type == "tool_result"]
        for block in answers:
            self._result(block, record, session, at, alone=len(answers) == 1)
        texts = [block.text for block in blocks if block.type == "text" and block.text]
        if record.is_compact_summary:
            self._say(record, session, at, "notice", "\n".join(texts))
        elif texts:
            self._user_text(record, session, at, texts, not record.is_meta and _human(record.origin, session))

    def _result(self, block: Block, record: Record, session: str, at: int | None, alone: bool) -> None:
        call_id = block.tool_use_id or ""
        call = self.unfinished.calls.get(call_id)
        only_reads = call and self.adapter.tool(call.tool).kind in ("read", "search", "web")
        details = details_of(record) if alone and not only_reads else _NO_DETAILS
        result = results.result_of(block, record, details, at)
        if call and self.adapter.tool(call.tool).kind == "task":
            result.output = results.subagent_report(self.adapter.strip_tags(result.output))
        self.answer(call_id, result)
        if call and result.status == "unknown":
            self.remember(call_id, call)  # it runs in the background; a notification tells its end
        if agent_id := as_text(details.agent_id):
            self.facts(subagent_name(session.partition("/")[0], agent_id), at, parent_call_id=call_id)

    def _user_text(self, record: Record, session: str, at: int | None, texts: list[str], typed: bool) -> None:
        for text in texts:
            if text.startswith("<task-notification>") and (call := self.take(inside("tool-use-id", text))):
                self.finish(call, results.notified_result(text, at))
        text = "\n".join(filter(None, map(self.adapter.strip_tags, texts)))
        if not typed:
            if text and record.is_meta:
                self._instructed(session, at)
        elif text.startswith("[Request interrupted by user"):
            self._say(record, session, at, "notice", text)
        elif command := _command(text):
            # A command that expands to a prompt begins with its message, a built-in one with its name.
            self._say(record, session, at, "command", command, asks=text.startswith("<command-message>"))
            said = self.events[-1] if self.events else None
            if isinstance(said, Message) and said.at and command.startswith("/"):
                self.state.last_command = (said.key, said.seq, said.at)
        else:
            self._say(record, session, at, "prompt", text)

    def _instructed(self, session: str, at: int | None) -> None:
        """Some built-in commands give the model a task, in a hidden message that follows at once."""
        command, self.state.last_command = self.state.last_command, None
        if command and at and abs(at - command[2]) <= _AT_ONCE:
            self.events.append(Message(session, *command, "command", "", starts_turn=True, shared=True))

    def _system(self, record: Record, session: str, at: int | None) -> None:
        text = as_text(record.content) or ""
        if record.subtype == "compact_boundary":
            self._say(record, session, at, "notice", text or "Conversation compacted")
        elif record.subtype == "local_command" and (command := _command(text)):
            self._say(record, session, at, "command", command)

    def _say(
        self,
        record: Record,
        session: str,
        at: int | None,
        kind: Kind,
        text: str,
        n: int = 0,
        asks: bool = False,
    ) -> None:
        name = record.uuid or f"{at}/{hashlib.sha256(text.encode()).hexdigest()}"
        self.message(session, f"{name}/{n}", at, kind, text, asks=asks, shared=True)


def _blocks(body: Body) -> list[Block]:
    content = [body.content] if isinstance(body.content, str) else body.content or []
    return [Block("text", block) if isinstance(block, str) else block for block in content]


def _human(origin: object, session: str = "") -> bool:
    """Whether a person sent a message; in a subagent, whoever gave it work stands in for the person."""
    kind = as_dict(origin).get("kind", "human")
    return bool(kind == "human" or ("/" in session and kind == "coordinator"))


def _command(text: str) -> str | None:
    """Turn the markup of a slash or `!` command back into what was typed."""
    if text.startswith("<bash-input>"):
        return f"!{inside('bash-input', text) or ''}"
    if text.startswith(("<command-name>", "<command-message>")):
        name = inside("command-name", text) or inside("command-message", text) or ""
        return f"/{name.strip().removeprefix('/')} {inside('command-args', text) or ''}".strip()
    return None
