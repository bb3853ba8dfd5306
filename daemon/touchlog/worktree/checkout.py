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
from typing import NamedTuple

from touchlog.errors import GitError, TouchlogError
from touchlog.provenance.blame import MAX_BYTES
from touchlog.repos import git
from touchlog.repos.reflog import git_dir_of

PLAIN, EXECUTABLE = "100644", "100755"
_MAX_COMMITS = 2000
_MAX_PATHSPECS = 50_000  # characters
_MAX_RESTORED_BYTES = 40 * MAX_BYTES


class Content(NamedTuple):
    data: bytes
    is_executable: bool = False


class Entry(NamedTuple):
    """A file in a commit or in the index."""

    mode: str
    blob: str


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
        if not git.commits_among(self.root, ["HEAD"]):
            return {}
        listed = (field.split("\t", 1) for field in git.fields(self._git("ls-tree", "-r", "-z", "HEAD")))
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
        """None if there is no such file."""
        path = os.path.join(self.root, name)
        if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            raise UnusableFileError("a folder above it is a symbolic link")
        try:
            info = os.lstat(path)
            if not stat.S_ISREG(info.st_mode):
                raise UnusableFileError(
                    "it is a symbolic link" if stat.S_ISLNK(info.st_mode) else "it is not a plain file"
                )
            if info.st_size > _MAX_RESTORED_BYTES:
                raise UnusableFileError("it is too large")
            with open(path, "rb") as file:
                return Content(file.read(), bool(info.st_mode & stat.S_IXUSR))
        except FileNotFoundError:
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
        if entry.mode not in (PLAIN, EXECUTABLE):
            raise UnusableFileError(
                "it has a merge conflict"
                if entry.mode == "unmerged"
                else "git does not hold it as a plain file"
            )
        self.load([entry])
        if (data := self._blobs.get(entry.blob)) is None:
            raise UnusableFileError("git's version of it is missing or too large")
        on_disk = self.read(name)
        if b"\r\n" not in data and (not on_disk or b"\r\n" in on_disk.data):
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
        limits = (f"--max-count={_MAX_COMMITS}", f"--max-age={max(since // 1000 - 1, 1)}")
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
        later = bisect_left(versions, moment - 999, key=lambda version: version.at)
        return versions[later].before if later < len(versions) else self.head.get(name)

    def known_names(self) -> set[str]:
        return {*self.head, *self.index, *self._versions, *(one.name for one in self.status)}

    def filtered(self, names: Iterable[str]) -> set[str]:
        """Those that git passes through a filter, as for Git LFS, or through another encoding."""
        asked = b"".join(os.fsencode(name) + b"\0" for name in names)
        fields = git.fields(
            self._git("check-attr", "-z", "--stdin", "filter", "working-tree-encoding", stdin=asked)
        )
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
        entries = {
            name: content
            and Entry(EXECUTABLE if content.is_executable else PLAIN, self._blob_of(name, content.data, "-w"))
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

    def _blob_of(self, name: str, data: bytes, *options: str) -> str:
        return self._git("hash-object", *options, "--stdin", f"--path={name}", stdin=data).decode().strip()

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git.run(self.root, *self._without_filters, *arguments, stdin=stdin)

    @functools.cached_property
    def _without_filters(self) -> list[str]:
        settings = git.fields(git.run(self.root, "config", "-z", "--list", "--name-only"))
        filters = {name.rpartition(".")[0] for name in settings if name.startswith("filter.")}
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
        stream = b""
        for branch, files in (("old", old), ("new", new)):
            stream += f"commit refs/heads/{branch}\ncommitter touchlog <> 0 +0000\ndata 0\n".encode()
            for name, (data, is_executable) in files.items():
                quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
                header = f'M {EXECUTABLE if is_executable else PLAIN} inline "{quoted}"\ndata {len(data)}\n'
                stream += header.encode() + data + b"\n"
        git.run(scratch, "--git-dir=.", "fast-import", "--quiet", stdin=stream)
        return git.run(scratch, "--git-dir=.", "diff-tree", "-p", "-M", "--binary", "old", "new", "--")
