"""Claude Code: `<project>/<session id>.jsonl`, with subagents and side files in `<session id>/`."""

from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.claude_code.transcript import Transcript, subagent_name
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState, Parser
from touchlog_adapters.values import as_text


class TitleFile(DocumentParser[NoState]):
    is_transcript = False

    def read(self, document: bytes) -> None:
        title = as_text(jsontext.loads(document).get("customTitle"))
        self.facts(self.path.parent.name, self.modified_at, custom_title=title)


class SubagentFile(DocumentParser[NoState]):
    is_transcript = False

    def read(self, document: bytes) -> None:
        meta = jsontext.loads(document)
        folders = [folder for folder in self.path.parents if folder.name == "subagents"]
        agent_id = self.path.name.removeprefix("agent-").removesuffix(".meta.json")
        if folders:
            self.facts(
                subagent_name(folders[0].parent.name, agent_id),
                parent=folders[0].parent.name,
                title=as_text(meta.get("description")),
                parent_call_id=as_text(meta.get("toolUseId")),
            )


class ClaudeCode(Adapter):
    version = 2
    parsers = {"*.jsonl": Transcript, "custom-title.json": TitleFile, "agent-*.meta.json": SubagentFile}
    ignored_folders = frozenset({"tool-results", "memory"})

    def parser_for(self, path: str) -> type[Parser[Any]] | None:
        # A workflow keeps a journal beside its subagents' transcripts.
        return None if path.endswith("/journal.jsonl") else super().parser_for(path)
