"""Ask git, without running anything that a repository configures and without taking a lock.

Callers keep to plumbing commands that read objects or list files. Those run no filter, hook or pager.
"""

import functools
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.errors import GitError

ROUNDING = 999
"""git rounds its times down to a second, so a commit may be this many milliseconds younger than it says."""

_OPTIONS = ("--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch missing objects, through a transport command of the repository's choice.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}
_KEPT_VARIABLES = ("GIT_CONFIG", "GIT_EXEC_PATH")
_MAX_PATHSPECS = 20_000  # characters
_BLOB = re.compile(rb"([0-9a-f]+) blob (\d+)")


class Commit(NamedTuple):
    """Its times are in milliseconds, but git rounds them down to a second."""

    sha: str
    at: int
    authored_at: int
    """It stays when the commit is rebased, amended or picked."""
    parents: tuple[str, ...]
    subject: str


class Entry(NamedTuple):
    """A file, a symbolic link or a submodule in a commit or in the index."""

    mode: int
    blob: str

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


class TreeChange(NamedTuple):
    """A side is None where the file is missing."""

    name: str
    old_name: str
    new: Entry | None
    old: Entry | None


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """It has closed its output by now. With a timeout Python would poll, which doubles a short run."""
        return super().wait()


def program() -> str | None:
    """A relative entry in PATH would find a `git` that lies in the project."""
    return _found_in(os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))


@functools.lru_cache(maxsize=1)
def _found_in(search: str) -> str | None:
    return shutil.which("git", path=search)


def environment() -> dict[str, str]:
    """GIT_DIR and its kin are set when touchlog is run from a hook, and would name another repository."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    seconds: float = 60,
    says_no: bool = False,
    index: str | None = None,
) -> bytes:
    """With `says_no`, a low exit code is an answer. `index` is a file to use in place of git's own."""
    if not (git := program()):
        raise GitError("this needs git, which was not found", "install it, or add it to PATH")
    try:
        with _Process(
            [git, "-C", folder, *_OPTIONS, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment() | _VARIABLES | ({"GIT_INDEX_FILE": index} if index else {}),
        ) as done:
            try:
                output, errors = done.communicate(stdin, seconds)
            finally:
                done.kill()
    except subprocess.TimeoutExpired:
        raise GitError(f"git took over {seconds:g} s in {folder}", "try again") from None
    except OSError as error:
        raise GitError(f"cannot run {git}: {error.strerror}", "check the installation") from None
    if not 0 <= done.returncode <= (127 if says_no else 0):
        said = errors.decode(errors="replace").strip().split("\n")
        cause = next(
            (line.partition(": ")[2] for line in said if line.startswith(("fatal", "error"))), said[0]
        )
        raise GitError(
            f"git says: {cause or f'exit code {done.returncode}'}", f"check the repository {folder}"
        )
    return output


def listed(names: Iterable[str]) -> bytes:
    """As `-z --stdin` takes them."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def pathspecs(names: Iterable[str]) -> list[str]:
    """The arguments that narrow a command to these paths. Too many for a command line narrow nothing."""
    paths = sorted(names)
    return ["--", *paths] if all(paths) and sum(map(len, paths)) < _MAX_PATHSPECS else ["--"]


def fields(output: bytes) -> list[str]:
    """Split what a command printed with `-z`."""
    return [os.fsdecode(field) for field in output.split(b"\0") if field]


def blobs(folder: str, names: Iterable[str], largest: int) -> dict[str, bytes]:
    """By their ids, the contents of those that are here and have at most `largest` bytes."""
    if not (wanted := {name.encode() for name in names}):
        return {}
    try:
        listing = run(folder, "cat-file", "--batch-check", stdin=b"\n".join([*wanted, b""]))
    except GitError:  # in a partial clone, older releases of git die at a blob that was never fetched
        listing = run(folder, "cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    sizes = {id_: int(size) for id_, size in _BLOB.findall(listing) if id_ in wanted and int(size) <= largest}
    output = run(folder, "cat-file", "--batch", stdin=b"\n".join([*sizes, b""])) if sizes else b""
    contents, position = {}, 0
    for id_, size in sizes.items():
        start = output.index(b"\n", position) + 1
        contents[id_.decode()], position = output[start : start + size], start + size + 1
    return contents


def commits(folder: str, *arguments: str, seconds: float = 60) -> list[Commit]:
    """Those that `rev-list` gives."""
    form = ("--encoding=UTF-8", "--format=%x00%H%x00%ct%x00%at%x00%P%x00%s%x00")
    parts = run(folder, "rev-list", *form, *arguments, seconds=seconds).decode(errors="replace").split("\0")
    return [
        Commit(sha, int(at or 0) * 1000, int(authored_at or 0) * 1000, tuple(parents.split()), subject)
        for sha, at, authored_at, parents, subject in (parts[n : n + 5] for n in range(1, len(parts) - 5, 6))
    ]


def made_since(moment: int) -> str:
    """The option that leaves out the commits which are certainly older than a time in milliseconds."""
    return f"--max-age={max(moment // 1000 - 1, 1)}"


def commits_among(folder: str, shas: Iterable[str]) -> set[str]:
    """Those of the shas, which may be short, that name a commit here."""
    if not (asked := list(shas)):
        return set()
    listing = run(folder, "cat-file", "--batch-check=%(objecttype)", stdin="\n".join([*asked, ""]).encode())
    return {sha for sha, kind in zip(asked, listing.splitlines(), strict=True) if kind == b"commit"}


def changes_between(
    folder: str, commits: Iterable[str], *options: str, seconds: float = 60
) -> list[list[TreeChange]]:
    """What each commit changed, from one process. A merge changed nothing, unless given as `SHA PARENT`."""
    command = ("diff-tree", "--stdin", "--always", "--root", "-r", "-z", *options)
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    listing = iter(fields(run(folder, *command, stdin=asked, seconds=seconds)))
    found: list[list[TreeChange]] = []
    for header in listing:
        if not header.startswith(":"):
            found.append([])
            continue
        old_mode, mode, old_blob, blob, status = header[1:].split()
        old_name = next(listing)
        name = next(listing) if status[0] in "RC" else old_name
        new = Entry(int(mode, 8), blob) if status != "D" else None
        old = Entry(int(old_mode, 8), old_blob) if status != "A" else None
        found[-1].append(TreeChange(name, old_name, new, old))
    return found


def entries_in(folder: str, commit: str, names: Iterable[str] = ()) -> dict[str, Entry]:
    """The files of a commit that have these names or lie in these folders, or all of them."""
    listing = (
        field.split("\t", 1) for field in fields(run(folder, "ls-tree", "-rz", commit, *pathspecs(names)))
    )
    return {name: Entry(int(facts[:6], 8), facts.rpartition(" ")[2]) for facts, name in listing}
