"""Change git's index, and make patches. git does both from files in a scratch folder."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence

from touchlog.errors import TouchlogError
from touchlog.history.work import FileEdit
from touchlog.lines.text import File
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.repos.git import Entry


def outcome(edits: Iterable[FileEdit]) -> dict[str, File | None]:
    """By name, what is there afterwards."""
    edits = list(edits)
    return {edit.old.name: None for edit in edits if edit.old} | {e.new.name: e.new for e in edits if e.new}


def check_unchanged(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    """The index must still hold what the edits were made from."""
    index = checkout.index(outcome(edits))
    checkout.load(one.entry.blob for one in index.values() if one.entry.is_file)
    for old, new in edits:
        name = old.name if old else new.name if new else ""
        found = (
            checkout.file(name, index[name].entry, checkout.on_disk(name) or old) if name in index else None
        )
        if old and found != old:
            raise TouchlogError(
                f"git's index changed meanwhile for {name}, so nothing was changed", "try again"
            )


def write_index(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    """git takes the files as `git add` would, with its conversions, and replaces the index in one step."""
    files = outcome(edits)
    with tempfile.TemporaryDirectory() as scratch:
        for folder in {name[:n] for name in files for n in range(len(name)) if not n or name[n - 1] == "/"}:
            if (
                os.path.isfile(rules := checkout.path(f"{folder}.gitattributes"))
                and f"{folder}.gitattributes" not in files
            ):
                os.makedirs(os.path.join(scratch, folder), exist_ok=True)
                shutil.copyfile(rules, os.path.join(scratch, folder, ".gitattributes"))
        for file in filter(None, files.values()):
            _put(os.path.join(scratch, file.name), file)
        git_dir = os.fsdecode(checkout.git("rev-parse", "--absolute-git-dir")).removesuffix("\n")
        place = (
            "-C",
            scratch,
            f"--git-dir={git_dir}",
            f"--work-tree={scratch}",
            "-c",
            "core.untrackedCache=keep",
        )
        names = sorted(files, key=lambda name: files[name] is not None)
        checkout.git(
            *place, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=git.listed(names)
        )


def set_entries(checkout: Checkout, entries: Mapping[str, Entry | None]) -> None:
    """None takes a file out of the index."""
    gone = [name for name, entry in entries.items() if not entry]
    lines = [f"{entry.mode:o} {entry.blob}\t{name}" for name, entry in entries.items() if entry]
    if gone:
        checkout.git("update-index", "--force-remove", "-z", "--stdin", stdin=git.listed(gone))
    if lines:
        checkout.git("update-index", "-z", "--index-info", stdin=git.listed(lines))


def _put(path: str, file: File) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if file.is_link:
        os.symlink(file.data, path)
        return
    with open(path, "wb") as handle:
        handle.write(file.data)
        os.fchmod(handle.fileno(), file.mode & 0o777)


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
                stream += (
                    f'M {file.mode:o} inline "{quoted}"\ndata {len(file.data)}\n'.encode() + file.data + b"\n"
                )
        git.run(scratch, "--git-dir=.", "fast-import", "--quiet", stdin=bytes(stream))
        return git.run(scratch, "--git-dir=.", "diff-tree", "-p", "-M", "--binary", "old", "new", "--")
