"""Gather the commands of all loaders, and give each a name of its own."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from difflib import get_close_matches

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.launch.prompts.builtin import builtin_loader
from touchlog.launch.prompts.command import Command, Loader
from touchlog.launch.prompts.mcp_prompts import server_loaders
from touchlog.launch.prompts.toml_files import file_loaders
from touchlog.launch.workspace import Workspace

# Longer than a server gets, so that its loader has the time to stop it.
LOAD_SECONDS = 20.0


class CommandService:
    def __init__(self, workspace: Workspace, warn: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._warn = warn

    def commands(self) -> list[Command]:
        """All that can be used, by name."""
        loaders = [*self._local_loaders(), *server_loaders(self._workspace)]
        loaded = gather(loaders, self._warn)
        for command in loaded:
            if command.fault:
                self._warn(command.fault)
        return [command for _, command in sorted(settle_names(loaded).items()) if not command.fault]

    def find(self, name: str) -> Command:
        loaded = gather(self._local_loaders(), self._warn)
        # A server's prompt never takes a name from a file, so most uses need not start any server.
        if name not in settle_names(loaded):
            loaded += gather(server_loaders(self._workspace), self._warn)
        named = settle_names(loaded)
        if name not in named:
            guess = "".join(f" (did you mean {close!r}?)" for close in get_close_matches(name, named, 1))
            remedy = "`touchlog prompt` lists them, and `touchlog launch --literal` sends text as it is"
            raise NotFoundError(f"no prompt command is called {name!r}{guess}", remedy)
        if fault := named[name].fault:
            raise TouchlogError(fault)
        return named[name]

    def _local_loaders(self) -> list[Loader]:
        return [builtin_loader(), *file_loaders(self._workspace)]


def gather(loaders: Sequence[Loader], warn: Callable[[str], None]) -> list[Command]:
    """Run the loaders at once, and return their commands in the loaders' order."""
    deadline = time.monotonic() + LOAD_SECONDS
    commands = []
    for loader, future in [(loader, _start(loader)) for loader in loaders]:
        try:
            error = future.exception(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            error = TouchlogError(f"no answer in {LOAD_SECONDS:g} seconds")
        if error:
            cause = error if isinstance(error, TouchlogError) else f"{type(error).__name__}: {error}"
            warn(f"The commands of {loader.name} are left out: {cause}")
        else:
            commands += future.result()
    return commands


def _start(loader: Loader) -> Future[list[Command]]:
    future: Future[list[Command]] = Future()

    def run() -> None:
        try:
            future.set_result(loader.load())
        except Exception as error:
            future.set_exception(error)

    # Not a pool: Python waits for a pool's threads as it exits, and this one may never end.
    threading.Thread(target=run, daemon=True).start()
    return future


def settle_names(commands: Sequence[Command]) -> dict[str, Command]:
    """Of two with one name the later wins, except that one with a namespace is renamed."""
    named = {command.name: command for command in commands if not command.namespace}
    # The project's copy of an extension replaces the user's.
    guests = {(command.namespace, command.name): command for command in commands if command.namespace}
    for command in guests.values():
        name, number = command.name, 0
        while name in named:
            name, number = f"{command.namespace}.{command.name}{number or ''}", number + 1
        named[name] = replace(command, name=name)
    return named
