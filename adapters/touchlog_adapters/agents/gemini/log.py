"""The current format: lines that are operations on a list of messages.

The operations are not replayed, since what they take back has happened all the same. Each message is
taken from its own line, and the copies of the history are passed over. There are two kinds of copy:

- `$set.messages`, which holds the whole history in one line;
- ordinary lines with new ids and times, after a refused approval for one. They begin with the history's
  first message or its summary, and end with a `$set.messages` or a `$patch`. Nothing marks the prompts
  among them.
"""

import zlib
from typing import Any

import msgspec
from msgspec import Raw

from touchlog_adapters.agents.gemini.conversation import Conversation, State
from touchlog_adapters.agents.gemini.records import (
    Message,
    Record,
    decode_message,
    decode_record,
    is_synthetic,
    texts_of,
)
from touchlog_adapters.calls import Call
from touchlog_adapters.formats import LineParser
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_time

_HELD = "held prompt"
_SUMMARY = "<state_snapshot>"


class ChatLog(Conversation, LineParser[State]):
    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return "sessionId" in record and "projectHash" in record

    def needs(self, head: bytes) -> bool:
        return not head.startswith((b'{"$set"', b'{"$patch"'))

    def decode(self, line: bytes) -> Record:
        record = decode_record(line)
        if not (record.type or record.update or record.patch or record.session_id or record.rewind_to):
            record.type = next(iter(msgspec.json.decode(line)), None)  # an operation that is new to us
        return record

    def handle(self, record: Record) -> None:
        state = self.state
        self.agent_version = "jsonl"  # no release is recorded, so the format stands in for it
        if record.session_id and not record.type:
            self._release()
            state.has_history, state.opening, state.repeating = False, None, False
            self.begin(record)
            return
        if not state.session:
            self.begin(Record())  # the header is lost, and the file's name must do
        if record.update:
            state.is_copying = False
            self.pass_over()
            self.name(record.update.summary)
            if record.update.messages is not None:
                self._snapshot(record.update.messages)
        elif record.patch:  # it masks, drops or reorders messages that were already read
            self._release()
            state.repeating = False
        elif record.rewind_to:
            self._rewind(record.rewind_to)
        elif self._is_repeated(record):
            self._summary(record)
            self.tally.records_since_output = 0
        else:
            self.locate(record)
            self.report(record)

    def _is_repeated(self, message: Message) -> bool:
        """Whether a line is part of a copy of the history, or may be and is held back."""
        state = self.state
        role = self.adapter.normalize_role(message.type)
        if role == "assistant" and is_synthetic(message) and self.take(_HELD):
            state.repeating = True
        self._release()
        if role == "assistant" and not is_synthetic(message):
            state.repeating = False
        if state.repeating or role != "user":
            return state.repeating and role is not None
        beginning = _beginning(message)
        had_history, state.has_history = state.has_history, True
        if beginning.startswith(("<session_context>", _SUMMARY)):
            state.repeating = had_history
        elif not state.opening:
            state.opening = _opening(message)
        elif beginning and _opening(message)[1] == state.opening[1]:
            self._hold(message)
            return True
        return state.repeating

    def _hold(self, message: Message) -> None:
        """The history's first prompt again: a copy, or typed anew? The next message tells.

        It waits among the open calls, because that is where text can be erased.
        """
        contents = [texts_of(message.content), texts_of(message.display_content)]
        held = Call(self.state.session, message.id or "", _HELD, [message.timestamp, *contents], None)
        held.has_ended = True
        self.remember(_HELD, held)

    def _release(self) -> None:
        if held := self.take(_HELD):
            self.report(Message(held.key, "user", *held.input))

    def _snapshot(self, history: list[Raw]) -> None:
        state = self.state
        first = [decode_message(raw) for raw in history[:2]]  # a summary follows the context
        held = self.unfinished.calls.get(_HELD)
        if held and first and first[0].id == held.key:
            self.take(_HELD)
        self._release()
        state.has_history, state.repeating = bool(first), False
        state.opening = _opening(first[0]) if first else None
        for message in first:
            self.locate(message)
            self._summary(message)

    def _summary(self, message: Message) -> None:
        """Report a compression's summary. It is keyed by its text, since copies come under other ids."""
        text = _beginning(message)
        if text.startswith(_SUMMARY) and not self.predates_fork(message):
            key, at = f"summary/{zlib.crc32(text.encode())}", as_time(message.timestamp)
            summary = inside("state_snapshot", text) or text
            self.message(self.state.session, key, at, "notice", summary, verbatim=True)

    def _rewind(self, message_id: str) -> None:
        self._release()
        if self.state.opening and self.state.opening[0] == message_id:
            self.state.opening = None
        self.message(self.state.session, f"rewind/{message_id}", None, "notice", "Conversation rewound")


def _beginning(message: Message) -> str:
    """A copy merges neighbouring user messages, so only the first part stays the same."""
    return next(iter(texts_of(message.content)), "").lstrip()


def _opening(message: Message) -> tuple[str, int]:
    return message.id or "", zlib.crc32(_beginning(message).encode())
