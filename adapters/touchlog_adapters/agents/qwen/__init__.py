"""Qwen Code: `<project>/chats/<session id>.jsonl`, with subagents in `<project>/subagents/<session id>/`."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.qwen.transcript import Transcript


class Qwen(Adapter):
    parsers = {
        "chats/*.jsonl": Transcript,
        "chats/archive/*.jsonl": Transcript,
        "subagents/*/agent-*.jsonl": Transcript,
    }
    ignored_folders = frozenset({"memory"})
