"""Follow one work tree, in a thread of its own: look at what its events name, and credit what was kept."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import Protocol

from watchfiles._rust_notify import RustNotify

from touchlog.journal.keeping import MANY, Keeper, now
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store, open_for_reading
from touchlog.trees import PENDING, Tree, git_dir_of

_STEP_MS = 15
"""The watcher wakes up once a step, and reports a change after one or two."""
_TICK_MS = 100
_SETTLE = 0.7  # seconds for every session's transcript to be read, before a version is credited
_VOUCH_EVERY = 60.0
_RENEW_AFTER = 86_400.0  # a watch is pruned as a whole
_STALLED = 10.0
_POLL_EVERY = 2.0
_GIT_PATIENCE = 5.0
_QUIET = 0.2
_MAX_FOLDERS = 50_000
_RETRY_AFTER = 10.0


class Host(Protocol):
    """What a watcher needs of the daemon. It is called in the watcher's thread."""

    def hides(self, path: str) -> bool: ...

    def credit(self, db: Store, tree: Tree, until: int) -> None: ...

    def gap(self, tree: Tree, cause: str | Exception) -> None: ...


class TreeWatcher:
    def __init__(self, tree: Tree, host: Host) -> None:
        self.tree, self._host = tree, host
        self._closed = threading.Event()
        self._flushes: SimpleQueue[Future[None]] = SimpleQueue()
        self._call_ended = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def call_ended(self) -> None:
        self._call_ended = True

    def flush(self) -> Future[None]:
        """It is done once all that has happened so far is kept and credited."""
        self._flushes.put(done := Future[None]())
        if not self.is_alive:
            self._answer_flushes()
        return done

    def close(self) -> None:
        self._closed.set()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _work(self) -> None:
        """Any failure ends the watch, which leaves a gap. A new one begins a little later."""
        while not self._closed.is_set() and os.path.isdir(git_dir_of(self.tree.real)):
            try:
                with closing(open_for_reading()) as db:
                    self._follow(db, Keeper(db, self.tree.real, self._host.hides))
            except Exception as error:
                if os.path.isdir(self.tree.real):
                    self._host.gap(self.tree, error)
                deadline = time.monotonic() + _RETRY_AFTER
                while time.monotonic() < deadline and not self._closed.wait(_TICK_MS / 1000):
                    self._answer_flushes()
        self._answer_flushes()

    def _follow(self, db: Store, keeper: Keeper) -> None:
        with closing(_Events(self.tree.real, self._host.hides)) as events:
            if events.fault:
                self._host.gap(self.tree, events.fault)
            keeper.begin(events.fault)
            began = vouched = polled = ticked = time.monotonic()
            due: list[float] = [began]
            while not self._closed.is_set():
                is_flushing = not self._flushes.empty()
                names = events.wait(keeper, is_flushing) | keeper.unsettled
                moment = time.monotonic()
                if moment - ticked > _STALLED or moment - began > _RENEW_AFTER:
                    return keeper.vouch("the daemon was held up" if moment - ticked > _STALLED else None)
                is_changed = bool(names and keeper.look(names))
                if self._call_ended or is_changed:
                    due.append(moment + _SETTLE)
                    self._call_ended = False
                if is_polling := bool(events.fault) and moment - polled > _POLL_EVERY:
                    polled = moment
                if is_flushing or is_polling or (due and due[0] <= moment):
                    due = [one for one in due if one > moment][-1:]
                    keeper.look_everywhere()
                    keeper.vouch(events.fault)
                    self._host.credit(db, self.tree, now() - (0 if is_flushing else int(_SETTLE * 1000)))
                    self._answer_flushes() if is_flushing else None
                elif moment - vouched > _VOUCH_EVERY:
                    keeper.vouch(events.fault)
                    vouched = moment
                ticked = time.monotonic()
            keeper.look_everywhere()
            return keeper.vouch(events.fault)

    def _answer_flushes(self) -> None:
        while not self._flushes.empty():
            if (done := self._flushes.get()).set_running_or_notify_cancel():
                done.set_result(None)


