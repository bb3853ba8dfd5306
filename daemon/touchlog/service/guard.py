"""The socket's methods `hook` and `line`, which answer with the text that the command is to print.

An idle daemon should not pay for a guard that nobody has installed, so its code is imported when asked for.
"""

import functools
import os
import time
from collections.abc import Collection
from concurrent.futures import wait
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio
import msgspec

from touchlog.errors import InputError
from touchlog.ingest.engine import Engine
from touchlog.model import Json
from touchlog.relay import HOOK_PATIENCE
from touchlog.service import access
from touchlog.service.journaling import Journal
from touchlog.service.logs import log
from touchlog.service.methods import parsed
from touchlog.service.status import status_line
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.reading.sessions import sessions_known_as
from touchlog.text.plain import SHORT_ID, storable

if TYPE_CHECKING:
    from touchlog.guard.verdicts import Finding, Verdicts
    from touchlog_adapters.hooks import HookEvent

_CATCHING_UP = 1.0  # seconds
_MARGIN = 0.2


class _HookRequest(msgspec.Struct):
    agent: str
    event: str


class _LineRequest(msgspec.Struct):
    folder: str


class Guard:
    def __init__(self, engine: Engine, journal: Journal) -> None:
        self._engine, self._journal = engine, journal
        self._verdicts: Verdicts | None = None

    def prepare(self, db: Store, paths: Collection[str]) -> None:
        """These files have just been changed."""
        if self._verdicts:
            self._verdicts.prepare(db, paths, self._engine.catalog.config.conflicts.window_minutes)

    async def hook(self, request: Json) -> Json:
        deadline = time.monotonic() + HOOK_PATIENCE - _MARGIN  # the first import counts too
        from touchlog.guard.verdicts import Verdicts

        self._verdicts = self._verdicts or Verdicts()
        answer = functools.partial(self._answer, parsed(request, _HookRequest), self._verdicts, deadline)
        return {"output": await anyio.to_thread.run_sync(answer, abandon_on_cancel=True)}

    async def line(self, request: Json) -> Json:
        folder = parsed(request, _LineRequest).folder
        if not os.path.isabs(folder):
            raise InputError("line takes an absolute folder")
        line = await anyio.to_thread.run_sync(status_line, self._engine, folder, abandon_on_cancel=True)
        return {"output": line and f"{line}\n"}

    def _answer(self, request: _HookRequest, verdicts: "Verdicts", deadline: float) -> str:
        from touchlog.guard.install import hook_of
        from touchlog.guard.reason import reason_for
        from touchlog_adapters.hooks import denial, read_event

        adapter = self._engine.catalog.registry.get(request.agent)
        hook = hook_of(adapter)
        try:
            event = read_event(adapter, hook, request.event)
        except ValueError:
            raise InputError("the event is not JSON") from None
        if not event or not (event.tool.modifies or event.tool.command):
            return ""
        access.check_folders([event.cwd])
        finding = self._examine(verdicts, event)
        if time.monotonic() > deadline:  # a denial that nobody hears must not count as given
            log.warning("guard too slow", agent=adapter.id, result="the call passed unchecked")
            return ""
        if not verdicts.denies(finding):
            return ""
        claims, cwd = [threat.claim for threat in finding.threats], event.cwd and os.path.realpath(event.cwd)
        log.info(
            "call denied",
            agent=adapter.id,
            session=finding.session and finding.session.id[:SHORT_ID],
            path=claims[0].file.path if claims else None,
            owners=", ".join(sorted({claim.owner.session.id[:SHORT_ID] for claim in claims})) or None,
            files_not_kept=len(finding.unkept) or None,
        )
        return denial(hook, reason_for(finding, cwd, self._journal.hides))

    def _catch_up(self, with_journal: bool) -> None:
        deadline = time.monotonic() + _CATCHING_UP
        with suppress(TimeoutError):
            self._engine.scan().result(_CATCHING_UP)
            if with_journal:
                wait(self._journal.flush().result(deadline - time.monotonic()), deadline - time.monotonic())

    def _examine(self, verdicts: "Verdicts", event: "HookEvent") -> "Finding":
        """A fork or a subagent may call before the transcript that says whose it is has been read, and a file
        may have been saved a moment ago. So the daemon catches up before it denies a call for either.
        """
        from touchlog.guard.unkept import NOT_SEEN

        window = self._engine.catalog.config.conflicts.window_minutes
        with reading() as db:
            finding = verdicts.examine(db, event, window)
            is_unseen = any(one.reason == NOT_SEEN for one in finding.unkept)
            if not is_unseen and (finding.session or not finding.threats):
                return finding
            db.commit()  # to see what is written from now on
            self._catch_up(is_unseen)
            db.execute("BEGIN")
            is_news = is_unseen or sessions_known_as(db, storable(event.session))
            return verdicts.examine(db, event, window) if is_news else finding
