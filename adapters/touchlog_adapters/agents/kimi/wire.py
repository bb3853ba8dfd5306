"""The event log of one of Kimi Code's agents. Undone turns count too, because their work was done."""

import html
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from touchlog_adapters.agents.kimi import results
from touchlog_adapters.agents.kimi.results import Backup
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import inside
from touchlog_adapters.time_keys import TimeKeys
from touchlog_adapters.values import as_dict, as_text, as_time, joined_text

_MAIN = "main"
_MAX_BACKUPS = 64
_MAX_BACKGROUND = 100
# Whole families of records repeat the `context.` ones, or only keep the program's own state.
_BOOKKEEPING = (
    *("agent.", "config.", "cron.", "file_history.", "full_compaction.", "goal.", "interaction.", "llm."),
    *("interruptionReminder.", "mcp.", "micro_compaction.", "permission.", "plan.", "plan_mode.", "plugin."),
    *("prompt.", "runtime.", "subagent.", "swarm_mode.", "task.", "token_counting.", "tools.", "tower_mode."),
    *("changeNotifier.", "environment.", "tool_select."),
    *("turn.", "context.clear", "context.undo", "context.update_token_count"),
)
_TOKENS = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")


class Request(Struct):
    """The tokens of a step. Newer releases name its model only afterwards, when the step ends."""

    key: str
    at: int | None
    counts: tuple[int, int, int, int]


class State(Struct):
    session: str = ""
    cwd: str | None = None
    model: str | None = None
    request: Request | None = None
    keys: TimeKeys = field(default_factory=TimeKeys)
    is_inheriting: bool = False
    """The messages before a subagent's first turn are copies of its parent's."""
    last_backup: Backup | None = None
    """It belongs to the call in the next record, if any: subagents' backups are noted here too."""
    backups: dict[str, Backup] = {}
    """By the key of the call that is about to change the file."""
    background: dict[str, str] = {}
    """The call behind each subagent that runs in the background."""


