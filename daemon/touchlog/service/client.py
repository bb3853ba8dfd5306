"""Talk to the daemon. This is imported by quick commands, so it needs only the standard library."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from touchlog import locations
from touchlog.errors import NoDaemonError, TouchlogError

_NOT_RUNNING = "the daemon is not running; start it with `touchlog run` or `touchlog service install`"


def request(method: str, timeout: float | None = 10, **parameters: Any) -> dict[str, Any]:
    with _answers({"method": method, **parameters}, timeout) as answers:
        for answer in answers:
            return answer
    raise TouchlogError("the daemon stopped before it answered", "see `touchlog logs`")


def subscribe() -> Iterator[dict[str, Any]]:
    """Yield live events, the first of which is `subscribed`, until the daemon stops."""
    with _answers({"method": "subscribe"}, None) as events:
        yield from events


@contextmanager
def _answers(message: dict[str, Any], timeout: float | None) -> Iterator[Iterator[dict[str, Any]]]:
    locations.check_socket_folder()
    path = locations.socket_file()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        try:
            connection.connect(str(path))
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            raise NoDaemonError(_NOT_RUNNING) from None
        except OSError as error:
            raise TouchlogError(
                f"cannot reach the daemon at {path}: {error}", "check TOUCHLOG_SOCKET"
            ) from None
        try:
            connection.sendall(json.dumps(message).encode() + b"\n")
            with connection.makefile("rb") as lines:
                yield (_checked(line) for line in lines if line.endswith(b"\n"))
        except TimeoutError:
            raise TouchlogError("the daemon is stuck: it does not answer", "restart it") from None
        except ConnectionError:
            raise TouchlogError("the daemon closed the connection", "see `touchlog logs`") from None


def _checked(line: bytes) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(line)
    if "error" in answer:
        raise TouchlogError(answer["error"])
    return answer
