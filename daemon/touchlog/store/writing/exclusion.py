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

from touchlog.trees import ancestors, work_tree_at
from touchlog_adapters.paths import absolute

_CASE = re.IGNORECASE if sys.platform == "darwin" else re.NOFLAG
_PLAIN_WORD = re.compile(r"[^\s\"'`=<>|;&(){}\[\],:]+")
_SHELL_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s"'`\\<>|;&()])+""")
_QUOTING = re.compile(r""""([^"]*)"|'([^']*)'|\\(.)""")
_FILE_OF_PATCH = re.compile(r"(?m)^(?:\*\*\* [\w ]+: |(?:---|\+\+\+) (?:[ab]/)?)([^\t\n]+)")
_VARIABLE = re.compile(r"(?:~|\$HOME|\$\{HOME\}|(\$PWD|\$\{PWD\}))(?=/|$)")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--cwd", "--directory", "--prefix", "workdir", "cwd")
_READS_FILES = re.compile(
    r"\b(?:[ef]?grep|rg|ag|ack|find|fd|tree|ls|du|tar|zip|rsync|cat|head|tail|sed|awk|diff|xargs)\b"
)
# The root, a path that is computed, a `cd` to the home or the last folder, or links that are followed.
_LEADS_ANYWHERE = re.compile(
    r"""(?:^|[\s"'])/(?:$|[\s"';])|\$[({A-Za-z_]|`|\bcd(?: -)? *(?:$|[;&\n])"""
    r"|\s(?:-[a-zA-Z]{0,8}[RL]|--?follow|--dereference)"
)
_LONGEST_PATH = 1024
_DEEPEST_PATH = 50
_MOST_BASES = 8
_DEEPEST_QUOTING = 3


class Reach(NamedTuple):
    names: bool
    """The text names an excluded path."""
    surrounds: bool
    """It names or runs in a folder that holds one, so a search or a script could print what is there."""


class _Place(NamedTuple):
    path: str
    is_excluded: bool
    is_above: bool


