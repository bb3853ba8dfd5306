"""Queries on touches. Each comes with its agent, and with the prompt behind it."""

import json
from collections.abc import Sequence
from typing import Any

from touchlog.store.aliases import aliases_of, ancestors
from touchlog.store.connection import Row, Store, rows
from touchlog.store.selection import TOUCH_JOINS, Filters, wanted

_FROM = f"{TOUCH_JOINS} WHERE NOT r.hidden"
_MANY = 5000
_MAX_DEPTH = 20
_ALL = Filters()


def touches_of(
    db: Store, sessions: Sequence[str], filters: Filters = _ALL, temporary: bool = False
) -> list[Row]:
    """In the order in which they happened. `temporary` includes files in temporary folders."""
    where, values = filters.where("t.at")
    # Within a session `seq` decides, because times can be missing or out of order.
    order = "r.seq, t.id" if len(sessions) == 1 else "t.at, r.seq, t.id"
    sql = f"""SELECT t.id FROM session s CROSS JOIN record r ON r.session = s.id
        CROSS JOIN touch t ON t.record = r.id
        WHERE s.id IN (SELECT value FROM json_each(:sessions)) AND NOT r.hidden AND {where}
        AND {wanted(temporary)} ORDER BY {order} LIMIT :limit OFFSET :offset"""
    return _touches(db, sql, values | {"sessions": json.dumps(list(sessions))})


def recent_touches(db: Store, filters: Filters, temporary: bool = False) -> list[Row]:
    """The newest first."""
    where, values = filters.where("t.at")
    sql = f"""SELECT t.id FROM touch t INDEXED BY touch_recent {_FROM} AND {where} AND {wanted(temporary)}
        ORDER BY t.at DESC, t.id DESC LIMIT :limit OFFSET :offset"""
    return _touches(db, sql, values)


def touches_after(db: Store, last_id: int, filters: Filters = _ALL, temporary: bool = False) -> list[Row]:
    """Those stored after the one with this id, in order of arrival."""
    where, values = filters.where("t.at")
    sql = f"""SELECT t.id FROM touch t NOT INDEXED {_FROM} AND t.id > :last AND {where}
        AND {wanted(temporary)} ORDER BY t.id LIMIT :limit"""
    return _touches(db, sql, values | {"last": last_id})


def last_touch_id(db: Store) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM touch").fetchone()[0])


def touches_at(db: Store, path: str, filters: Filters = _ALL, worktrees: bool = True) -> list[Row]:
    """The changes to an absolute path or below it, under any of its names, the newest first."""
    where, values = filters.where("t.at")
    values["limit"] = filters.limit + filters.offset if filters.limit else -1
    found: set[tuple[int, int, int]] = set()
    for alias in aliases_of(db, path, worktrees):
        until = "1" if alias.until is None else "coalesce(t.at, 0) <= :renamed_at"
        names = {
            "path": alias.path,
            "below": alias.path.rstrip("/") + "/",
            "beyond": alias.path.rstrip("/") + "0",
            "above": json.dumps(ancestors(alias.path)),
            "renamed_at": alias.until,
        }
        for index, condition in _ways_to_match(db, names):
            sql = f"""SELECT coalesce(t.at, 0), r.seq, t.id FROM touch t INDEXED BY {index} {_FROM}
                AND {condition} AND {until} AND {where} ORDER BY t.at DESC, t.id DESC LIMIT :limit"""
            found.update(db.execute(sql, values | names))
    ids = [touch for _, _, touch in sorted(found, reverse=True)][filters.offset :][: filters.limit or None]
    return described(db, ids)


def described(db: Store, ids: Sequence[int]) -> list[Row]:
    """Return the rows of `touches` with these ids, in the same order, each with its session and prompt."""
    sql = """SELECT t.*, s.agent, s.agent_session_id FROM json_each(?) chosen
        CROSS JOIN touches t ON t.id = chosen.value CROSS JOIN session s ON s.id = t.session_id
        ORDER BY chosen.key"""
    touches = rows(db, sql, (json.dumps(list(ids)),))
    prompts: dict[tuple[str, int | None], Row] = {}
    for touch in touches:
        key = (touch["session_id"], touch["prompt_seq"])
        if key not in prompts:
            prompts[key] = prompt_behind(db, touch["session_id"], touch["seq"])
        touch["prompt"] = prompts[key]["text"]
    return touches


def prompt_behind(db: Store, session: str, seq: int) -> Row:
    """Return its `session_id`, `seq` and `text`, or None for each.

    For a subagent that has no prompt, it is the one behind the call that started the subagent.
    """
    for _ in range(_MAX_DEPTH):
        sql = """SELECT session AS session_id, seq, text FROM record
            WHERE session = ? AND seq <= ? AND starts_turn AND NOT hidden ORDER BY seq DESC LIMIT 1"""
        for prompt in rows(db, sql, (session, seq)):
            return prompt
        start = db.execute(
            """SELECT s.parent, coalesce(
                (SELECT min(seq) FROM record WHERE session = s.parent AND call_id = s.parent_call_id),
                s.started_at * 1000 + 999)
            FROM session s WHERE s.id = ? AND s.parent IS NOT NULL""",
            (session,),
        ).fetchone()
        if not start:
            break
        session, seq = start
    return {"session_id": None, "seq": None, "text": None}


def _ways_to_match(db: Store, names: dict[str, Any]) -> list[tuple[str, str]]:
    below = "{0} >= :below AND {0} < :beyond"
    count = f"SELECT count(*) FROM (SELECT 1 FROM touch WHERE {below.format('path')} LIMIT {_MANY})"
    # In a folder with many touches, the newest come sooner by walking back in time than by sorting all.
    many = db.execute(count, names).fetchone()[0] == _MANY
    above = "IN (SELECT value FROM json_each(:above))"
    return [
        ("touch_path", "t.path = :path"),
        ("touch_recent" if many else "touch_path", below.format("t.path")),
        ("touch_from", "t.from_path = :path"),
        ("touch_from", below.format("t.from_path")),
        ("touch_moves", f"t.op IN ('rename', 'delete') AND t.path {above}"),
        ("touch_from", f"t.from_path IS NOT NULL AND t.from_path {above}"),
    ]


def _touches(db: Store, sql: str, values: dict[str, Any]) -> list[Row]:
    return described(db, [touch for (touch,) in db.execute(sql, values)])
