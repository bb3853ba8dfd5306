"""What git and the disk hold of a work tree's files. Names are relative to its top.

No filter or hook that a repository configures is ever run, so a file that needs a filter is not written to.
"""

import functools
import math
import os
import re
import stat
from collections.abc import Collection, Iterable
from typing import NamedTuple

from touchlog.errors import GitError, TouchlogError
from touchlog.lines.text import File
from touchlog.repos import git
from touchlog.repos.git import Entry
from touchlog.repos.heads import Head, head_of, moves_of

MAX_BYTES = 200_000_000
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


class IndexEntry(NamedTuple):
    entry: Entry
    is_unmerged: bool
    is_hidden: bool
    """It is marked skip-worktree or assume-unchanged, so git does not look at the file."""


class UnusableFileError(TouchlogError):
    """Its cause says why a path is nothing that can be read and written as a file."""


class Checkout:
    """Outside git, and without it, nothing is committed, staged or ignored."""

    def __init__(self, root: str, is_git: bool = True, index_file: str | None = None) -> None:
        self.root, self.is_git, self._index_file = root, is_git, index_file
        self._blobs: dict[str, bytes | None] = {}
        self._converted: dict[str, bool] = {}
        self.expected: set[str] = set()
        """The names that `file` will be given. If git must be asked about one, it is asked about all."""
        self._moves: list[Head] = []
        self._moves_since = math.inf
        self.on_disk = functools.cache(self.read)
        """As `read`, but each file is read once."""

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def git(self, *arguments: str, stdin: bytes = b"", says_no: bool = False) -> bytes:
        if not self.is_git:
            return b""
        return git.run(
            self.root,
            *self._without_programs,
            *arguments,
            stdin=stdin,
            says_no=says_no,
            index=self._index_file,
        )

    @functools.cached_property
    def head(self) -> str | None:
        return head_of(self.root) if self.is_git else None

    def heads_between(self, since: int, until: int) -> list[Head]:
        """From the commit that it stood on at one time, or else its first, to that at another."""
        if self.head and since < self._moves_since:
            self._moves, self._moves_since = moves_of(self.root, self.head, since), since
        first, last = (
            max(sum(one.at + git.ROUNDING < at for one in self._moves), 1) for at in (since, until)
        )
        return self._moves[first - 1 : last]

    @functools.cached_property
    def status(self) -> dict[str, str]:
        """For each file that is not as it was committed, the two letters of `git status --short`."""
        return self.status_of([])

    def status_of(self, names: Iterable[str]) -> dict[str, str]:
        """A file that is both deleted in the index and untracked has the letters of the former."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
        listing = git.fields(self.git("status", *options, *git.pathspecs(names)))
        return dict(sorted({field[3:]: field[:2] for field in reversed(listing)}.items()))

    def index(self, names: Collection[str] = ()) -> dict[str, IndexEntry]:
        """Of these files and folders, or of all."""
        found = {}
        for field in git.fields(self.git("ls-files", "-svz", *git.pathspecs(names))):
            facts, _, name = field.partition("\t")
            tag, mode, blob, stage = facts.split()
            found[name] = IndexEntry(Entry(int(mode, 8), blob), stage != "0", tag == "S" or tag.islower())
        # `git add -N` only notes a name, and stages nothing.
        empty = [name for name, one in found.items() if one.entry.blob in _EMPTY_BLOBS] if names else []
        intended = {name for name, code in self.status_of(empty).items() if code == " A"} if empty else set()
        return {name: one for name, one in found.items() if name not in intended}

    def hidden_files(self) -> list[str]:
        """Those that git does not look at."""
        return [
            os.fsdecode(name) for name in re.findall(rb"(?:^|\0)[Sa-z] ([^\0]+)", self.git("ls-files", "-vz"))
        ]

    @functools.cached_property
    def ignores_case(self) -> bool:
        return self._settings.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1")

    def spelled(self, name: str) -> str:
        """Where the file system ignores case, the spelling that the disk has."""
        if not self.ignores_case:
            return name
        folder, last = os.path.split(name)
        folder = self.spelled(folder) if folder else ""
        try:
            beside = os.listdir(self.path(folder))
        except OSError:
            beside = []
        alike = (other for other in beside if other.casefold() == last.casefold())
        return os.path.join(folder, last if last in beside else next(alike, last))

    def read(self, name: str) -> File | None:
        """None if there is no such file, or a folder has taken its place."""
        path = self.path(name)
        if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            raise UnusableFileError("a folder above it is a symbolic link")
        try:
            info = os.lstat(path)
            if stat.S_ISLNK(info.st_mode):
                return File.of(name, os.fsencode(os.readlink(path)), info.st_mode)
            if stat.S_ISDIR(info.st_mode):
                return None
            if not stat.S_ISREG(info.st_mode) or info.st_size > MAX_BYTES:
                raise UnusableFileError("it is too large" if info.st_size else "it is not a plain file")
            with open(path, "rb") as file:
                return File.of(name, file.read(), info.st_mode if self.keeps_modes else 0)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UnusableFileError(f"it cannot be read: {error.strerror}") from None

    @functools.cached_property
    def keeps_modes(self) -> bool:
        """Otherwise the executable bit on the disk means nothing."""
        return self._settings.get("core.filemode", "").lower() not in ("false", "no", "off", "0")

    def load(self, blobs: Iterable[str]) -> None:
        """Read many blobs at once, ahead of `file`."""
        if wanted := set(blobs) - self._blobs.keys():
            self._blobs |= dict.fromkeys(wanted) | git.blobs(self.root, wanted, MAX_BYTES)

    def file(self, name: str, entry: Entry, like: File | None) -> File:
        """With the line endings that git checks it out with, or that the file `like` has in its place."""
        self.load([entry.blob])
        if (data := self._blobs[entry.blob]) is None:
            raise UnusableFileError("git's version of it is missing or too large")
        may_differ = b"\r\n" not in data and b"\0" not in data and stat.S_ISREG(entry.mode)
        if may_differ and (not like or "\r\n" in like.text) and self._converts(name):
            checked_out = (
                self.git("cat-file", "--filters", f"--path={name}", entry.blob) if not like else None
            )
            data = checked_out or data.replace(b"\n", b"\r\n")
        return File.of(name, data, entry.mode if self.keeps_modes else stat.S_IFMT(entry.mode))

    def filtered(self, names: Iterable[str]) -> set[str]:
        """Those that git passes through a filter, as for Git LFS, or through another encoding."""
        return self._with_attributes(names, "filter", "working-tree-encoding", "ident")

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Those that git does not track, and would not. A name that is gone may have been a folder's.

        With the index, a name in a submodule would make git fail.
        """
        forms = {
            f"./{name}{end}": name
            for name in names
            if self._is_plain_folder(os.path.dirname(name))  # git refuses to look behind a link
            for end in ("", "/")[: 2 - os.path.lexists(self.path(name))]
        }
        command = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin", "--no-index")
        listing = self.git(*command, stdin=git.listed(forms), says_no=True) if forms else b""
        matched = {forms[form] for form in git.fields(listing)}
        if not matched:
            return matched
        committed = git.entries_in(self.root, self.head, matched) if self.head else {}
        return matched - committed.keys() - self.index(matched).keys()

    def nested_repository(self, name: str) -> str | None:
        """The folder of the submodule or other repository that a file lies in."""
        while name := os.path.dirname(name):
            if os.path.lexists(self.path(f"{name}/.git")):
                return name
        return None

    def _is_plain_folder(self, name: str) -> bool:
        return not name or os.path.realpath(self.path(name)) == self.path(name)

    def _converts(self, name: str) -> bool:
        if self._settings.get("core.autocrlf", "false").lower() != "false":
            return True
        if name not in self._converted:
            names = {name, *self.expected} - self._converted.keys()
            converted = self._with_attributes(names, "text", "eol", "crlf")
            self._converted |= {one: one in converted for one in names}
        return self._converted[name]

    def _with_attributes(self, names: Iterable[str], *attributes: str) -> set[str]:
        fields = git.fields(self.git("check-attr", "-z", "--stdin", *attributes, stdin=git.listed(names)))
        return {
            name
            for name, value in zip(fields[::3], fields[2::3], strict=False)
            if value not in ("unspecified", "unset")
        }

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        listing = git.fields(git.run(self.root, "config", "-z", "--list")) if self.is_git else []
        return {name: value or "true" for name, _, value in (field.partition("\n") for field in listing)}

    @functools.cached_property
    def _without_programs(self) -> list[str]:
        """Since git 2.54 the configuration can name hooks, and `core.hooksPath` does not turn those off."""
        values = {"filter": ("clean=", "smudge=", "process=", "required=false"), "hook": ("enabled=false",)}
        sections = {name.rpartition(".")[0] for name in self._settings if name.count(".") > 1}
        options = []
        for section in sorted(sections):
            for value in values.get(section.partition(".")[0], ()):
                if "=" in section:
                    raise GitError(f"the name of {section} holds `=`", "rename it in git's configuration")
                options += ["-c", f"{section}.{value}"]
        return options


class Nowhere(Checkout):
    """It has no files, so its names can be any paths."""

    def __init__(self) -> None:
        super().__init__(os.devnull, is_git=False)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"
