"""Prepare a session's entries for a page or an export: what each call shows, and what it changed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from touchlog.describe import doubt
from touchlog.store.connection import Row
from touchlog.store.todos import todo_items
from touchlog.text import short_path
from touchlog_adapters import Adapter
from touchlog_adapters.values import as_dict, as_list, as_text, first_of


def interleaved(session: Row) -> list[Row]:
    """The messages and calls of a whole conversation, in order."""
    calls = [call | {"kind": "call"} for call in session["tool_calls"]]
    return sorted(session["messages"] + calls, key=lambda entry: entry["seq"])


def prepared(entries: Iterable[Row], session: Row, adapter: Adapter) -> list[Row]:
    """Give each call its touches, its subagents and what its renderer shows, from those of `session`."""
    touches, subagents = defaultdict(list), defaultdict(list)
    for touch in session["touches"]:
        touches[touch["seq"], touch["call_id"]].append(touch)
    for subagent in session["subagents"]:
        subagents[subagent["parent_call_id"]].append(subagent)
    return [
        entry
        | _call(entry, session["cwd"], adapter)
        | {"touches": touches[entry["seq"], entry["call_id"]], "subagents": subagents[entry["call_id"]]}
        if entry["kind"] == "call"
        else entry
        for entry in entries
    ]


def touched_files(touches: Iterable[Row]) -> list[Row]:
    """One row per path, in the order of their first touches. `op` is the net change."""
    files: dict[str, Row] = {}
    for touch in touches:
        counts = {"touches": 0, "added": 0, "removed": 0}
        file = files.setdefault(touch["path"], {"path": touch["path"], "op": None} | counts)
        file["touches"] += 1
        file["added"] += touch["added"] or 0
        file["removed"] += touch["removed"] or 0
        if file["op"] not in ("create", "rename") or touch["op"] == "delete":
            file["op"] = touch["op"]
        # A file is in doubt only while all of its touches are.
        if file["touches"] == 1 or doubt(file):
            file["via"], file["confidence"] = touch["via"], touch["confidence"]
    return list(files.values())


def _call(call: Row, cwd: str | None, adapter: Adapter) -> Row:
    tool, arguments = adapter.tool(call["tool"]), _parsed(call["input"])
    todos = todo_items(arguments) if tool.renderer == "todo" else []
    at_work = next((todo["text"] for todo in todos if todo["status"] == "in_progress"), None)
    return {
        "icon": tool.icon if tool.icon != "default" else call["icon"] or "default",
        "summary": at_work or short_path(call["summary"], cwd),
        "command": adapter.tool_command(call["tool"], arguments),
        "arguments": _fields(arguments),
        "todos": todos,
        "questions": _questions(arguments) if tool.renderer == "question" else [],
        "task": _task(arguments) if tool.renderer == "task" else None,
    }


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return text


def _fields(arguments: Any) -> list[tuple[str, str]]:
    fields = arguments if isinstance(arguments, dict) else {"input": arguments}
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in fields.items()
        if value not in (None, "")
    ]


def _task(arguments: Any) -> Row | None:
    prompt = as_text(first_of(arguments, ["prompt", "message", "task", "objective"]))
    kind = as_text(first_of(arguments, ["subagent_type", "agent_type", "agent_name"]))
    return {"prompt": prompt, "kind": kind} if prompt else None


def _questions(arguments: Any) -> list[Row]:
    """Agents ask either a list of questions, or one that is spelled out in the call itself."""
    return [
        {"text": text, "options": [*map(_option, as_list(first_of(question, ["options", "choices"])))]}
        for question in as_list(as_dict(arguments).get("questions")) or [arguments]
        if (text := as_text(first_of(question, ["question", "prompt", "message"])))
    ]


def _option(option: Any) -> Row:
    label = as_text(option) or as_text(first_of(option, ["label", "text", "id"]))
    return {"label": label or "", "description": as_text(as_dict(option).get("description"))}
