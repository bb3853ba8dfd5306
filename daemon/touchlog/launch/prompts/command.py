"""What a prompt command and a loader of them are."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from touchlog.launch.workspace import Workspace


class Arguments(NamedTuple):
    text: str
    words: list[str]

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Arguments":
        return cls(" ".join(words), list(words))

    @classmethod
    def from_text(cls, text: str) -> "Arguments":
        try:
            return cls(text, shlex.split(text))
        except ValueError:  # prose, with an apostrophe
            return cls(text, text.split())


@dataclass(frozen=True)
class Request:
    """One use of a command."""

    name: str
    arguments: Arguments
    workspace: Workspace
    approve: Callable[[list[str]], None]
    """Gets the shell commands that the allowlist does not cover, and raises unless they may run."""
    warn: Callable[[str], None]


class Expansion(NamedTuple):
    text: str
    folder: str | None = None
    """Where the work lies, if the command knows."""


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    source: str
    expand: Callable[[Request], Expansion]
    arguments: str = ""
    """As a usage line writes them."""
    namespace: str | None = None
    """An extension or a server. Its commands give way in a clash, and take this as a prefix."""
    fault: str | None = None
    """Why it cannot be used. It keeps its name, so that a command it overrides is not sent in its place."""


class Loader(NamedTuple):
    name: str
    load: Callable[[], list[Command]]
