"""What the daemon answers to `status`. Quick commands import this, so it imports nothing that reads."""

from typing import Literal, NamedTuple

from touchlog.errors import TouchlogError
from touchlog.ingest.problems import Problem
from touchlog.model import Conflict, Destroyed, Json, Session
from touchlog.store.connection import FORMAT
from touchlog.store.health import AgentHealth, UnknownRecords

_SILENT_SOURCES = "barren_sources"  # the released JSON key


class AgentStatus(NamedTuple):
    agent: str
    folders: list[str]
    health: AgentHealth
    backlog: int
    """How many sources wait to be read."""
    backlog_bytes: int

    def json_fields(self) -> Json:
        fields = self._asdict() | self.health._asdict()
        fields[_SILENT_SOURCES] = fields.pop("silent_sources")
        del fields["health"]
        return fields

    @classmethod
    def from_json(cls, fields: Json) -> "AgentStatus":
        unknown = [UnknownRecords(**records) for records in fields["unknown_records"]]
        renamed = fields | {"silent_sources": fields[_SILENT_SOURCES], "unknown_records": unknown}
        health = AgentHealth._make(renamed[name] for name in AgentHealth._fields)
        return cls(fields["agent"], fields["folders"], health, fields["backlog"], fields["backlog_bytes"])


class SyncStatus(NamedTuple):
    server: str | None
    share: str
    state: Literal["up to date", "syncing", "failing"]
    synced_at: str | None
    skipped_records: int
    cause: str | None
    remedy: str | None


class Status(NamedTuple):
    stuck: TouchlogError | None
    """Why nothing is being recorded."""
    version: str
    pid: int
    started_at: str | None
    uptime_seconds: float
    store: str
    catching_up: bool
    agents: list[AgentStatus]
    live_sessions: list[Session]
    conflicts: list[Conflict]
    destroyed: list[Destroyed]
    """Uncommitted work that the journal can bring back."""
    problems: list[Problem]
    sync: SyncStatus | None = None

    def json_fields(self) -> Json:
        stuck = self.stuck
        return (
            {"running": True, "healthy": stuck is None, "store_format": FORMAT}
            | self._asdict()
            | {
                "stuck": stuck and str(stuck),
                "stuck_cause": stuck and stuck.cause,
                "stuck_remedy": stuck and stuck.remedy,
            }
        )

    @classmethod
    def from_json(cls, fields: Json) -> "Status":
        if is_of_another_release(fields):
            raise TouchlogError(f"the daemon (pid {fields['pid']}) is of another release", "restart it")
        return cls._make(fields[name] for name in cls._fields)._replace(
            sync=fields["sync"] and SyncStatus(**fields["sync"]),
            stuck=fields["stuck"] and TouchlogError(fields["stuck_cause"], fields["stuck_remedy"]),
            agents=[AgentStatus.from_json(agent) for agent in fields["agents"]],
            live_sessions=[
                Session._make(one[name] for name in Session._fields) for one in fields["live_sessions"]
            ],
            conflicts=[Conflict.from_json(conflict) for conflict in fields["conflicts"]],
            destroyed=[Destroyed(**event) for event in fields["destroyed"]],
            problems=[Problem.from_json(problem) for problem in fields["problems"]],
        )


def is_of_another_release(status: Json) -> bool:
    return status.get("store_format") != FORMAT
