"""What a session changed, with the prompt behind each change."""

from touchlog.store.aliases import aliases_of
from touchlog.store.connection import Row, Store
from touchlog.store.selection import Filters, with_subagents
from touchlog.store.touches import prompt_behind, touches_of
from touchlog.worktrees import is_under


def session_changes(
    db: Store, session: str, path: str | None, filters: Filters, temporary: bool
) -> list[Row]:
    """Its touches and its subagents', in order. `path` is a file or folder, under any of its names."""
    family = with_subagents(db, [session])
    if path is None:
        touches = touches_of(db, family, filters, temporary)
    else:
        names = {alias.path for alias in aliases_of(db, path)}
        touches = touches_of(db, family, filters._replace(limit=None), temporary=True)
        touches = [touch for touch in touches if any(_concerns(touch, name) for name in names)][
            : filters.limit
        ]
    for touch in touches:
        prompt = prompt_behind(db, touch["session_id"], touch["seq"])
        touch |= {"prompt_session_id": prompt["session_id"], "prompt_seq": prompt["seq"]}
    return touches


def _concerns(touch: Row, name: str) -> bool:
    moves = touch["op"] in ("rename", "delete")
    paths = filter(None, (touch["path"], touch["from_path"]))
    return any(is_under(path, name) or (moves and is_under(name, path)) for path in paths)
