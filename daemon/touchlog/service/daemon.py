"""`touchlog run`. The event loop serves the socket, the watcher and signals; one thread runs the engine."""

import asyncio
import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import anyio
import msgspec
from anyio.abc import SocketListener

from touchlog import __version__, locations
from touchlog.errors import StoreError, TouchlogError
from touchlog.ingest.catalog import Catalog, load_catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.schedule import Schedule
from touchlog.model import Json
from touchlog.service.follow_up import FollowUp
from touchlog.service.locks import Lock
from touchlog.service.logs import configure_logs, log
from touchlog.service.notify import Notifier
from touchlog.service.reporter import Reporter
from touchlog.service.server import Server
from touchlog.service.status import is_hung, status_of
from touchlog.service.watcher import Watcher
from touchlog.store.connection import explained, older_format, open_for_writing
from touchlog.store.forget import apply_retention, forget
from touchlog.store.forgettable import Criteria
from touchlog.store.scrub import finish_erasing

_HOUSEKEEPING = 5.0
_RETENTION_EVERY = 86400
_ERASING_EVERY = 30
_GRACE = 20
_UPGRADE_STEP = 3600


class _ScanRequest(msgspec.Struct):
    paths: list[str] = []


class _ForgetRequest(msgspec.Struct, forbid_unknown_fields=True):
    method: str
    session: str | None = None
    project: str | None = None
    before: int | None = None


