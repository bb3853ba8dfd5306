"""What the daemon does to the store and to its own memory when it has nothing to read."""

import ctypes
import gc
import math
import time
from pathlib import Path

from touchlog.ingest.engine import Engine
from touchlog.ingest.pruning import prune_journal
from touchlog.service.logs import log
from touchlog.store.clock import note_time
from touchlog.store.erasing.forget import apply_retention
from touchlog.store.erasing.scrub import finish_erasing, is_withdrawal_due
from touchlog.store.writing.writer import Writer

_M_ARENA_MAX = -8


class _Timer:
    """It goes by the clock, which unlike monotonic time runs during sleep. A step back makes it due."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._started = -math.inf

    @property
    def is_due(self) -> bool:
        return not 0 <= time.time() - self._started < self._seconds

    def start(self) -> None:
        self._started = time.time()

    def expire(self) -> None:
        self._started = -math.inf


class Housekeeping:
    def __init__(self, engine: Engine, store: Path) -> None:
        self._engine = engine
        self._store = store
        self._erasing = _Timer(30)
        self._withdrawal = _Timer(3600)
        self._retention = _Timer(86400)
        self._pruning = _Timer(600)

    def do_what_is_due(self) -> None:
        """It waits for the end of a backlog, because the newer half of a session may not be read yet."""
        if self._erasing.is_due:
            self._engine.post(str(self._store), self._erase, area="erasure", when_idle=True)

    def settings_changed(self) -> None:
        self._retention.expire()
        self._pruning.expire()
        self._erasing.expire()
        self.do_what_is_due()

    def caught_up(self) -> None:
        self.do_what_is_due()
        self._engine.post("freeing memory", lambda _: give_back_memory())

    def _erase(self, writer: Writer) -> None:
        """Retention is applied once a day, because erasing rewrites the whole store."""
        self._erasing.start()
        note_time(writer.db)
        days = self._engine.catalog.config.retention_days
        if self._pruning.is_due:
            self._pruning.start()
            prune_journal(writer.db, self._engine.catalog.config)
        if days and self._retention.is_due:
            if count := apply_retention(writer.db, days):
                log.info("sessions forgotten", count=count, retention_days=days)
            self._retention.start()
        # In a large team somebody takes text back all the time.
        if withdrawn_too := self._withdrawal.is_due and is_withdrawal_due(writer.db):
            self._withdrawal.start()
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
