"""The words for stored values that the command line, the viewer and exports have in common."""

from collections.abc import Mapping
from typing import Protocol

from touchlog.model import (
    ChangedFile,
    Conflict,
    Destroyed,
    Loss,
    Notice,
    Party,
    Prompt,
    Session,
    Tokens,
    Touch,
)
from touchlog.text.plain import SHORT_ID, ago, counted, local_time, short_path

_NAMED_PARTIES = 5
_NAMED_SPANS = 4


class Lines(Protocol):
    @property
    def added(self) -> int | None: ...

    @property
    def removed(self) -> int | None: ...


class Priced(Protocol):
    cost: float | None
    unpriced_models: set[str]
    unmetered_sessions: set[str]

    @property
    def cost_is_partial(self) -> bool: ...


class HasOrigin(Protocol):
    @property
    def user(self) -> str | None: ...

    @property
    def machine(self) -> str | None: ...

    @property
    def is_local(self) -> bool: ...


def describe_origin(thing: HasOrigin) -> str:
    """Who recorded it and where, unless it was recorded here."""
    return "" if thing.is_local else f"{thing.user}@{thing.machine}"


def doubt(touch: Touch | ChangedFile) -> str | None:
    """The mark of a touch that is less than certain."""
    if touch.via == "observed":
        return "observed"
    return "likely" if touch.confidence == "likely" else None


def describe_op(touch: Touch | ChangedFile) -> str:
    return f"{touch.op} ({mark})" if (mark := doubt(touch)) else touch.op


def describe_path(touch: Touch, base: str | None) -> str:
    path = short_path(touch.path, base)
    return f"{short_path(touch.from_path, base)} → {path}" if touch.from_path else path


def describe_lines(touch: Lines) -> str:
    return " ".join(f"{sign}{count}" for sign, count in (("+", touch.added), ("-", touch.removed)) if count)


def describe_change(touch: Touch, base: str | None) -> str:
    return f"{describe_op(touch)} {describe_path(touch, base)} {describe_lines(touch)}".strip()


def describe_prompt(prompt: Prompt) -> str:
    """For one cell of a table. A short prompt comes with the words that it answers."""
    text = (prompt.text or "")[:1000]
    return f"{text} (to: {prompt.in_reply_to})" if prompt.in_reply_to else text


def turn_name(session: str, prompt: Prompt) -> str:
    """`SESSION:N`, as commands take it. A subagent's work goes by the turn that it is a part of."""
    if prompt.main_turn:
        return f"{prompt.main_turn[0][:SHORT_ID]}:{prompt.main_turn[1]}"
    is_own = prompt.turn and prompt.session_id == session
    return f"{session[:SHORT_ID]}:{prompt.turn}" if is_own else session[:SHORT_ID]


def describe_conflict(conflict: Conflict, base: str | None = None) -> str:
    paths = " and ".join(dict.fromkeys(short_path(party.path, base) for party in conflict.sessions))
    kind = "coming conflict" if conflict.is_coming else "conflict"
    where = describe_meeting(conflict, conflict.sessions[0])
    words = f"{kind}: {paths} by {' and '.join(parties(conflict))}" + (f" ({where})" if where else "")
    return "; ".join([words, *map(describe_loss, conflict.losses)])


def describe_meeting(conflict: Conflict, party: Party) -> str:
    """Where one session's changes meet the others'."""
    if not party.lines:
        is_apart = conflict.overlaps is False or any(other.lines for other in conflict.sessions)
        return (
            "whole file" if conflict.is_coming else "no overlap" if is_apart and not conflict.losses else ""
        )
    spans = [f"{first}-{last}" if last > first else str(first) for first, last in party.lines]
    noun = "line" if spans == [str(party.lines[0].first)] else "lines"
    return f"{noun} {', '.join(spans[:_NAMED_SPANS])}" + (", …" if spans[_NAMED_SPANS:] else "")


def describe_loss(loss: Loss) -> str:
    verb = {"discard": "threw away", "delete": "deleted", "overwrite": "overwrote"}[loss.op]
    work = f"uncommitted work of {loss.session_id[:SHORT_ID]}"
    return f"{loss.destroyed_by[:SHORT_ID]} {verb} {work}, which `{loss.restore}` restores"


def describe_destroyed(event: Destroyed, base: str | None = None) -> str:
    files = short_path(event.paths[0], base) if len(event.paths) == 1 else counted(len(event.paths), "file")
    by = (
        f" by {event.session_id[:SHORT_ID]}" + (f":{event.turn}" if event.turn else "")
        if event.session_id
        else ""
    )
    return f"uncommitted work in {files} was destroyed{by}; `{event.restore}` brings it back"


def describe_notice(notice: Notice, base: str | None = None) -> str:
    who = ", ".join(f"{s.user}@{s.machine} ({s.agent} {s.id[:SHORT_ID]})" for s in notice.sessions)
    return f"notice: {short_path(notice.path, base)} has uncommitted changes by {who}, {ago(notice.at)}"


def parties(conflict: Conflict) -> list[str]:
    """For a message of one line, so a crowd is only counted."""
    names = [f"{party.agent} {party.id[:SHORT_ID]}" for party in conflict.sessions]
    rest = names[_NAMED_PARTIES:]
    return names[:_NAMED_PARTIES] + ([counted(len(rest), "more session")] if rest else [])


def describe_span(session: Session) -> str:
    start, end = session.started_at, session.updated_at
    return f"{local_time(start)} to {local_time(end)}" if start else ""


def describe_tokens(usage: list[Tokens]) -> str:
    sent, received = sum(u.input_tokens for u in usage), sum(u.output_tokens for u in usage)
    cached = sum(u.cache_read_tokens + u.cache_write_tokens for u in usage)
    return f"{sent:,} in, {received:,} out, {cached:,} cached" if usage else ""


def compact(number: int) -> str:
    """Such as 950, 12.4k or 310M."""
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size * 0.9995:
            return f"{number / size:.{0 if number >= size * 99.95 else 1}f}{unit}"
    return str(number)


def describe_cost(sums: Priced) -> str:
    """A cost that lacks some requests is a lower bound."""
    if sums.cost is None:
        return "unknown" if sums.cost_is_partial else "-"
    dollars = "<$0.01" if 0 < sums.cost < 0.005 and not sums.cost_is_partial else f"${sums.cost:,.2f}"
    return f"≥ {dollars}" if sums.cost_is_partial else dollars


def describe_pricing(sums: Priced) -> str:
    """What a reader must know of a report's costs."""
    sentences = ["Costs are list prices in US dollars, not what a subscription charges."]
    if sums.unpriced_models:
        models = ", ".join(sorted(sums.unpriced_models))
        sentences.append(f"No price is known for {models}; set one under prices in config.yaml.")
    if sums.unmetered_sessions:
        sentences.append(f"Token counts are missing for {counted(len(sums.unmetered_sessions), 'session')}.")
    return " ".join(sentences)


def group_label(names: Mapping[str, str | None]) -> str:
    """What a table calls a report's group, given the names that the group has."""
    first = next(iter(names.values()))
    if "session" in names:
        return f"{(first or '')[:SHORT_ID]} {names['agent']}: {names['title'] or '(no title)'}"
    name = first or "(unknown)"
    return f"{name} in {names['repo']}" if "branch" in names and names["repo"] else name
