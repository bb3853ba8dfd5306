"""The JSON files: the tree under `storage/`, with a file per object, and what `opencode export` prints.

The tree stays behind when its sessions move to the database, and an export is a moment's copy, so both
rank below the database.
"""

import re

from touchlog_adapters import jsontext
from touchlog_adapters.agents.opencode import ids
from touchlog_adapters.agents.opencode.records import message_from, session_from, start_of
from touchlog_adapters.agents.opencode.reporter import Reporter
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState

_EXPORT = re.compile(rb'\s*\{\s*"info"\s*:\s*\{[^{}]*"id"\s*:\s*"ses_')
_PART = re.compile(rb'\s*\{(?=[^{}]*"id"\s*:\s*"prt_)[^{}]*"(?:messageID|type)"')
_NAME = re.compile(r"\w+")


class _Document(Reporter[NoState], DocumentParser[NoState]):
    pass


class SessionFile(_Document):
    is_transcript = False

    def read(self, document: bytes) -> None:
        session = session_from(jsontext.loads(document))
        self.report_session(session)
        # A part does not say in which project's folder this file is, so the store must weed out copies.
        self.facts(session.id, copied_until=session.created - 1)


class MessageFile(_Document):
    is_transcript = False

    def read(self, document: bytes) -> None:
        info = jsontext.loads(document)
        self.report_request(message_from(info["id"], info["sessionID"], info))


class PartFile(_Document):
    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        return _PART.match(head) is not None

    def read(self, document: bytes) -> None:
        part = jsontext.loads(document)
        session, name = part["sessionID"], part["messageID"]
        if not _NAME.fullmatch(session + name):
            raise ValueError("not an id")
        self.tally.records_since_output = (
            0  # a large part may rightly give nothing: an image, an attached file
        )
        info = self.side_file(self.path.parent.parent.parent / "message" / session / f"{name}.json")
        if info is None:
            return
        try:
            message = message_from(name, session, jsontext.loads(info))
        except ValueError:
            # It is rewritten in place. A fault, unlike a skipped record, has this file read again.
            self.tally.fault = "its message's file is damaged or half written"
            return
        message.parts = [part]
        ordinal = ids.ordinal(part["id"]) + (100 if message.role == "assistant" else 0)
        self.report_part(message, part["id"], start_of(part, message) * 1000 + ordinal)


class Export(_Document):
    rank = 1

    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        return _EXPORT.match(head) is not None

    def read(self, document: bytes) -> None:
        export = jsontext.loads(document)
        session = session_from(export["info"])
        self.agent_version = session.version
        self.report_session(session)
        for entry in export["messages"]:
            try:
                message = message_from(entry["info"]["id"], session.id, entry["info"])
                message.parts = [dict(part) for part in entry["parts"]]
                message.cwd = message.cwd or session.directory
                if message.is_copy_in(session):
                    self.tally.records_since_output = 0
                else:
                    self.report_message(message)
            except Exception as error:
                self.failed(error)
