"""The JSON files: the tree under `storage/`, with a file per object, and what `opencode export` prints.

The tree stays behind when its sessions move to the database, and an export is a moment's copy, so both
rank below the database.
"""

import re
from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.agents.opencode import ids, records_v2
from touchlog_adapters.agents.opencode.records import (
    Message,
    Session,
    message_from,
    required_time,
    session_from,
    start_of,
    tokens_from,
)
from touchlog_adapters.agents.opencode.reporter import Reporter
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState
from touchlog_adapters.values import as_dict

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
        # A large part may rightly give nothing: an image, an attached file.
        self.tally.records_since_output = 0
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
        entries = [as_dict(entry) for entry in export["messages"]]
        notices = {
            str(as_dict(e.get("metadata")).get("shellID")): e for e in entries if e.get("type") == "synthetic"
        }
        for entry in entries:
            if entry.get("type") in records_v2.SILENT_TYPES:
                continue
            with self.one_record():
                message = (
                    _flat_message(entry, session, notices) if "type" in entry else _message(entry, session)
                )
                message.cwd = message.cwd or session.directory
                if message.is_copy_in(session):
                    self.tally.records_since_output = 0
                else:
                    self.report_message(message)
        if "location" in export["info"]:
            requests = (tokens_from(entry, reasoning_apart=True) for entry in entries)
            totals = tokens_from(export["info"], reasoning_apart=True)
            if title := records_v2.title_request(session, session.updated, totals, requests):
                self.report_request(title)


def _message(entry: dict[str, Any], session: Session) -> Message:
    message = message_from(entry["info"]["id"], session.id, entry["info"])
    message.parts = [dict(part) for part in entry["parts"]]
    return message


def _flat_message(entry: dict[str, Any], session: Session, notices: dict[str, dict[str, Any]]) -> Message:
    """2.x exports its rows as they are."""
    created = required_time(entry["time"]["created"])
    seq = created * 1000 + (0 if entry["type"] == "user" else 100)
    message = Message(entry["id"], session.id, entry["type"], created, seq)
    records_v2.fill(message, entry, session)
    for shell_id, call in records_v2.background_shells(message).items():
        if shell_id in notices:
            records_v2.end_in_background(call, notices[shell_id])
    return message
