"""Talk to the daemon. This is imported by quick commands, so it needs only the standard library."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from touchlog.errors import NoDaemonError, TouchlogError
from touchlog.model import Json
from touchlog.settings import locations


def request(method: str, timeout: float | None = 10, **parameters: object) -> Json:
    with _answers({"method": method, **parameters}, timeout) as answers:
        for answer in answers:
            return answer
    raise TouchlogError("the daemon stopped before it answered", "see `touchlog logs`")


def is_running() -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        return connection.connect_ex(str(locations.socket_file())) == 0


def wait_until_running(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_running() and time.monotonic() < deadline:
        time.sleep(0.05)


def subscribe() -> Iterator[Json]:
    """Yield live events, the first of which is `subscribed`, until the daemon stops.

    The daemon drops a subscriber that takes no events for a while, as one that was paused. It then
    subscribes again, and the second `subscribed` says that events may have been missed.
    """
    is_first = True
    while True:
        is_answered = False
        try:
            with _answers({"method": "subscribe"}, None) as events:
                for event in events:
                    is_answered = True
                    yield event
        except TouchlogError:
            if is_first and not is_answered:
                raise
        if not is_answered:
            return
        is_first = False


@contextmanager
def _answers(message: Json, timeout: float | None) -> Iterator[Iterator[Json]]:
    locations.check_socket_folder()
    path = locations.socket_file()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        try:
            connection.connect(str(path))
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            remedy = "start it with `touchlog run` or `touchlog service install`"
            raise NoDaemonError("the daemon is not running", remedy) from None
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


def _checked(line: bytes) -> Json:
    answer: Json = json.loads(line)
    if "error" in answer:
        raise TouchlogError(answer["error"])
    return answer
