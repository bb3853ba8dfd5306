"""Lists of changes: to a path, by a session or a turn, and the latest."""

from collections.abc import Iterable

from touchlog.describe import doubt
from touchlog.model import ChangedFile, Filters, Page, Touch, Work
from touchlog.queries.paging import paged, sliced
from touchlog.queries.repositories import recognize
from touchlog.store.aliases import aliases_of
from touchlog.store.connection import Store
from touchlog.store.touches import recent_touches, touches_at, touches_in
from touchlog.store.turns import own_stretch, stretches_of
from touchlog.worktrees import is_under


def changes_to(db: Store, path: str, filters: Filters) -> Page[Touch]:
    """The changes to a file or folder, under any of its names, the newest first."""
    recognize(db, path)
    return paged(filters, lambda some: touches_at(db, path, some))


def latest_changes(db: Store, filters: Filters) -> Page[Touch]:
    return paged(filters, lambda some: recent_touches(db, some))


def changes_in(
    db: Store, work: Work, filters: Filters, *, subagents: bool, path: str | None = None
) -> Page[Touch]:
    """In order. `path` narrows them to a file or folder, even a temporary one."""
    if path is not None:
        recognize(db, path)
    stretches = stretches_of(db, work) if subagents else [own_stretch(work)]
    if path is None:
        return paged(filters, lambda some: touches_in(db, stretches, some))
    names = {alias.path for alias in aliases_of(db, path)}
    touches = touches_in(db, stretches, filters._replace(limit=None, offset=0, temporary=True))
    return sliced(filters, [touch for touch in touches if any(_concerns(touch, name) for name in names)])


def changed_files(touches: Iterable[Touch]) -> list[ChangedFile]:
    """One for each path, in the order of their first touches."""
    files: dict[str, ChangedFile] = {}
    for touch in touches:
        file = files.get(touch.path) or ChangedFile(
            touch.path, "", 0, 0, 0, touch.via, touch.confidence, None
        )
        # A file is in doubt only while all of its touches are.
        evidence = touch if doubt(file) else file
        files[touch.path] = ChangedFile(
            touch.path,
            file.op if file.op in ("create", "rename") and touch.op != "delete" else touch.op,
            file.touches + 1,
            file.added + (touch.added or 0),
            file.removed + (touch.removed or 0),
            evidence.via,
            evidence.confidence,
            touch.at or file.at,
        )
    return list(files.values())


def _concerns(touch: Touch, name: str) -> bool:
    moves = touch.op in ("rename", "delete")
    paths = filter(None, (touch.path, touch.from_path))
    return any(is_under(path, name) or (moves and is_under(name, path)) for path in paths)
