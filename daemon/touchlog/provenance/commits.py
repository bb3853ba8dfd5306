"""The sessions and prompts behind a commit: the call that made it, and the changes that it holds."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from touchlog.model import Json, Prompt, Session
from touchlog.provenance.blame import confidence_of
from touchlog.provenance.commit_lines import added_claims, has_word, took_away
from touchlog.provenance.commit_makers import making_call
from touchlog.provenance.discards import Survival
from touchlog.provenance.history import history_of, last_move
from touchlog.provenance.revisions import CommitFiles, FileChange, files_of
from touchlog.repos import git
from touchlog.repos.git import Commit
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.store.sessions import model_after, sessions_by_id
from touchlog.store.touches import touches_by_id
from touchlog.store.turns import prompt_behind
from touchlog.text import iso_time
from touchlog.worktrees import Tree

_Lines = dict[int, bool]
"""By a line's number, whether its author is in doubt."""


class LineRange(NamedTuple):
    first: int
    last: int

    def json_fields(self) -> list[int]:
        return [self.first, self.last]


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
    session: Session
    prompt: Prompt
    model: str | None
    committed: bool
    files: list[CreditedFile]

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
        }


class CreditedCommit(NamedTuple):
    commit: Commit
    credits: list[Credit]
    """Those with the most lines come first."""


def behind(db: Store, tree: Tree, commits: list[Commit]) -> Iterator[CreditedCommit]:
    histories = _Histories(db, tree)
    for source in files_of(tree, commits, histories.exists):
        yield CreditedCommit(source.commit, _credits(db, tree, source, histories))


class _Histories:
    """A file's history is read once, however many commits change it."""

    def __init__(self, db: Store, tree: Tree) -> None:
        self._db, self._root, self._survival = db, tree.root, Survival(db, tree)
        self._whole = functools.cache(lambda name: history_of(db, os.path.join(tree.root, name)))
        self._lasting = functools.cache(lambda name: self._survival.lasting(self._whole(name), name))
        self._moved_at = functools.cache(lambda name: last_move(db, os.path.join(tree.root, name)))

    def exists(self, name: str) -> bool:
        return bool(self._whole(name)) or self._moved_at(name) > 0

    def until(self, file: FileChange, moment: int) -> list[Change]:
        """The newest first."""
        changes = {
            change.id: change for name in (file.old_name, file.name) for change in self._of(name, moment)
        }
        return sorted(changes.values(), key=lambda change: change.order, reverse=True)

    def _of(self, name: str, moment: int) -> list[Change]:
        if self._moved_at(name) > moment:  # the path was another file then
            return self._survival.lasting(history_of(self._db, os.path.join(self._root, name), moment), name)
        return [change for change in self._lasting(name) if change.started_at <= moment]


def _credits(db: Store, tree: Tree, source: CommitFiles, histories: _Histories) -> list[Credit]:
    commit = source.commit
    by_touch: dict[int, dict[str, _Lines]] = defaultdict(dict)
    with_evidence: set[str] = set()
    for file in source.files:
        history = histories.until(file, commit.at + git.ROUNDING)
        for n, claim in added_claims(db, source, file, history).items():
            by_touch[claim.change.id].setdefault(file.name, {})[n + 1] = confidence_of(claim) == "likely"
            if has_word(file.after[n]):
                with_evidence.add(claim.change.session_id)
        for change in _removals(
            tree, source, file, [change for change in history if change.id not in by_touch]
        ):
            by_touch[change.id][file.name] = {}
    work: dict[tuple[str, Prompt], dict[str, _Lines]] = defaultdict(dict)
    for touch in touches_by_id(db, sorted(by_touch)):
        for name, lines in by_touch[touch.id].items():
            if not lines or touch.session_id in with_evidence:  # braces and blank lines alone are none
                work[touch.session_id, touch.prompt].setdefault(name, {}).update(lines)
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
    return CreditedFile(name, _ranges(lines), _ranges(n for n, in_doubt in lines.items() if in_doubt))


def _ranges(lines: Iterable[int]) -> list[LineRange]:
    ranges: list[LineRange] = []
    for line in sorted(lines):
        if ranges and ranges[-1].last == line - 1:
            ranges[-1] = LineRange(ranges[-1].first, line)
        else:
            ranges.append(LineRange(line, line))
    return ranges


def _removals(tree: Tree, source: CommitFiles, file: FileChange, history: list[Change]) -> list[Change]:
    """The changes that only took something away. One before the file's previous commit belongs to that."""
    removals = [change for change in history if took_away(change, file)]
    if not source.commit.parents or all(change.at >= source.parent_authored_at for change in removals):
        return removals
    previous = git.commits(tree.real, "-1", source.commit.parents[0], "--", file.old_name)
    return [
        change for change in removals if all(change.started_at > commit.authored_at for commit in previous)
    ]
