"""The words for stored values that the command line, the viewer and exports have in common."""

from typing import Protocol

from touchlog.model import ChangedFile, Conflict, Prompt, Session, Tokens, Touch
from touchlog.text import SHORT_ID, local_time, short_path


class Evidence(Protocol):
    @property
    def via(self) -> str: ...

    @property
    def confidence(self) -> str: ...


def doubt(touch: Evidence) -> str | None:
    """The mark of a touch that is less than certain."""
    if touch.via == "observed":
        return "observed"
    return "likely" if touch.confidence == "likely" else None


def describe_op(touch: Touch | ChangedFile) -> str:
    return f"{touch.op} ({mark})" if (mark := doubt(touch)) else touch.op


def describe_path(touch: Touch, base: str | None) -> str:
    path = short_path(touch.path, base)
    return f"{short_path(touch.from_path, base)} → {path}" if touch.from_path else path


def describe_lines(touch: Touch | ChangedFile) -> str:
    return " ".join(f"{sign}{count}" for sign, count in (("+", touch.added), ("-", touch.removed)) if count)


def describe_change(touch: Touch, base: str | None) -> str:
    return f"{describe_op(touch)} {describe_path(touch, base)} {describe_lines(touch)}".strip()


def describe_prompt(prompt: Prompt) -> str:
    """For one cell of a table. A short prompt comes with the words that it answers."""
    text = (prompt.text or "")[:1000]
    return f"{text} (to: {prompt.in_reply_to})" if prompt.in_reply_to else text


def turn_name(session: str, prompt: Prompt) -> str:
    """`SESSION:N`, as commands take it; the session alone if the prompt is another session's."""
    is_own = prompt.turn and prompt.session_id == session
    return f"{session[:SHORT_ID]}:{prompt.turn}" if is_own else session[:SHORT_ID]


def describe_conflict(conflict: Conflict, base: str | None = None) -> str:
    return f"conflict: {short_path(conflict.path, base)} by {' and '.join(parties(conflict))}"


def parties(conflict: Conflict) -> list[str]:
    return [f"{party.agent} {party.id[:SHORT_ID]}" for party in conflict.sessions]


def describe_span(session: Session) -> str:
    start, end = session.started_at, session.updated_at
    return f"{local_time(start)} to {local_time(end)}" if start else ""


def describe_tokens(usage: list[Tokens]) -> str:
    sent, received = sum(u.input_tokens for u in usage), sum(u.output_tokens for u in usage)
    cached = sum(u.cache_read_tokens + u.cache_write_tokens for u in usage)
    return f"{sent:,} in, {received:,} out, {cached:,} cached" if usage else ""
