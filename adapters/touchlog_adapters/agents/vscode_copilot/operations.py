"""A chat's `.jsonl`: the chat as one object, and then a line for each change to it."""

from typing import Any

from touchlog_adapters.values import as_dict, as_list

INITIAL, SET, PUSH, DELETE = KINDS = range(4)


class Replay:
    def __init__(self) -> None:
        self.chat: dict[str, Any] = {}
        self.requests: dict[str, dict[str, Any]] = {}
        """Also those that were removed by going back to a checkpoint, because their work was done."""

    def apply(self, operation: dict[str, Any]) -> None:
        kind, path, value = operation["kind"], as_list(operation.get("k")), operation.get("v")
        if kind == INITIAL:
            self.chat = as_dict(value)
        else:
            holder: Any = self.chat
            for step in path[:-1]:
                holder = holder[step]
            if kind == PUSH:
                old = holder.get(path[-1]) if isinstance(holder, dict) else holder[path[-1]]
                pushed, value = as_list(value), as_list(old)
                kept = operation.get("i")
                value[len(value) if kept is None else kept :] = pushed
            holder[path[-1]] = value
        if len(path) <= 2 and path[:1] in ([], ["requests"]):
            for n, request in enumerate(map(as_dict, as_list(self.chat.get("requests")))):
                self.requests[str(request.get("requestId") or f"{self.chat.get('sessionId')}/{n}")] = request
