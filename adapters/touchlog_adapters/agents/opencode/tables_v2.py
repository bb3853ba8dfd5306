"""The tables of opencode 2: `session_v2`, and `session_message` with a message's parts inside its row."""

from collections.abc import Iterator

from touchlog_adapters.agents.opencode import records_v2
from touchlog_adapters.agents.opencode.records import Message, Session, required_time, tokens_from
from touchlog_adapters.agents.opencode.tables import SESSION_COLUMNS, TIMES, Tables
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.schema import has_columns
from touchlog_adapters.values import as_dict, as_time

_LOOK_BACK = 200  # steps
_LONGEST_STEP = 3_600_000  # ms
_TOTALS = (
    "tokens_input, tokens_output + tokens_reasoning, tokens_cache_read, tokens_cache_write, 0, NULL, cost"
)

# Both go by the index on session, type and seq, which yields the rows in the order that is asked for.
_SHELL_START = f"""SELECT id FROM (
        SELECT id, data FROM session_message WHERE session_id = ? AND type = 'assistant' AND seq < ?
        ORDER BY seq DESC LIMIT {_LOOK_BACK}
    ) WHERE instr(data, ?) LIMIT 1"""
_SHELL_END = """SELECT data FROM session_message
    WHERE session_id = ? AND type = 'synthetic' AND seq > ? AND instr(data, ?) ORDER BY seq LIMIT 1"""
_CONCURRENT = f"""SELECT m.id, m.session_id
    FROM session_message m CROSS JOIN session_v2 s ON s.id = m.session_id
    WHERE m.time_created BETWEEN ?2 - {_LONGEST_STEP} AND ?3 AND m.session_id != ?1 AND +m.type = 'assistant'
    AND m.time_created >= s.time_created AND m.time_updated >= ?2"""
_IN_BACKGROUND = f"""SELECT id, session_id FROM (
        SELECT id, session_id, type, data FROM session_message WHERE session_id = ? AND time_created < ?
        ORDER BY time_created DESC LIMIT {_LOOK_BACK}
    ) WHERE type = 'assistant' AND instr(data, '"shellID"')"""


class TablesV2(Tables):
    sessions, messages = "session_v2", "session_message"
    columns = {
        "session_v2": SESSION_COLUMNS | TIMES | {"fork_session_id"},
        "session_message": {"id", "session_id", "type", "seq", "data"} | TIMES,
    }
    fork_column = "fork_session_id"

    def message(self, name: str, session: Session) -> Message | None:
        # What was taken over from 1.x kept its id, and the old rows say more.
        if "message" in self.present and self.rows("SELECT 1 FROM message WHERE id = ?", name):
            return None
        found = self.rows("SELECT type, seq, time_created, data FROM session_message WHERE id = ?", name)
        if not found:
            return None
        kind, place, created, data = found[0]
        if kind == "synthetic":
            return self._step_that_ended(session, place, data)
        if kind == "idle" and required_time(created) >= session.created:
            return self._title_request(session, place, created)
        if kind in records_v2.SILENT_TYPES:
            return None
        ((earlier,),) = self.rows(
            "SELECT count(*) FROM session_message WHERE session_id = ? AND time_created = ? AND +seq < ?",
            *(session.id, created, place),
        )
        message = Message(name, session.id, kind, required_time(created), created * 1000 + 100 * earlier)
        if not message.is_copy_in(session):
            records_v2.fill(message, self.decode(data), session)
            message.cwd = self._folder(session, place)
            for shell_id, call in records_v2.background_shells(message).items():
                for (notice,) in self.rows(_SHELL_END, session.id, place, f'"{shell_id}"'):
                    records_v2.end_in_background(call, self.decode(notice))
        return message

    def changed_at(self, name: str) -> int | None:
        found = self.rows("SELECT time_updated FROM session_message WHERE id = ?", name)
        return (as_time(found[0][0]) or 0) if found else None

    def concurrent(self, message: Message) -> Iterator[Message]:
        """A command in the background also overlaps the later steps of its own session."""
        others = self.rows(_CONCURRENT, message.session, message.created, message.completed)
        for name, other in others + self.rows(_IN_BACKGROUND, message.session, message.created):
            if (session := self.session(other)) and (step := self.message(name, session)):
                step.root = session.worktree
                yield step

    def _step_that_ended(self, session: Session, place: int, notice: str) -> Message | None:
        """A notice that a background command has ended stands for the step that started it."""
        shell_id = as_dict(self.decode(notice).get("metadata")).get("shellID")
        found = self.rows(_SHELL_START, session.id, place, f'"{shell_id}"') if shell_id else []
        return self.message(found[0][0], session) if found else None

    def _title_request(self, session: Session, place: int, at: int) -> Message | None:
        """It is made during the first turn, so it is sought at the end of that one alone."""
        earlier = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'idle' AND seq < ? LIMIT 1"
        if self.rows(earlier, session.id, place) or not has_columns(self.db, "session_v2", {"tokens_input"}):
            return None
        (totals,) = self.rows(f"SELECT {_TOTALS} FROM session_v2 WHERE id = ?", session.id)
        used = self.rows(
            """SELECT json_object('tokens', json_extract(data, '$.tokens'),
                'cost', json_extract(data, '$.cost'))
            FROM session_message WHERE session_id = ? AND json_valid(data)""",
            session.id,
        )
        requests = (tokens_from(self.decode(data), reasoning_apart=True) for (data,) in used)
        return records_v2.title_request(session, at, Tokens(*totals), requests)

    def _folder(self, session: Session, place: int) -> str | None:
        """A session's row has only its present folder; its next move tells the one before."""
        moves = self.rows(
            """SELECT data FROM session_message
            WHERE session_id = ? AND type = 'location-switched' AND seq > ? ORDER BY seq LIMIT 1""",
            *(session.id, place),
        )
        if not moves:
            return session.directory
        previous = as_dict(self.decode(moves[0][0]).get("previous"))
        return absolute(as_dict(previous.get("location")).get("directory"))
