"""What a repository's notes say of commits and lines. It is only ever shown: no act may rest on it."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.history.commit_lines import added_lines, changed_files
from touchlog.history.noted import Note, NotedFiles, NotedTurn
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.repos.git import Commit
from touchlog.text.plain import counted
from touchlog.trees import Tree

REF = "refs/notes/ai"
FETCHED = "refs/notes/ai-remote"
"""Below it lie the notes of each remote, where git-ai keeps them too."""
DEEPEN = "the clone is shallow, and `git fetch --unshallow` gets the rest"

_MAX_BYTES = 8_000_000  # older notes hold whole conversations, and reach 3 MB
_AT_ONCE = 50
_LOCATED_AT_ONCE = 100
_BLAMED = re.compile(
    rb"^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n(.*?)^filename ([^\n]+)\n", re.MULTILINE | re.DOTALL
)
_COMMITTED_AT = re.compile(rb"^committer-time (\d{1,10})$", re.MULTILINE)


class NoteFile(NamedTuple):
    ref: str
    path: str
    """The commit's sha, which git may split into folders."""
    blob: str


class NotedLine(NamedTuple):
    author: NotedTurn
    committed_at: int | None


class NotedCommit(NamedTuple):
    files: NotedFiles
    """Only lines that the commit adds."""
    turns: list[NotedTurn]


class Notes:
    """Ours come before the fetched ones."""

    def __init__(self, root: str) -> None:
        self.root = root
        listing = git.run(
            root, "for-each-ref", "--format=%(objecttype) %(refname) %(objectname)", REF, FETCHED
        )
        rows = (os.fsdecode(line).split(" ") for line in listing.splitlines())
        self.tips = {ref: sha for kind, ref, sha in rows if kind == "commit"}
        self.damaged: set[str] = set()
        """The commits whose notes were asked for, and could not be read."""
        self.files: dict[str, NoteFile] = {}
        """By the shas of the commits that were asked for."""

    def _locate(self, shas: list[str]) -> None:
        """Only these paths are looked at, since the notes' tree can be of any size."""
        for ref, tip in self.tips.items():
            left = [sha for sha in shas if sha not in self.files]
            for start in range(0, len(left), _LOCATED_AT_ONCE):
                paths = [path for sha in left[start : start + _LOCATED_AT_ONCE] for path in _paths(sha)]
                for field in git.fields(git.run(self.root, "ls-tree", "-z", tip, "--", *paths)):
                    facts, _, path = field.partition("\t")
                    self.files[path.replace("/", "")] = NoteFile(ref, path, facts.rpartition(" ")[2])

    def read(self, shas: Iterable[str]) -> Iterator[tuple[str, Note]]:
        self._locate(asked := list(shas))
        noted = [sha for sha in asked if sha in self.files]
        for start in range(0, len(noted), _AT_ONCE):
            from touchlog.history.notes_format import parse  # most repositories have no notes

            blobs = {sha: self.files[sha].blob for sha in noted[start : start + _AT_ONCE]}
            texts = git.blobs(self.root, blobs.values(), _MAX_BYTES)
            for sha, blob in blobs.items():
                if note := parse(texts.get(blob, b"")):
                    # With `notes.rewriteRef` a rebase copies a note, whose lines are then another commit's.
                    yield sha, note if note.written_for in (None, sha) else Note({}, [], note.written_for)
                else:
                    self.damaged.add(sha)

    def of_commits(self, commits: list[Commit]) -> dict[str, NotedCommit]:
        """A merge adds no lines of its own."""
        plain = {commit.sha: commit for commit in commits if len(commit.parents) < 2}
        found: dict[str, NotedCommit] = {}
        notes = self.read(plain)
        while some := dict(islice(notes, _AT_ONCE)):
            changed = dict(zip(some, changed_files(self.root, list(some)), strict=True))
            wanted = [
                (plain[sha], file) for sha in some for file in changed[sha] if file.name in some[sha].files
            ]
            added = added_lines(self.root, wanted)
            found |= {sha: NotedCommit({}, note.turns) for sha, note in some.items()}
            for commit, file in wanted:
                if file.new:
                    blobs = (file.old.blob if file.old else "0" * len(commit.sha), file.new.blob)
                    numbers = (index + 1 for index in added.get(blobs, ()))
                    found[commit.sha].files[file.name] = some[commit.sha].authors(file.name, numbers)
        return found

    def of_lines(self, name: str, wanted: set[int]) -> dict[int, NotedLine]:
        """For lines of a file as it is now. git says in which commit, file and line each of them began."""
        if not wanted or not self.tips:
            return {}
        places: dict[str, dict[str, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        times: dict[str, int] = {}
        for run in _BLAMED.finditer(self._blame(name, min(wanted), max(wanted))):
            sha, then, now, count = run[1].decode(), int(run[2]), int(run[3]), int(run[4])
            if time := _COMMITTED_AT.search(run[5]):
                times[sha] = int(time[1]) * 1000
            places[sha][_unquoted(run[6])].update(
                {now + n: then + n for n in range(count) if now + n in wanted}
            )
        found: dict[int, NotedLine] = {}
        for sha, note in self.read(places):
            for path, lines in places[sha].items():
                authors = note.authors(path, lines.values())
                found |= {
                    now: NotedLine(authors[then], times.get(sha))
                    for now, then in lines.items()
                    if then in authors
                }
        return found

    def _blame(self, name: str, first: int, last: int) -> bytes:
        """New spacing leaves a line with its author. For ignored commits git would guess, and with `-M` it
        would take new lines for moved ones that look alike.
        """
        options = ("--incremental", "-w", "--no-textconv", "--no-ignore-revs-file", f"-L{first},{last}")
        checkout = Checkout(self.root)
        try:
            return checkout.git("blame", *options, "--", name)
        except GitError:
            if checkout.head and git.entries_in(self.root, checkout.head, [name]):
                raise
            return b""  # it was never committed


def is_shallow(tree: Tree) -> bool:
    return os.path.exists(f"{tree.git_dir}/shallow")


def damaged_notes(count: int) -> str:
    return f"Skipped {counted(count, 'note')} that could not be read."


def _paths(sha: str) -> list[str]:
    """The more notes there are, the more levels of folders git makes, and one tree can mix them."""
    pairs = [sha[:2], sha[2:4], sha[4:6]]
    return ["/".join([*pairs[:depth], sha[2 * depth :]]) for depth in range(len(pairs) + 1)]


def _unquoted(name: bytes) -> str:
    """git quotes an unusual name as C would."""
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
