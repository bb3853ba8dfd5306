"""Kilo: a fork of opencode. Its command line and its editor extensions share one database."""

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.agents.opencode import Opencode
from touchlog_adapters.agents.opencode.database import Database
from touchlog_adapters.agents.opencode.records import Message
from touchlog_adapters.agents.opencode.snapshots import Concurrent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.parser import Tokens
from touchlog_adapters.values import as_dict, as_number, as_text

_LIFECYCLE = "kilocode.lifecycle"


class KiloDatabase(Database):
    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return super().recognizes(tables) and any(name.startswith("kilo_") for name in tables)

    def report_message(self, message: Message, concurrent: Concurrent | None = None) -> None:
        """A progress note comes and goes among the parts. If it were counted, their keys would shift."""
        lasting = [
            part for part in message.parts if as_dict(part.get("metadata")).get(_LIFECYCLE) != "transient"
        ]
        super().report_message(replace(message, parts=lasting, tokens=_own_tokens(message)), concurrent)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        """Unlike opencode, Kilo records a patch with its indentation and line endings, for a write too."""
        touches = super().touches(call, result)
        patch = as_text(as_dict(as_dict(result.details).get("filediff")).get("patch")) or ""
        exact = diffs.exact_hunks(patch)
        if not exact or [touch.op for touch in touches] != ["modify"]:
            return touches
        written = touches[0].exact or ExactText()
        return [replace(touches[0], diff=diffs.hunks_of(patch), exact=replace(written, edits=exact.edits))]


def _own_tokens(message: Message) -> Tokens:
    """Kilo adds a subagent's cost to the message that started it. The steps keep the request's own."""
    if not any(part.get("tool") == "task" for part in message.parts):
        return message.tokens
    costs = [as_number(part.get("cost")) or 0 for part in message.parts if part.get("type") == "step-finish"]
    return message.tokens._replace(cost=sum(costs) if costs else None)


class Kilo(Opencode):
    parsers = {"*.db": KiloDatabase}
