"""Weaving a file runs git several times, so a process that lasts remembers what it found."""

import math
import os
import threading
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Generic

from touchlog.model import Item
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.journal.acts import last_act_id
from touchlog.store.journal.versions import version_before
from touchlog.trees import git_dir_of
from touchlog_adapters.bounded import keep_recent

_MAX_REMEMBERED = 2000


class Memo(Generic[Item]):
    """An answer holds for as long as the state does in which it was found. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[Hashable, tuple[object, Item]] = {}

    def get(self, key: Hashable, state: object) -> Item | None:
        known = self._known.get(key)
        return known[1] if known and known[0] == state else None

    def put(self, key: Hashable, state: object, answer: Item) -> Item:
        with self._lock:
            keep_recent(self._known, key, (state, answer), _MAX_REMEMBERED)
        return answer


def states_of(db: Store, checkout: Checkout, names: Iterable[str]) -> dict[str, Hashable]:
    """What each file's weave rests on, apart from the transcripts.

    The reflog grows whenever HEAD moves, so git is run only if there is none.
    """
    git_dir = git_dir_of(checkout.root)
    common = stamp_of(f"{git_dir}/HEAD"), stamp_of(f"{git_dir}/logs/HEAD") or checkout.head, last_act_id(db)
    return {
        name: (common, stamp_of(checkout.path(name)), version_before(db, checkout.root, name, math.inf))
        for name in names
    }


def stamp_of(path: str) -> Hashable:
    """It differs after any write."""
    with suppress(OSError):
        info = os.lstat(path)
        return info.st_ino, info.st_size, info.st_ctime_ns
    return None
