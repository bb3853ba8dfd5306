"""Claude Code: `<project>/<session id>.jsonl`, with subagents and side files in `<session id>/`."""

from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.claude_code.state import subagent_name
from touchlog_adapters.agents.claude_code.transcript import Transcript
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
            root, starter = folders[0].parent.name, as_text(meta.get("parentAgentId"))
            # Without a parent, the title would outlive a root that is forgotten.
            self.facts(subagent_name(root, agent_id), parent=root)
            self.facts(
                subagent_name(root, agent_id),
                at=1,  # later than the transcript's own report, which can name only the root
                parent=subagent_name(root, starter) if starter else None,
                title=as_text(meta.get("description")),
                parent_call_id=as_text(meta.get("toolUseId")),
            )


class ClaudeCode(Adapter):
    version = 2
    parsers = {"*.jsonl": Transcript, "custom-title.json": TitleFile, "agent-*.meta.json": SubagentFile}
    ignored_folders = frozenset({"tool-results", "memory", "outputs", "uploads"})

    def parser_for(self, path: str) -> type[Parser[Any]] | None:
        # Each Cowork task has a Claude Code home of its own, beside an audit log and the task's files.
        task = path.partition("/local-agent-mode-sessions/")[2]
        if task and "/.claude/projects/" not in task:
            return None
        # A workflow keeps a journal beside its subagents' transcripts.
        return None if path.endswith("/journal.jsonl") else super().parser_for(path)
