"""Watch the agents' folders and pass on hints. Whatever fails here, sweeps still find every change."""

import anyio
from watchfiles._rust_notify import RustNotify  # documented, and unlike `awatch` it can change its pace

from touchlog.ingest.engine import Engine
from touchlog.ingest.problems import Problem

# The watcher wakes up once a step, and reports a change after one or two. Active sources are polled, so
# the step only bounds how soon a quiet one is noticed.
_BUSY_STEP_MS, _QUIET_STEP_MS = 100, 250
_QUIET_AFTER_MS = 300_000
_TRIAL_MS = 2000
_LONGEST_PAUSE = 300
_MAYBE_OVERFLOW = 500  # the kernel drops events silently once its queue is full


class Watcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._roots: list[str] = []
        self._restart = anyio.Event()

    def watch(self, roots: list[str]) -> None:
        """Begin again with these roots. With none, it also makes `run` quick to cancel."""
        for root in set(self._roots).difference(roots):
            self._engine.set_watched(root, None)
        self._roots = roots
        self._restart.set()

    async def run(self) -> None:
        while True:
            restart = self._restart = anyio.Event()
            if not self._roots:
                await restart.wait()
            elif await self._follow(self._roots, restart):
                # One bad folder fails the whole call, so each now gets its own.
                async with anyio.create_task_group() as group:
                    for root in self._roots:
                        group.start_soon(self._keep_following, root, restart)

    async def _keep_following(self, root: str, restart: anyio.Event) -> None:
        pause = 1
        while not restart.is_set() and (cause := await self._follow([root], restart, is_retry=True)):
            if not restart.is_set():
                self._engine.set_watched(root, Problem("watcher", root, cause, "polling it instead"))
            with anyio.move_on_after(pause):
                await restart.wait()
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _follow(self, roots: list[str], restart: anyio.Event, is_retry: bool = False) -> str | None:
        """Return at a restart, or with the reason why the watch failed."""
        try:
            with RustNotify(roots, False, False, 0, True, False) as watch:
                # Some faults show only after a moment, and a root that has failed must not seem to recover.
                trial = _TRIAL_MS if is_retry else 1
                changes = await anyio.to_thread.run_sync(watch.watch, trial, _BUSY_STEP_MS, trial, restart)
                for root in roots:
                    self._engine.set_watched(root, None)
                self._engine.look_everywhere()  # what happened before this moment gave no event
                while not restart.is_set():
                    step, timeout = _QUIET_STEP_MS, 0
                    if isinstance(changes, set):
                        self._pass_on({path for _, path in changes}, roots, restart)
                        step, timeout = _BUSY_STEP_MS, _QUIET_AFTER_MS
                    changes = await anyio.to_thread.run_sync(watch.watch, step, step, timeout, restart)
        except Exception as error:
            return _explain(error)
        return None

    def _pass_on(self, paths: set[str], roots: list[str], restart: anyio.Event) -> None:
        self._engine.hint(paths)
        if len(paths) > _MAYBE_OVERFLOW:
            self._engine.look_everywhere()
        if paths.intersection(roots):  # a root that is deleted and made again goes deaf
            restart.set()


def _explain(error: BaseException) -> str:
    text = str(error)
    if "limit" in text or "Too many open files" in text:
        return "the system's limit on file watches is reached"
    if isinstance(error, PermissionError):
        return "a folder in it is not readable"
    return "a name in it is not valid UTF-8" if "decode path" in text else type(error).__name__
