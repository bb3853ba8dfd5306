"""A task of Cline's earlier generation: `api_conversation_history.json`, which is what the model was sent.

The person's words are tagged within long messages of the program's. No text is known to the byte: the
editor may format a file as it saves it, and the copy in the result has other line endings.
"""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cline import task_tools
from touchlog_adapters.agents.cline.task_display import Shown
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState, Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_FOLDER = re.compile(r"^# Current Working Directory \((.+)\) Files$", re.MULTILINE)
_RESULT = re.compile(r"\[(\w+)(?: .*?)?\] Result:\s*", re.DOTALL)
_TYPED = re.compile(r"^<(task|feedback|user_message)>$", re.MULTILINE)
_MENTION = re.compile(r"'([^'\n]{1,500})' \(see below for (?:file|folder) content\)")
_IN_MESSAGE = {"tokensIn": "prompt", "tokensOut": "completion", "cacheReads": "cached"}
_ANSWERS = {"attempt_completion": "result", "plan_mode_respond": "response", "act_mode_respond": "response"}


class Task(DocumentParser[NoState]):
    _cwd: str | None = None
    _shown = Shown()
    _index = 0
    _has_image = False

    @property
    def _session(self) -> str:
        return self.path.parent.name

    def read(self, document: bytes) -> None:
        self._shown = shown = Shown.read(self.side_file(self.path.with_name("ui_messages.json")))
        waiting: list[Call] = []
        at = as_time(int(self._session)) if self._session.isdecimal() else None
        for index, message in enumerate(jsontext.loads(document)):
            self._index = index
            with self.one_record():
                at = as_time(message.get("ts")) or shown.times.get(index) or at
                key = f"{at}/{index}"  # restoring a checkpoint removes messages, and others take their places
                content = message.get("content")
                blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)
                if self.adapter.normalize_role(message.get("role")) == "user":
                    self._user(blocks, waiting, key, at)
                else:
                    waiting = self._assistant(blocks, key, at)
                    self._requests(message, key, at)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        touches, path = super().touches(call, result), self.adapter.tool_path(call.tool, call.input) or ""
        if op := self._shown.op_before(self._index, path):
            touches = [replace(touch, op=op) for touch in touches]
        return task_tools.refined(touches, call, result) if self.adapter.tool(call.tool).modifies else touches

    def _user(self, blocks: list[dict[str, Any]], waiting: list[Call], key: str, at: int | None) -> None:
        texts = (joined_text(block.get("content")) or as_text(block.get("text")) or "" for block in blocks)
        self._has_image = has_picture(blocks)
        for n, text in enumerate(texts):
            if (header := _RESULT.match(text)) and header[1] not in _ANSWERS:
                output = text[header.end() :] or next(texts, "")  # early releases have it in the next block
                if call := next((call for call in waiting if call.tool == header[1]), None):
                    waiting.remove(call)
                    self.finish(call, task_tools.result_of(output, self.adapter.tool(call.tool), at))
                if output.startswith("The user denied"):
                    self._typed(output, f"{key}/{n}", at)
            elif text.startswith("<environment_details>") and (folder := _FOLDER.search(text)):
                self._cwd = absolute(folder[1])
                self.facts(self._session, cwd=self._cwd)
            else:
                self._typed(text, f"{key}/{n}", at)
        while waiting:  # the task was interrupted, or it allows only one call at a time
            self.finish(waiting.pop(), Result("unknown", at, touches=[]))

    def _typed(self, text: str, key: str, at: int | None) -> None:
        text = self.adapter.strip_tags(text)
        if tag := _TYPED.search(text):
            typed = _MENTION.sub(r"@/\1", inside(tag[1], text) or "")
            self.message(self._session, key, at, "prompt", with_picture(typed, self._has_image))

    def _assistant(self, blocks: list[dict[str, Any]], key: str, at: int | None) -> list[Call]:
        session, made = self._session, []
        for n, block in enumerate(blocks):
            thought, prose, uses = task_tools.parts_of(block)
            self.message(session, f"{key}/{n}/thinking", at, "thinking", thought, verbatim=True)
            self.message(session, f"{key}/{n}", at, "reply", prose, verbatim=True)
            for k, (tool, arguments) in enumerate(uses):
                name = f"{key}/{n}/{k}"
                if checklist := as_text(arguments.get("task_progress")):  # any call can update the to-do list
                    listed = self.call(
                        session, f"{name}/todo", at, "task_progress", {"todos": checklist}, None, wait=False
                    )
                    self.finish(listed, Result("ok", at))
                if tool in _ANSWERS:
                    answer = as_text(arguments.get(_ANSWERS[tool])) or ""
                    self.message(session, name, at, "reply", answer, verbatim=True)
                else:
                    made.append(self.call(session, name, at, tool, arguments, self._cwd, wait=False))
        return made

    def _requests(self, message: dict[str, Any], key: str, at: int | None) -> None:
        """The display tells the two kinds of cached tokens apart, so it comes before the message's own."""
        about, shown = as_dict(message.get("modelInfo")), self._shown
        self.facts(self._session, at, model=as_text(about.get("modelId")))
        used = shown.requests.get(self._index - 1, {})
        if not (used.get("tokensIn") or used.get("tokensOut")):
            metrics = as_dict(message.get("metrics"))
            held = as_dict(metrics.get("tokens"))
            used = {name: held.get(own) for name, own in _IN_MESSAGE.items()} | {"cost": metrics.get("cost")}
        self._usage(used, about, key, at)
        for n, used in enumerate(shown.subagents.get(self._index, ())):
            self._usage(used, about, f"{key}/subagents/{n}", at)

    def _usage(self, used: dict[str, Any], about: dict[str, Any], key: str, at: int | None) -> None:
        """Providers that charge for writing to the cache count it apart. The others count it as input."""
        given, read, written = self.counts(*map(used.get, ("tokensIn", "cacheReads", "cacheWrites")))
        fresh = given - read if given >= read and not written else given
        cost, provider = used.get("cost"), about.get("providerId")
        tokens = Tokens(fresh, used.get("tokensOut"), read, written, cost=cost, provider=provider)
        self.usage(self._session, key, at, as_text(about.get("modelId")), tokens)
