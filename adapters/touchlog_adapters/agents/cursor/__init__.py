"""Cursor: transcripts without results, the CLI's database of each chat, and the IDE's database of all.

A chat has the same id in each. The databases know how calls ended, so they outrank the transcripts.
"""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.cursor.cli_store import CliStore
from touchlog_adapters.agents.cursor.ide_state import IdeState
from touchlog_adapters.agents.cursor.transcripts import JsonTranscript, TextTranscript


class Cursor(Adapter):
    version = 2
    parsers = {
        "agent-transcripts/*.jsonl": JsonTranscript,
        "agent-transcripts/*/*.jsonl": JsonTranscript,
        "subagents/*.jsonl": JsonTranscript,
        "agent-transcripts/*.txt": TextTranscript,
        "agent-transcripts/*/*.txt": TextTranscript,
        "subagents/*.txt": TextTranscript,
        "store.db": CliStore,
        "state.vscdb": IdeState,
    }
    ignored_folders = frozenset({"terminals", "agent-tools", "mcps", "assets"})
