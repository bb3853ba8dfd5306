"""What git and the disk hold of a work tree's files. Names are relative to its top.

No filter that a repository configures is ever run, so a file that needs one is not written to.
"""

import functools
import os
import stat
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import GitError, TouchlogError
from touchlog.repos import git
from touchlog.repos.reflog import git_dir_of

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
_MAX_COMMITS = 2000
_MAX_PATHSPECS = 50_000  # characters
_MAX_RESTORED_BYTES = 200_000_000


class Content(NamedTuple):
    data: bytes
    is_executable: bool = False


class Entry(NamedTuple):
    """A file in a commit or in the index."""

    mode: str
    blob: str

    @property
    def is_plain(self) -> bool:
        return self.mode in (PLAIN, EXECUTABLE)


class Status(NamedTuple):
    name: str
    code: str
    """The two letters of `git status --short`."""


class Version(NamedTuple):
    """What a commit made at this time, in milliseconds, found under a name."""

    at: int
    before: Entry | None


class UnusableFileError(TouchlogError):
    """Its cause says why a path is nothing that can be read and written as a plain file."""


class Checkout:
    def __init__(self, root: str) -> None:
        self.root = root
        self.git_dir = git_dir_of(root)
        self._blobs: dict[str, bytes] = {}
        self._versions: dict[str, list[Version]] = defaultdict(list)

    @functools.cached_property
    def head(self) -> dict[str, Entry]:
        """Empty before the first commit."""
        try:
            listing = self._git("ls-tree", "-r", "-z", "HEAD")
        except GitError:
            if git.commits_among(self.root, ["HEAD"]):
                raise
            return {}
        listed = (field.split("\t", 1) for field in git.fields(listing))
        return {name: Entry(*facts.split()[::2]) for facts, name in listed}

    @functools.cached_property
    def index(self) -> dict[str, Entry]:
        """An unmerged file has the mode `unmerged`. One that was only announced with `add -N` is left out."""
        listed = (field.split("\t", 1) for field in git.fields(self._git("ls-files", "-s", "-z")))
        announced = {one.name for one in self.status if one.code == " A"}
        return {
            name: Entry(mode if stage == "0" else "unmerged", blob)
            for facts, name in listed
            for mode, blob, stage in [facts.split()]
            if name not in announced
        }

    @functools.cached_property
    def status(self) -> list[Status]:
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
        return [Status(field[3:], field[:2]) for field in git.fields(self._git("status", *options))]

    def read(self, name: str) -> Content | None:
        """None if there is no such file, or a folder has taken its place."""
        path = os.path.join(self.root, name)
        if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            raise UnusableFileError("a folder above it is a symbolic link")
        try:
            info = os.lstat(path)
            if stat.S_ISDIR(info.st_mode):
                return None
            if not stat.S_ISREG(info.st_mode):
                raise UnusableFileError(
                    "it is a symbolic link" if stat.S_ISLNK(info.st_mode) else "it is not a plain file"
                )
            if info.st_size > _MAX_RESTORED_BYTES:
                raise UnusableFileError("it is too large")
            with open(path, "rb") as file:
                return Content(file.read(), bool(info.st_mode & stat.S_IXUSR))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UnusableFileError(f"it cannot be read: {error.strerror}") from None

    def load(self, entries: Iterable[Entry | None]) -> None:
        """Read many blobs at once, ahead of `content`."""
        wanted = {entry.blob for entry in entries if entry} - self._blobs.keys()
        self._blobs.update(git.blobs(self.root, wanted, _MAX_RESTORED_BYTES))

    def content(self, name: str, entry: Entry | None) -> Content | None:
        """With the line endings that git would check it out with, unless the disk has it otherwise."""
        if not entry:
            return None
        if not entry.is_plain:
            raise UnusableFileError(
                "it has a merge conflict"
                if entry.mode == "unmerged"
                else "git does not hold it as a plain file"
            )
        self.load([entry])
        if (data := self._blobs.get(entry.blob)) is None:
            raise UnusableFileError("git's version of it is missing or too large")
        on_disk = self.read(name)
        if b"\r\n" not in data and (not on_disk or b"\r\n" in on_disk.data) and self._may_convert(name):
            data = self._git("cat-file", "--filters", f"--path={name}", entry.blob)
            if (
                on_disk
                and b"\r\n" not in data
                and self._blob_of(name, crlf := data.replace(b"\n", b"\r\n")) == entry.blob
            ):
                data = crlf  # git takes the carriage returns out, but would not put them back
        return Content(data, entry.mode == EXECUTABLE)

    def list_versions(self, names: Iterable[str], since: int) -> None:
        """Read, for `versions`, the commits since a time that changed these files and folders."""
        if not self.head:
            return
        names = sorted(names)
        pathspecs = names if sum(map(len, names)) < _MAX_PATHSPECS else []
        limits = (f"--max-count={_MAX_COMMITS}", git.made_since(since))
        commits = git.commits(self.root, "--first-parent", *limits, "HEAD", "--")
        times = {commit.sha: commit.at for commit in commits}
        with_parents = [" ".join([commit.sha, *commit.parents[:1]]) for commit in reversed(commits)]
        self._versions.clear()
        for file in git.changed_files(self.root, with_parents, "--", *pathspecs) if commits else ():
            before = Entry(file.old_mode, file.old_blob) if file.old_blob else None
            self._versions[file.name].append(Version(times[file.commit], before))

    def versions(self, name: str) -> list[Version]:
        """The oldest first."""
        return self._versions.get(name, [])

    def entry_at(self, name: str, moment: int) -> Entry | None:
        """As it was last committed before a time. A commit in the same second counts as later."""
        versions = self.versions(name)
        later = bisect_left(versions, moment - git.ROUNDING, key=lambda version: version.at)
        return versions[later].before if later < len(versions) else self.head.get(name)

    def has_commit_before(self, moment: int) -> bool:
        return self._first_commit_at + git.ROUNDING < moment

    @functools.cached_property
    def _first_commit_at(self) -> int:
        return min(commit.at for commit in git.commits(self.root, "--max-parents=0", "HEAD", "--"))

    def known_names(self) -> set[str]:
        return {*self.head, *self.index, *self._versions, *(one.name for one in self.status)}

    def links(self) -> dict[str, str]:
        """The symbolic links that git knows of and that stay in the work tree, with what they lead to."""
        names = {
            *(name for name, entry in self.index.items() if entry.mode == LINK),
            *(one.name for one in self.status),
        }
        paths = filter(os.path.islink, (os.path.join(self.root, name) for name in names))
        top = f"{self.root}/"
        return {
            path.removeprefix(top): real.removeprefix(top)
            for path in paths
            if (real := os.path.realpath(path)).startswith(top)
        }

    def filtered(self, names: Iterable[str]) -> set[str]:
        """Those that git passes through a filter, as for Git LFS, or through another encoding."""
        return self._with_attributes(names, "filter", "working-tree-encoding")

    def _may_convert(self, name: str) -> bool:
        """Asking git about each file takes a process, and most repositories convert nothing."""
        return not {"core.autocrlf", "core.eol"}.isdisjoint(self._settings) or name in self._converted

    @functools.cached_property
    def _converted(self) -> set[str]:
        return self._with_attributes(self.known_names(), "text", "eol", "crlf", "ident")

    def _with_attributes(self, names: Iterable[str], *attributes: str) -> set[str]:
        asked = b"".join(os.fsencode(name) + b"\0" for name in names)
        fields = git.fields(self._git("check-attr", "-z", "--stdin", *attributes, stdin=asked))
        return {
            name
            for name, value in zip(fields[::3], fields[2::3], strict=True)
            if value not in ("unspecified", "unset")
        }

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Those that git does not track, and would not. A name that is gone may have been a folder's."""
        untracked = [name for name in names if name not in self.index and name not in self.head]
        forms = {
            f"./{name}{end}": name
            for name in untracked
            for end in ("", "/")[: 2 - os.path.lexists(f"{self.root}/{name}")]
        }
        asked = b"".join(os.fsencode(form) + b"\0" for form in forms)
        try:
            found = (
                git.run(self.root, "--no-literal-pathspecs", "check-ignore", "-z", "--stdin", stdin=asked)
                if forms
                else b""
            )
        except GitError:  # which is also how it says that there are none
            return set()
        return {forms[form] for form in git.fields(found)}

    def write_index(self, contents: Mapping[str, Content | None]) -> None:
        """git replaces the index in one step. It must still hold what was read from it."""
        blobs = self._stored({name: content.data for name, content in contents.items() if content})
        entries = {
            name: content and Entry(EXECUTABLE if content.is_executable else PLAIN, blobs[name])
            for name, content in contents.items()
        }
        now = Checkout(self.root).index
        if changed := [name for name in contents if now.get(name) != self.index.get(name)]:
            raise TouchlogError(
                f"git's index changed meanwhile for {changed[0]}, so nothing was staged", "try again"
            )
        nothing = Entry(
            "0", "0" * len(next((entry.blob for entry in (*entries.values(), *now.values()) if entry), ""))
        )
        lines = [
            f"{' '.join(entry or nothing)}\t{name}\0"
            for name, entry in sorted(entries.items(), key=lambda item: bool(item[1]))
        ]
        self._git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))

    def _stored(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """The ids of the new blobs. One process stores all the files that git takes as they are."""
        blobs = {
            name: self._blob_of(name, data, "-w")
            for name, data in files.items()
            if (b"\r" in data or b"$Id" in data) and self._may_convert(name)
        }
        rest = [name for name in files if name not in blobs]
        with tempfile.TemporaryDirectory() as scratch:
            for number, name in enumerate(rest):
                Path(scratch, str(number)).write_bytes(files[name])
            paths = os.fsencode("".join(f"{scratch}/{number}\n" for number in range(len(rest))))
            ids = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths)
        return blobs | dict(zip(rest, ids.decode().split(), strict=True))

    def _blob_of(self, name: str, data: bytes, *options: str) -> str:
        return self._git("hash-object", *options, "--stdin", f"--path={name}", stdin=data).decode().strip()

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git.run(self.root, *self._without_filters, *arguments, stdin=stdin)

    @functools.cached_property
    def _settings(self) -> list[str]:
        return git.fields(git.run(self.root, "config", "-z", "--list", "--name-only"))

    @functools.cached_property
    def _without_filters(self) -> list[str]:
        filters = {name.rpartition(".")[0] for name in self._settings if name.startswith("filter.")}
        if any("=" in name for name in filters):
            raise GitError(
                "this repository has a filter whose name holds `=`", "rename it in git's configuration"
            )
        keys = ("clean=", "smudge=", "process=", "required=false")
        return [
            "-c",
            "core.safecrlf=false",
            *(word for name in filters for key in keys for word in ("-c", f"{name}.{key}")),
        ]


def patch_between(old: Mapping[str, Content], new: Mapping[str, Content]) -> bytes:
    """As `git apply` takes it. It is made in a scratch repository, so that the user's gains no object."""
    with tempfile.TemporaryDirectory() as scratch:
        git.run(scratch, "init", "-q", "--bare", "--template=")
        stream = bytearray()
        for branch, files in (("old", old), ("new", new)):
            stream += f"commit refs/heads/{branch}\ncommitter touchlog <> 0 +0000\ndata 0\n".encode()
            for name, (data, is_executable) in files.items():
                quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
                header = f'M {EXECUTABLE if is_executable else PLAIN} inline "{quoted}"\ndata {len(data)}\n'
                stream += header.encode() + data + b"\n"
        git.run(scratch, "--git-dir=.", "fast-import", "--quiet", stdin=bytes(stream))
        return git.run(scratch, "--git-dir=.", "diff-tree", "-p", "-M", "--binary", "old", "new", "--")
