"""Prepare a session's entries for a page or an export: what each call shows, and what it changed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from touchlog.model import Call, ChangedFile, Message, Session, Todo, Tokens, Touch
from touchlog.store.reading.todos import todos_in
from touchlog.text.plain import short_path
from touchlog_adapters import Adapter
from touchlog_adapters.todos import update_of
from touchlog_adapters.values import as_dict, as_list, as_text, first_of


class Option(NamedTuple):
    label: str
    description: str | None


class Question(NamedTuple):
    text: str
    options: list[Option]


class Task(NamedTuple):
    prompt: str
    kind: str | None


class ShownCall(NamedTuple):
    seq: int
    tool: str
    icon: str
    summary: str
    status: str
    output: str | None
    command: str | None
    arguments: dict[str, str]
    todos: list[Todo]
    questions: list[Question]
    task: Task | None
    touches: list[Touch]
    subagents: list[Session]
    kind: str = "call"

    @property
    def shows_its_input(self) -> bool:
        """Whether its other parts already say what its arguments hold."""
        parts = (self.command, self.todos, self.questions, self.task)
        return any(parts) or any(touch.diff for touch in self.touches)

    @property
    def shows_its_output(self) -> bool:
        """That an edit or a to-do list was saved goes without saying."""
        return bool(self.command) or self.status != "ok" or not (self.touches or self.todos)


class ShownConversation(NamedTuple):
    """What an export holds of one session."""

    session: Session
    usage: list[Tokens]
    subagents: list[Session]
    files: list[ChangedFile]
    entries: Iterator[Message | ShownCall]


def prepared(
    entries: Iterable[Message | Call],
    session: Session,
    touches: Iterable[Touch],
    subagents: Iterable[Session],
    adapter: Adapter,
) -> list[Message | ShownCall]:
    """Give each call its touches, its subagents and what its renderer shows."""
    changed, started = defaultdict(list), defaultdict(list)
    for touch in touches:
        changed[touch.seq, touch.call_id].append(touch)
    for subagent in subagents:
        started[subagent.parent_call_id].append(subagent)

    def shown(call: Call) -> ShownCall:
        tool, arguments = adapter.tool(call.tool), _parsed(call.input)
        todos = (call.todos or _todos(arguments)) if tool.renderer == "todo" else call.todos
        at_work = next((todo.text for todo in todos if todo.status == "in_progress"), None)
        return ShownCall(
            call.seq,
            call.tool,
            icon=tool.icon if tool.icon != "default" else call.icon or "default",
            summary=at_work or short_path(call.summary, session.cwd),
            status=call.status,
            output=call.output,
            command=adapter.tool_command(call.tool, arguments),
            arguments=_fields(arguments),
            todos=todos,
            questions=_questions(arguments) if tool.renderer == "question" else [],
            task=_task(arguments) if tool.renderer == "task" else None,
            touches=changed[call.seq, call.call_id],
            subagents=started[call.call_id],
        )

    return [shown(entry) if isinstance(entry, Call) else entry for entry in entries]


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return text


def _fields(arguments: Any) -> dict[str, str]:
    fields = arguments if isinstance(arguments, dict) else {"input": arguments}
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
        if value not in (None, "")
    }


def _todos(arguments: Any) -> list[Todo]:
    """For a tool that the user gave this renderer after the call was recorded."""
    update = update_of(arguments)
    return todos_in(msgspec.json.encode(update).decode()) if update else []


def _task(arguments: Any) -> Task | None:
    prompt = as_text(first_of(arguments, ["prompt", "message", "task", "objective"]))
    kind = as_text(first_of(arguments, ["subagent_type", "agent_type", "agent_name"]))
    return Task(prompt, kind) if prompt else None


def _questions(arguments: Any) -> list[Question]:
    """Agents ask either a list of questions, or one that is spelled out in the call itself."""
    return [
        Question(text, [*map(_option, as_list(first_of(question, ["options", "choices"])))])
        for question in as_list(as_dict(arguments).get("questions")) or [arguments]
        if (text := as_text(first_of(question, ["question", "prompt", "message"])))
    ]


def _option(option: Any) -> Option:
    label = as_text(option) or as_text(first_of(option, ["label", "text", "id"]))
    return Option(label or "", as_text(as_dict(option).get("description")))
