"""Run the user's command for each conflict, one at a time, without holding up the daemon."""

import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from touchlog.model import Json
from touchlog.service.complaints import reason_of
from touchlog.service.logs import log
from touchlog.store.opening import reading

if TYPE_CHECKING:
    from touchlog.store.reading.masker import StoreMasker

SECONDS = 10.0
_MAX_WAITING = 20


class Alerts:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "alerts")
        self._room = threading.Semaphore(_MAX_WAITING)
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._is_behind = False

    @cached_property
    def _masker(self) -> "StoreMasker":
        """Most daemons have no command to run, and need not hold the patterns."""
        from touchlog.store.reading.masker import StoreMasker

        return StoreMasker()

    def send(self, command: list[str], event: Json) -> None:
        was_behind, self._is_behind = self._is_behind, not self._room.acquire(blocking=False)
        if self._is_behind:
            (log.debug if was_behind else log.warning)("conflict command skipped", path=event["path"])
        elif not self._closed:
            self._thread.submit(self._alert, command, event)

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._kill()

    def _alert(self, command: list[str], event: Json) -> None:
        self._room.release()
        try:
            reason = self._run(command, self._masked(event))
        except Exception as error:
            reason = reason_of(error)
        if reason and not self._closed:
            log.warning("conflict command failed", program=command[0], reason=reason)

    def _masked(self, event: Json) -> Json:
        """Such a command often posts to a chat, and a title is mostly the start of a prompt."""
        parties = event.get("sessions", [])
        with reading() as db:
            self._masker.study(db, [party["id"] for party in parties])
        masked = [party | {"title": self._masker.data(party["title"], "title")} for party in parties]
        return event | {"sessions": masked}

    def _run(self, command: list[str], event: Json) -> str | None:
        """Return what went wrong. The command's output is dropped, because it may quote a prompt."""
        try:
            process = self._process = subprocess.Popen(
                [os.path.expanduser(command[0]), *command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return f"{getattr(error, 'strerror', error)}; check conflicts.command in config.yaml"
        with process:
            try:
                process.communicate(json.dumps(event).encode() + b"\n", SECONDS)
            except subprocess.TimeoutExpired:
                self._kill()
                return f"it was ended after {SECONDS:g} s"
        return f"exit code {process.returncode}" if process.returncode else None

    def _kill(self) -> None:
        if (process := self._process) and process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
