"""The words with which `/handoff` names the session that is carried on, and how they are recognized."""

import re

OPENING = "You are taking over from"


def introduction(agent_name: str, session: str) -> str:
    return f"the {agent_name} session {session}, which ran"


def handed_over_from(prompt: str) -> str | None:
    found = re.match(rf"{OPENING} {introduction('.+?', '([0-9a-f]{14})')}", prompt)
    return found[1] if found else None
