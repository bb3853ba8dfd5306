"""Kimi Code: `<workspace>/<session id>/`, with `state.json` and each `agents/<name>/wire.jsonl`."""

from touchlog_adapters import jsontext
from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.kimi.wire import Wire
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState
from touchlog_adapters.values import as_text, as_time


class StateFile(DocumentParser[NoState]):
    is_transcript = False

    def read(self, document: bytes) -> None:
        state = jsontext.loads(document)
        title = {"custom_title" if state.get("isCustomTitle") else "title": as_text(state.get("title"))}
        at = as_time(state.get("updatedAt")) or self.modified_at
        self.facts(self.path.parent.name, at, forked_from=as_text(state.get("forkedFrom")), **title)


class Kimi(Adapter):
    parsers = {"agents/*/wire.jsonl": Wire, "wd_*/*/state.json": StateFile}
    ignored_folders = frozenset({".index-dirty", "blobs", "file-history", "logs", "notify", "plans", "tasks"})
