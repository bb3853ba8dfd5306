"""Weigh whether sessions worked in a repository, by their remote, their commits and the text they wrote.

A folder's name is never evidence.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from touchlog.repos import git
from touchlog.repos.contents import Contents, Moment
from touchlog.repos.identity import normalized_remote
from touchlog.store.connection import Store
from touchlog.store.places.repositories import Reason
from touchlog.store.places.traces import Visit, Writing, git_outputs_of, writings_of
from touchlog.trees import ancestors
from touchlog_adapters.nesting import is_under

ENOUGH_CHARACTERS = 120
_ENOUGH_LINES = 3
_ALL_WRITINGS, _MIN_WRITINGS, _MAX_WRITINGS = 20_000, 10, 200  # in all, and of one session
_FEW_WRITINGS = 40
_MAX_COMMITS = 30
_SHORTEST_LINE = 16
_LISTED_COMMIT = re.compile(r"^[*|\\/ ]*(?:commit )?([0-9a-f]{7,40})\b", re.MULTILINE)
# Files and lines that unrelated projects have in common.
_COMMON_FILE = re.compile(r"(?i)/(licen[cs]e|copying|code_of_conduct|\.git\w+|[^/]*[.-]lock\b|go\.sum)[^/]*$")
_COMMON_LINE = re.compile(r"(import|from|using|use|package|require|#include|#!|if __name__)(?!\w)")


class Trace(NamedTuple):
    """The distinctive lines of one change."""

    writing: Writing
    written: frozenset[str]
    seen: frozenset[str]
    """The lines that it removed or left."""


class _Proofs(NamedTuple):
    reasons: dict[str, Reason]
    committers: dict[str, bool]
    """For each session that made commits, whether one of them is here."""


@dataclass
class Findings:
    """What speaks for and against one folder of one session being the repository's top."""

    visit: Visit
    proof: Reason | None = None
    written: set[str] = field(default_factory=set)
    found: set[str] = field(default_factory=set)
    """Of the lines that it wrote, those that stand at the same relative paths."""
    files: set[str] = field(default_factory=set)
    """The files that hold them."""
    recognized: bool = False
    """The repository holds lines that the session saw."""
    differing: int = 0
    """Files that exist here with none of the session's lines."""
    missing: int = 0
    """Files that it edited but did not create, and that the repository has never had."""
    has_paths: bool = False
    """The repository has had a file that it changed."""
    has_remote: bool = False
    has_its_commits: bool | None = None
    """Whether one of those that the session made is here. None if it made none."""

    @property
    def mismatches(self) -> int:
        return self.differing + self.missing // 3

    @property
    def supports(self) -> bool:
        return bool(self.proof or (self.found and _size(self.found) * 3 >= _size(self.written)))

    @property
    def opposes(self) -> bool:
        is_foreign = not (self.proof or self.found or self.recognized)
        return is_foreign and (self.mismatches > 0 or _size(self.written) >= ENOUGH_CHARACTERS)

    @property
    def contradicts(self) -> bool:
        """Text that is merely missing may have been thrown away."""
        return self.opposes and self.mismatches > 0

    @property
    def proves(self) -> bool:
        """Without the help of other sessions. Commits that it only saw are in a private fork too."""
        return self.has_remote or bool(self.has_its_commits) or is_enough([replace(self, proof=None)])

    @property
    def refutes(self) -> bool:
        """Files or commits that are merely missing say little beside a file that is here."""
        if self.differing or self.has_paths:
            return self.opposes and self.differing > 0
        return self.contradicts or (replace(self, proof=None).opposes and self.has_its_commits is False)


def is_enough(findings: list[Findings]) -> bool:
    """Whether a folder's sessions together show that it was the repository.

    Text in a single file could have been copied, so it must be most of all that they wrote.
    """
    supporters = [one for one in findings if one.supports]
    found = {line for one in supporters for line in one.found}
    files = {name for one in supporters for name in one.files}
    written = {line for one in findings for line in one.written}
    return any(one.proof for one in supporters) or (
        len(found) >= _ENOUGH_LINES
        and _size(found) >= ENOUGH_CHARACTERS
        and (len(files) > 1 or _size(found) * 2 >= _size(written))
    )