class Wire(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return record.get("type") == "context.append_message" and "message" in record

    def handle(self, record: dict[str, Any]) -> None:
        kind, at, state = str(record.get("type")), as_time(record.get("time")), self.state
        if not state.session:
            self._begin(at)
        backup, state.last_backup = state.last_backup, None
        if kind == "context.append_loop_event":
            self._step(record["event"], backup, at)
        elif kind == "context.append_message":
            self._message(record["message"], at)
        elif kind == "context.apply_compaction":
            self._say("notice", as_text(record.get("summary")) or "Conversation compacted", at)
        elif kind == "usage.record":
            fresh, output, read, written = self.counts(*map(as_dict(record.get("usage")).get, _TOKENS))
            request = state.request = Request(state.keys.next(at), at, (fresh, output, read, written))
            model = state.model or as_text(record.get("model"))  # the latter is an alias from the settings
            self.usage(state.session, request.key, at, model, request.counts)
        elif kind == "file_history.tracked":
            state.last_backup = results.backup_of(record, state.cwd)
        elif kind == "task.terminated":
            self._task_ended(as_dict(record.get("info")), at)
        else:
            self._facts(kind, record, at)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        touches, backup = super().touches(call, result), self.state.backups.pop(call.key, None)
        if not self.adapter.tool(call.tool).modifies or len(touches) != 1:
            return touches
        if backup and backup.path != touches[0].path:
            backup = None
        saved = (
            backup and backup.name and self.side_files.read(self.path.with_name("file-history") / backup.name)
        )
        return [results.refined(touches[0], call, backup, saved or b"")]

    @property
    def _session_folder(self) -> Path:
        return self.path.parent.parent.parent

    def _session_of(self, agent: str) -> str:
        name = self._session_folder.name
        return name if agent == _MAIN else f"{name}/{agent}"

    def _begin(self, at: int | None) -> None:
        state, agent = self.state, self.path.parent.name
        if self.path.parent.parent.name != "agents":  # a copy, whose folders say nothing
            state.session = self.path.stem if self.path.stem != "wire" else agent
            return
        state.session, state.is_inheriting = self._session_of(agent), agent != _MAIN
        about = self.side_json(self._session_folder / "state.json")
        state.cwd = absolute(about.get("cwd") or about.get("workDir"))
        caller = as_text(as_dict(as_dict(about.get("agents")).get(agent)).get("parentAgentId")) or _MAIN
        self.facts(
            state.session, at, cwd=state.cwd, parent=None if agent == _MAIN else self._session_of(caller)
        )

    def _facts(self, kind: str, record: dict[str, Any], at: int | None) -> None:
        state = self.state
        if kind == "metadata":
            self.agent_version = f"v{record.get('protocol_version')}"  # of the format, not the release
        elif kind == "profile.bind":
            state.cwd = absolute(as_dict(record.get("environmentDisclosure")).get("cwd")) or state.cwd
            self.facts(state.session, at, cwd=state.cwd)
        elif kind == "llm.request":
            self._use_model(as_text(record.get("model")), at)
        elif kind == "subagent.spawned":
            self.facts(
                self._session_of(record["subagentId"]),
                at,
                parent=state.session,
                parent_call_id=as_text(record.get("parentToolCallId")),
                title=as_text(record.get("description")),
            )
            if record.get("runInBackground") and (call_id := as_text(record.get("parentToolCallId"))):
                keep_recent(state.background, record["subagentId"], call_id, _MAX_BACKGROUND)
        elif kind in ("subagent.completed", "subagent.failed"):
            if call := self.take(state.background.pop(record["subagentId"], None)):
                report = as_text(record.get("resultSummary") or record.get("error")) or ""
                self.finish(call, Result("ok" if kind == "subagent.completed" else "failed", at, report))
        elif kind == "turn.prompt":
            state.is_inheriting = False
        elif kind == "forked":
            self.facts(state.session, at, copied_until=at)
        elif kind.startswith(_BOOKKEEPING):
            self.pass_over()
        else:
            self.unknown(kind)

    def _use_model(self, model: str | None, at: int | None) -> None:
        if model != self.state.model:
            self.state.model = model
            self.facts(self.state.session, at, model=model)

    def _message(self, message: dict[str, Any], at: int | None) -> None:
        """Each message names its origin. Reminders, notifications and scheduled prompts have their own."""
        origin, text = as_dict(message.get("origin")), joined_text(message.get("content"))
        source = origin.get("kind", "user")
        role = self.adapter.normalize_role(message.get("role"))
        if role == "assistant" and not self.state.is_inheriting:  # from history that `kimi migrate` took over
            self._say("reply", text, at)
        if role != "user" or self.state.is_inheriting:
            return
        if source == "user" or (source == "system_trigger" and origin.get("name") == "subagent"):
            self.give_up(None, at)
            self._say("prompt", self.adapter.prompt_in(message.get("content")) or text, at)
        elif source == "shell_command" and (command := inside("bash-input", text)):
            self._say("command", f"!{html.unescape(command.strip())}", at)
        elif origin.get("trigger") == "user-slash":
            if source == "skill_activation":
                name, arguments = f"skill:{origin['skillName']}", origin.get("skillArgs")
            else:
                name, arguments = f"{origin['pluginId']}:{origin['commandName']}", origin.get("commandArgs")
            self._say("command", f"/{name} {as_text(arguments) or ''}", at, asks=True)

    def _step(self, event: dict[str, Any], backup: Backup | None, at: int | None) -> None:
        kind, state = event.get("type"), self.state
        if kind == "content.part":
            part = event["part"]
            is_thought = part.get("type") == "think"
            text = as_text(part.get("think" if is_thought else "text")) or ""
            said: Kind = "thinking" if is_thought else "reply"
            self.message(state.session, state.keys.next(at), at, said, text, verbatim=True)
        elif kind == "tool.call":
            key, call_id = state.keys.next(at), str(event["toolCallId"])
            self.call(state.session, call_id, at, str(event["name"]), event.get("args"), state.cwd, key=key)
            if backup:
                keep_recent(state.backups, key, backup, _MAX_BACKUPS)
        elif kind == "tool.result":
            if call := self.take(event["toolCallId"]):
                tool = self.adapter.tool(call.tool)
                is_task = bool(tool.command) or tool.kind == "task"
                result = results.result_of(as_dict(event.get("result")), is_task, at)
                self.finish(call, result)
                if result.status == "unknown":
                    self.remember(event["toolCallId"], call)  # it runs on as a task
        elif kind == "step.begin":
            state.request = None
        elif kind == "step.end":
            self._step_ended(as_text(event.get("model")), at)
        else:
            self.unknown(f"event/{kind}")

    def _step_ended(self, model: str | None, at: int | None) -> None:
        state = self.state
        if model and model != state.model:
            self._use_model(model, at)
            if request := state.request:
                self.usage(state.session, request.key, request.at, model, request.counts)

    def _task_ended(self, task: dict[str, Any], at: int | None) -> None:
        if task.get("kind") == "process" and (call := self.take(task.get("parentToolCallId"))):
            self.finish(call, results.task_result(task, at))

    def _say(self, kind: Kind, text: str, at: int | None, asks: bool = False) -> None:
        self.message(self.state.session, self.state.keys.next(at), at, kind, text, asks=asks)
