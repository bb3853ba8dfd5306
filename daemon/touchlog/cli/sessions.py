"""`touchlog sessions`, `show` and `search`."""

from collections import defaultdict

import click

from touchlog.cli import lists, options
from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option, list_options, temporary_option, work_argument
from touchlog.cli.output import ORIGIN, Column, note, paint, print_json, print_table
from touchlog.model import Call, Filters, Hit, Message, Touch
from touchlog.queries.conversation import Conversation, Piece
from touchlog.queries.search import LOOSENED
from touchlog.queries.search import search as find_text
from touchlog.queries.sessions import find_work
from touchlog.store.opening import reading
from touchlog.text.describe import describe_change, describe_origin, describe_span, describe_tokens
from touchlog.text.plain import SHORT_ID, local_time, safe, safe_lines, short_path, shorten

_SPEAKERS = {"prompt": "green", "command": "green", "reply": "blue", "thinking": "dim"}
_STATUS_COLOURS = {"failed": "red", "denied": "red", "pending": "yellow"}


@click.command()
@list_options()
@json_option
def sessions(filters: Filters, as_json: bool) -> None:
    """List sessions, the most recently active first. Subagents are marked with ↳."""
    lists.sessions(filters, as_json)


@click.command()
@work_argument
@click.option("--full", is_flag=True, help="Also show thinking, whole notices and tool output.")
@temporary_option
@json_option
def show(session: str, full: bool, temporary: bool, as_json: bool) -> None:
    """Show a session: its facts, its conversation, and what each call changed.

    SESSION is any unique prefix of touchlog's id or of the agent's own, or `last`. SESSION:N is its
    Nth turn.
    """
    with reading() as db:
        conversation = Conversation(db, find_work(db, session), temporary)
    if as_json:
        print_json(conversation.document())
        return
    click.echo("\n".join(_heading(conversation)))
    for piece in conversation.pieces():
        if lines := _entries(conversation, piece, full):
            click.echo("\n".join(lines))


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--any", "any_word", is_flag=True, help="Any of the words, the most relevant first.")
@list_options()
@json_option
def search(text: tuple[str, ...], any_word: bool, filters: Filters, as_json: bool) -> None:
    """Search titles, prompts, replies, commands and the summaries of other calls, newest first.

    Every word must occur, whole or as the start of a longer one. Put a phrase in double quotes. If
    nothing holds every word, the table shows what --any finds; --json does not.
    """
    query = " ".join(text)
    with reading() as db:
        found = find_text(db, query, filters, any_word, loosen=not as_json)
        hits = options.shown(found.hits)
        if found.is_loosened:
            note(LOOSENED)
        if not hits:
            explain_empty(db, filters, f"Nothing matches {query!r}", "Try fewer or shorter words.")
    if as_json:
        print_json(hits)
    elif hits:
        columns = [
            Column("WHEN", "dim"),
            Column("AGENT", "blue"),
            ORIGIN,
            Column("SESSION", "yellow"),
            Column("IN", "dim"),
        ]
        print_table(
            [*columns, Column("TEXT", None, 1)],
            [(local_time(h.at), h.agent, describe_origin(h), _place_of(h), h.kind, h.snippet) for h in hits],
        )


def _place_of(hit: Hit) -> str:
    """As `show` takes it."""
    return hit.session_id[:SHORT_ID] + (f":{hit.turn}" if hit.turn else "")


def _heading(conversation: Conversation) -> list[str]:
    session = conversation.session
    gone = " (gone, so it cannot be resumed)" if session.transcript_gone else ""
    facts = {
        "session": session.id,
        "agent": f"{session.agent} {session.agent_session_id}",
        "from": describe_origin(session),
        "model": session.model,
        "folder": short_path(session.cwd),
        "branch": session.branch,
        "active": describe_span(session),
        "tokens": describe_tokens(conversation.usage),
        "parent": (session.parent_id or "")[:SHORT_ID],
        "forked from": (session.forked_from_id or "")[:SHORT_ID],
        "took over": (session.handoff_from_id or "")[:SHORT_ID],
        "subagents": ", ".join(child.id[:SHORT_ID] for child in conversation.subagents),
        "transcript": short_path(session.transcript) + gone if session.is_local else "",
    }
    lines = [f"{paint(name.ljust(12), 'dim')}{safe(value)}" for name, value in facts.items() if value]
    return [paint(safe(session.title or "(no title)"), "bold"), *lines]


def _entries(conversation: Conversation, piece: Piece, full: bool) -> list[str]:
    session, touches = conversation.session, defaultdict(list)
    for touch in piece.touches:
        touches[touch.seq, touch.call_id].append(touch)
    lines = []
    for entry in piece.entries:
        if isinstance(entry, Call):
            lines += _call(entry, touches[entry.seq, entry.call_id], session.cwd, full)
        elif full or entry.kind != "thinking":
            lines += _message(entry, conversation.turns.get(entry.seq), session.agent, full)
    return lines


def _message(message: Message, turn: int | None, agent: str, full: bool) -> list[str]:
    kind, text = message.kind, safe_lines(message.text or "(text not stored)")
    if kind == "notice":
        return ["", paint(f"— {text if full else shorten(safe(text), 100)}", "dim")]
    speaker = paint(safe(agent) if kind == "reply" else kind, _SPEAKERS.get(kind))
    indented = (f"  {line}".rstrip() for line in text.split("\n"))
    facts = local_time(message.at) + (f"  turn {turn}" if turn else "")
    return ["", f"{speaker}  {paint(facts, 'dim')}", *indented]


def _call(call: Call, touches: list[Touch], cwd: str | None, full: bool) -> list[str]:
    colour = _STATUS_COLOURS.get(call.status)
    status = f" {paint(call.status, colour)}" if colour else ""
    summary = safe(short_path(call.summary, cwd))
    lines = [paint(f"  · {safe(call.tool)}  {summary if full else shorten(summary, 90)}", "dim") + status]
    if full and call.output:
        lines += [paint(f"    │ {line}", "dim") for line in safe_lines(call.output).rstrip().split("\n")]
    for touch in touches:
        lines.append(paint(f"    {safe(describe_change(touch, cwd))}", "yellow"))
    return lines
