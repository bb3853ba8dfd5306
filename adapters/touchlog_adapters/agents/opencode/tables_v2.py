"""The tables of opencode 2: `session_v2`, and `session_message` with a message's parts inside its row.

The shapes are those of packages/schema/src/session-message.ts in opencode's source.
"""

from typing import Any

from touchlog_adapters.agents.opencode.records import Message, Part, Session, required_time, tokens_from
from touchlog_adapters.agents.opencode.tables import SESSION_COLUMNS, TIMES, Tables
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_BOOKKEEPING = ("agent-switched", "model-switched", "location-switched", "idle")
_INJECTED = ("synthetic", "system", "skill")
_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"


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
        if not found or found[0][0] in _BOOKKEEPING + _INJECTED:
            return None
        kind, place, created, data = found[0]
        ((earlier,),) = self.rows(
            "SELECT count(*) FROM session_message WHERE session_id = ? AND time_created = ? AND +seq < ?",
            *(session.id, created, place),
        )
        message = Message(name, session.id, kind, required_time(created), created * 1000 + 100 * earlier)
        if not message.is_copy_in(session):
            _fill(message, self.decode(data), is_subagent=session.parent is not None)
            message.cwd = self._folder(session, place)
        return message

    def changed_at(self, name: str) -> int | None:
        found = self.rows("SELECT time_updated FROM session_message WHERE id = ?", name)
        return (as_time(found[0][0]) or 0) if found else None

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


def _fill(message: Message, data: dict[str, Any], is_subagent: bool) -> None:
    """Give a message the role and the parts that 1.x would have. An unknown type stays as its role."""
    kind = message.role
    message.model = as_text(as_dict(data.get("model")).get("id"))
    message.tokens = tokens_from(data.get("tokens"), reasoning_apart=True)
    message.error = as_text(as_dict(data.get("error")).get("message"))
    if kind == "user":
        text = data["text"].removeprefix(_SUBAGENT_PREAMBLE) if is_subagent else data["text"]
        message.parts = [{"type": "text", "text": text}]
    elif kind == "assistant":
        message.completed = as_time(as_dict(data.get("time")).get("completed"))
        message.parts = [_part(as_dict(content)) for content in as_list(data.get("content"))]
    elif kind == "shell":
        state = {"status": "completed", "input": {"command": data["command"]}}
        message.role, message.completed = "assistant", message.created
        message.parts = [{"type": "tool", "tool": "shell", "callID": "", "state": state, "byUser": True}]
    elif kind == "compaction":
        message.role, message.is_summary = "assistant", True
        if data.get("status") != "running":
            message.completed = message.created
            message.parts = [{"type": "text", "text": data.get("summary")}]


def _part(content: dict[str, Any]) -> Part:
    times = as_dict(content.get("time"))
    span = {"start": times.get("created"), "end": times.get("completed")}
    if content.get("type") != "tool":
        return {"type": content.get("type"), "text": content.get("text"), "time": span}
    state = as_dict(content.get("state"))
    error = as_dict(state.get("error"))
    return {
        "type": "tool",
        "tool": content.get("name"),
        "callID": content.get("id"),
        "state": {
            "status": "pending" if state.get("status") == "streaming" else state.get("status"),
            "input": state.get("input"),
            "output": joined_text(state.get("content")),
            "metadata": state.get("metadata"),
            "error": error.get("message"),
            "denied": error.get("type") == "permission.rejected",
            "time": span,
        },
    }
