"""Which names in a work tree have changed, as far as the system tells."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import filterfalse, islice

from watchfiles._rust_notify import RustNotify

from touchlog.journal.keeping import MANY, Keeper, is_rules
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.trees import PENDING, git_dir_of
from touchlog_adapters.nesting import folders_above

_STEP_MS = 15
"""The watcher wakes up once a step, and reports a change after one or two."""
_RESTING_STEP_MS = 35
_RESTING_AFTER = 3.0  # seconds without an event
_TICK_MS = 100
_PATIENCE = 5.0
_LONGEST_CHECKOUT = 120.0
_MAX_FOLDERS = 50_000
_QUIET = 0.2
_AT_LIMIT = "the system's limit on file watches is reached"


class Events:
    """The names of what changes in the folders that git does not ignore."""

    def __init__(self, keeper: Keeper, hides: Callable[[str], bool]) -> None:
        self._keeper, self._root, self._hides = keeper, keeper.root, hides
        self._lock = os.path.join(git_dir_of(self._root), "index.lock")
        self._open = ExitStack()
        self._notify: RustNotify | None = None
        self._folders: set[str] = set()
        self._ignored: set[str] = set()
        self._held: set[str] = set()
        self._given: set[str] = set()
        """Those of the names returned last that can change which folders are to be watched."""
        self._added: set[str] = set()
        """The folders that are returned only for a look inside."""
        self._crowds = 0
        self._held_since = self._last_event = self._locked_at = 0.0
        self.fault: str | None = None
        """Why there are no events, so that the tree can only be polled."""
        self.unreadable: set[str] = set()
        self._add(self._listed_folders())
        self._added.clear()

    @property
    def is_holding(self) -> bool:
        return bool(self._held or self._given)

    @property
    def is_checking_out(self) -> bool:
        """git is writing many files, which differ from the commit only until it has moved HEAD."""
        moment = time.monotonic()
        is_going_on = moment - self._last_event < _PATIENCE and moment - self._held_since < _LONGEST_CHECKOUT
        return len(self._held) > MANY and is_going_on and moment - self._locked_at < 2 * _QUIET

    def close(self) -> None:
        self._open.close()

    def wait(self, is_urgent: bool) -> set[str]:
        """While git or an act is at work, and during a flood, files that have no version yet are held back.

        Most of them will turn out to be just as they were committed.
        """
        keeper, names = self._keeper, self._in_new_folders(self._given) if self._given else set()
        names |= self._next(1 if is_urgent or names else _TICK_MS)
        moment = time.monotonic()
        if any(keeper.knows(name) and self._is_blank(name) for name in names):
            names |= self._next(2 * _STEP_MS)  # most writes begin by emptying or removing the file
        if names:
            self._held_since, self._last_event = self._held_since if self._held else moment, moment
        self._held |= names
        is_flood = len(self._held) > MANY and moment - self._last_event < _QUIET
        is_acting = bool(self._held) and os.path.lexists(f"{self._root}/{PENDING}")
        if is_locked := bool(self._held) and os.path.lexists(self._lock):
            self._locked_at = moment
        is_busy = (is_flood or is_acting or is_locked) and moment - self._held_since < _PATIENCE
        if (is_busy or self.is_checking_out) and not is_urgent:
            ready = set() if is_acting else set(filter(keeper.knows, self._held))
        else:
            ready = self._held
        self._held = self._held - ready
        self._given = {name for name in ready if is_rules(name) or not os.path.isfile(self._path(name))}
        return ready

    def _path(self, name: str) -> str:
        return os.path.join(self._root, name)

    def _next(self, milliseconds: int) -> set[str]:
        if not self._notify:
            time.sleep(milliseconds / 1000)
            return set()
        step = _RESTING_STEP_MS if time.monotonic() - self._last_event > _RESTING_AFTER else _STEP_MS
        changes = self._notify.watch(_STEP_MS, min(step, milliseconds), milliseconds, None)
        names = {path[len(self._root) + 1 :] for _, path in changes} if isinstance(changes, set) else set()
        return {name for name in names if name and name.partition("/")[0] not in (".git", PENDING)}

    def _is_blank(self, name: str) -> bool:
        return not os.path.lexists(path := self._path(name)) or (
            os.path.isfile(path) and not os.path.getsize(path)
        )

    def _in_new_folders(self, names: set[str]) -> set[str]:
        """A watcher takes no further folder, so a new one needs a new watcher. What it misses is returned."""
        self._folders -= {name for name in names if not self._is_folder(name)}
        new = {name for name in names - self._added - self._ignored if self._is_folder(name)}
        self._added -= names
        self._ignored |= Checkout(self._root).ignored(new)
        found = self._below(new - self._ignored)
        if any(map(is_rules, names)):
            self._ignored.clear()
            found |= self._listed_folders() - self._folders
        if len(self._keeper.crowded) > self._crowds:
            self._crowds = len(self._keeper.crowded)
            self._folders = set(filterfalse(self._keeper.is_in_crowd, self._folders))
            found.add("")
        return self._add(found)

    def _add(self, folders: set[str]) -> set[str]:
        if not folders or self.fault:
            return set()
        self._folders |= folders
        self._added |= folders
        paths = [self._path(name) for name in self._folders if _is_utf8(name)]
        try:
            if len(paths) > _MAX_FOLDERS:
                raise OSError("it has too many folders")
            notify = RustNotify(paths, False, False, 0, False, False)
        except OSError as error:
            gone = {name for name in self._folders if not self._is_readable(name)}
            if gone or isinstance(error, FileNotFoundError):
                self._folders -= gone
                return self._add(folders - gone)
            self.fault = _AT_LIMIT if "limit" in str(error) else str(error)
            self._notify = None
            self._open.close()
            return folders - {""}
        is_renewal = self._notify is not None
        missed = self._next(1) if is_renewal else set()
        self._open.close()
        self._notify = self._open.enter_context(notify)
        made_meanwhile = self._below(folders - {""}) - self._folders if is_renewal else set()
        return missed | (folders - {""}) | self._add(made_meanwhile)

    def _listed_folders(self) -> set[str]:
        checkout = Checkout(self._root)
        tracked = {os.path.dirname(name) for name in git.fields(checkout.git("ls-files", "-z"))}
        others = git.fields(checkout.git("ls-files", "-z", "--others", "--directory", "--exclude-standard"))
        above = {folder for name in tracked for folder in folders_above(name)}
        found = {"", *tracked, *above, *self._below({name[:-1] for name in others if name.endswith("/")})}
        return {name for name in found if not self._hides(self._path(name))}

    def _below(self, tops: Iterable[str]) -> set[str]:
        """These folders and those in them, a level at a time, as far as git does not ignore them."""
        found: set[str] = set()
        level = set(tops)
        while level and len(found) < _MAX_FOLDERS:
            level = {name for name in level if self._is_watchable(name)}
            found |= level
            inner = {os.path.join(name, one) for name in level for one in _folders_in(self._path(name))}
            level = inner - Checkout(self._root).ignored(inner) if inner else set()
        return found

    def _is_watchable(self, name: str) -> bool:
        path = self._path(name)
        is_left_out = self._keeper.is_in_crowd(name) or self._hides(path) or os.path.lexists(f"{path}/.git")
        return not is_left_out and self._is_readable(name)

    def _is_readable(self, name: str) -> bool:
        if not self._is_folder(name):
            return False
        if not (is_readable := os.access(self._path(name), os.R_OK | os.X_OK)):
            self.unreadable.add(name)
        return is_readable

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(path := self._path(name)) and not os.path.islink(path.rstrip("/"))


def _folders_in(path: str) -> list[str]:
    return [name for _, folders, _ in islice(os.walk(path), 1) for name in folders if name != ".git"]


def _is_utf8(name: str) -> bool:
    return not any("\udc80" <= letter <= "\udcff" for letter in name)
