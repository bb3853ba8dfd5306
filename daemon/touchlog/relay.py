"""`hook run` and `status --line`: put one question to the daemon, and print its answer.

Importing `json` and `socket` would take longer than all the rest, so this uses the C modules under them.
Both commands succeed whatever happens, because a failure would block an agent's call or spoil a prompt.
"""

import _json
import _socket
import os
import sys

from touchlog.settings import addresses

HOOK_PATIENCE = 3.0  # seconds
NO_DECISION = "{}"
_LINE_PATIENCE = 0.5
_ANSWER = '{"output": "'


def run_hook(agent: str) -> None:
    event = answer = ""
    try:
        if sys.stdin.isatty():
            _print("touchlog: an agent runs this, with its event on stdin; see `touchlog hook --help`\n", 2)
            return
        event = sys.stdin.buffer.read().decode(errors="replace")
        answer = _ask(HOOK_PATIENCE, method="hook", agent=agent, event=event)
    except Exception as error:
        _print(f"touchlog: the call passes unchecked: {error}\n", 2)
    _print(answer or _no_decision(agent, event))


def _no_decision(agent: str, event: str) -> str:
    """Cursor may block a call whose hook prints nothing, and it runs other agents' hooks too.

    The answer must come without the daemon, and loading the agents' data would take too long.
    """
    return f"{NO_DECISION}\n" if agent == "cursor" or '"cursor_version"' in event else ""


def print_status_line() -> None:
    try:
        _print(_ask(_LINE_PATIENCE, method="line", folder=os.getcwd()))
    except Exception:
        _print("touchlog off\n")


def _ask(patience: float, **request: str) -> str:
    path = addresses.socket_path()
    if not addresses.is_trusted(path):
        raise PermissionError(f"{os.path.dirname(path)} is not a folder of yours")
    fields = (f'"{name}": {_json.encode_basestring_ascii(value)}' for name, value in request.items())
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(patience)
        if connection.connect_ex(path):
            raise ConnectionError("the daemon is not running")
        connection.sendall(f"{{{', '.join(fields)}}}\n".encode())
        received = b""
        while not received.endswith(b"\n") and (more := connection.recv(2**16)):
            received += more
    finally:
        connection.close()
    answer = received.decode()
    if not answer.startswith(_ANSWER):
        raise ValueError(f"the daemon answered {answer.strip() or 'nothing'}")
    return _json.scanstring(answer, len(_ANSWER))[0]


def _print(text: str, descriptor: int = 1) -> None:
    try:
        with open(descriptor, "w", encoding="utf-8", errors="replace", closefd=False) as stream:
            stream.write(text)
    except OSError:
        return  # nobody reads it any more
