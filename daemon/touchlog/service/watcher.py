"""Watch the agents' folders and pass on hints. Whatever fails here, sweeps still find every change."""

import asyncio
from contextlib import aclosing

import anyio
from watchfiles import awatch

from touchlog.ingest.engine import Engine
from touchlog.ingest.schedule import Schedule

_STEP_MS = 150  # active sources are polled, so this only bounds how soon a quiet one is noticed
_ARMED_AFTER = 0.1  # seconds; the watches are set before the loop runs on, so any delay will do
_LONGEST_PAUSE = 300
_MAYBE_OVERFLOW = 500  # the kernel drops events silently once its queue is full


class Watcher:
    def __init__(self, engine: Engine, schedule: Schedule) -> None:
        self._engine = engine
        self._schedule = schedule
        self._roots: list[str] = []
        self._restart = anyio.Event()

    def watch(self, roots: list[str]) -> None:
        """Begin again with these roots. With none, it also makes `run` quick to cancel."""
        self._roots = roots
        self._restart.set()

    async def run(self) -> None:
        while True:
            restart = self._restart = anyio.Event()
            for root in self._schedule.unwatched.difference(self._roots):
                self._set_failure(root, None)
            if not self._roots:
                await restart.wait()
            elif await self._follow(self._roots, restart):
                # One bad folder fails the whole call, so each now gets its own.
                async with anyio.create_task_group() as group:
                    for root in self._roots:
                        group.start_soon(self._keep_following, root, restart)

    async def _keep_following(self, root: str, restart: anyio.Event) -> None:
        pause = 1
        while not restart.is_set() and (failure := await self._follow([root], restart)):
            self._set_failure(root, failure)
            with anyio.move_on_after(pause):
                await restart.wait()
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _follow(self, roots: list[str], restart: anyio.Event) -> str | None:
        """Return at a restart, or with the reason why the watch failed."""
        armed = asyncio.get_running_loop().call_later(_ARMED_AFTER, self._armed, roots)
        changes = awatch(
            *roots,
            watch_filter=None,
            step=_STEP_MS,
            debounce=_STEP_MS,
            stop_event=restart,
            rust_timeout=0,
            force_polling=False,
        )
        try:
            async with aclosing(changes):
                async for batch in changes:
                    if paths := {path for _, path in batch}:
                        self._engine.hint(paths)
                    if len(paths) > _MAYBE_OVERFLOW:
                        self._engine.submit(self._schedule.sweep_soon)
                    if paths.intersection(roots):  # a root that is deleted and made again goes deaf
                        restart.set()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return _explain(error)
        finally:
            armed.cancel()
        return None

    def _armed(self, roots: list[str]) -> None:
        """What happened before this moment gave no event."""
        for root in self._schedule.unwatched.intersection(roots):
            self._set_failure(root, None)
        self._engine.submit(self._schedule.sweep_soon)

    def _set_failure(self, root: str, reason: str | None) -> None:
        problems, unwatched = self._engine.problems, self._schedule.unwatched
        self._schedule.unwatched = unwatched | {root} if reason else unwatched - {root}
        if reason:
            self._engine.submit(lambda: problems.report("watcher", root, f"{reason}; polling it instead"))
        else:
            self._engine.submit(lambda: problems.clear("watcher", root))


def _explain(error: BaseException) -> str:
    text = str(error)
    if "limit" in text or "Too many open files" in text:
        return "the system's limit on file watches is reached"
    if isinstance(error, PermissionError):
        return "a folder in it is not readable"
    return "a name in it is not valid UTF-8" if "decode path" in text else type(error).__name__
