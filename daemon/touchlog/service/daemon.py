"""`touchlog run`. The event loop serves the socket, the watcher and signals; one thread runs the engine."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
import msgspec
from anyio.abc import SocketListener

from touchlog import __version__
from touchlog.errors import StoreError, SyncError, TouchlogError
from touchlog.ingest.catalog import Catalog, load_catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.listener import Listener, Transaction
from touchlog.ingest.problems import Problem
from touchlog.ingest.totals import Totals
from touchlog.model import Json, Touch
from touchlog.service.follow_up import FollowUp
from touchlog.service.guard import Guard
from touchlog.service.housekeeping import Housekeeping, use_one_heap
from touchlog.service.journaling import Journal
from touchlog.service.locks import Lock
from touchlog.service.logs import configure_logs, log
from touchlog.service.methods import Methods
from touchlog.service.notify import Notifier
from touchlog.service.placer import Placer
from touchlog.service.reporter import Reporter
from touchlog.service.server import Method, Server
from touchlog.service.sync import Syncer
from touchlog.service.watcher import Watcher
from touchlog.settings import locations
from touchlog.settings.config import load_config
from touchlog.store.connection import Store, explained, older_format
from touchlog.store.journal.versions import Version
from touchlog.store.opening import open_for_writing
from touchlog.store.reading.calls import TimedCall
from touchlog.trees import Tree

_CHECKS_EVERY = 10.0
_GRACE = 20
_UPGRADE_STEP = 3600


class LogOverrides(NamedTuple):
    """The command line's options, which go before config.yaml."""

    format: Literal["text", "json"] | None = None
    level: Literal["debug", "info", "warning", "error"] | None = None


