"""Change git's index, and make patches. git does both from files in a scratch folder."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.history.work import FileEdit
from touchlog.lines.text import File
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.repos.git import Entry
from touchlog_adapters.nesting import folders_above


def outcome(edits: Iterable[FileEdit]) -> dict[str, File | None]:
    """By name, what is there afterwards."""
    edits = list(edits)
    return {edit.old.name: None for edit in edits if edit.old} | {e.new.name: e.new for e in edits if e.new}


def check_unchanged(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    """The index must still hold what the edits were made from."""
    olds = [edit.old for edit in edits if edit.old]
    index = checkout.index([old.name for old in olds]) if olds else {}
    checkout.load(one.entry.blob for one in index.values() if one.entry.is_file)
    for old in olds:
        staged = index.get(name := old.name)
        if not staged or checkout.file(name, staged.entry, checkout.on_disk(name) or old) != old:
            raise TouchlogError(
                f"git's index changed meanwhile for {name}, so nothing was changed", "try again"
            )


def write_index(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    """git takes the files as `git add` would, with its conversions, and replaces the index in one step."""
    files = outcome(edits)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"", *(folder for name in files for folder in folders_above(name))}
        for name in {os.path.join(folder, ".gitattributes") for folder in folders} - files.keys():
            if os.path.isfile(rules := checkout.path(name)):
                _put(scratch, File.of(name, Path(rules).read_bytes(), 0))
        for file in filter(None, files.values()):
            _put(scratch, file)
        git_dir = os.fsdecode(checkout.git("rev-parse", "--absolute-git-dir")).removesuffix("\n")
        place = ("-C", scratch, f"--git-dir={git_dir}", f"--work-tree={scratch}")
        command = ("-c", "core.untrackedCache=keep", "update-index", "--add", "--remove", "--replace")
        names = sorted(files, key=lambda name: files[name] is not None)
        checkout.git(*place, *command, "-z", "--stdin", stdin=git.listed(names))


def set_entries(checkout: Checkout, entries: Mapping[str, Entry | None]) -> None:
    """None takes a file out of the index."""
    gone = [name for name, entry in entries.items() if not entry]
    lines = [f"{entry.mode:o} {entry.blob}\t{name}" for name, entry in entries.items() if entry]
    if gone:
        checkout.git("update-index", "--force-remove", "-z", "--stdin", stdin=git.listed(gone))
    if lines:
        checkout.git("update-index", "-z", "--index-info", stdin=git.listed(lines))


def _put(folder: str, file: File) -> None:
    (path := Path(folder, file.name)).parent.mkdir(parents=True, exist_ok=True)
    if file.is_link:
        os.symlink(file.data, path)
    else:
        path.write_bytes(file.data)
        path.chmod(file.mode & 0o777)


def patch_of(checkout: Checkout, edits: Sequence[FileEdit]) -> bytes:
    """As `git apply` takes it. It is made in a scratch repository, so that the user's gains no object."""
    hashes = checkout.git("rev-parse", "--show-object-format").decode().strip() or "sha1"
    with tempfile.TemporaryDirectory() as scratch:
        git.run(scratch, "init", "-q", "--bare", "--template=", f"--object-format={hashes}")
        stream = bytearray()
        for branch, files in (("old", [e.old for e in edits]), ("new", [e.new for e in edits])):
            stream += f"commit refs/heads/{branch}\ncommitter touchlog <> 0 +0000\ndata 0\n".encode()
            for file in filter(None, files):
                quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(file.name))
                stream += f'M {file.mode:o} inline "{quoted}"\ndata {len(file.data)}\n'.encode()
                stream += file.data + b"\n"
        git.run(scratch, "--git-dir=.", "fast-import", "--quiet", stdin=bytes(stream))
        return git.run(scratch, "--git-dir=.", "diff-tree", "-p", "-M", "--binary", "old", "new", "--")
