"""Ask git, without running anything that a repository configures and without taking a lock.

Callers keep to plumbing commands that read objects or list files. Those run no filter, hook or pager.
"""

import os
import re
import shutil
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
_BLOB = re.compile(rb"([0-9a-f]+) blob (\d+)")


class Commit(NamedTuple):
    """Its times are in milliseconds, but git rounds them down to a second."""

    sha: str
    at: int
    authored_at: int
    """It stays when the commit is rebased, amended or picked."""
    parents: tuple[str, ...]
    subject: str


class ChangedFile(NamedTuple):
    """A blob is empty where that side is no plain file: missing, a symlink or a submodule."""

    commit: str
    name: str
    old_name: str
    blob: str
    old_blob: str
    is_deleted: bool
    old_mode: str


def run(folder: str, *arguments: str, stdin: bytes = b"", seconds: float = 60) -> bytes:
    # A relative entry in PATH would find a `git` that lies in the project.
    search = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    if not (program := shutil.which("git", path=search)):
        raise GitError("this needs git, which was not found", "install it, or add it to PATH")
    # GIT_DIR and its kin are set when touchlog is run from a hook, and would name another repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    try:
        done = subprocess.run(
            [program, "-C", folder, *_OPTIONS, *arguments],
            input=stdin,
            capture_output=True,
            env=inherited | _VARIABLES,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git took over {seconds:g} s in {folder}", "try again") from None
    except OSError as error:
        raise GitError(f"cannot run {program}: {error.strerror}", "check the installation") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise GitError(
            f"git says: {cause or f'exit code {done.returncode}'}", f"check the repository {folder}"
        )
    return done.stdout


def fields(output: bytes) -> list[str]:
    """Split what a command printed with `-z`."""
    return [os.fsdecode(field) for field in output.split(b"\0") if field]


def blobs(folder: str, names: Iterable[str], largest: int) -> dict[str, bytes]:
    """The contents of those that exist and have at most `largest` bytes. A name is an id or `COMMIT:PATH`."""
    if not (names := list(names)):
        return {}
    listing = run(folder, "cat-file", "--batch-check", stdin=os.fsencode("".join(f"{n}\n" for n in names)))
    ids, sizes = {}, {}
    for name, line in zip(names, listing.split(b"\n"), strict=False):
        if (blob := _BLOB.fullmatch(line)) and int(blob[2]) <= largest:
            ids[name], sizes[blob[1]] = blob[1], int(blob[2])
    output = run(folder, "cat-file", "--batch", stdin=b"\n".join([*sizes, b""])) if sizes else b""
    contents, position = {}, 0
    for id_, size in sizes.items():
        start = output.index(b"\n", position) + 1
        contents[id_], position = output[start : start + size], start + size + 1
    return {name: contents[id_] for name, id_ in ids.items()}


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
    """Those of the shas, which may be short, that name a commit here. There are none if git fails."""
    if not (asked := list(shas)):
        return set()
    try:
        listing = run(
            folder, "cat-file", "--batch-check=%(objecttype)", stdin="\n".join([*asked, ""]).encode()
        )
    except GitError:
        return set()
    return {sha for sha, kind in zip(asked, listing.splitlines(), strict=True) if kind == b"commit"}


def changed_files(folder: str, shas: Iterable[str], *options: str, seconds: float = 60) -> list[ChangedFile]:
    """What each commit changed, from one process. A merge changed nothing, unless given as `SHA PARENT`."""
    command = ("diff-tree", "--stdin", "--root", "-r", "-z", *options)
    asked = "".join(f"{sha}\n" for sha in shas).encode()
    listing = iter(fields(run(folder, *command, stdin=asked, seconds=seconds)))
    commit, found = "", []
    for header in listing:
        if not header.startswith(":"):
            commit = header
            continue
        old_mode, mode, old_blob, blob, status = header[1:].split()
        old_name = next(listing)
        name = next(listing) if status[0] in "RC" else old_name
        blob, old_blob = (
            id_ if kind.startswith("100") else "" for kind, id_ in ((mode, blob), (old_mode, old_blob))
        )
        found.append(ChangedFile(commit, name, old_name, blob, old_blob, status == "D", old_mode))
    return found
