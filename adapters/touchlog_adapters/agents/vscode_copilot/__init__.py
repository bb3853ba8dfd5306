"""Copilot Chat in VS Code: the editor's `chatSessions/`, and the extension's own log of events."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.vscode_copilot.chat import Chat
from touchlog_adapters.agents.vscode_copilot.event_log import EventLog


class VSCodeCopilot(Adapter):
    parsers = {
        "*[cC]hatSessions/*.json": Chat,
        "*[cC]hatSessions/*.jsonl": Chat,
        "*.copilot-chat/transcripts/*.jsonl": EventLog,
    }
    searched_folders = ("*/chatSessions", "*/*.copilot-chat/transcripts")
