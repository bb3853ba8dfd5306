"""Antigravity: a log of steps in `brain/<id>/`, and a database with the tokens in `conversations/`."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.antigravity.database import Database
from touchlog_adapters.agents.antigravity.transcript import Transcript


class Antigravity(Adapter):
    parsers = {
        ".system_generated/logs/transcript.jsonl": Transcript,
        ".system_generated/logs/transcript_full.jsonl": Transcript,
        "conversations/*.db": Database,
    }
    searched_folders = ("*/.system_generated/logs",)
