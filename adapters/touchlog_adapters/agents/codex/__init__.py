"""Codex: one rollout file per thread, plain or compressed, and an index of titles."""

from typing import Any

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.codex.rollout import Rollout
from touchlog_adapters.formats import LineParser
from touchlog_adapters.parser import NoState
from touchlog_adapters.values import as_text, as_time


class TitleIndex(LineParser[NoState]):
    is_transcript = False

    def handle(self, record: dict[str, Any]) -> None:
        if session := as_text(record.get("id")):
            self.facts(session, as_time(record.get("updated_at")), title=as_text(record.get("thread_name")))


class Codex(Adapter):
    version = 2
    parsers = {"session_index.jsonl": TitleIndex, "*.jsonl": Rollout, "*.jsonl.zst": Rollout}