class Exclusion:
    """It remembers what it has seen on the disk, so it is for a moment's use; see `exclusion_of`."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        """A pattern also stands for the places to which the folders that it matches are linked."""
        self._real = functools.cache(self._resolve)
        self._place = functools.cache(self._locate)
        self.reach = functools.lru_cache(maxsize=64)(
            self._reach
        )  # a call is asked about again with its result
        spelled = {name for pattern in patterns for name in (pattern, self._real(pattern))}
        matches = [match for pattern in spelled for match in _matches(pattern)]
        self._folders = {*spelled, *matches, *map(self._real, matches)}
        self._above = {above for folder in self._folders for above in ancestors(folder)}
        literal = [re.escape(f"{folder.rstrip('/')}/") for folder in sorted(self._folders)]
        wild = [translate(f"{pattern}/*") for pattern in sorted(spelled)]
        self._inside = re.compile("|".join(literal + wild), _CASE)

    def covers(self, path: str) -> bool:
        """Whether the path lies in an excluded folder, as it is spelled or by way of a link."""
        return bool(self._inside.match(f"{path}/") or self._inside.match(f"{self._real(path)}/"))

    def _reach(self, texts: tuple[str, ...], cwd: str | None, is_command: bool) -> Reach:
        """Any word of a command may be a path. Of other text, only words with a slash are taken for one."""
        if any(f"{folder}/" in text for folder in self._folders for text in texts):
            return Reach(names=True, surrounds=True)
        # Which step a `cd` governs is not worked out: each word is tried in each folder.
        bases, surrounds, previous = [cwd], is_command and any(map(_could_read_anything, texts)), ""
        words = [".", *(word for text in texts for word in _words(text, is_command))]
        for word in words:
            for base in bases:
                if not (place := self._place(word, base)):
                    continue
                if place.is_excluded:
                    return Reach(names=True, surrounds=True)
                surrounds = surrounds or place.is_above or (word == "git" and self._is_in_tree_of(base))
                if (place.is_above or previous in _CHANGES_FOLDER) and place.path not in bases:
                    bases = [cwd, place.path, *bases[1:_MOST_BASES]]
            previous = word
        # A tool may be given its folder after its command.
        places = (self._place(word, base) for base in bases[1:] for word in words)
        return Reach(any(place and place.is_excluded for place in places), surrounds)

    def _locate(self, word: str, folder: str | None) -> _Place | None:
        path = _path_of(word, folder)
        return _Place(path, self.covers(path), self._lies_above(path)) if path else None

    def _resolve(self, path: str) -> str:
        """As `realpath`, which would look at each folder above again for each word."""
        folder, _, name = path.rpartition("/")
        if not path.startswith("/") or not name:
            return path
        real = f"{self._real(folder).rstrip('/')}/{name}" if path.count("/") < _DEEPEST_PATH else path
        return os.path.realpath(real) if os.path.islink(real) else real

    def _lies_above(self, path: str) -> bool:
        """Or it is a glob that could lead into an excluded folder. A lone slash is mostly a division."""
        if path in self._above or self._real(path) in self._above:
            return True
        return glob.has_magic(path) and any(
            all(map(fnmatchcase, folder.split("/"), path.split("/"))) for folder in self._folders
        )

    def _is_in_tree_of(self, folder: str | None) -> bool:
        """git shows the whole work tree from any folder in it."""
        tree = folder and work_tree_at(folder)
        return bool(tree and self._lies_above(tree.real))


def exclusion_of(patterns: tuple[str, ...]) -> Exclusion:
    """It is worked out anew each second, because a project can be linked while the daemon runs."""
    return _exclusion_at(patterns, int(time.monotonic()))


def look_again() -> None:
    """Call it before judging new records, which may speak of a link that has just been made."""
    _exclusion_at.cache_clear()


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


def _could_read_anything(text: str) -> bool:
    is_search = _READS_FILES.search(text) and _LEADS_ANYWHERE.search(text)
    return bool(is_search or text == "/" or re.search(r"\b(?:p?locate|mdfind) ", text))


def _matches(pattern: str) -> Iterable[str]:
    return glob.glob(pattern, include_hidden=True) if pattern.startswith("/") else ()


def _words(text: str, is_command: bool, depth: int = 0) -> Iterator[str]:
    """What could be a path: the whole text, a patch's files, and its words with and without their quoting."""
    if "\n" not in text:
        yield text
    yield from _FILE_OF_PATCH.findall(text)
    if not is_command or depth == _DEEPEST_QUOTING:
        pieces = text if is_command else " ".join(one for one in text.split() if "/" in one or "\\" in one)
        yield from (word for word in _PLAIN_WORD.findall(pieces) if is_command or "/" in word or "\\" in word)
        return
    if not depth and "\\n" in text:  # a script's string literal may hold a command or a patch
        yield from _words(text.replace("\\n", "\n").replace('\\"', '"'), is_command, depth + 1)
    for quoted in _SHELL_WORD.findall(text):
        if "\\" in quoted:  # on Windows it separates folders
            yield quoted.strip("\"'")
        if (word := _QUOTING.sub(_unquoted, quoted)) != quoted:  # it may be a script for `bash -c`
            yield from _words(word, is_command, depth + 1)
        elif _PLAIN_WORD.fullmatch(word):
            yield word
        else:
            yield from (word, *_PLAIN_WORD.findall(word))


def _unquoted(piece: re.Match[str]) -> str:
    return piece[piece.lastindex or 0]


def _path_of(word: str, cwd: str | None) -> str | None:
    if len(word) > _LONGEST_PATH:
        return None
    if variable := _VARIABLE.match(word):
        word = ("." if variable[1] else os.path.expanduser("~")) + word[variable.end() :]
    return absolute(word, cwd)
