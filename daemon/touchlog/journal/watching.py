"""Follow one work tree, in two threads: one looks at what its events name, and one credits what was kept."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

from touchlog.journal.events import Events
from touchlog.journal.keeping import Keeper, LostEventsError
from touchlog.store.clock import now_ms
from touchlog.store.journal.versions import REMOVED
from touchlog.store.opening import open_for_reading
from touchlog.trees import Tree, change_time, git_dir_of

_SETTLE = 0.7  # seconds for every session's transcript to be read, before a version is credited
_VOUCH_EVERY = 60.0
_RENEW_AFTER = 86_400.0  # a watch is pruned as a whole
_POLLED_FOR = 600.0  # before events are tried again
_STALLED = 2.0  # seconds in which an agent can read what a person saved, and write over it
_FLOOD = 1000  # names
_OVERFLOWS_AFTER = 0.25  # seconds without the processor, in which the system's queue of events can fill
_PRUNE_AFTER = 20_000_000  # bytes
_POLL_EVERY = 2.0
_QUIET = 0.2
_RETRY_AFTER = 10.0


class Host(Protocol):
    """What a watcher needs of the daemon. It is called in the watcher's threads."""

    def hides(self, path: str) -> bool: ...

    def credit(self, tree: Tree, until: int) -> None: ...

    def gap(self, tree: Tree, cause: str | Exception) -> None: ...

    def prune(self) -> None: ...

    def free_memory(self) -> None: ...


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
                with closing(open_for_reading()) as db:
                    keeper = Keeper(db, self.tree.real, self._host.hides)
                    with closing(Events(keeper, self._host.hides)) as events:
                        self._follow(keeper, events)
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

    def _follow(self, keeper: Keeper, events: Events) -> None:
        reflogs = [os.path.join(git_dir_of(self.tree.real), name) for name in ("logs/HEAD", "reftable")]
        moved_at = max(map(change_time, reflogs))
        keeper.begin(events.fault)
        began = vouched = asked = waited = time.monotonic()
        due: list[float] = [began]
        flood, is_in_doubt, before = 0, False, now_ms()
        while not self._closed.is_set():
            flushes, waiting = self._flushes.qsize(), time.monotonic()
            keeper.awake_at, before = before, now_ms()
            names = events.wait(is_urgent=bool(flushes))
            moment = time.monotonic()
            if moment - (waited if names else waiting) > _STALLED:  # two writes could pass for one
                return keeper.vouch("the daemon was held up")
            if (names or flushes or due) and self._is_removed:
                return None
            waited = moment
            if names and moment - waiting > _OVERFLOWS_AFTER and not events.is_checking_out:
                kept = keeper.look(names) + keeper.look_everywhere()
                if kept:
                    due.append(moment + _SETTLE)
            # A reset can make files differ from the commit without writing them.
            last_move, moved_at = moved_at, max(map(change_time, reflogs))
            must_ask = self._call_ended or moved_at != last_move
            if self._keep(keeper, events, names) or must_ask:
                due.append(moment + _SETTLE)
            if must_ask:
                is_in_doubt, self._call_ended = True, False
            if flood > _FLOOD and not (names or due or events.is_holding):
                self._host.free_memory()
                flood = 0
            flood += len(names)
            if not events.is_holding:
                keeper.caught_up_at = before
            is_polling = bool(events.fault) and moment - asked > _POLL_EVERY
            if flushes or is_polling or (due and due[0] <= moment and not events.is_checking_out):
                due = [one for one in due if one > moment][-1:]
                if flushes or is_polling or is_in_doubt:  # after each call, git is asked too
                    asked, is_in_doubt = moment, False
                    if keeper.look_everywhere() and not flushes:
                        due.append(moment + _SETTLE)
                keeper.vouch()
                until = now_ms() - (0 if flushes else int(_SETTLE * 1000))
                self._requests.put(_Request(until, [self._flushes.get() for _ in range(flushes)]))
            elif moment - vouched > _VOUCH_EVERY:
                keeper.vouch()
                vouched = moment
            if moment - began > (_POLLED_FOR if events.fault else _RENEW_AFTER):
                break
        keeper.look_everywhere()
        return keeper.vouch(is_last=True)

    def _keep(self, keeper: Keeper, events: Events, names: set[str]) -> bool:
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
