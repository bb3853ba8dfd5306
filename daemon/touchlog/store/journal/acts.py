"""What the commands that change a work tree have done. Times are in milliseconds."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed

ActKind = Literal["stage", "undo", "redo", "restore", "claim"]


class Act(NamedTuple):
    kind: ActKind
    at: int
    root: str
    session: str | None = None
    turn: int | None = None
    files: int = 0
    id: int = 0


class ActedChange(NamedTuple):
    """A change that `undo` took out of one file, or `redo` put back."""

    change: int
    name: str | None
    """None stands for every file that it changed."""
    was_staged: bool = False


def add_act(db: Store, act: Act, changes: Iterable[ActedChange] = ()) -> int:
    sql = "INSERT INTO act (kind, at, root, session, turn, files) VALUES (?, ?, ?, ?, ?, ?)"
    values = (act.kind, act.at, os.fsencode(act.root), act.session, act.turn, act.files)
    number = db.execute(sql, values).lastrowid or 0
    db.executemany(
        "INSERT INTO act_change VALUES (?, ?, ?, ?)",
        [(one.change, number, one.name and os.fsencode(one.name), one.was_staged) for one in changes],
    )
    return number


def drop_act(db: Store, act: int) -> None:
    db.execute("DELETE FROM act_change WHERE act = ?", (act,))
    db.execute("DELETE FROM act WHERE id = ?", (act,))


def acts_on(db: Store, changes: Iterable[int]) -> dict[Act, list[ActedChange]]:
    """The oldest first."""
    sql = f"""SELECT a.kind, a.at, a.root, a.session, a.turn, a.files, a.id, c.change, c.name, c.was_staged
        FROM act_change c JOIN act a ON a.id = c.act WHERE c.change {among("?")} ORDER BY a.id"""
    found: dict[Act, list[ActedChange]] = {}
    for *act, change, name, was_staged in db.execute(sql, (listed(changes),)):
        acted = ActedChange(change, name and os.fsdecode(name), bool(was_staged))
        found.setdefault(_act(act), []).append(acted)
    return found


def acts_after(db: Store, last: int) -> list[Act]:
    sql = "SELECT kind, at, root, session, turn, files, id FROM act WHERE id > ? ORDER BY id"
    return [_act(list(row)) for row in db.execute(sql, (last,))]


def last_act_id(db: Store) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM act").fetchone()[0])


def _act(row: list[object]) -> Act:
    act = Act._make(row)
    return act._replace(root=os.fsdecode(act.root or ""))
