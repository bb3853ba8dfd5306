"""pi: `sessions/--<folder>--/<time>_<session id>.jsonl`, a tree of entries that only grows."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.pi.transcript import Transcript


class Pi(Adapter):
    parsers = {"*.jsonl": Transcript}