def gather(
    db: Store,
    root: str,
    remotes: list[str],
    sessions: list[Visit],
    folders: Iterable[str],
    briefly: bool = False,
) -> dict[str, list[Findings]]:
    """Findings by folder: for those given, and for any other that the evidence points to."""
    most = min(
        max(_ALL_WRITINGS // len(sessions), _MIN_WRITINGS), _FEW_WRITINGS if briefly else _MAX_WRITINGS
    )
    traces = {visit.session: _traces_of(db, visit, most) for visit in sessions}
    since = min((trace.writing.at for own in traces.values() for trace in own), default=2**42)
    contents = Contents(root, since)
    contents.load(
        Moment(name, t.writing.at) for own in traces.values() for t in own for _, name in _splits(t, contents)
    )
    proofs, committers = _proofs(db, root, remotes, sessions)
    tops = set(folders)
    for trace in (trace for own in traces.values() for trace in own):
        # Only the outermost: a file that was later moved up does not make its old folder a top.
        holding = (
            top for top, name in _splits(trace, contents) if _found(trace.written, trace, name, contents)
        )
        tops.update(islice(holding, 1))
    homes = {
        visit.session: _top_of(visit, traces[visit.session], contents, tops)
        for visit in sessions
        if visit.session in proofs
    }
    tops.update(filter(None, homes.values()))
    inner = {top: [other for other in tops if other != top and is_under(other, top)] for top in tops}
    by_folder: dict[str, list[Findings]] = defaultdict(list)
    for visit in sessions:
        own = traces[visit.session]
        paths = [*filter(None, [f"{visit.cwd}/" if visit.cwd else None]), *(t.writing.path for t in own)]
        for top in tops.intersection(folder for path in paths for folder in ancestors(path)):
            below = [
                t
                for t in own
                if is_under(t.writing.path, top) and not any(is_under(t.writing.path, i) for i in inner[top])
            ]
            findings = _weigh(visit, top, below, contents)
            if homes.get(visit.session) == top and not (
                findings.contradicts and proofs[visit.session] == "commits"
            ):
                findings.proof = proofs[visit.session]
                findings.has_remote = findings.proof == "remote"
            if homes.get(visit.session, top) == top and visit.cwd and is_under(visit.cwd, top):
                findings.has_its_commits = committers.get(visit.session)
            by_folder[top].append(findings)
    return by_folder


def _weigh(visit: Visit, top: str, traces: list[Trace], contents: Contents) -> Findings:
    findings, matched, differing, missing = Findings(visit), set(), set(), set()
    for trace in traces:
        name = trace.writing.path[len(top) + 1 :]
        findings.written |= trace.written
        if name not in contents.names:
            missing.update([name] if trace.seen and contents.names else [])
        elif found := _found(trace.written, trace, name, contents):
            findings.found |= found
            findings.files.add(name)
        elif _found(trace.seen, trace, name, contents):
            matched.add(name)
        elif trace.written or trace.seen:
            differing.add(name)
    names = {
        trace.writing.path[len(top) + 1 :]: trace.writing.op for trace in traces
    }  # by their first change
    findings.recognized, findings.has_paths = bool(matched), not contents.names.isdisjoint(names)
    findings.differing, findings.missing = len(differing), sum(names[name] != "create" for name in missing)
    return findings


def _traces_of(db: Store, visit: Visit, most: int) -> list[Trace]:
    traces = []
    for writing in writings_of(db, visit, most):
        lines = [] if _COMMON_FILE.search(writing.path) else (writing.diff or "").split("\n")
        written, seen = (
            _distinctive(line[1:] for line in lines if line[:1] in signs) for signs in ("+", "- ")
        )
        traces.append(Trace(writing, written, seen))
    return traces


def _distinctive(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(
        line
        for line in map(str.strip, lines)
        if len(line) >= _SHORTEST_LINE and not _COMMON_LINE.match(line) and re.search(r"\w\w", line)
    )


def _splits(trace: Trace, contents: Contents) -> Iterator[tuple[str, str]]:
    """The ways to cut a path into a folder and a name that the repository knows, the longest name first."""
    path = trace.writing.path
    return ((top, name) for top in ancestors(path) if (name := path[len(top) + 1 :]) in contents.names)


def _found(lines: frozenset[str], trace: Trace, name: str, contents: Contents) -> set[str]:
    texts = contents.texts(Moment(name, trace.writing.at)) if lines else []
    return {line for text in texts for line in lines & text}


def _top_of(visit: Visit, traces: list[Trace], contents: Contents, tops: set[str]) -> str | None:
    """A session may begin below the repository's top. The files that it changed say how far below."""
    if not visit.cwd:
        return None
    around = {visit.cwd, *ancestors(visit.cwd)}
    votes = Counter(top for t in traces for top, _ in _splits(t, contents) if top in around)
    for top, _ in votes.most_common(1):
        return top
    # Without files to go by, a folder that the repository knows is one of its subfolders.
    folders = {posixpath.dirname(name) for name in contents.names}
    return next((top for top in around & tops if visit.cwd[len(top) + 1 :] in folders), visit.cwd)


def _proofs(db: Store, root: str, remotes: list[str], sessions: list[Visit]) -> _Proofs:
    """One short sha that was only seen could be chance."""
    made: dict[str, set[str]] = defaultdict(set)
    seen: dict[str, set[str]] = defaultdict(set)
    for visit in sessions:
        for command, output, shas in git_outputs_of(db, visit, _MAX_COMMITS):
            if not _may_run_elsewhere(command, visit):
                made[visit.session].update(shas.split())
                seen[visit.session].update(_LISTED_COMMIT.findall(output)[:_MAX_COMMITS])
    here = git.commits_among(root, {sha for shas in (*made.values(), *seen.values()) for sha in shas})
    proofs: dict[str, Reason] = {}
    for visit in sessions:
        if normalized_remote(visit.remote) in remotes:
            proofs[visit.session] = "remote"
        elif made[visit.session] & here or sum(map(len, seen[visit.session] & here)) >= 12:
            proofs[visit.session] = "commits"
    return _Proofs(proofs, {session: bool(shas & here) for session, shas in made.items() if shas})


def _may_run_elsewhere(command: str, visit: Visit) -> bool:
    targets = re.findall(r"(?:\bcd|\bpushd|\s-C|--git-dir)[ =]+[\\\"']*([^\s;&\"']+)", command)
    return any(target.rstrip("/\\") != visit.cwd for target in targets)


def _size(lines: Iterable[str]) -> int:
    return sum(map(len, lines))
