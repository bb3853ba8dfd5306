"""The command line. Each command parses, calls and renders; its module is imported only when it runs."""

import atexit
import gc
import os
import sys

from touchlog.errors import InputError, TouchlogError
from touchlog.text.plain import safe

QUICK_COMMANDS = ("who", "files", "sessions", "status")


def main() -> None:
    """Exit with 0, with 1 on failure, 2 on wrong usage, or with what a command returns."""
    atexit.register(gc.freeze)  # spares a quick command the interpreter's last collection
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        code = _run_upgrading(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        code = 0
    except OSError as error:
        # Of the calls that can find no file, only asking for the current folder names none.
        name = error.filename or ("the current folder" if isinstance(error, FileNotFoundError) else None)
        subject = f"{name}: " if name else ""
        code = _fail(f"{subject}{error.strerror or error}; check the path, its permissions and the disk", 1)
    except TouchlogError as error:
        code = _fail(str(error), 2 if isinstance(error, InputError) else 1)
    sys.exit(code if isinstance(code, int) else 0)


def _run_upgrading(words: list[str]) -> object:
    """The daemon upgrades the store itself, and the shell's completion, which has no words, must not wait."""
    if not words or words[0] == "run":
        return _run(words)
    from touchlog.store.opening import upgrading_with

    with upgrading_with(_upgrade):
        return _run(words)


def _upgrade() -> None:
    from touchlog.cli.upgrade import upgrade_if_older

    upgrade_if_older()


def _run(words: list[str]) -> object:
    if words and words[0] in QUICK_COMMANDS:
        from touchlog.cli import quick

        if (code := quick.run(words[0], words[1:])) is not None:
            return code
    if words == ["run"]:  # so that the daemon does not hold click in memory
        from touchlog.service import daemon

        daemon.run(daemon.LogOverrides())
        return 0
    from touchlog.cli import group

    return group.run()


def _fail(message: str, code: int) -> int:
    print(f"touchlog: {safe(message)}", file=sys.stderr, flush=True)
    return code
