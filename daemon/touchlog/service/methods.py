"""The requests that the socket answers."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import anyio
import msgspec

from touchlog.errors import InputError
from touchlog.ingest.engine import Engine
from touchlog.model import Json, as_json
from touchlog.service.logs import log
from touchlog.service.status import status_of
from touchlog.service.sync import Syncer
from touchlog.store.erasing.forget import forget
from touchlog.store.erasing.forgettable import Criteria
from touchlog.store.writing.writer import Writer

Request = TypeVar("Request", bound=msgspec.Struct)

_IMPORTED_AT_A_TIME = 1000  # records


class _ScanRequest(msgspec.Struct):
    paths: list[str] = []


class _ForgetRequest(msgspec.Struct, forbid_unknown_fields=True):
    method: str
    session: str | None = None
    project: str | None = None
    before: int | None = None
    quotes: bool = False


class _ImportRequest(msgspec.Struct):
    copy: str
    name: str


class Methods:
    def __init__(
        self, engine: Engine, syncer: Syncer, publish: Callable[[Json], None], started_at: float
    ) -> None:
        self._syncer = syncer
        self._engine = engine
        self._publish = publish
        self._started_at = started_at

    async def status(self, _request: Json) -> Json:
        status = await anyio.to_thread.run_sync(
            status_of, self._engine, self._started_at, abandon_on_cancel=True
        )
        return dict(as_json(status._replace(sync=self._syncer.status())))

    async def scan(self, request: Json) -> Json:
        paths = parsed(request, _ScanRequest).paths
        if not all(map(os.path.isabs, paths)):
            raise InputError("scan takes absolute paths")
        identify = self._engine.catalog.identify
        imports = await anyio.to_thread.run_sync(lambda: [file for path in paths for file in identify(path)])
        return dict(as_json(await asyncio.wrap_future(self._engine.scan(imports or None))))

    async def forget(self, request: Json) -> Json:
        asked = parsed(request, _ForgetRequest)

        def job(writer: Writer) -> Json:
            gone = forget(writer.db, Criteria(asked.session, asked.project, asked.before), asked.quotes)
            self._syncer.wake()
            log.info("sessions forgotten", count=len(gone.sessions))
            self._publish({"event": "forgotten", "sessions": [session.id for session in gone.sessions]})
            return gone.json_fields()

        return await asyncio.wrap_future(self._engine.write(job))

    async def sync(self, obey_settings: Callable[[], Awaitable[None]]) -> Json:
        """New settings start a round of their own, so the answer counts all that moved since the request."""
        before = self._syncer.moved_so_far()
        await obey_settings()
        done = asyncio.wrap_future(self._syncer.sync_now())
        while not (await asyncio.wait([done], timeout=1))[0]:
            if stalled := self._syncer.stalled():
                done.cancel()
                raise stalled
        done.result()
        return asdict(self._syncer.moved_so_far().since(before))

    async def merge(self, request: Json) -> Json:
        """A portion at a time, between which the engine records what is live."""
        from touchlog.team.importing import merge

        asked, write = parsed(request, _ImportRequest), self._engine.write
        portions = await asyncio.wrap_future(
            write(lambda writer: merge(writer, Path(asked.copy), asked.name, _IMPORTED_AT_A_TIME))
        )
        done = await asyncio.wrap_future(write(lambda _: next(portions)))
        while more := await asyncio.wrap_future(write(lambda _: next(portions, None))):
            done = more
        log.info("store imported", machine=done.machine, sessions=done.sessions, touches=done.touches)
        return done._asdict()


def parsed(request: Json, shape: type[Request]) -> Request:
    try:
        return msgspec.convert(request, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"wrong request: {error}") from None
