"""The lines of a Claude Code transcript."""

import hashlib
from typing import Any

from touchlog_adapters.agents.claude_code import prompts
from touchlog_adapters.agents.claude_code.records import (
    BOOKKEEPING,
    Block,
    Body,
    Record,
    Usage,
    decode_record,
)
from touchlog_adapters.agents.claude_code.state import Response, State, subagent_name
from touchlog_adapters.agents.claude_code.tools import Tools
from touchlog_adapters.events import Kind, Message, SessionFacts
from touchlog_adapters.formats import LineParser
from touchlog_adapters.notifications import notification_in
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.values import as_count, as_dict, as_text, as_time, joined_text

_AT_ONCE = 1000  # ms
_REPORT_PLACE = -1  # among a record's blocks, where none of them is
_TITLES = ("custom-title", "ai-title", "summary")
_BILLED_APART = ("advisor_message", "compaction")
"""The iterations whose tokens the response's own counts leave out."""


class Transcript(Tools, LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        if record.get("type") == "summary":
            return "leafUuid" in record
        # Qwen Code's records are linked in the same way, but its messages have `parts`.
        has_content = "uuid" in record and "content" in as_dict(record.get("message"))
        return "sessionId" in record and (has_content or record.get("type") in BOOKKEEPING)

    def decode(self, line: bytes) -> Record:
        return decode_record(line)

    def handle(self, record: Record) -> None:
        kind = record.type
        if kind in BOOKKEEPING or kind in _TITLES:
            self.pass_over()
            if kind in _TITLES:
                self._title(record)
            return
        if record.version:
            self.agent_version = str(record.version)
        role = self.adapter.normalize_role(kind)
        if kind in ("attachment", "system"):
            self.pass_over()  # nearly all are context for the model, or timings
        elif not role:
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
            if body.role and body.role != kind:
                role = self.adapter.normalize_role(body.role)
            if role == "assistant":
                self._assistant(record, body, session, at)
            elif role == "user":
                self._user(record, body, session, at)
        elif kind == "system":
            self._system(record, session, at)
        else:
            self._queued(record, session, at)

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
                # With the least weight: the subagent that started it, if one did, is named elsewhere.
                self.events.append(SessionFacts(session, 0, agent_session_id=agent_id, parent=parent))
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
            state.first_cwd, state.cwd, state.branch = state.first_cwd or cwd, cwd, branch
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
                self.start_call(block, record, session, at)
            elif block.type == "text" and block.text:
                self._say(record, session, at, "reply", block.text, n)
            elif block.type == "thinking" and block.thinking:
                self._say(record, session, at, "thinking", block.thinking, n)
        if body.usage and (response_id := body.id or record.uuid):
            tokens = _tokens(body.usage)
            key = self._response_key(response_id, tokens, record)
            self.usage(session, key, at, body.model, tokens, shared=True)
            for n, part in enumerate(body.usage.iterations or []):
                if part.type in _BILLED_APART:
                    model = as_text(part.model) or body.model
                    self.usage(session, f"{key}/{n}", at, model, _tokens(part), shared=True)

    def _response_key(self, response_id: str, tokens: Tokens, record: Record) -> str:
        """Some gateways give all responses one id. A new one follows an answer, and has another input."""
        last = self.state.response
        size = as_count(tokens.input) + as_count(tokens.cache_read) + as_count(tokens.cache_write)
        if not last or last.id != response_id:
            last = Response(response_id, response_id, size)
        elif last.is_answered and size and last.input_size and size != last.input_size:
            last = Response(response_id, f"{response_id}/{record.uuid}", size)
        last.input_size, self.state.response = size or last.input_size, last
        return last.key

    def _user(self, record: Record, body: Body, session: str, at: int | None) -> None:
        if self.state.response:
            self.state.response.is_answered = True
        blocks = _blocks(body)
        answers = [block for block in blocks if block.type == "tool_result"]
        for block in answers:
            self.complete_call(block, record, session, at, alone=len(answers) == 1)
        texts = [block.text for block in blocks if block.type == "text" and block.text]
        has_image = not answers and any(block.type == "image" for block in blocks)
        if record.is_compact_summary:
            self._say(record, session, at, "notice", "\n".join(texts))
        elif texts or has_image:
            is_own = not record.is_meta and record.prompt_source != "system"
            from_person = is_own and prompts.is_from_person(record.origin, "/" in session)
            said = self._user_text(record, session, at, texts, from_person, has_image)
            if said and not answers:
                self.give_up(session, at)

    def _queued(self, record: Record, session: str, at: int | None) -> None:
        """What comes while a tool runs is no `user` record."""
        if (queued := record.attachment) and queued.type == "queued_command":
            is_own = queued.command_mode in ("prompt", None) and not queued.is_meta
            from_person = is_own and prompts.is_from_person(queued.origin)
            has_image = has_picture(queued.prompt)
            self._user_text(record, session, at, [joined_text(queued.prompt)], from_person, has_image)

    def _user_text(
        self,
        record: Record,
        session: str,
        at: int | None,
        texts: list[str],
        from_person: bool,
        has_image: bool,
    ) -> bool:
        """Return whether the text was a prompt or an interruption."""
        for text in texts:
            if notified := notification_in(text, at):
                self._say(record, session, at, "notice", self.note_notification(notified), _REPORT_PLACE)
            elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
                self._printed(session, text)
        typed = prompts.is_certainly_typed(record)
        if not typed and (task := next(filter(None, map(prompts.delegated_task, texts)), None)):
            self._say(record, session, at, "prompt", task)
            return True
        own_words = self.adapter.strip_tags if typed else self.adapter.typed_text
        text = "\n".join(filter(None, map(own_words, texts)))
        command = prompts.command_in(text)
        if not typed and prompts.checksum(command or text) in self.state.scheduled:
            self._say(record, session, at, "notice", f"Scheduled: {command or text}")
        elif not from_person:
            if text and record.is_meta:
                self._instructed(session, at)
        elif command:
            self._command(record, session, at, command, expands=text.startswith("<command-message>"))
        elif shown := with_picture(text, has_image):
            kind: Kind = "notice" if text.startswith("[Request interrupted by user") else "prompt"
            self.message(
                session, _key(record, at, text or shown), at, kind, shown, shared=True, verbatim=True
            )
            return True
        else:
            self.retract(session, _key(record, at, text), at, shared=True)
        return False

    def _command(self, record: Record, session: str, at: int | None, command: str, expands: bool) -> None:
        """A command that expands to a prompt begins with its message, a built-in one with its name."""
        self.message(session, _key(record, at, command), at, "command", command, asks=expands, shared=True)
        said = self.events[-1] if self.events else None
        if isinstance(said, Message) and said.at and command.startswith("/"):
            self.state.last_command = (said.key, said.seq, said.at)
        elif isinstance(said, Message) and said.at:
            self.state.shell_command = (said.key, said.seq, said.at)

    def _printed(self, session: str, text: str) -> None:
        command, self.state.shell_command = self.state.shell_command, None
        if command and (output := prompts.output_in(text)):
            self.events.append(Message(session, *command, "command", "", shared=True, output=output))

    def _instructed(self, session: str, at: int | None) -> None:
        """Some built-in commands give the model a task, in a hidden message that follows at once."""
        command, self.state.last_command = self.state.last_command, None
        if command and at and abs(at - command[2]) <= _AT_ONCE:
            self.events.append(Message(session, *command, "command", "", starts_turn=True, shared=True))

    def _system(self, record: Record, session: str, at: int | None) -> None:
        text = as_text(record.content) or ""
        if record.subtype == "compact_boundary":
            self._say(record, session, at, "notice", text or "Conversation compacted")
        elif record.subtype == "local_command" and (command := prompts.command_in(text)):
            self._say(record, session, at, "command", command)

    def _say(self, record: Record, session: str, at: int | None, kind: Kind, text: str, n: int = 0) -> None:
        self.message(session, _key(record, at, text, n), at, kind, text, shared=True)


def _key(record: Record, at: int | None, text: str, n: int = 0) -> str:
    name = record.uuid or f"{at}/{hashlib.sha256(text.encode()).hexdigest()}"
    return f"{name}/{n}"


def _blocks(body: Body) -> list[Block]:
    content = [body.content] if isinstance(body.content, str) else body.content or []
    return [Block("text", block) if isinstance(block, str) else block for block in content]


def _tokens(used: Usage) -> Tokens:
    return Tokens(
        used.input_tokens,
        used.output_tokens,
        used.cache_read_input_tokens,
        used.cache_creation_input_tokens,
        used.cache_creation.ephemeral_1h_input_tokens if used.cache_creation else 0,
        "fast" if used.speed == "fast" else used.service_tier,
    )
