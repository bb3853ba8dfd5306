"""Follow one work tree, in two threads: one looks at what its events name, and one credits what was kept."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

from watchfiles._rust_notify import RustNotify

from touchlog.journal.keeping import MANY, Keeper, LostEventsError, now
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import open_for_reading
from touchlog.store.journal.versions import REMOVED
from touchlog.trees import PENDING, Tree, git_dir_of

_STEP_MS = 15
"""The watcher wakes up once a step, and reports a change after one or two."""
_TICK_MS = 100
_SETTLE = 0.7  # seconds for every session's transcript to be read, before a version is credited
_VOUCH_EVERY = 60.0
_RENEW_AFTER = 86_400.0  # a watch is pruned as a whole
_POLLED_FOR = 600.0  # before events are tried again
_STALLED = 5.0
_PRUNE_AFTER = 20_000_000  # bytes
_POLL_EVERY = 2.0
_GIT_PATIENCE = 5.0
_QUIET = 0.2
_MAX_FOLDERS = 50_000
_RETRY_AFTER = 10.0


class Host(Protocol):
    """What a watcher needs of the daemon. It is called in the watcher's threads."""

    def hides(self, path: str) -> bool: ...

    def credit(self, tree: Tree, until: int) -> None: ...

    def gap(self, tree: Tree, cause: str | Exception) -> None: ...

    def prune(self) -> None: ...


class _Request(NamedTuple):
    """To credit the versions up to a time."""

    until: int
    flushes: list[Future[None]]


class TreeWatcher:
    def __init__(self, tree: Tree, host: Host) -> None:
        self.tree, self._host = tree, host
        self._closed = threading.Event()
        self._flushes: SimpleQueue[Future[None]] = SimpleQueue()
        self._requests: SimpleQueue[_Request | None] = SimpleQueue()
        self._call_ended = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()
        threading.Thread(target=self._credit, name="crediting", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def call_ended(self) -> None:
        self._call_ended = True

    def flush(self) -> Future[None]:
        """It is done once all that has happened so far is kept and credited."""
        self._flushes.put(done := Future[None]())
        if not self.is_alive:
            _answer(self._take_flushes())
        return done

    def close(self) -> None:
        self._closed.set()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    @property
    def _is_removed(self) -> bool:
        return not os.path.isdir(git_dir_of(self.tree.real))

    def _work(self) -> None:
        """Any failure ends the watch, which leaves a gap. A new one begins a little later."""
        while not self._closed.is_set() and not self._is_removed:
            try:
                with (
                    closing(open_for_reading()) as db,
                    closing(_Events(self.tree.real, self._host.hides)) as events,
                ):
                    self._follow(Keeper(db, self.tree.real, self._host.hides), events)
            except LostEventsError as error:
                self._host.gap(self.tree, error)
            except Exception as error:
                self._closed.wait(_QUIET)  # it may be halfway through its removal
                deadline = time.monotonic() + _RETRY_AFTER
                if not self._is_removed:
                    self._host.gap(self.tree, error)
                while time.monotonic() < deadline and not (self._is_removed or self._closed.wait(_QUIET)):
                    _answer(self._take_flushes())
        if self._is_removed:
            self._host.gap(self.tree, REMOVED)
        self._requests.put(None)
        _answer(self._take_flushes())

    def _follow(self, keeper: Keeper, events: "_Events") -> None:
        keeper.begin(events.fault)
        began = vouched = asked = waited = time.monotonic()
        due: list[float] = [began]
        is_in_doubt = False
        """A call has ended, and git has not been asked since."""
        while not self._closed.is_set():
            flushes, waiting, before = self._flushes.qsize(), time.monotonic(), now()
            names = events.wait(keeper, bool(flushes))
            moment = time.monotonic()
            if moment - (waited if names else waiting) > _STALLED:  # two writes could pass for one
                return keeper.vouch("the daemon was held up")
            if (names or flushes or due) and self._is_removed:
                return None
            keeper.awake_at, waited = now() - (moment - waited) * 1000, moment
            if self._keep(keeper, events, names) or self._call_ended:
                due.append(moment + _SETTLE)
                is_in_doubt, self._call_ended = is_in_doubt or self._call_ended, False
            if not events.is_holding:
                keeper.caught_up_at = before
            is_polling = bool(events.fault) and moment - asked > _POLL_EVERY
            if flushes or is_polling or (due and due[0] <= moment):
                due = [one for one in due if one > moment][-1:]
                if flushes or is_polling or is_in_doubt:
                    asked, is_in_doubt = moment, False
                    due += [moment + _SETTLE] * bool(keeper.look_everywhere() and not flushes)
                keeper.vouch()
                until = now() - (0 if flushes else int(_SETTLE * 1000))
                self._requests.put(_Request(until, [self._flushes.get() for _ in range(flushes)]))
            elif moment - vouched > _VOUCH_EVERY:
                keeper.vouch()
                vouched = moment
            if moment - began > (_POLLED_FOR if events.fault else _RENEW_AFTER):
                break
        keeper.look_everywhere()
        return keeper.vouch(is_last=True)

    def _keep(self, keeper: Keeper, events: "_Events", names: set[str]) -> bool:
        """Return whether there are new versions."""
        if events.fault:
            keeper.vouch(events.fault)
        while events.unreadable:
            keeper.leave_out(events.unreadable.pop(), "it is a folder that cannot be read")
        if keeper.kept_bytes > _PRUNE_AFTER:
            keeper.kept_bytes = 0
            self._host.prune()
        return bool((names := names | keeper.unsettled) and keeper.look(names))

    def _credit(self) -> None:
        """Apart from the keeping, which a long comparison must not delay."""
        for request in iter(self._requests.get, None):
            self._host.credit(self.tree, request.until)
            _answer(request.flushes)

    def _take_flushes(self) -> Iterator[Future[None]]:
        with suppress(Empty):
            while True:
                yield self._flushes.get_nowait()


def _answer(flushes: Iterable[Future[None]]) -> None:
    for done in flushes:
        if done.set_running_or_notify_cancel():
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
        self.unreadable: set[str] = set()
        self._add(self._listed_folders())

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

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
        self._folders |= folders
        paths = [os.path.join(self._root, name) for name in self._folders if _is_utf8(name)]
        try:
            if len(paths) > _MAX_FOLDERS:
                raise OSError("it has too many folders")
            notify = RustNotify(paths, False, False, 0, False, False)
        except OSError as error:
            gone = {name for name in self._folders if not self._is_readable(name)}
            if gone or isinstance(error, FileNotFoundError):
                self._folders -= gone
                return self._add(folders - gone)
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
        return not self._hides(path) and not os.path.lexists(f"{path}/.git") and self._is_readable(name)

    def _is_readable(self, name: str) -> bool:
        if not self._is_folder(name):
            return False
        if not (is_readable := os.access(os.path.join(self._root, name), os.R_OK | os.X_OK)):
            self.unreadable.add(name)
        return is_readable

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
