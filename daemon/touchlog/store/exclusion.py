"""The folders under `exclude`, by all their names, and whether a call's text could come from one of them."""

import functools
import glob
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from touchlog.worktrees import work_tree_at
from touchlog_adapters.nesting import is_under
from touchlog_adapters.paths import absolute

_CASE = re.IGNORECASE if sys.platform == "darwin" else re.NOFLAG
_PLAIN_WORD = re.compile(r"[^\s\"'`=<>|;&(){}\[\],:]+")
_SHELL_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s"'`\\<>|;&()])+""")
_QUOTING = re.compile(r""""([^"]*)"|'([^']*)'|\\(.)""")
_FILE_OF_PATCH = re.compile(r"(?m)^(?:\*\*\* [\w ]+: |(?:---|\+\+\+) (?:[ab]/)?)([^\t\n]+)")
_VARIABLE = re.compile(r"(?:~|\$HOME|\$\{HOME\}|(\$PWD|\$\{PWD\}))(?=/|$)")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--cwd", "--directory", "--prefix")
_LONGEST_PATH = 1024
_MOST_BASES = 8
_DEEPEST_QUOTING = 3


class Reach(NamedTuple):
    names: bool
    """The text names an excluded path."""
    surrounds: bool
    """It names or runs in a folder that holds one, so a search or a script could print what is there."""


class Exclusion:
    def __init__(self, patterns: tuple[str, ...]) -> None:
        """A pattern also stands for the places to which the folders that it matches are linked."""
        spelled = {name for pattern in patterns for name in (pattern, _real(pattern))}
        matched = {
            name for pattern in spelled for match in _matches(pattern) for name in (match, _real(match))
        }
        self._folders = spelled | matched
        literal = [re.escape(f"{folder.rstrip('/')}/") for folder in self._folders]
        wild = [translate(f"{pattern}/*") for pattern in spelled]
        self._inside = re.compile("|".join(literal + wild), _CASE)

    def covers(self, path: str) -> bool:
        """Whether the path lies in an excluded folder, as it is spelled or by way of a link."""
        return bool(self._inside.match(f"{path}/") or self._inside.match(f"{_real(path)}/"))

    def reach(self, texts: list[str], cwd: str | None, is_command: bool) -> Reach:
        """Any word of a command may be a path. Of other text, only words with a slash are taken for one."""
        # Which step a `cd` governs is not worked out: each word is tried in each folder.
        bases, surrounds, previous = [cwd], False, ""
        tried: set[tuple[str, str | None]] = set()
        for word in (".", *(word for text in texts for word in _words(text, is_command))):
            for base in list(bases):
                moves = previous in _CHANGES_FOLDER
                if ((word, base) in tried and not moves) or not (path := _path_of(word, base)):
                    continue
                tried.add((word, base))
                if self.covers(path):
                    return Reach(names=True, surrounds=True)
                is_above = path != "/" and self._lies_above(path)  # a lone slash is mostly a division
                surrounds = surrounds or is_above or (word == "git" and self._is_in_tree_of(base))
                if (moves or is_above) and path not in bases:
                    bases = [cwd, path, *bases[1:_MOST_BASES]]
            previous = word
        names = any(f"{folder}/" in text for folder in self._folders for text in texts)
        return Reach(names, surrounds or names)

    def _lies_above(self, path: str) -> bool:
        """Or it is a glob that could lead into an excluded folder."""
        if glob.has_magic(path):
            parts = path.split("/")
            return any(all(map(fnmatchcase, folder.split("/"), parts)) for folder in self._folders)
        return any(is_under(folder, name) for name in {path, _real(path)} for folder in self._folders)

    def _is_in_tree_of(self, folder: str | None) -> bool:
        """git shows the whole work tree from any folder in it."""
        tree = folder and work_tree_at(folder)
        return bool(tree and self._lies_above(tree.real))


def exclusion_of(patterns: tuple[str, ...]) -> Exclusion:
    """It is worked out anew each second, because a project can be linked while the daemon runs."""
    return _exclusion_at(patterns, int(time.monotonic()))


def strings_in(value: object) -> Iterator[str]:
    """Those of a call's input, however they are nested."""
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case dict(fields):
                waiting += reversed(fields.values())
            case list(items):
                waiting += reversed(items)


@functools.lru_cache(maxsize=1)
def _exclusion_at(patterns: tuple[str, ...], _second: int) -> Exclusion:
    return Exclusion(patterns)


def _matches(pattern: str) -> Iterable[str]:
    return glob.glob(pattern, include_hidden=True) if pattern.startswith("/") else ()


def _words(text: str, is_command: bool, depth: int = 0) -> Iterator[str]:
    """What could be a path: the whole text, a patch's files, and its words with and without their quoting."""
    if "\n" not in text:
        yield text
    yield from _FILE_OF_PATCH.findall(text)
    if not is_command or depth == _DEEPEST_QUOTING:
        yield from (word for word in _PLAIN_WORD.findall(text) if is_command or "/" in word or "\\" in word)
        return
    for quoted in _SHELL_WORD.findall(text):
        word = _QUOTING.sub(lambda found: found[found.lastindex or 0], quoted)
        if _PLAIN_WORD.fullmatch(word):
            yield word
        else:  # an option with its value, or a script for `bash -c`
            yield from _words(word, is_command, depth + 1 if word != quoted else _DEEPEST_QUOTING)
        if "\\" in quoted:  # on Windows it separates folders
            yield quoted.strip("\"'")


def _path_of(word: str, cwd: str | None) -> str | None:
    if len(word) > _LONGEST_PATH:
        return None
    if variable := _VARIABLE.match(word):
        word = ("." if variable[1] else os.path.expanduser("~")) + word[variable.end() :]
    return absolute(word, cwd)


def _real(path: str) -> str:
    try:
        return os.path.realpath(path) if path.startswith("/") else path
    except ValueError:  # no file has such a name
        return path
