"""Lists of changes: to a path, by a session or a turn, and the latest.

Each also comes as a list of ids, for an answer that may be too long to hold. `read_touches` reads those.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from touchlog.history.renames import earlier_names
from touchlog.model import ChangedFile, Filters, Page, Touch, Work
from touchlog.queries import paging
from touchlog.queries.paging import paged, sliced
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.places.aliases import aliases_of
from touchlog.store.reading.touches import recent_touch_ids, touch_ids_at, touch_ids_in, touches_by_id
from touchlog.store.reading.turns import own_stretch, stretches_of
from touchlog.text.describe import doubt
from touchlog_adapters.nesting import is_under


def changes_to(db: Store, path: str, filters: Filters) -> Page[Touch]:
    return _loaded(db, change_ids_to(db, path, filters))


def change_ids_to(db: Store, path: str, filters: Filters) -> Page[int]:
    """The changes to a file or folder, under any of its names, the newest first."""
    recognize(db, path)
    names = aliases_of(db, path)
    found = paged(filters, lambda some: touch_ids_at(db, names, some))
    # Changes under an earlier name are older, so a full page has no need of git.
    if found.more or not (earlier := list(earlier_names(db, path))):
        return found
    return paged(filters, lambda some: touch_ids_at(db, names + earlier, some))


def latest_changes(db: Store, filters: Filters) -> Page[Touch]:
    return _loaded(db, latest_change_ids(db, filters))


def latest_change_ids(db: Store, filters: Filters) -> Page[int]:
    return paged(filters, lambda some: recent_touch_ids(db, some))


def changes_in(db: Store, work: Work, filters: Filters, *, subagents: bool) -> Page[Touch]:
    return _loaded(db, change_ids_in(db, work, filters, subagents=subagents))


def change_ids_in(
    db: Store, work: Work, filters: Filters, *, subagents: bool, path: str | None = None
) -> Page[int]:
    """In the order in which they happened. `path` narrows them to a file or folder, even a temporary one."""
    if path is not None:
        recognize(db, path)
    stretches = stretches_of(db, work) if subagents else [own_stretch(work)]
    if path is None:
        return paged(filters, lambda some: touch_ids_in(db, stretches, some))
    names = {alias.path for alias in aliases_of(db, path)}
    ids = touch_ids_in(db, stretches, filters._replace(limit=None, offset=0, temporary=True))
    touches = (touch for some in _batches(ids) for touch in touches_by_id(db, some))
    return sliced(filters, [touch.id for touch in touches if any(_concerns(touch, name) for name in names)])


def count_subagents_changes(db: Store, work: Work, filters: Filters) -> int:
    return len(touch_ids_in(db, stretches_of(db, work)[1:], filters._replace(limit=None)))


def read_touches(
    ids: list[int], db: Store | None = None, read: Callable[[Store, list[int]], list[Touch]] = touches_by_id
) -> Iterator[Touch]:
    """A few at a time, and with no transaction left open while the caller deals with them.

    Given `db`, a short list is read from it at once, which spares opening the store again.
    """
    if db and len(ids) <= paging.ROWS_AT_ONCE:
        return iter(read(db, ids))

    def read_anew(some: list[int]) -> list[Touch]:
        with reading() as db:
            return read(db, some)

    return chain.from_iterable(map(read_anew, _batches(ids)))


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


def _loaded(db: Store, ids: Page[int]) -> Page[Touch]:
    return Page(touches_by_id(db, ids.items), ids.more)


def _batches(ids: list[int]) -> Iterator[list[int]]:
    size = paging.ROWS_AT_ONCE
    return (ids[start : start + size] for start in range(0, len(ids), size))


def _concerns(touch: Touch, name: str) -> bool:
    moves = touch.op in ("rename", "delete")
    paths = filter(None, (touch.path, touch.from_path))
    return any(is_under(path, name) or (moves and is_under(name, path)) for path in paths)
