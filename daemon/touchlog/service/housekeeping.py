"""What the daemon does to the store and to its own memory when it has nothing to read."""

import ctypes
import gc
import time
from pathlib import Path

from touchlog.ingest.engine import Engine
from touchlog.service.logs import log
from touchlog.store.forget import apply_retention
from touchlog.store.scrub import finish_erasing, is_withdrawal_due
from touchlog.store.writer import Writer

_RETENTION_EVERY = 86400
_ERASING_EVERY = 30
_WITHDRAWN_EVERY = 3600
_M_ARENA_MAX = -8


class Housekeeping:
    def __init__(self, engine: Engine, store: Path) -> None:
        self._engine = engine
        self._store = store
        self._retention_due = self._erasing_due = self._withdrawal_due = 0.0

    def do_what_is_due(self) -> None:
        """It waits for the end of a backlog, because the newer half of a session may not be read yet."""
        if time.time() >= self._erasing_due:
            self._engine.post(str(self._store), self._erase, area="erasure", when_idle=True)

    def settings_changed(self) -> None:
        self._retention_due = self._erasing_due = 0
        self.do_what_is_due()

    def caught_up(self) -> None:
        self.do_what_is_due()
        self._engine.post("freeing memory", lambda _: give_back_memory())

    def _erase(self, writer: Writer) -> None:
        """Retention is applied once a day, because erasing rewrites the whole store."""
        self._erasing_due = time.time() + _ERASING_EVERY
        days = self._engine.catalog.config.retention_days
        if days and time.time() >= self._retention_due:
            if count := apply_retention(writer.db, days):
                log.info("sessions forgotten", count=count, retention_days=days)
            self._retention_due = time.time() + _RETENTION_EVERY
        # In a large team somebody takes text back all the time.
        if withdrawn_too := time.time() >= self._withdrawal_due and is_withdrawal_due(writer.db):
            self._withdrawal_due = time.time() + _WITHDRAWN_EVERY
        if delay := finish_erasing(writer.db, withdrawn_too):
            raise delay


def use_one_heap() -> None:
    """Call it before any thread starts. glibc gives each a heap of its own, and never trims its end."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def give_back_memory() -> None:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc only
        trim(0)
