"""Which turn a record belongs to, and which records make up a turn. Subagents' work is included."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.model import Prompt, Turn, Work
from touchlog.store.connection import Store
from touchlog.store.order import FIRST_SEQ, LAST_SEQ
from touchlog.store.reading.selection import with_subagents
from touchlog.store.sql import iso

SHORT_PROMPT = 25
"""A prompt of up to so many characters says little without the reply that it answers."""

_STARTS = "FROM record WHERE session = ? AND starts_turn AND NOT hidden"
_PROMPT = f"SELECT session, seq, turn, {iso('at')}, text {_STARTS}"
_REPLY_END = 200


class Stretch(NamedTuple):
    """A session's records from the seq `start` up to `end`, which is not included."""

    session: str
    start: int = FIRST_SEQ
    end: int = LAST_SEQ


def nth_turn(db: Store, session: str, number: int) -> Turn | None:
    for (seq,) in db.execute(f"SELECT seq {_STARTS} AND turn = ?", (session, number)):
        (end,) = db.execute(f"SELECT min(seq) {_STARTS} AND seq > ?", (session, seq)).fetchone()
        return Turn(session, number, seq, end or LAST_SEQ)
    return None


def count_turns(db: Store, session: str) -> int:
    return int(db.execute(f"SELECT count(*) {_STARTS}", (session,)).fetchone()[0])


def own_stretch(work: Work) -> Stretch:
    return Stretch(work.session.id, work.turn.seq, work.turn.end) if work.turn else Stretch(work.session.id)


def stretches_of(db: Store, work: Work) -> list[Stretch]:
    """The work's own records come first, then those of the subagents that it started, and of theirs."""
    own = own_stretch(work)
    sql = "SELECT session FROM subagent_start WHERE parent = ? AND coalesce(seq, 0) BETWEEN ? AND ? - 1"
    subagents = with_subagents(db, [session for (session,) in db.execute(sql, own)])
    return [own, *(Stretch(session) for session in subagents if session != own.session)]


def start_of_subagent(db: Store, session: str) -> int | None:
    """The place in its parent's records at which it was started."""
    sql = "SELECT seq FROM subagent_start WHERE session = ?"
    return next((seq for (seq,) in db.execute(sql, (session,))), None)


def prompts_of(db: Store, session: str) -> list[Prompt]:
    """They lack `in_reply_to`, which `with_reply` adds."""
    return [Prompt(*row) for row in db.execute(f"{_PROMPT} ORDER BY seq", (session,))]


def turn_numbers(db: Store, stretch: Stretch) -> dict[int, int]:
    """By the seq of the message that starts the turn."""
    return dict(db.execute(f"SELECT seq, turn {_STARTS} AND seq >= ? AND seq < ?", stretch))


def prompt_behind(db: Store, session: str, seq: int) -> Prompt:
    """For a subagent that has no prompt, it is the one behind the call that started the subagent."""
    prompts = list(_prompts_outwards(db, session, seq)) or [Prompt()]
    own, main = prompts[0], prompts[-1]
    if main.session_id and main.turn and main.session_id != session:
        own = own._replace(main_turn=(main.session_id, main.turn))
    return with_reply(db, own)


def main_prompt_behind(db: Store, session: str, seq: int) -> Prompt:
    """For a subagent's record, the prompt of the outermost stored session that led to it."""
    return with_reply(db, [Prompt(), *_prompts_outwards(db, session, seq)][-1])


def _prompts_outwards(db: Store, session: str, seq: int) -> Iterator[Prompt]:
    seen = set()
    while session not in seen:
        seen.add(session)
        sql = f"{_PROMPT} AND seq <= ? ORDER BY seq DESC, turn DESC LIMIT 1"
        yield from (Prompt(*row) for row in db.execute(sql, (session, seq)).fetchall())
        start = db.execute("SELECT parent, seq FROM subagent_start WHERE session = ?", (session,)).fetchone()
        session, seq = start or (session, seq)


def with_reply(db: Store, prompt: Prompt) -> Prompt:
    """A slash command answers nothing, and neither does a prompt that follows another prompt."""
    if not prompt.text or len(prompt.text) > SHORT_PROMPT or prompt.text.startswith("/"):
        return prompt
    sql = """SELECT kind, text FROM record WHERE session = ? AND seq < ? AND (kind = 'reply' OR starts_turn)
        ORDER BY seq DESC LIMIT 1"""
    kind, text = db.execute(sql, (prompt.session_id, prompt.seq)).fetchone() or (None, None)
    return prompt._replace(in_reply_to=_end_of(text)) if kind == "reply" and text else prompt


def _end_of(reply: str) -> str:
    """The last sentences of the last paragraph, on one line."""
    paragraphs = [part for part in re.split(r"\n\s*\n", reply[-10 * _REPLY_END :]) if re.search(r"\w", part)]
    last = " ".join((paragraphs or [reply])[-1].split())
    if len(last) <= _REPLY_END:
        return last
    end = last[-_REPLY_END:]
    start = re.search(r"[.!?。] +(?=\S)", end) or re.search(" ", end)
    return "…" + end[start.end() if start else 0 :]
