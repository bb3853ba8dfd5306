"""Replace several files of a work tree: all of them, or none.

All that takes room on the disk is written first, into a folder in the work tree. What remains is renames,
and a process of its own makes them, so that killing the command cannot stop them halfway. If the machine
stops, the next command finds the folder and moves the old files back.
"""

import fcntl
import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.lines.text import File
from touchlog.trees import PENDING, is_interrupted
from touchlog_adapters.nesting import is_under

_NOTE = "INTERRUPTED.txt"
_NOTE_TEXT = b"""touchlog was stopped while it replaced files. The work tree may be a mix of old and new ones.
The next `touchlog undo`, `redo`, `restore` or `stage` puts the old files back and removes this folder.
"""


class Replacement(NamedTuple):
    """`None` stands for a file that does not exist."""

    old: File | None
    new: File | None
    mode: int
    """Of the new file, as `stat` gives it."""
    model: os.stat_result | None
    """Of the file whose owner it takes."""


class _Rename(NamedTuple):
    name: str
    old: str | None
    new: str | None
    """Both are hashes."""


@contextmanager
def locked(root: str) -> Iterator[None]:
    """One command at a time acts on a work tree. It begins by taking back what another left halfway."""
    if not os.path.isdir(root):  # it has been removed, and nothing is to be written
        yield
        return
    lock = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _clean_up(root)
        yield
    finally:
        os.close(lock)


def swap(root: str, files: Mapping[str, Replacement]) -> None:
    """Call it while `locked`."""
    pending = os.path.join(root, PENDING)
    try:
        os.mkdir(pending, 0o700)
        # git sees only the note, so that `git status` tells of an interruption.
        _write(f"{pending}/.gitignore", f"*\n!{_NOTE}\n".encode(), 0o600)
        for number, file in enumerate(files.values()):
            if file.new:
                _draft(f"{pending}/{number}.new", file.new, file.mode, file.model)
        renames = [
            _Rename(name, _hash(file.old and file.old.data), _hash(file.new and file.new.data))
            for name, file in files.items()
        ]
        _write(f"{pending}/draft", json.dumps(renames).encode(), 0o600)
        _write(f"{pending}/{_NOTE}", _NOTE_TEXT, 0o600)
        os.rename(f"{pending}/draft", f"{pending}/plan")
        _flush(pending)
        cause = _rename_apart(root)
    except OSError as error:
        cause = _cause_of(error, root)
    _clean_up(root)
    if cause:
        raise TouchlogError(f"nothing was changed, because {cause}", "try again")


def _rename_apart(root: str) -> str | None:
    """Rename in a child that outlives this process, and holds its lock. Return why that failed, if it did."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.setsid()
            try:
                _rename_all(root)
            except (OSError, TouchlogError) as fault:
                os.write(writer, os.fsencode(_cause_of(fault, root)))
            _clean_up(root)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as report:
        cause = os.fsdecode(report.read())
    os.waitpid(child, 0)
    return cause or ("the files could not be replaced" if is_interrupted(root) else None)


def _cause_of(fault: OSError | TouchlogError, root: str) -> str:
    return f"{fault.filename or root}: {fault.strerror}" if isinstance(fault, OSError) else fault.cause


def _rename_all(root: str) -> None:
    """A file is compared once it is out of the way, when nobody can change it by its name any more."""
    pending = os.path.join(root, PENDING)
    renames = list(enumerate(_plan(pending)))
    for number, (name, old, new) in sorted(renames, key=lambda item: item[1].new is not None):
        path = os.path.join(root, name)
        if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            raise TouchlogError(f"a folder above {name} has become a symbolic link")
        if os.path.islink(path) or os.path.isfile(path):
            os.rename(path, f"{pending}/{number}.old")
        if _hash_of(f"{pending}/{number}.old") != old:
            raise TouchlogError(f"{name} changed meanwhile")
        if new is None:
            _remove_empty_folders(root, name)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.rename(f"{pending}/{number}.new", path)
    os.remove(f"{pending}/plan")  # from here on, it has happened
    _flush(pending)


def _clean_up(root: str) -> None:
    """While the plan is there, the renames count as not made. A file that was edited since is kept."""
    pending = os.path.join(root, PENDING)
    if os.path.islink(pending) or not os.path.isdir(pending):
        return
    renames = list(enumerate(_plan(pending)))
    for number, (name, _, new) in renames:
        path, draft = os.path.join(root, name), f"{pending}/{number}.new"
        if new and not os.path.lexists(draft) and _hash_of(path) == new:
            os.rename(path, draft)
            _remove_empty_folders(root, name)
    for number, (name, *_) in renames:
        path = os.path.join(root, name)
        if os.path.lexists(f"{pending}/{number}.old") and not os.path.lexists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.rename(f"{pending}/{number}.old", path)
    with suppress(FileNotFoundError):
        os.remove(f"{pending}/plan")
    shutil.rmtree(pending)


def _plan(pending: str) -> list[_Rename]:
    """A folder of this name can also come with a checkout, so its names must stay in the work tree."""
    try:
        renames = [_Rename(*fields) for fields in json.loads(Path(pending, "plan").read_bytes())]
    except FileNotFoundError:
        return []
    root = os.path.dirname(pending)
    for rename in renames:
        folder = os.path.realpath(os.path.dirname(os.path.join(root, rename.name)))
        if not is_under(folder, root) or ".git" in folder.removeprefix(root).lower().split("/"):
            raise TouchlogError(f"{rename.name} leads out of the work tree", f"remove {pending}")
    return renames


def _draft(path: str, file: File, mode: int, model: os.stat_result | None) -> None:
    if file.is_link:
        os.symlink(file.data, path)
        return
    _write(path, file.data, stat.S_IMODE(mode))
    with suppress(PermissionError):  # only root can give a file away
        owner = model or os.stat(os.path.dirname(os.path.dirname(path)))
        if model or not os.geteuid():
            os.chown(path, owner.st_uid, owner.st_gid)
            os.chmod(path, stat.S_IMODE(mode))


def _write(path: str, data: bytes, mode: int) -> None:
    with open(path, "xb") as file:
        os.fchmod(file.fileno(), mode)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _flush(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_empty_folders(root: str, name: str) -> None:
    """As git does when it removes a file. The folder that the user stands in stays."""
    with suppress(OSError):
        while (name := os.path.dirname(name)) and os.path.join(root, name) != os.getcwd():
            os.rmdir(os.path.join(root, name))


def _hash(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _hash_of(path: str) -> str | None:
    if os.path.islink(path):
        return _hash(os.fsencode(os.readlink(path)))
    return _hash(Path(path).read_bytes()) if os.path.isfile(path) else None
