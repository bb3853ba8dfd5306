"""Which changes wrote the lines that commits add, or took away what they remove.

Each file is woven along the commit's first parents, so credit follows the text through a rebase, an amend, a
pick and a squash.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.played import Committed
from touchlog.history.renames import Rename
from touchlog.history.shell_steps import Commands
from touchlog.history.steps import TrackedFile
from touchlog.lines.diffs import gists_in
from touchlog.lines.rewrites import gist
from touchlog.lines.text import is_header, is_text, name_in, text_start
from touchlog.lines.weave import Line, Way
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.repos.git import Commit, TreeChange
from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.trees import Tree

_WORD = re.compile(r"\w\w")
_HEADER = re.compile(rb"^(?:index (\w+)\.\.(\w+)|@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@)", re.MULTILINE)


class FileCredit(NamedTuple):
    """What one change did to one file of a commit. It has no lines if it only took something away."""

    touch: int
    name: str
    lines: list[int]
    """Their numbers, from 1."""
    has_words: bool = False
    is_likely: bool = False


def credits_in(db: Store, tree: Tree, commits: list[Commit]) -> dict[str, list[FileCredit]]:
    """By the commits' shas. A merge adds no lines of its own."""
    checkout = Checkout(tree.real)
    folders = Folders(db, checkout, tree.root)
    commands = Commands(db, folders)
    plain = [commit for commit in commits if len(commit.parents) < 2]
    changed = dict(zip(plain, changed_files(tree.real, [commit.sha for commit in plain]), strict=True))
    found: dict[str, list[FileCredit]] = defaultdict(list)
    for line in _first_parent_lines(commits):
        files = [(commit, file) for commit in line for file in changed.get(commit, ())]
        renamed = [
            Rename(file.old_name, file.name, (commit.at + git.ROUNDING) * SEQ_PER_MILLISECOND)
            for commit, file in reversed(files)
            if file.name != file.old_name
        ]
        names = {file.name for _, file in files}
        histories = Histories(
            db, checkout, folders, names, tip=line[0].sha, renamed=renamed, commands=commands
        )
        numbers = {head.sha: number for number, head in enumerate(histories.timeline.heads)}
        wanted: dict[TrackedFile, dict[Commit, TreeChange]] = defaultdict(dict)
        for commit, file in files:
            if commit.sha in numbers and (tracked := histories.at(file.name, commit.at + git.ROUNDING)):
                wanted[tracked][commit] = file
        wanted = {tracked: some for tracked, some in wanted.items() if tracked.steps}
        checkout.load(e.blob for some in wanted.values() for f in some.values() for e in (f.old, f.new) if e)
        added = added_lines(tree.real, [pair for some in wanted.values() for pair in some.items()])
        for tracked, some in wanted.items():
            with suppress(UnusableFileError):
                woven = histories.woven_to(tracked, {commit.sha: numbers[commit.sha] for commit in some})
                for commit, file in some.items():
                    if committed := woven.played.commits.get(commit.sha):
                        found[commit.sha] += _written(woven, committed, file, added)
                        found[commit.sha] += _taken_away(woven, committed, file)
    return found


def changed_files(root: str, shas: list[str]) -> list[list[TreeChange]]:
    """A partial clone may lack the texts by which git tells a rename."""
    try:
        return git.changes_between(root, shas, "-M") if shas else []
    except GitError:
        return git.changes_between(root, shas, "-M100%")


def _first_parent_lines(commits: list[Commit]) -> Iterator[list[Commit]]:
    """Each commit is in one of them. The newest of each comes first."""
    left = {commit.sha: commit for commit in commits}
    parents = {commit.parents[0] for commit in commits if commit.parents}
    for tip in [commit for commit in commits if commit.sha not in parents]:
        line: list[Commit] = []
        sha = tip.sha
        while commit := left.pop(sha, None):
            line.append(commit)
            sha = commit.parents[0] if commit.parents else ""
        yield line


def added_lines(root: str, files: list[tuple[Commit, TreeChange]]) -> dict[tuple[str, str], set[int]]:
    """By the old and the new blob, the indexes of the lines that git's own diff adds."""
    options = ("--stdin", "--root", "-r", "-M", "-U0", "--full-index", "-a", "--no-ext-diff", "--no-textconv")
    names = {name for _, file in files for name in (file.name, file.old_name)}
    shas = "".join(f"{sha}\n" for sha in {commit.sha for commit, _ in files}).encode()
    found: dict[tuple[str, str], set[int]] = {}
    lines: set[int] = set()
    with suppress(GitError):  # the weave's own view of them then stands
        listing = git.run(root, "diff-tree", *options, *git.pathspecs(names), stdin=shas) if files else b""
        for header in _HEADER.finditer(listing):
            if header[1]:
                lines = found[header[1].decode(), header[2].decode()] = set()
            else:
                lines.update(range(int(header[3]) - 1, int(header[3]) - 1 + int(header[4] or 1)))
    return found


def _written(
    woven: Woven, committed: Committed, file: TreeChange, added: dict[tuple[str, str], set[int]]
) -> Iterator[FileCredit]:
    lines = committed.lines[text_start([line.text for line in committed.lines]) :]
    new = {n: line for n, line in enumerate(lines) if line not in committed.before and is_text(line.text)}
    if file.old and file.new and (theirs := added.get((file.old.blob, file.new.blob))) is not None:
        new = _as_git_has_them(lines, new, theirs)
    by_author: dict[int, list[int]] = defaultdict(list)
    for n, line in sorted(new.items()):
        by_author[_author(line, committed.before)].append(n)
    for author, numbers in by_author.items():
        has_words = any(_WORD.search(lines[n].text) for n in numbers)
        yield FileCredit(author, file.name, [n + 1 for n in numbers], has_words, woven.is_likely(author))


def _author(line: Line, before: frozenset[Line]) -> int:
    """A line that was committed before is no news, unless an edit typed it anew."""
    if before.isdisjoint(line.spellings()):
        return line.author
    return line.added_by.change if line.added_by.way is Way.EDIT else 0


def _as_git_has_them(lines: list[Line], new: dict[int, Line], theirs: set[int]) -> dict[int, Line]:
    """Where a new block begins or ends like its neighbour, git may take the other one's lines for new."""
    spare: dict[str, list[Line]] = defaultdict(list)
    for n in sorted(new.keys() - theirs, reverse=True):
        spare[new[n].text].append(new[n])
    found = {n: new[n] for n in theirs & new.keys()}
    for n in sorted(theirs - new.keys()):
        if n < len(lines) and (twins := spare[lines[n].text]):
            found[n] = twins.pop()
    return found


def _taken_away(woven: Woven, committed: Committed, file: TreeChange) -> Iterator[FileCredit]:
    """The changes that removed lines with words, or the file, or renamed it."""
    gone = committed.before.difference(committed.lines)
    telling = [
        line for line in gone if _WORD.search(line.text) and (name_in(line.text) or not is_header(line.text))
    ]
    hunks = {line.removed_by for line in telling}
    removers = {hunk.change for hunk in hunks if hunk and hunk.way is Way.EDIT and not hunk.is_rewrite}
    gists = {gist(line.text) for line in telling}
    for number, step in woven.played.unplaced.items():
        if woven.played.bases[number] is committed.before:
            removed = gists_in(step.change.diff, "-") if not gists_in(step.change.diff, "+") else set()
            is_moved = (step.op == "delete" and not file.new) or (
                step.from_name and file.name != file.old_name
            )
            if is_moved or len(removed & gists) * 2 > len(removed):
                removers.add(number)
    yield from (FileCredit(touch, file.name, []) for touch in removers)
