"""What the store knows of its own state and of its sources, for `status` and `doctor`."""

import json
from collections import Counter, defaultdict

from touchlog.store.connection import Row, Store, rows
from touchlog.text import iso_time

# Spelled as in the index `source_troubled`, so that healthy sources cost nothing.
_TROUBLED = "NOT gone AND (unread OR yields_nothing OR skipped OR unknown IS NOT NULL OR fault IS NOT NULL)"


def troubled_sources(db: Store) -> list[Row]:
    columns = "name AS path, agent, size, unread, yields_nothing, skipped, skip_reason, unknown, fault"
    return rows(db, f"SELECT {columns} FROM source WHERE {_TROUBLED}")


def agent_health(db: Store, agents: list[str]) -> dict[str, Row]:
    troubled = defaultdict(list)
    for source in troubled_sources(db):
        troubled[source["agent"]].append(source)
    health = {}
    for agent in agents:
        sql = "SELECT count(*), max(updated_at) FROM session WHERE visible AND agent = ?"
        sessions, last = db.execute(sql, (agent,)).fetchone()
        health[agent] = {
            "sessions": sessions,
            "last_event": iso_time(last),
            "skipped_lines": sum(source["skipped"] for source in troubled[agent]),
            "unread_bytes": sum(source["unread"] for source in troubled[agent]),
            "barren_sources": sum(source["yields_nothing"] for source in troubled[agent]),
            "unknown_records": _unknown_records(troubled[agent]),
        }
    return health


def source_counts(db: Store) -> dict[str, int]:
    return dict(db.execute("SELECT agent, count(*) FROM source WHERE NOT gone GROUP BY agent").fetchall())


def _unknown_records(sources: list[Row]) -> list[Row]:
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(json.loads(source["unknown"] or "{}"))
    return [
        {"version": name.partition(" ")[0], "type": name.partition(" ")[2], "count": count}
        for name, count in counts.most_common()
    ]
