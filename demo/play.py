"""Play two invented agent sessions that collide, with the daemon and the viewer running.

It all happens in a scratch home folder, which is removed at the end. No agent needs to be installed.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from actors import Claude, Codex
from story import PROJECT, story

# Only these are passed on, so that no variable can lead touchlog to the user's own transcripts or store.
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "PYTHONPATH")
_STORY_LENGTH = timedelta(seconds=48)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", default="0", help="the viewer's port (default: any)")
    parser.add_argument("--no-open", action="store_true", help="print the address, but start no browser")
    parser.add_argument("--instant", action="store_true", help="begin with the whole story already told")
    options = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="touchlog-demo-") as folder:
        home = Path(folder).resolve()
        with _touchlog(home, "web", "--no-open", "--port", options.port) as viewer:
            address = viewer.stdout.readline().strip() if viewer.stdout else ""
            if not address:
                sys.exit(1)  # the viewer has said why
            with _touchlog(home, "run") as daemon:
                print(address, flush=True)
                if not options.no_open:
                    _open_browser(address)
                _play(home, options.instant)
                print("The story is over. Look around; Ctrl-C removes it all.", file=sys.stderr, flush=True)
                while viewer.poll() is None and daemon.poll() is None:
                    time.sleep(0.5)
                sys.exit("demo: the daemon or the viewer stopped; the lines above say why")


def _play(home: Path, instant: bool) -> None:
    project = home / "code" / "teashop"
    for name, content in PROJECT.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(content, encoding="utf-8")
    now = datetime.now(UTC) - (_STORY_LENGTH if instant else timedelta())
    claude, codex = Claude(home, project, now), Codex(home, project, now)
    for seconds in story(claude, codex):
        now += timedelta(seconds=seconds)
        time.sleep(max((now - datetime.now(UTC)).total_seconds(), 0))
        claude.now = codex.now = now


@contextmanager
def _touchlog(home: Path, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    """In a session of its own, so that Ctrl-C reaches only the demo, which then stops things in order."""
    with subprocess.Popen(
        [sys.executable, "-m", "touchlog", *arguments],
        cwd=home,
        env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | {"HOME": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


def _open_browser(address: str) -> None:
    """From here and not from the viewer, whose home folder holds no browser profile."""
    if sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def _stop(_number: int, _frame: object) -> None:
    """A second Ctrl-C, or the SIGTERM that make passes on, must not cut the cleaning short."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