def run(log_overrides: dict[str, Any]) -> None:
    """Return after SIGTERM or SIGINT."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    catalog, store = _load(log_overrides), locations.store_file()
    with closing(Lock("daemon")) as only_one, closing(Lock("writer")) as writer:
        if not only_one.acquire():
            holder = f"a daemon (pid {only_one.signature() or '?'}) is already running on {store}"
            raise TouchlogError(holder, "see `touchlog status`")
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
        with explained(store):
            anyio.run(_serve, catalog, log_overrides, notifier)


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


def _load(log_overrides: dict[str, Any]) -> Catalog:
    catalog = load_catalog()
    configure_logs(msgspec.structs.replace(catalog.config.log, **log_overrides))
    return catalog


async def _serve(catalog: Catalog, log_overrides: dict[str, Any], notifier: Notifier) -> None:
    await _Daemon(catalog, log_overrides, notifier).serve()


class _Daemon:
    def __init__(self, catalog: Catalog, log_overrides: dict[str, Any], notifier: Notifier) -> None:
        self._log_overrides = log_overrides
        self._loop = asyncio.get_running_loop()
        self._started_at = time.time()
        self._stopping = anyio.Event()
        self._failure: BaseException | None = None
        self._notifier = notifier
        self._retention_due = self._erasing_due = 0.0
        self._store = locations.store_file()
        db = open_for_writing(self._store)
        self._store_inode = self._store.stat().st_ino
        methods = {"status": self._status, "scan": self._scan, "forget": self._forget}
        self._server = Server(locations.socket_file(), methods)
        self._reporter = Reporter(db, self._publish)
        self._reporter.after_catching_up = self._tidy
        self._engine = Engine(db, catalog, self._reporter, follow=True)
        self._follow_up = FollowUp(self._engine, self._publish, self._reporter.announce_touches)
        self._reporter.after_live_commit = self._follow_up.committed
        self._schedule = Schedule(self._engine, lambda roots: self._in_loop(self._watch, roots))
        self._watcher = Watcher(self._engine, self._schedule)

    async def serve(self) -> None:
        listener = await self._server.listen()
        thread = threading.Thread(target=self._run_engine, name="engine", daemon=True)
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            log.info("started", version=__version__, pid=os.getpid(), store=str(self._store))
            thread.start()
            async with anyio.create_task_group() as group:
                group.start_soon(self._keep_house, listener)
                group.start_soon(self._watcher.run)
                group.start_soon(self._obey, signals)
                self._notifier.send("READY=1")
                await self._stopping.wait()
                self._notifier.send("STOPPING=1")
                self._engine.stop()
                self._watcher.watch([])
                group.cancel_scope.cancel()
            self._server.unlink()
            # It finishes its transaction. If it hangs, leaving without it is as safe as a crash.
            await anyio.to_thread.run_sync(thread.join, _GRACE)
        if self._failure:
            shown = isinstance(self._failure, TouchlogError)
            log.error("stopped", reason=str(self._failure) if shown else type(self._failure).__name__)
            raise self._failure
        log.info("stopped")

    def _run_engine(self) -> None:
        try:
            with closing(self._engine), closing(self._follow_up), explained(self._store):
                self._engine.run(self._schedule)
        except Exception as error:
            self._in_loop(self._fail, error)

    def _fail(self, error: BaseException) -> None:
        """A daemon that cannot record must not look alive."""
        self._failure = error
        self._stopping.set()

    async def _obey(self, signals: Any) -> None:
        async for number in signals:
            if number == signal.SIGHUP:
                self._engine.submit(self._reload)
            else:
                self._stopping.set()

    def _reload(self) -> None:
        try:
            catalog = _load(self._log_overrides)
        except TouchlogError as error:
            log.error("config not reloaded", reason=str(error))
            return
        self._engine.configure(catalog)
        self._schedule.sweep_soon()
        self._retention_due = self._erasing_due = 0
        self._retain()
        log.info("config reloaded")

    async def _keep_house(self, listener: SocketListener) -> None:
        interval = min(_HOUSEKEEPING, (self._notifier.watchdog_seconds or 60) / 3)
        try:
            while True:
                async with anyio.create_task_group() as clients, listener:
                    clients.start_soon(listener.serve, self._server.handle)
                    while self._server.is_reachable():
                        if not is_hung(self._engine):
                            self._notifier.send("WATCHDOG=1")
                        await anyio.sleep(interval)
                        self._check_store()
                        if time.time() >= self._erasing_due:
                            self._engine.submit(self._retain)
                    clients.cancel_scope.cancel()
                listener = await self._server.listen()
        except TouchlogError as error:
            self._fail(error)

    def _check_store(self) -> None:
        with suppress(OSError):
            if self._store.stat().st_ino == self._store_inode:
                return
        self._fail(StoreError(f"the store {self._store} was removed or replaced", "start the daemon again"))

    def _tidy(self) -> None:
        """After a backlog, give back the memory that it took."""
        self._retain()
        self._engine.tracker.compact()
        gc.collect()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc only
            trim(0)

    def _retain(self) -> None:
        """Once a day, because erasing rewrites the whole store; and not with half of a session read."""
        engine, days = self._engine, self._engine.catalog.config.retention_days
        if engine.backlog or engine.is_sweeping or time.time() < self._erasing_due:
            return
        self._erasing_due = time.time() + _ERASING_EVERY
        try:
            with explained(self._store), engine.taking_long():
                if days and time.time() >= self._retention_due:
                    if count := apply_retention(engine.writer.db, days):
                        log.info("sessions forgotten", count=count, retention_days=days)
                    self._retention_due = time.time() + _RETENTION_EVERY
                delay = finish_erasing(engine.writer.db)
        except StoreError as error:
            delay = error
        if not delay:
            engine.problems.clear("erasure", str(self._store))
        elif not engine.problems.subjects("erasure"):  # its figures change each time, and are no news
            engine.problems.report("erasure", str(self._store), str(delay))

    def _watch(self, roots: list[str]) -> None:
        if not self._stopping.is_set():
            log.info("watching", folders=", ".join(roots) or "none yet")
            self._watcher.watch(roots)

    def _publish(self, event: Json) -> None:
        self._in_loop(self._server.publish, event)

    def _in_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(function, *arguments)

    async def _status(self, _request: Json) -> Json:
        self._check_store()
        return await anyio.to_thread.run_sync(
            status_of, self._engine, self._started_at, abandon_on_cancel=True
        )

    async def _scan(self, request: Json) -> Json:
        paths = _parsed(request, _ScanRequest).paths
        if not all(map(os.path.isabs, paths)):
            raise TouchlogError("scan takes absolute paths")
        identify = self._engine.catalog.identify
        imports = await anyio.to_thread.run_sync(
            lambda: [source for path in paths for source in identify(path)]
        )
        return await _result(self._engine.scan(imports or None).result)

    async def _forget(self, request: Json) -> Json:
        asked = _parsed(request, _ForgetRequest)

        def task() -> Json:
            with explained(self._store), self._engine.taking_long():
                gone = forget(self._engine.writer.db, Criteria(asked.session, asked.project, asked.before))
            log.info("sessions forgotten", count=len(gone.sessions))
            self._publish({"event": "forgotten", "sessions": [session.id for session in gone.sessions]})
            return gone.json_fields()

        return await _result(self._engine.submit(task))


def _parsed(request: Json, shape: type[Any]) -> Any:
    try:
        return msgspec.convert(request, shape)
    except msgspec.ValidationError as error:
        raise TouchlogError(f"wrong request: {error}") from None


async def _result(future: Future[Json]) -> Json:
    return await asyncio.wrap_future(future)
