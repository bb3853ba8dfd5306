"""What a merge would make of two texts of a file. git decides, and changes nothing in the repository."""

import os
import tempfile
from typing import NamedTuple

from touchlog.lines.align import shared_runs
from touchlog.lines.text import File
from touchlog.repos import git
from touchlog.repos.checkout import Checkout

WHOLE = range(2**62)

_MARKER = 41  # characters; a file may hold markers of the usual length
_DRIVERS_THAT_JOIN = ("union", "ours")


class Collision(NamedTuple):
    """The indexes of the lines that cannot be merged, in either text. It is empty where they were removed."""

    ours: range
    theirs: range


def collisions(
    one: Checkout, other: Checkout, name: str, ours: File | None, theirs: File | None
) -> list[Collision]:
    """Between two work trees of a repository, if each committed the text that is given for it."""
    texts = [file and file.text for file in (ours, theirs)]
    if texts[0] == texts[1]:
        return []
    base = _common_ancestor(one, other, name, ours or theirs)
    if (base and base.text) in texts:
        return []
    if not ours or not theirs or any(file and file.is_binary for file in (base, ours, theirs)):
        return [Collision(WHOLE, WHOLE)]
    merged = _merged(one.root, ours.data, base.data if base else b"", theirs.data)
    found = list(map(Collision, _sides(merged, "<", ours), _sides(merged, "=", theirs)))
    driver = git.fields(one.git("check-attr", "-z", "merge", "--", name))[-1] if found else None
    return [] if driver in _DRIVERS_THAT_JOIN else found


def _common_ancestor(one: Checkout, other: Checkout, name: str, like: File | None) -> File | None:
    commit = one.head
    if one.head != other.head:
        heads = [head for head in (one.head, other.head) if head]
        commit = one.git("merge-base", *heads, says_no=True).decode().strip() if heads[1:] else None
    entry = git.entries_in(one.root, commit, [name]).get(name) if commit else None
    return one.file(name, entry, like) if entry and entry.is_file else None


def _merged(root: str, *texts: bytes) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="touchlog-") as folder:
        paths = [os.path.join(folder, str(n)) for n in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            with open(path, "wb") as file:
                file.write(text)
        command = ("-c", "merge.conflictStyle=merge", "merge-file", "--stdout", f"--marker-size={_MARKER}")
        return git.run(root, *command, *paths, says_no=True).decode(errors="surrogateescape").split("\n")


def _sides(merged: list[str], opening: str, file: File) -> list[range]:
    """Where one side of each conflict lies in its own text. `opening` is the marker that begins that side."""
    resolved: list[str] = []
    spans, marker, start = [], ">", 0
    for line in merged:
        is_marker = line[:1] in ("<", "=", ">") and line.partition(" ")[0].rstrip() == line[0] * _MARKER
        if is_marker:
            if marker == opening:
                spans.append((start, len(resolved) - start))
            marker, start = line[0], len(resolved)
        elif marker in (">", opening):
            resolved.append(line)
    # What merged cleanly from the other side has shifted the lines.
    runs = shared_runs(resolved, file.text.split("\n"))
    firsts = (
        max((run.b + min(start - run.a, run.size) for run in runs if run.a <= start), default=0)
        for start, _ in spans
    )
    return [range(first, first + size) for first, (_, size) in zip(firsts, spans, strict=True)]
