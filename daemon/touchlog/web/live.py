"""Server-sent events: the daemon's own, whether it runs, and when the store has changed."""

import json
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from touchlog.errors import TouchlogError
from touchlog.model import Json
from touchlog.settings import locations
from touchlog.store.opening import reading
from touchlog.store.reading.overview import change_mark

_Emit = Callable[[Json], Awaitable[None]]

PATIENCE = 2
"""A daemon that takes more seconds to answer counts as stuck."""

_TICK = 0.5  # seconds
_MAX_EVENT = 2**26  # a touch comes with its diff
_NO_DAEMON = (
    OSError,
    TouchlogError,
    anyio.IncompleteRead,
    anyio.BrokenResourceError,
    anyio.DelimiterNotFound,
)


def daemon_listens() -> bool:
    """It never waits, so a daemon that hangs may count as listening."""
    with socket.socket(socket.AF_UNIX) as probe, suppress(*_NO_DAEMON):
        probe.setblocking(False)
        return probe.connect_ex(str(locations.socket_file())) == 0
    return False


async def events(request: Request) -> Response:
    return _EventStream(request.app.state.is_stopping)


class _EventStream(Response):
    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        super().__init__()
        self._is_stopping = is_stopping

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(event: Json) -> None:
            body = f"event: {event['event']}\ndata: {json.dumps(event)}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": True})

        async def end_with_client() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            group.cancel_scope.cancel()

        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with anyio.create_task_group() as group:
            group.start_soon(end_with_client)
            group.start_soon(_relay_daemon, emit)
            await _watch_store(emit, self._is_stopping)
            group.cancel_scope.cancel()
        await send({"type": "http.response.body", "body": b""})


async def _relay_daemon(emit: _Emit) -> None:
    """Pass its events on, and try again for as long as it is away."""
    said_down = False
    while True:
        with suppress(*_NO_DAEMON):
            locations.check_socket_folder()
            async with await anyio.connect_unix(locations.socket_file()) as daemon:
                await daemon.send(b'{"method": "subscribe"}\n')
                lines = BufferedByteReceiveStream(daemon)
                with anyio.move_on_after(PATIENCE) as waiting:
                    line = await lines.receive_until(b"\n", _MAX_EVENT)
                if waiting.cancelled_caught:
                    said_down = False
                    await emit({"event": "daemon", "running": True, "stuck": True})
                    line = await lines.receive_until(b"\n", _MAX_EVENT)
                while "event" in (event := json.loads(line)):
                    said_down = False
                    is_greeting = event["event"] == "subscribed"
                    await emit({"event": "daemon", "running": True} if is_greeting else event)
                    line = await lines.receive_until(b"\n", _MAX_EVENT)
        if not said_down:
            said_down = True
            await emit({"event": "daemon", "running": False})
        await anyio.sleep(_TICK)


async def _watch_store(emit: _Emit, is_stopping: Callable[[], bool]) -> None:
    """The daemon announces neither new messages nor what a `scan` writes while it is down.

    The first look counts as a change, so a page misses nothing between its loading and its listening.
    """
    last = None
    while not is_stopping():
        if (mark := await anyio.to_thread.run_sync(_look)) != last:
            last = mark
            await emit({"event": "changed"})
        await anyio.sleep(_TICK)


def _look() -> object:
    try:
        with reading() as db:
            return change_mark(db)
    except TouchlogError as error:
        return str(error)
