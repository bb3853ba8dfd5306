"""The older format: one JSON object with all the messages, rewritten as the session goes on."""

import re

import msgspec

from touchlog_adapters import jsontext
from touchlog_adapters.agents.gemini.conversation import Conversation, State
from touchlog_adapters.agents.gemini.records import Record, decode_message, decode_record
from touchlog_adapters.errors import UnsupportedFormatError
from touchlog_adapters.formats import DocumentParser

_UP_TO_MESSAGES = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"(?:[^"\\]|\\.)*"\s*,)+\s*"messages"\s*:')


class ChatDocument(Conversation, DocumentParser[State]):
    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        start = _UP_TO_MESSAGES.match(head)
        return start is not None and b'"sessionId"' in start[0] and b'"projectHash"' in start[0]

    def read(self, document: bytes) -> None:
        self.agent_version = "json"  # no release is recorded, so the format stands in for it
        chat = _decoded(document)
        if chat.messages is None:
            raise UnsupportedFormatError("the file holds no list of messages")
        self.begin(chat)
        messages = []
        for raw in chat.messages:
            with self.one_record():
                messages.append(decode_message(raw))
        # First, since a late message may tell the folder that an early one's paths are relative to.
        for message in messages:
            self.locate(message)
        for message in messages:
            with self.one_record():
                self.report(message)


def _decoded(document: bytes) -> Record:
    try:
        document.decode()  # the decoder would meet bad bytes only inside a message, and lose that one
        return decode_record(document)
    except msgspec.ValidationError:
        raise
    except (ValueError, RecursionError):
        return decode_record(jsontext.mend(document))
