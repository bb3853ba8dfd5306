"""What an editor shows of a line's author."""

from typing import NamedTuple

from touchlog.history.notes import NotedLine
from touchlog.model import Prompt, Touch
from touchlog.text.describe import describe_origin, turn_name
from touchlog.text.plain import fence_for, iso_time, local_time, safe, safe_lines, shorten

_MAX_AGENT, _MAX_DETAILS = 24, 2000  # characters


class Author(NamedTuple):
    label: str
    details: str


def touch_author(touch: Touch, confidence: str | None) -> Author:
    name, is_likely = f"{touch.agent} {turn_name(touch.session_id, touch.prompt)}", confidence == "likely"
    facts = [name, local_time(touch.at), describe_origin(touch), "likely" if is_likely else ""]
    return Author(safe(f"{name}?" if is_likely else name), _details(facts, touch.prompt))


def noted_author(line: NotedLine) -> Author:
    session, prompt = line.author.session, line.author.prompt
    turn = turn_name(session.agent_session_id, prompt._replace(session_id=session.agent_session_id))
    name = f"{shorten(session.agent, _MAX_AGENT)} {turn}"
    return Author(
        safe(name), _details([name, local_time(iso_time(line.committed_at)), "from git notes"], prompt)
    )


def _details(facts: list[str], prompt: Prompt) -> str:
    paragraphs = [
        safe(" · ".join(filter(None, facts))),
        prompt.text and prompt.text.strip(),
        prompt.in_reply_to and f"In reply to: {prompt.in_reply_to}",
    ]
    return safe_lines(shorten("\n\n".join(filter(None, paragraphs)), _MAX_DETAILS))


def fenced(text: str) -> str:
    """Editors disagree on escapes, and some take plain text for Markdown. All show a code block as it is."""
    fence = fence_for(text)
    return f"{fence}text\n{text}\n{fence}"
