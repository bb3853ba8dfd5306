"""The Unix socket: one JSON object per line, each way, for this user only."""

import json
import os
import socket
import struct
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import SocketAttribute, SocketListener, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectSendStream

from touchlog.errors import TouchlogError
from touchlog.model import Json
from touchlog.service.logs import log
from touchlog.settings import locations

MAX_REQUEST = 2**20
MAX_CLIENTS = 64
_PATIENCE = 30  # seconds, for a request to arrive or an answer to be taken
_SUBSCRIBER_BUFFER = 2000  # events
_LOCAL_PEERCRED = 1  # macOS, at level 0

Method = Callable[[Json], Awaitable[Json]]
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, OSError)


class Server:
    def __init__(self, path: Path, methods: Mapping[str, Method]) -> None:
        self._path = path
        self._methods = methods
        self._subscribers: dict[MemoryObjectSendStream[bytes], anyio.CancelScope] = {}
        self._clients: set[anyio.CancelScope] = set()
        self._idle: dict[anyio.CancelScope, None] = {}
        """Clients that may be dropped to make room, oldest first."""
        self._inode = 0

    async def listen(self) -> SocketListener:
        path = self._path
        locations.make_folder(path.parent)
        locations.check_socket_folder()
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.settimeout(1)
            if probe.connect_ex(str(path)) == 0:
                raise TouchlogError(
                    f"another program listens at {path}", "set TOUCHLOG_SOCKET to another path"
                )
        try:
            listener = await anyio.create_unix_listener(path, mode=0o600, backlog=1024)
        except OSError as error:
            raise TouchlogError(
                f"cannot listen at {path}: {error}", "set TOUCHLOG_SOCKET to a short path"
            ) from None
        self._inode = path.stat().st_ino
        return listener

    def is_reachable(self) -> bool:
        """False once something, such as a cleaner of /tmp, has removed the socket."""
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    def unlink(self) -> None:
        if self.is_reachable():
            self._path.unlink()

    def publish(self, event: Json) -> None:
        """A subscriber that has fallen too far behind is dropped; it can catch up from the store."""
        line = _line(event) if self._subscribers else b""
        for subscriber, scope in self._subscribers.items():
            try:
                subscriber.send_nowait(line)
            except anyio.WouldBlock:
                scope.cancel()

    async def handle(self, stream: SocketStream) -> None:
        with anyio.CancelScope() as scope, suppress(*_GONE):
            async with stream:
                if _peer_uid(stream) == os.getuid() and self._make_room():
                    self._clients.add(scope)
                    try:
                        await self._converse(stream, scope)
                    finally:
                        self._clients.discard(scope)
                        self._idle.pop(scope, None)

    def _make_room(self) -> bool:
        if len(self._clients) >= MAX_CLIENTS and self._idle:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            self._clients.discard(oldest)
            oldest.cancel()
        return len(self._clients) < MAX_CLIENTS

    async def _converse(self, stream: SocketStream, scope: anyio.CancelScope) -> None:
        lines = BufferedByteReceiveStream(stream)
        while True:
            self._idle[scope] = None
            try:
                with anyio.fail_after(_PATIENCE):
                    line = await lines.receive_until(b"\n", MAX_REQUEST)
            except anyio.DelimiterNotFound:
                await _send(stream, {"error": f"the request is longer than {MAX_REQUEST} bytes"})
                return
            except anyio.IncompleteRead:
                return
            request = _parse(line)
            if request.get("method") == "subscribe":
                await self._subscribe(stream, scope)
                return
            self._idle.pop(scope, None)
            answer = await self._answer(request)
            self._idle[scope] = None
            await _send(stream, answer)
            self._idle.pop(scope, None)

    async def _answer(self, request: Json) -> Json:
        name = request.get("method")
        if not isinstance(name, str) or name not in self._methods:
            known = ", ".join([*self._methods, "subscribe"])
            return {"error": f'send one JSON object per line, with a "method" of: {known}'}
        try:
            return await self._methods[name](request)
        except TouchlogError as error:
            return {"error": str(error)}
        except Exception as error:
            log.error("request failed", method=name, reason=type(error).__name__)
            return {"error": f"{name} failed with {type(error).__name__}; check the request's values"}

    async def _subscribe(self, stream: SocketStream, scope: anyio.CancelScope) -> None:
        async def wait_for_end() -> None:
            """It may have closed only its sending side, so it is served until room is needed."""
            with suppress(*_GONE):
                await stream.receive()
            self._idle[scope] = None

        self._idle.pop(scope, None)
        sender, events = anyio.create_memory_object_stream[bytes](_SUBSCRIBER_BUFFER)
        with sender, events:
            self._subscribers[sender] = scope
            sender.send_nowait(_line({"event": "subscribed"}))
            try:
                async with anyio.create_task_group() as group:
                    group.start_soon(wait_for_end)
                    with suppress(*_GONE):
                        async for line in events:
                            with anyio.fail_after(_PATIENCE):
                                await stream.send(line)
                    group.cancel_scope.cancel()
            finally:
                del self._subscribers[sender]


def _parse(line: bytes) -> Json:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return request if isinstance(request, dict) else {}


def _line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


async def _send(stream: SocketStream, message: Json) -> None:
    with anyio.fail_after(_PATIENCE):  # TimeoutError is an OSError
        await stream.send(_line(message))


def _peer_uid(stream: SocketStream) -> int:
    """The uid is the second 32-bit field of both Linux's `ucred` and macOS's `xucred`."""
    raw = stream.extra(SocketAttribute.raw_socket)
    if sys.platform == "darwin":
        credentials = raw.getsockopt(0, _LOCAL_PEERCRED, 76)
    else:
        credentials = raw.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack_from("II", credentials)[1])
