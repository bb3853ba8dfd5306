"""The one reader of commit history: what HEAD held of some files, as time went by."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from touchlog.repos import git
from touchlog.repos.git import Entry

_FEW_HEADS, _MAX_HEADS = 100, 5000


class Head(NamedTuple):
    """HEAD came to stand on a commit."""

    sha: str
    at: int
    """In milliseconds, but git rounds it down to a second."""
    is_new: bool = True
    """The commit was made on top of the one before. A checkout, a rebase or a reset is not that."""
    is_own: bool = False
    """The reflog says that it was made in this work tree."""


def head_of(root: str) -> str | None:
    """None before the first commit."""
    return (
        git.run(root, "rev-parse", "--quiet", "--verify", "HEAD^{commit}", says_no=True).decode().strip()
        or None
    )


def moves_of(root: str, head: str, since: int) -> list[Head]:
    """The commits that a work tree has stood on, the oldest first, from the last one before `since`.

    Where the reflog does not reach back so far, or lacks the last move, the line of first parents stands in.
    """
    moves = _reflog(root, _FEW_HEADS)
    if len(moves) == _FEW_HEADS and moves[0].at + git.ROUNDING >= since:
        moves = _reflog(root, _MAX_HEADS)
    if not moves or moves[-1].sha != head:
        return line_of(root, head, since)
    if earlier := [n for n, move in enumerate(moves) if move.at + git.ROUNDING < since]:
        return moves[earlier[-1] :]
    *older, first = line_of(root, moves[0].sha, since)
    return _rising([*older, first._replace(is_own=moves[0].is_own), *moves[1:]])


def _reflog(root: str, most: int) -> list[Head]:
    form = ("--no-show-signature", "--date=unix", "--format=%H %gd %gs", f"--max-count={most}")
    moves = []
    for line in reversed(git.run(root, "log", "--walk-reflogs", *form, "HEAD", "--").splitlines()):
        sha, when, action = line.split(b" ", 2)
        at = int(when[when.index(b"{") + 1 : -1]) * 1000
        is_new = action.startswith((b"commit:", b"commit (initial)"))
        moves.append(Head(sha.decode(), at, is_new, is_own=action.startswith(b"commit")))
    return _rising(moves)


def line_of(root: str, tip: str, since: int) -> list[Head]:
    """A commit and its first parents, the oldest first. The first is from before `since`, if any is."""
    options = ("--first-parent", f"--max-count={_MAX_HEADS}", git.made_since(since))
    commits = git.commits(root, *options, tip, "--")
    heads = [Head(commit.sha, commit.at) for commit in reversed(commits)]
    earlier = commits[-1].parents[:1] if commits else (tip,)
    return _rising([*(Head(sha, 0) for sha in earlier), *heads])


def _rising(heads: list[Head]) -> list[Head]:
    """Clocks and dates that were set by hand can step back."""
    latest = 0
    return [head._replace(at=(latest := max(latest, head.at))) for head in heads]


class HeadTimeline:
    """What each of some heads held of some files and folders. git is asked twice, however many there are."""

    def __init__(self, root: str, heads: list[Head], names: Collection[str]) -> None:
        self.heads = heads
        self._changes: dict[str, dict[int, Entry | None]] = defaultdict(dict)
        self._times = [head.at + git.ROUNDING for head in heads]
        if not heads or not names:
            return
        for name, entry in git.entries_in(root, heads[0].sha, names).items():
            self._changes[name][0] = entry
        moves = [
            (n, new.sha, old.sha) for n, (old, new) in enumerate(pairwise(heads), 1) if old.sha != new.sha
        ]
        pairs = [f"{new} {old}" for _, new, old in moves]
        differences = git.changes_between(root, pairs, *git.pathspecs(names)) if pairs else []
        for (number, _, _), files in zip(moves, differences, strict=True):
            for file in files:
                self._changes[file.name][number] = file.new

    @property
    def names(self) -> Collection[str]:
        return self._changes.keys()

    def moves(self, names: Collection[str]) -> list[int]:
        """The numbers of the heads that changed any of these files."""
        return sorted({number for name in names for number in self._changes.get(name, ())})

    def entry(self, name: str, number: int) -> Entry | None:
        changes = self._changes.get(name, {})
        if number not in changes:
            number = max((n for n in changes if n < number), default=-1)
        entry = changes.get(number)
        return entry if entry and entry.is_file else None

    def number_at(self, moment: int) -> int:
        """Of the head at that time, or -1. A move in the same second counts as later."""
        return bisect_right(self._times, moment) - 1