def run(overrides: LogOverrides) -> None:
    """Return after SIGTERM or SIGINT."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    use_one_heap()
    catalog, store = load_catalog(), locations.store_file()
    _configure_logs(catalog, overrides)
    with closing(Lock("daemon")) as only_one, closing(Lock("writer")) as writer:
        if not only_one.acquire():
            holder = f"a daemon (pid {only_one.signature() or '?'}) is already running on {store}"
            in_the_way = "unless it is upgrading the store, it is of an older release: stop it first"
            raise TouchlogError(holder, in_the_way if older_format(store) else "see `touchlog status`")
        only_one.sign(str(os.getpid()))
        if not writer.acquire():
            log.info("waiting", reason="a one-shot command holds the store")
            while not writer.acquire():
                time.sleep(0.1)
        notifier = Notifier()
        writer.sign("upgrade")
        if older_format(store):
            _upgrade(store, notifier)
        writer.sign("daemon")

        async def serve() -> None:
            with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
                await Daemon(catalog, overrides, notifier).serve(signals)

        with explained(store):
            anyio.run(serve)


def _upgrade(store: Path, notifier: Notifier) -> None:
    begun: set[str] = set()

    def report(step: str, _done: float) -> None:
        if step not in begun:
            begun.add(step)
            log.info("upgrading", step=step)
            # systemd would otherwise stop a long upgrade, and start it from the beginning again and again.
            notifier.send(f"STATUS={step}\nEXTEND_TIMEOUT_USEC={_UPGRADE_STEP * 10**6}")

    open_for_writing(store, report).close()
    notifier.send("STATUS=")


def _configure_logs(catalog: Catalog, overrides: LogOverrides) -> None:
    given = {name: value for name, value in overrides._asdict().items() if value}
    configure_logs(msgspec.structs.replace(catalog.config.log, **given))


class Daemon(Listener):
    """It wires the parts together, and passes on to them what the engine tells it."""

    def __init__(self, catalog: Catalog, overrides: LogOverrides, notifier: Notifier) -> None:
        self._overrides = overrides
        self._notifier = notifier
        self._loop = asyncio.get_running_loop()
        self._stopping = anyio.Event()
        self._one_reload = anyio.Lock()
        self._failure: BaseException | None = None
        self._store = locations.store_file()
        db = open_for_writing(self._store)
        self._store_inode = self._store.stat().st_ino
        self._reporter = Reporter(db, self._publish)
        self._engine = Engine(db, catalog, self, follow=True)
        self._journal = Journal(self._engine, self._journaled)
        guard = Guard(self._engine, self._journal)
        self._follow_up = FollowUp(self._engine, self._publish, guard)
        self._placer = Placer()
        self._housekeeping = Housekeeping(self._engine, self._store)
        self._watcher = Watcher(self._engine)
        self._syncer = Syncer(self._engine, self._store, self._publish)
        self._methods = Methods(self._engine, self._syncer, self._publish, time.time())
        methods: dict[str, Method] = {
            "status": self._status,
            "scan": self._methods.scan,
            "catch_up": self._catch_up,
            "acted": self._acted,
            "forget": self._methods.forget,
            "import": self._import,
            "sync": lambda _: self._methods.sync(self._obey_sync_settings),
            "hook": guard.hook,
            "line": guard.line,
        }
        self._server = Server(locations.socket_file(), methods)

    async def serve(self, signals: AsyncIterator[signal.Signals]) -> None:
        listener = await self._server.listen()
        thread = threading.Thread(target=self._run_engine, name="engine", daemon=True)
        log.info("started", version=__version__, pid=os.getpid(), store=str(self._store))
        thread.start()
        self._syncer.settings_changed()
        async with anyio.create_task_group() as group:
            group.start_soon(self._answer_and_check, listener)
            group.start_soon(self._watcher.run)
            group.start_soon(self._obey, signals)
            self._notifier.send("READY=1")
            await self._stopping.wait()
            self._notifier.send("STOPPING=1")
            self._syncer.close()
            self._engine.stop()
            self._watcher.watch([])
            group.cancel_scope.cancel()
        self._server.unlink()
        # It finishes its transaction. If it hangs, leaving without it is as safe as a crash.
        await anyio.to_thread.run_sync(thread.join, _GRACE)
        if self._failure:
            log.error("stopped", reason=Problem.of("job", "recording", self._failure).reason)
            raise self._failure
        log.info("stopped")

    def committed(self, commit: Transaction) -> None:
        touches = self._reporter.committed(commit)
        self._syncer.wake()
        if commit.live_since is not None:
            sessions = {session for batch in commit.batches for session in batch.sessions}
            self._journal.committed(sessions, commit.added.ended_calls, touches)
            self._follow_up.committed(touches, commit.added.ended_calls)
            if commit.added.new_sessions or commit.added.new_touches:
                self._placer.wake()

    def _journaled(
        self, db: Store, tree: Tree, touches: list[Touch], calls: list[TimedCall], lost: list[Version]
    ) -> None:
        self._reporter.announce(touches)
        self._reporter.destroyed(db, tree, lost)
        self._follow_up.committed(touches, [(call.session_id, call.key) for call in calls])
        if touches:
            self._syncer.wake()
            self._placer.wake()

    def caught_up(self, totals: Totals) -> None:
        self._reporter.caught_up(totals)
        self._housekeeping.caught_up()
        self._journal.review()
        if totals.sessions or totals.touches:
            self._placer.caught_up(totals.sessions)

    def problem(self, problem: Problem, is_over: bool) -> None:
        self._reporter.problem(problem, is_over)

    def roots_changed(self, roots: list[str]) -> None:
        def watch() -> None:
            if not self._stopping.is_set():
                log.info("watching", folders=", ".join(roots) or "none yet")
                self._watcher.watch(roots)

        self._in_loop(watch)

    def _run_engine(self) -> None:
        try:
            with (
                closing(self._engine),
                closing(self._follow_up),
                closing(self._journal),
                closing(self._placer),
                explained(self._store),
            ):
                self._engine.run()
        except Exception as error:
            self._in_loop(self._fail, error)

    def _fail(self, error: BaseException) -> None:
        """A daemon that cannot record must not look alive."""
        self._failure = error
        self._stopping.set()

    async def _obey(self, signals: AsyncIterator[signal.Signals]) -> None:
        async with anyio.create_task_group() as reloads:  # so that a slow one never holds up SIGTERM
            async for number in signals:
                if number == signal.SIGHUP:
                    reloads.start_soon(self._reload)
                else:
                    self._stopping.set()

    async def _reload(self) -> None:
        async with self._one_reload:
            try:
                catalog = await anyio.to_thread.run_sync(load_catalog, abandon_on_cancel=True)
                await asyncio.wrap_future(self._engine.configure(catalog))
            except Exception as error:
                reason = Problem.of("job", "reloading", error).reason
                log.error("config not reloaded", reason=reason, using="the earlier settings")
                return
            _configure_logs(catalog, self._overrides)
            self._housekeeping.settings_changed()
            self._journal.review()
            self._syncer.settings_changed()
            log.info("config reloaded")

    async def _answer_and_check(self, listener: SocketListener) -> None:
        """Serve the socket, and make it again if it is removed. Meanwhile check the engine and the store."""
        interval = min(_CHECKS_EVERY, (self._notifier.watchdog_seconds or 60) / 3)
        try:
            while True:
                async with anyio.create_task_group() as clients, listener:
                    clients.start_soon(listener.serve, self._server.handle)
                    while self._server.is_reachable():
                        if not self._engine.is_hung:
                            self._notifier.send("WATCHDOG=1")
                        await anyio.sleep(interval)
                        self._check_store()
                        self._housekeeping.do_what_is_due()
                    clients.cancel_scope.cancel()
                listener = await self._server.listen()
        except TouchlogError as error:
            self._fail(error)

    def _check_store(self) -> None:
        with suppress(OSError):
            if self._store.stat().st_ino == self._store_inode:
                return
        self._fail(StoreError(f"the store {self._store} was removed or replaced", "start the daemon again"))

    async def _status(self, request: Json) -> Json:
        self._check_store()
        return await self._methods.status(request)

    async def _catch_up(self, _request: Json) -> Json:
        """Answer once all that the transcripts and the watched work trees hold is in the store."""
        await self._methods.scan({})
        for flushed in await asyncio.wrap_future(self._journal.flush()):
            await asyncio.wrap_future(flushed)
        return {}

    async def _acted(self, _request: Json) -> Json:
        await asyncio.wrap_future(self._engine.write(lambda _: self._reporter.acted()))
        return {}

    async def _import(self, request: Json) -> Json:
        """The new sessions are placed now, or the guard's next call would have to wait for that."""
        imported = await self._methods.merge(request)
        self._placer.caught_up(imported["sessions"])
        return imported

    async def _obey_sync_settings(self) -> None:
        """Whoever has just edited the settings must not have the old ones obeyed."""
        config = await anyio.to_thread.run_sync(load_config)
        if config != self._engine.catalog.config:
            await self._reload()
        if not config.sync or config.sync != self._engine.catalog.config.sync:
            raise SyncError("the daemon has other settings for `sync`", "see `touchlog logs`, and restart it")

    def _publish(self, event: Json) -> None:
        self._in_loop(self._server.publish, event)

    def _in_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(function, *arguments)
