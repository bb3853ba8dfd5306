"""What a subagent reports to its parent, in the forms of older and newer releases."""

from typing import NamedTuple

from touchlog_adapters import jsontext
from touchlog_adapters.agents.codex.records import Payload
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_dict, as_text, joined_text


class Report(NamedTuple):
    subagent: str
    """As the output of `spawn_agent` names it."""
    text: str
    has_failed: bool = False


def report_in(item: Payload) -> Report | None:
    if item.type != "agent_message" and item.role != "user":
        return None
    text = joined_text(item.content)
    if item.type == "agent_message" and text.startswith("Message Type: FINAL_ANSWER\n"):
        return Report(str(item.author), text.partition("\nPayload:\n")[2])
    if not text.startswith("<subagent_notification>"):
        return None
    try:
        told = as_dict(jsontext.loads(inside("subagent_notification", text) or ""))
    except ValueError:
        return None
    status = as_dict(told.get("status"))
    said = as_text(status.get("completed") or status.get("errored"))
    return (
        Report(str(told.get("agent_path") or told.get("agent_id")), said, "errored" in status)
        if said
        else None
    )
