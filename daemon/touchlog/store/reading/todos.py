"""To-do lists, from the updates that adapters report. `touchlog_adapters.events.TodoUpdate` is their form."""

import json

from touchlog.model import Todo
from touchlog.store.connection import Store


def todos_in(update: str | None) -> list[Todo]:
    """The items of one stored update. An item that it only refers to has its number for a text."""
    items = json.loads(update)["items"] if update else []
    return [
        Todo(item.get("text") or f"#{item['id']}", item.get("status") or "pending")
        for item in items
        if item.get("text") or (item.get("id") and item.get("status"))
    ]


def todos_of(db: Store, session: str) -> list[Todo]:
    """The session's list as its calls left it."""
    sql = """SELECT todos FROM record WHERE session = ? AND todos IS NOT NULL AND NOT hidden
        AND status NOT IN ('failed', 'denied') ORDER BY seq"""
    todos: dict[str, Todo] = {}
    for (stored,) in db.execute(sql, (session,)):
        update = json.loads(stored)
        if update.get("replaces"):
            todos = {}
        for item in update["items"]:
            key = item.get("id") or f"at {len(todos)}"
            earlier = todos.get(key, Todo("", "pending"))
            todos[key] = Todo(item.get("text") or earlier.text, item.get("status") or earlier.status)
    return [todo for todo in todos.values() if todo.text]


def open_todos(db: Store, session: str) -> list[Todo]:
    return [todo for todo in todos_of(db, session) if todo.status in ("pending", "in_progress")]
