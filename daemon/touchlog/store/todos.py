"""To-do lists, read from the input of the calls that keep them. They are told apart by shape alone."""

import json
import re
from typing import Any

from touchlog.store.connection import Row, Store
from touchlog_adapters.values import as_dict, as_text, first_of

_LIST_KEYS = ["todos", "plan", "items", "tasks"]
_TEXT_KEYS = ["content", "step", "subject", "title", "text", "description"]
_ID_KEYS = ["id", "taskId", "task_id"]
_STATUSES = {
    "inprogress": "in_progress",
    "completed": "completed",
    "done": "completed",
    "cancelled": "cancelled",
    "canceled": "cancelled",
    "deleted": "cancelled",
}
_CHECKBOX = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[(.)\][ \t]+(\S.*)", re.MULTILINE)
_MARKS = {"x": "completed", "X": "completed", "~": "in_progress", "/": "in_progress", "-": "cancelled"}
_NEW_ID = re.compile(r"#(\w+)")


def todo_items(tool_input: object) -> list[Row]:
    """The `text` and `status` of each item in a call's input, which may still be JSON text.

    The status is pending, in_progress, completed or cancelled. An item that the call only
    refers to has its number for a text.
    """
    arguments = _parsed(tool_input)
    entries = _whole_list(arguments)
    changes = map(_change, [as_dict(arguments)] if entries is None else entries)
    return [
        {"text": change.get("text") or f"#{change['id']}", "status": change.get("status", "pending")}
        for change in changes
        if "text" in change or {"id", "status"} <= change.keys()
    ]


def todos_of(db: Store, session: str) -> list[Row]:
    """The session's list as its calls left it, in the form of `todo_items`."""
    sql = """SELECT input, output FROM tool_calls
        WHERE session_id = ? AND icon = 'todo' AND status NOT IN ('failed', 'denied') ORDER BY seq"""
    items: dict[str, Row] = {}
    for tool_input, output in db.execute(sql, (session,)):
        arguments = _parsed(tool_input)
        entries = _whole_list(arguments)
        if entries is None:
            change = _change(as_dict(arguments))
            if "text" in change and "id" not in change:  # a new item, which the result numbers
                number = _NEW_ID.search(output or "")
                change["id"] = number[1] if number else str(len(items) + 1)
            changes = [change] if "id" in change else []
        else:
            changes = [_change(entry) for entry in entries]
            if not as_dict(arguments).get("merge"):
                items = {}
        for change in changes:
            items.setdefault(change.get("id", f"at {len(items)}"), {}).update(change)
    return [
        {"text": item["text"], "status": item.get("status", "pending")}
        for item in items.values()
        if "text" in item
    ]


def open_todos(db: Store, session: str) -> list[Row]:
    return [item for item in todos_of(db, session) if item["status"] in ("pending", "in_progress")]


def _parsed(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _whole_list(arguments: object) -> list[Any] | None:
    """None if the call is about one item, or only reads."""
    if isinstance(arguments, dict):
        arguments = _parsed(next((arguments[key] for key in _LIST_KEYS if key in arguments), None))
    if isinstance(arguments, str):
        boxes = _CHECKBOX.findall(arguments)
        return [{"text": text, "status": _MARKS.get(mark, "pending")} for mark, text in boxes] or None
    return arguments if isinstance(arguments, list) else None


def _change(entry: object) -> dict[str, str]:
    """Whichever of `id`, `text` and `status` an entry sets."""
    fields = {"text": entry} if isinstance(entry, str) else as_dict(entry)
    change = {}
    if isinstance(number := first_of(fields, _ID_KEYS), str | int):
        change["id"] = str(number)
    # A change to an item's details, which names the item by its id alone, is no new title.
    keys = [key for key in _TEXT_KEYS if key != "description" or "id" in fields or "id" not in change]
    if text := (as_text(first_of(fields, keys)) or "").strip():
        change["text"] = text
    if status := as_text(fields.get("status")):
        word = re.sub(r"[^a-z]", "", status.lower().rpartition("status_")[2])
        change["status"] = _STATUSES.get(word, "pending")
    return change
