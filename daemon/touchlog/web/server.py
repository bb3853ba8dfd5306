"""Listen on the loopback interface, and serve the viewer."""

import errno
import hashlib
import os
import socket
import sys
import threading
import webbrowser

import uvicorn

from touchlog.errors import TouchlogError
from touchlog.store.opening import reading
from touchlog.store.owners import this_store
from touchlog.web.app import create_app
from touchlog.web.guard import Guard, Keys

DEFAULT_PORT = 8473
_LOOPBACK = "127.0.0.1"


class Viewer:
    """It listens from the moment it is made, so its address can be used before `run` has begun."""

    def __init__(self, port: int | None = None) -> None:
        self._listeners = [_listen(port)]
        self._keys = Keys()
        self.port: int = self._listeners[0].getsockname()[1]
        self.url = self._address(self._keys.token)
        app = create_app(is_stopping=lambda: self._server.should_exit)
        config = uvicorn.Config(
            Guard(app, self._keys, self.port, self._own_name()),
            access_log=False,  # it would hold the token and what was searched for
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        self._server: uvicorn.Server = uvicorn.Server(config)

    def open_browser(self) -> None:
        """Without a display, Python would start a text browser in this very terminal."""
        settings = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
        if sys.platform == "darwin" or any(map(os.environ.get, settings)):
            address = self._address(self._keys.ticket)
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    def run(self) -> None:
        try:
            self._server.run(self._listeners)
        finally:
            for listener in self._listeners:
                listener.close()

    def stop(self) -> None:
        self._server.should_exit = True

    def _own_name(self) -> str | None:
        """The same in each run, and not to be guessed. Browsers try ::1 first, so that must be ours too."""
        try:
            self._listeners.append(_bound("::1", self.port, socket.AF_INET6))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return None
        with reading() as db:
            return f"touchlog-{hashlib.sha256(this_store(db).store.encode()).hexdigest()[:12]}.localhost"

    def _address(self, token: str | None) -> str:
        return f"http://{_LOOPBACK}:{self.port}/?token={token}"


def _listen(port: int | None) -> socket.socket:
    wanted = DEFAULT_PORT if port is None else port
    try:
        return _bound(_LOOPBACK, wanted, socket.AF_INET)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        cause = os.strerror(error.errno or 0).lower()
        raise TouchlogError(
            f"cannot listen on port {wanted}: {cause}", "choose another with --port"
        ) from None


def _bound(address: str, port: int, family: socket.AddressFamily) -> socket.socket:
    listener = socket.create_server((address, port), family=family)
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
