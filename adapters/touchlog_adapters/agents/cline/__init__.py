"""Cline: `sessions/<id>/`, with `<id>.json` and a `<name>.messages.json` for the lead and each subagent.

The earlier generation, which is the command line up to 2.x and the extension up to 3.x, has `tasks/<id>/`.
"""

from pathlib import PurePath
from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.cline.messages import Messages
from touchlog_adapters.agents.cline.tasks import Task
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState, Parser
from touchlog_adapters.values import as_dict, as_text


class Manifest(DocumentParser[NoState]):
    is_transcript = False

    def read(self, document: bytes) -> None:
        metadata = as_dict(jsontext.loads(document).get("metadata"))
        git = as_dict(metadata.get("git"))
        self.facts(
            self.path.stem,
            self.modified_at,
            title=self.adapter.strip_tags(as_text(metadata.get("title")) or "") or None,
            branch=as_text(git.get("branch")),
            remote=as_text(git.get("url")),
            forked_from=as_text(as_dict(metadata.get("fork")).get("forkedFromSessionId")),
        )


class Cline(Adapter):
    parsers = {"*.messages.json": Messages, "api_conversation_history.json": Task, "*.json": Manifest}
    searched_folders = ("*",)

    def parser_for(self, path: str) -> type[Parser[Any]] | None:
        parser, file = super().parser_for(path), PurePath(path)
        return None if parser is Manifest and file.stem != file.parent.name else parser