class _Events:
    """The names of what changes in the folders that git does not ignore."""

    def __init__(self, root: str, hides: Callable[[str], bool]) -> None:
        self._root, self._hides = root, hides
        self._lock = os.path.join(git_dir_of(root), "index.lock")
        self._open = ExitStack()
        self._notify: RustNotify | None = None
        self._folders: set[str] = set()
        self._ignored: set[str] = set()
        self._held: set[str] = set()
        self._held_since = self._last_event = 0.0
        self.fault: str | None = None
        """Why there are no events, so that the tree can only be polled."""
        self._add(self._listed_folders())

    def close(self) -> None:
        self._open.close()

    def wait(self, keeper: Keeper, is_urgent: bool) -> set[str]:
        """While git or an act is at work, and during a flood, files that have no version yet are held back.

        Most of them will turn out to be just as they were committed.
        """
        names = self._next(1 if is_urgent else _TICK_MS)
        moment = time.monotonic()
        if any(keeper.knows(name) and self._is_blank(name) for name in names):
            names |= self._next(2 * _STEP_MS)  # most writes begin by emptying or removing the file
        if names:
            self._held_since, self._last_event = self._held_since if self._held else moment, moment
        self._held |= names | self._in_new_folders(names)
        is_flood = len(self._held) > MANY and moment - self._last_event < _QUIET
        is_acting = bool(self._held) and os.path.lexists(f"{self._root}/{PENDING}")
        is_busy = is_flood or is_acting or (bool(self._held) and os.path.lexists(self._lock))
        if is_busy and not is_urgent and moment - self._held_since < _GIT_PATIENCE:
            ready = set() if is_acting else set(filter(keeper.knows, self._held))
        else:
            ready = self._held
        self._held = self._held - ready
        return ready

    def _next(self, milliseconds: int) -> set[str]:
        if not self._notify:
            time.sleep(milliseconds / 1000)
            return set()
        changes = self._notify.watch(2 * _STEP_MS, min(_STEP_MS, milliseconds), milliseconds, None)
        names = {path[len(self._root) + 1 :] for _, path in changes} if isinstance(changes, set) else set()
        return {name for name in names if name and name.partition("/")[0] not in (".git", PENDING)}

    def _is_blank(self, name: str) -> bool:
        path = os.path.join(self._root, name)
        return not os.path.lexists(path) or (os.path.isfile(path) and not os.path.getsize(path))

    def _in_new_folders(self, names: set[str]) -> set[str]:
        """A watcher takes no further folder, so a new one needs a new watcher. What it misses is returned."""
        if any(os.path.basename(name) == ".gitignore" for name in names):
            self._ignored.clear()
            return self._add(self._listed_folders() - self._folders)
        self._folders -= {name for name in names if not self._is_folder(name)}
        new = {name for name in names if name not in self._ignored and self._is_folder(name)}
        self._ignored |= Checkout(self._root).ignored(new)
        return self._add(self._below(new - self._ignored))

    def _add(self, folders: set[str]) -> set[str]:
        if not folders or self.fault:
            return set()
        self._folders = set(filter(self._is_folder, self._folders | folders))
        paths = [os.path.join(self._root, name) for name in self._folders if _is_utf8(name)]
        try:
            if len(paths) > _MAX_FOLDERS:
                raise OSError("it has too many folders")
            notify = RustNotify(paths, False, False, 0, False, False)
        except FileNotFoundError:  # one has just been removed
            return self._add(folders)
        except OSError as error:
            self.fault = (
                "the system's limit on file watches is reached" if "limit" in str(error) else str(error)
            )
            self._notify = None
            self._open.close()
            return folders - {""}
        missed = self._next(1) if self._notify else set()
        self._open.close()
        self._notify = self._open.enter_context(notify)
        return (
            missed
            | (folders - {""})
            | self._add(self._below(folders) - self._folders if "" not in folders else set())
        )

    def _listed_folders(self) -> set[str]:
        checkout = Checkout(self._root)
        tracked = {os.path.dirname(name) for name in git.fields(checkout.git("ls-files", "-z"))}
        others = git.fields(checkout.git("ls-files", "-z", "--others", "--directory", "--exclude-standard"))
        above = {name[:n] for name in tracked for n, letter in enumerate(name) if letter == "/"}
        found = {"", *tracked, *above, *self._below({name[:-1] for name in others if name.endswith("/")})}
        return {name for name in found if not self._hides(os.path.join(self._root, name))}

    def _below(self, tops: Iterable[str]) -> set[str]:
        """These folders and those in them, a level at a time, as far as git does not ignore them."""
        found: set[str] = set()
        level = set(tops)
        while level and len(found) < _MAX_FOLDERS:
            level = {name for name in level if self._is_watchable(name)}
            found |= level
            inner = {
                os.path.join(name, one)
                for name in level
                for one in _folders_in(os.path.join(self._root, name))
            }
            level = inner - Checkout(self._root).ignored(inner) if inner else set()
        return found

    def _is_watchable(self, name: str) -> bool:
        path = os.path.join(self._root, name)
        return (
            os.access(path, os.R_OK | os.X_OK)
            and not os.path.lexists(f"{path}/.git")
            and not self._hides(path)
        )

    def _is_folder(self, name: str) -> bool:
        path = os.path.join(self._root, name)
        return os.path.isdir(path) and not os.path.islink(path.rstrip("/"))


def _folders_in(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return [
                entry.name
                for entry in entries
                if entry.is_dir(follow_symlinks=False) and entry.name != ".git"
            ]
    except OSError:
        return []


def _is_utf8(name: str) -> bool:
    return not any("\udc80" <= letter <= "\udcff" for letter in name)
