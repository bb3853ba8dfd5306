"""The sessions and prompts behind a commit: the call that made it, and the changes that it holds."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.errors import GitError, NotFoundError
from touchlog.history.commit_lines import FileCredit, credits_in
from touchlog.history.committers import making_call
from touchlog.history.noted import LineRange, NotedSession, NotedTurn, by_author, ranges_of
from touchlog.history.notes import DEEPEN, NotedCommit, is_shallow
from touchlog.model import Filters, Json, Prompt, Session
from touchlog.repos import git
from touchlog.repos.git import Commit
from touchlog.store.connection import Store
from touchlog.store.reading.selection import is_known_agent
from touchlog.store.reading.sessions import model_after, sessions_by_id
from touchlog.store.reading.touches import touches_by_id
from touchlog.store.reading.turns import prompt_behind
from touchlog.text.plain import iso_time
from touchlog.trees import Tree

_Lines = dict[int, bool]
"""By a line's number, whether its author is in doubt."""


class CreditedFile(NamedTuple):
    path: str
    """Relative to the work tree."""
    ranges: list[LineRange]
    """The lines that the commit adds. There are none where the session only took something away."""
    likely_ranges: list[LineRange]
    """Those of them whose author is in doubt."""


class Credit(NamedTuple):
    """What one session did for a commit, on one prompt."""

    commit: Commit
    session: Session | NotedSession
    prompt: Prompt
    model: str | None
    committed: bool
    files: list[CreditedFile]

    @property
    def from_notes(self) -> bool:
        return isinstance(self.session, NotedSession)

    @property
    def lines(self) -> int:
        return sum(last - first + 1 for file in self.files for first, last in file.ranges)

    @property
    def likely_lines(self) -> int:
        return sum(last - first + 1 for file in self.files for first, last in file.likely_ranges)

    def json_fields(self) -> Json:
        return {
            "commit": self.commit.sha,
            "subject": self.commit.subject,
            "at": iso_time(self.commit.at),
            "agent": self.session.agent,
            "agent_session_id": self.session.agent_session_id,
            "user": self.session.user,
            "machine": self.session.machine,
            "is_local": self.session.is_local,
            "model": self.model,
            "session_id": self.session.id,
            **self.prompt.flattened(),
            "committed": self.committed,
            "lines": self.lines,
            "likely_lines": self.likely_lines,
            "confidence": "likely" if self.likely_lines else "confirmed" if self.lines else None,
            "files": self.files,
            "from_notes": self.from_notes,
        }


class CreditedCommit(NamedTuple):
    commit: Commit
    credits: list[Credit]
    """The store's come first, and of them those with the most lines."""
    has_damaged_note: bool = False


def commits_named(tree: Tree, revision: str, filters: Filters) -> list[Commit]:
    """One commit, or those of a range such as `main..topic`, the newest first."""
    remedy = DEEPEN if is_shallow(tree) else "`git log` lists them"
    unknown = NotFoundError(f"git knows no revision {revision!r} here", remedy)
    try:
        commits = git.commits(tree.real, "--no-walk", "--end-of-options", revision, "--")
    except GitError as error:
        if "bad revision" in str(error) or "bad object" in str(error):
            raise unknown from None
        raise
    if not commits and ".." not in revision:  # it names a file or a folder
        raise unknown
    return [commit for commit in commits if (filters.since or 0) <= commit.at < (filters.until or math.inf)]


def credits_behind(db: Store, tree: Tree, commits: list[Commit]) -> Iterator[CreditedCommit]:
    """As the store knows them."""
    found = credits_in(db, tree, commits) if is_known_agent(db, None) else {}
    for commit in commits:
        yield CreditedCommit(commit, _credits(db, tree, commit, found.get(commit.sha, [])))


def with_note(known: CreditedCommit, note: NotedCommit) -> CreditedCommit:
    """The note speaks for the lines of which the store knows no author."""
    taken: dict[str, set[int]] = defaultdict(set)
    for file in (file for credit in known.credits for file in credit.files):
        taken[file.path] |= numbers_in(file.ranges)
    work: dict[NotedTurn, list[CreditedFile]] = {turn: [] for turn in note.turns}
    for path, lines in sorted(note.files.items()):
        for turn, numbers in by_author({n: lines[n] for n in lines.keys() - taken[path]}).items():
            work.setdefault(turn, []).append(CreditedFile(path, ranges_of(numbers), []))
    noted = [
        Credit(known.commit, turn.session, turn.prompt, turn.model, committed=False, files=files)
        for turn, files in work.items()
        if files
    ]
    return CreditedCommit(known.commit, known.credits + noted)


def numbers_in(ranges: list[LineRange]) -> set[int]:
    return {number for first, last in ranges for number in range(first, last + 1)}


def _credits(db: Store, tree: Tree, commit: Commit, files: list[FileCredit]) -> list[Credit]:
    touches = {touch.id: touch for touch in touches_by_id(db, {one.touch for one in files})}
    files = [one for one in files if one.touch in touches]
    with_words = {touches[one.touch].session_id for one in files if one.has_words}
    work: dict[tuple[str, Prompt], dict[str, _Lines]] = defaultdict(dict)
    for one in sorted(files, key=lambda one: one.touch):
        touch = touches[one.touch]
        if not one.lines or touch.session_id in with_words:  # braces and blank lines alone are no evidence
            lines = work[touch.session_id, touch.prompt].setdefault(one.name, {})
            lines.update(dict.fromkeys(one.lines, one.is_likely))
    maker = None
    if call := making_call(db, tree, commit):
        maker = (call.session_id, prompt_behind(db, call.session_id, call.seq))
        work.setdefault(maker, {})
    sessions = {session.id: session for session in sessions_by_id(db, {session for session, _ in work})}
    credits = [
        Credit(
            commit,
            sessions[session],
            prompt,
            model_after(db, session, prompt.seq),
            (session, prompt) == maker,
            [_credited(name, lines) for name, lines in sorted(files.items())],
        )
        for (session, prompt), files in work.items()
    ]
    return sorted(credits, key=lambda credit: -credit.lines)


def _credited(name: str, lines: _Lines) -> CreditedFile:
    return CreditedFile(name, ranges_of(lines), ranges_of(n for n, in_doubt in lines.items() if in_doubt))
