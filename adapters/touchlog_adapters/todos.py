"""To-do lists, read from the calls that keep them. Agents' shapes differ only in their words."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import jsontext
from touchlog_adapters.events import Todo, TodoStatus, TodoUpdate
from touchlog_adapters.values import as_dict, as_text, first_of

_LIST_KEYS = ["todos", "todoList", "plan", "items", "tasks"]
_TEXT_KEYS = ["content", "step", "subject", "title", "text", "description"]
_ID_KEYS = ["id", "taskId", "task_id"]
_STATUSES: dict[str, TodoStatus] = {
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


def update_of(tool_input: object) -> TodoUpdate | None:
    """What a call does to the list, from its input, which may still be JSON. None if it only reads."""
    arguments = jsontext.value_in(tool_input)
    entries = _whole_list(arguments)
    if entries is None:
        item = _item(as_dict(arguments))
        return TodoUpdate((item,)) if item else None
    items = tuple(filter(None, map(_item, entries)))
    return TodoUpdate(items, replaces=not as_dict(arguments).get("merge"))


def numbered(tool_input: object, output: str) -> TodoUpdate | None:
    """A new item, with the id by which later calls name it. Only its call's result has that."""
    update = update_of(tool_input)
    if not update or update.replaces or len(update.items) != 1 or update.items[0].id:
        return None
    number = _NEW_ID.search(output)
    return TodoUpdate((replace(update.items[0], id=number[1]),)) if number else None


def _whole_list(arguments: object) -> list[Any] | None:
    """None if the call is about one item, or only reads."""
    if isinstance(arguments, dict):
        arguments = jsontext.value_in(first_of(arguments, _LIST_KEYS))
    if isinstance(arguments, str):
        boxes = _CHECKBOX.findall(arguments)
        return [{"text": text, "status": _MARKS.get(mark, "pending")} for mark, text in boxes] or None
    return arguments if isinstance(arguments, list) else None


def _item(entry: object) -> Todo | None:
    """None if the entry neither adds an item nor changes one."""
    fields = {"text": entry} if isinstance(entry, str) else as_dict(entry)
    number = first_of(fields, _ID_KEYS)
    item_id = str(number) if isinstance(number, str | int) else None
    # In a change that names its item by `taskId`, a description gives details and is no new title.
    keys = [key for key in _TEXT_KEYS if key != "description" or "id" in fields or item_id is None]
    text = (as_text(first_of(fields, keys)) or "").strip() or None
    status = _status(word) if (word := as_text(fields.get("status"))) else None
    return Todo(item_id, text, status) if text or (item_id and status) else None


def _status(word: str) -> TodoStatus:
    return _STATUSES.get(re.sub(r"[^a-z]", "", word.lower().rpartition("status_")[2]), "pending")
