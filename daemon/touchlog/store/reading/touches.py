"""Queries on touches. Each comes with its agent, and with the prompt behind it."""

from collections.abc import Iterable, Sequence

from touchlog.model import Filters, Prompt, Touch
from touchlog.store.connection import Store
from touchlog.store.places.aliases import Alias
from touchlog.store.reading.selection import Values, where_touch
from touchlog.store.reading.turns import Stretch, prompt_behind
from touchlog.store.sql import TOUCH_JOINS, among, listed
from touchlog.trees import ancestors

_MANY = 5000
_COLUMNS = ", ".join(f"t.{name}" for name in Touch._fields[: Touch._fields.index("agent")])


def touches_in(db: Store, stretches: Sequence[Stretch], filters: Filters) -> list[Touch]:
    return touches_by_id(db, touch_ids_in(db, stretches, filters))


def touch_ids_in(db: Store, stretches: Sequence[Stretch], filters: Filters) -> list[int]:
    """In the order in which they happened."""
    condition, values = where_touch(filters)
    sql = f"""SELECT t.id FROM json_each(:stretches) part
        CROSS JOIN session s ON s.id = json_extract(part.value, '$[0]')
        CROSS JOIN record r ON r.session = s.id
            AND r.seq >= json_extract(part.value, '$[1]') AND r.seq < json_extract(part.value, '$[2]')
        CROSS JOIN touch t ON t.record = r.id
        WHERE {condition} ORDER BY t.position, t.id LIMIT :limit OFFSET :offset"""
    return _ids(db, sql, values | {"stretches": listed(stretches)})


def recent_touch_ids(db: Store, filters: Filters) -> list[int]:
    """The newest first."""
    condition, values = where_touch(filters)
    # Only the index on time can skip what lies outside a span of time.
    index = "touch_order" if filters.since is None and filters.until is None else "touch_recent"
    sql = f"""SELECT t.id FROM touch t INDEXED BY {index} {TOUCH_JOINS} WHERE {condition}
        ORDER BY t.position DESC, t.id DESC LIMIT :limit OFFSET :offset"""
    return _ids(db, sql, values)


def touches_after(db: Store, last_id: int, filters: Filters) -> list[Touch]:
    """Those stored after the one with this id, in order of arrival."""
    condition, values = where_touch(filters)
    sql = f"""SELECT t.id FROM touch t NOT INDEXED {TOUCH_JOINS} WHERE t.id > :last AND {condition}
        ORDER BY t.id LIMIT :limit"""
    return touches_by_id(db, _ids(db, sql, values | {"last": last_id}))


def touches_among(db: Store, ids: Iterable[int], filters: Filters) -> list[Touch]:
    """Those that pass the filters, the newest first."""
    condition, values = where_touch(filters._replace(temporary=True))
    sql = f"""SELECT t.id FROM touch t {TOUCH_JOINS} WHERE t.id {among(":ids")} AND {condition}
        ORDER BY t.position DESC, t.id DESC LIMIT :limit OFFSET :offset"""
    return touches_by_id(db, _ids(db, sql, values | {"ids": listed(ids)}))


def count_touches_after(db: Store, last_id: int) -> int:
    return int(db.execute("SELECT count(*) FROM touches WHERE id > ?", (last_id,)).fetchone()[0])


def last_touch_id(db: Store) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM touch").fetchone()[0])


def touch_ids_at(db: Store, aliases: Iterable[Alias], filters: Filters) -> list[int]:
    """The changes at or below any of the names of a path, the newest first."""
    condition, values = where_touch(filters._replace(temporary=True))
    values["limit"] = filters.limit + filters.offset if filters.limit else -1
    found: set[tuple[int, int]] = set()
    for alias in aliases:
        names: Values = {
            "path": alias.path,
            "below": alias.path.rstrip("/") + "/",
            "beyond": alias.path.rstrip("/") + "0",
            "above": listed(ancestors(alias.path)),
            "renamed": alias.until,
            "strangers": listed(alias.strangers),
        }
        for index, match in _ways_to_match(db, names):
            sql = f"""SELECT t.position, t.id FROM touch t INDEXED BY {index} {TOUCH_JOINS}
                WHERE {match} AND +t.position <= :renamed AND s.id NOT {among(":strangers")} AND {condition}
                ORDER BY t.position DESC, t.id DESC LIMIT :limit"""
            found.update(db.execute(sql, values | names))
    ids = [touch for _, touch in sorted(found, reverse=True)]
    return ids[filters.offset :][: filters.limit or None]


def touches_by_id(db: Store, ids: Iterable[int]) -> list[Touch]:
    """In the same order."""
    sql = f"""SELECT {_COLUMNS}, s.agent, s.agent_session_id, o.user, o.machine, o.id = 1
        FROM json_each(?) chosen CROSS JOIN touches t ON t.id = chosen.value
        CROSS JOIN session s ON s.id = t.session_id CROSS JOIN owner o ON o.id = s.owner
        ORDER BY chosen.key"""
    prompts: dict[tuple[str, int | None], Prompt] = {}
    touches = []
    for row in db.execute(sql, (listed(ids),)).fetchall():
        touch = Touch._make([*row[:-1], bool(row[-1]), Prompt()])
        turn = (touch.session_id, touch.prompt_seq)
        if turn not in prompts:
            prompts[turn] = prompt_behind(db, touch.session_id, touch.seq)
        touches.append(touch._replace(prompt=prompts[turn]))
    return touches


def _ways_to_match(db: Store, names: Values) -> list[tuple[str, str]]:
    """Each is an index, and a condition that it serves."""
    below = "{0} >= :below AND {0} < :beyond"
    count = f"SELECT count(*) FROM (SELECT 1 FROM touch WHERE {below.format('path')} LIMIT {_MANY})"
    # In a folder with many touches, the newest come sooner by walking back in time than by sorting all.
    many = db.execute(count, names).fetchone()[0] == _MANY
    return [
        ("touch_path", "t.path = :path"),
        ("touch_order" if many else "touch_path", below.format("t.path")),
        ("touch_from", "t.from_path = :path"),
        ("touch_from", below.format("t.from_path")),
        ("touch_moves", f"t.op IN ('rename', 'delete') AND t.path {among(':above')}"),
        ("touch_from", f"t.from_path IS NOT NULL AND t.from_path {among(':above')}"),
    ]


def _ids(db: Store, sql: str, values: Values) -> list[int]:
    return [touch for (touch,) in db.execute(sql, values)]
