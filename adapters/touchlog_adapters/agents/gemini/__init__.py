"""Gemini CLI: `<project>/chats/session-*.jsonl` (`.json` before 0.39); subagents in `chats/<parent id>/`."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.gemini.document import ChatDocument
from touchlog_adapters.agents.gemini.log import ChatLog


class Gemini(Adapter):
    version = 2
    parsers = {
        "chats/*.jsonl": ChatLog,
        "chats/*/*.jsonl": ChatLog,
        "chats/*.json": ChatDocument,
        "chats/*/*.json": ChatDocument,
    }
    # Projects' folders bear the projects' names, so `logs`, `plans` and the like cannot be left out.
    ignored_folders = frozenset({"tool-outputs"})
