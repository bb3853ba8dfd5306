"""Play two invented agents in one work tree, commit each one's work, undo a reset, and ask a fresh clone.

The daemon and the viewer run meanwhile. It all happens in a scratch home folder, which is removed at the end.
It needs git, and no agent.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from scene import Scene

_QUICKLY = 0.05  # which leaves the daemon time to see each version


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", default="0", help="the viewer's port (default: any)")
    parser.add_argument("--no-open", action="store_true", help="print the address, but start no browser")
    parser.add_argument("--instant", action="store_true", help="tell the whole story in a few seconds")
    parser.add_argument(
        "--into",
        type=Path,
        metavar="FOLDER",
        help="only write the project and the transcripts to a new folder",
    )
    options = parser.parse_args()
    if not shutil.which("git"):
        sys.exit("demo: git is not installed, and the demo's project is a git repository")
    try:
        if options.into:
            _write(options.into)
        else:
            _perform(options.port, not options.no_open, options.instant)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"demo: {error}")


def _write(folder: Path) -> None:
    folder.mkdir(parents=True)
    scene = Scene(folder.resolve(), pace=0)
    scene.commit_project()
    scene.play()


def _perform(port: str, opens_browser: bool, instant: bool) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="touchlog-demo-") as folder:
        scene = Scene(Path(folder).resolve(), pace=_QUICKLY if instant else 1)
        scene.commit_project()
        with scene.running("web", "--no-open", "--port", port) as viewer:
            address = viewer.stdout.readline().strip() if viewer.stdout else ""
            if not address:
                sys.exit(1)  # the viewer has said why
            with scene.running("run", "--log-level", "warning") as daemon:
                while daemon.poll() is None and not scene.daemon_answers():
                    time.sleep(0.05)
                print(address, flush=True)
                if opens_browser:
                    _open_browser(address)
                if not instant:
                    print(
                        "Two agents are at work in one file, for 40 seconds. Watch them at that address.",
                        flush=True,
                    )
                scene.play()
                scene.tour()
                print("\nThe story is over. Look around in the viewer; Ctrl-C removes it all.", flush=True)
                while viewer.poll() is None and daemon.poll() is None:
                    time.sleep(0.5)
                sys.exit("demo: the daemon or the viewer stopped; the lines above say why")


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
