"""Copilot CLI: `<session id>/events.jsonl`, which holds the subagents too, and `workspace.yaml` beside it."""

import yaml

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.copilot.transcript import Transcript
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState
from touchlog_adapters.values import as_dict, as_text, as_time


class WorkspaceFile(DocumentParser[NoState]):
    """It gives the title. Its `cwd` is the latest one, so that is left to the events."""

    is_transcript = False

    def read(self, document: bytes) -> None:
        try:
            # This loader leaves every value a string, also a title like `404` or `no`.
            workspace = as_dict(yaml.load(document, yaml.BaseLoader))
        except yaml.YAMLError:
            self.skip("not valid YAML")
            return
        session = as_text(workspace.get("id")) or self.path.parent.name
        title = as_text(workspace.get("name")) or as_text(workspace.get("summary"))
        fact = "custom_title" if workspace.get("user_named") == "true" else "title"
        self.facts(session, as_time(workspace.get("updated_at")), **{fact: title})


class Copilot(Adapter):
    version = 2
    parsers = {
        "events.jsonl": Transcript,
        "session-state/*.jsonl": Transcript,
        "workspace.yaml": WorkspaceFile,
    }
    ignored_folders = frozenset(
        {"checkpoints", "files", "research", "rewind-file-snapshots", "rewind-snapshots"}
    )
