"""Queries for carrying on with a session's work."""

from touchlog.store.connection import Store


def messages_of_kind(db: Store, session: str, kind: str) -> list[str | None]:
    """Their texts, in order; None where text is not stored."""
    sql = "SELECT text FROM messages WHERE session_id = ? AND kind = ? ORDER BY seq"
    return [text for (text,) in db.execute(sql, (session, kind))]


def sessions_per_agent(db: Store) -> dict[str, int]:
    return dict(db.execute("SELECT agent, count(*) FROM session WHERE visible GROUP BY agent"))
