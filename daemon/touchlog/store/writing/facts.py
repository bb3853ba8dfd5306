"""What is known of a session apart from its records, and which of two reports of a fact wins."""

import json

from msgspec import Struct
from msgspec.structs import astuple, replace

from touchlog.store.connection import Store
from touchlog.store.owners import THIS_STORE
from touchlog.store.writing.batch import Batch, Fact, SessionRows
from touchlog.store.writing.rows import CallRow

_OF_THE_START = ("cwd", "repo", "remote", "parent_call_id")
"""Of these the first report wins, and of all others the last."""
_FROM_THE_DISK = ("repo",)


class Facts(Struct):
    """The columns of the table `session` that sources report."""

    agent_session_id: str
    parent: str | None = None
    parent_call_id: str | None = None
    forked_from: str | None = None
    cwd: str | None = None
    repo: str | None = None
    remote: str | None = None
    branch: str | None = None
    model: str | None = None
    title: str | None = None
    custom_title: str | None = None
    copied_until: int = 0
    copied_seq: int = 0
    may_be_copy: int = 0
    rank: int = 0
    weights: str = "{}"
    """As JSON: for each fact, the rank of its source and its place there."""

    def bears_on_credit(self, other: "Facts") -> bool:
        """Whether the difference between the two can change which records are the session's own."""
        names = ("parent", "copied_until", "copied_seq", "may_be_copy", "rank")
        return any(getattr(self, name) != getattr(other, name) for name in names)


_COLUMNS = ", ".join(Facts.__struct_fields__)
_VALUES = ", ".join("?" * len(Facts.__struct_fields__))


def load(db: Store, session: str) -> Facts | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM session WHERE id = ?", (session,)).fetchone()
    return Facts(*row) if row else None


def save(db: Store, session: str, agent: str, facts: Facts, owner: int = THIS_STORE) -> None:
    """`owner` counts only for a session that is new."""
    sql = f"UPDATE session SET ({_COLUMNS}) = ({_VALUES}) WHERE id = ?"
    if not db.execute(sql, (*astuple(facts), session)).rowcount:
        sql = f"INSERT INTO session (id, agent, owner, {_COLUMNS}) VALUES (?, ?, ?, {_VALUES})"
        db.execute(sql, (session, agent, owner, *astuple(facts)))


def merged(known: Facts, part: SessionRows, batch: Batch) -> Facts:
    facts = replace(
        known,
        copied_until=max(known.copied_until, part.copied_until),
        copied_seq=max(known.copied_seq, part.copied_seq),
        may_be_copy=max(known.may_be_copy, int(part.may_be_copy)),
    )
    if part.messages or any(isinstance(report, CallRow) for report in part.calls):
        facts.rank = max(facts.rank, batch.rank)
    if part.facts:
        weights: dict[str, list[int]] = json.loads(known.weights)
        # A source that is read again may correct itself, but the disk may hold another project by now.
        open_to_correction = set(weights).difference(_FROM_THE_DISK) if batch.from_start else set()
        for fact in part.facts:
            weight, other = _weight(fact, batch.rank), weights.get(fact.name)
            wins_a_tie = fact.name not in _OF_THE_START or fact.name in open_to_correction
            if other is None or weight > other or (weight == other and wins_a_tie):
                setattr(facts, fact.name, fact.value)
                weights[fact.name] = weight
                open_to_correction.discard(fact.name)
        facts.weights = json.dumps(weights)
    return facts


def combined(known: Facts, other: Facts) -> Facts:
    """Two states of one session, either of which may be the later."""
    numbers = ("copied_until", "copied_seq", "may_be_copy", "rank")
    facts = replace(known, **{name: max(getattr(known, name), getattr(other, name)) for name in numbers})
    weights: dict[str, list[int]] = json.loads(known.weights)
    for name, weight in json.loads(other.weights).items():
        is_reported = name in Facts.__struct_fields__ and isinstance(getattr(other, name), str)
        if is_reported and (name not in weights or weight > weights[name]):
            setattr(facts, name, getattr(other, name))
            weights[name] = weight
    facts.weights = json.dumps(weights)
    return facts


def _weight(fact: Fact, rank: int) -> list[int]:
    return [rank, -fact.seq if fact.name in _OF_THE_START else fact.seq]
