"""The sessions and prompts behind a commit: the call that made it, and the changes that it holds."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from touchlog.model import Json, Prompt, Session
from touchlog.provenance.blame import claims_to, is_doubtful
from touchlog.provenance.commands import command_of, folder_of, mentions, start_of
from touchlog.provenance.history import history_of
from touchlog.provenance.hunks import comparable, hunks_in
from touchlog.provenance.matching import is_telling, shared_runs
from touchlog.provenance.revisions import Commit, FileChange, files_of
from touchlog.repos import git
from touchlog.store.calls import TimedCall, calls_during, calls_printing, repository_of
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.store.sessions import model_after, sessions_by_id
from touchlog.store.touches import touches_by_id
from touchlog.store.turns import prompt_behind
from touchlog.text import iso_time
from touchlog.worktrees import Tree, find_tree
from touchlog_adapters import Registry
from touchlog_adapters.shell import makes_commits

_RECORDED_LATE = 2000
_COMMIT = re.compile(r"\s(?:commit|cherry-pick|revert|merge)(?![\w-])")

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
            "model": self.model,
            "session_id": self.session.id,
            **self.prompt.flattened(),
            "committed": self.committed,
            "lines": self.lines,
            "likely_lines": self.likely_lines,
            "confidence": "likely" if self.likely_lines else "confirmed" if self.lines else None,
            "files": self.files,
        }


def behind(db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]) -> list[Credit]:
    """Those with the most lines come first.

    `registry` is called only if commands must be read, because loading the adapters takes time.
    """
    history = functools.cache(lambda path: history_of(db, path, commit.at + 999))
    work: dict[tuple[str, Prompt], dict[str, _Lines]] = defaultdict(dict)
    for file in files_of(tree, commit, lambda path: bool(history(path))):
        names = {os.path.join(tree.root, name) for name in (file.name, file.old_name)}
        changes = {change.id: change for name in names for change in history(name)}
        ordered = sorted(changes.values(), key=lambda change: change.order, reverse=True)
        lines = _lines_by_touch(db, tree, commit, file, ordered)
        for touch in touches_by_id(db, sorted(lines)):
            work[touch.session_id, touch.prompt].setdefault(file.name, {}).update(lines[touch.id])
    maker = None
    if call := _making_call(db, tree, commit, registry):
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


def _lines_by_touch(
    db: Store, tree: Tree, commit: Commit, file: FileChange, history: list[Change]
) -> dict[int, _Lines]:
    """The numbers of the lines that the commit adds. A touch that only took something away has none."""
    runs = shared_runs(file.before, file.after)
    kept_before = {run.a + n for run in runs for n in range(run.size)}
    kept_after = {run.b + n for run in runs for n in range(run.size)}
    lines: dict[int, _Lines] = defaultdict(dict)
    path = os.path.join(tree.root, file.name)
    for n, claim in claims_to(db, path, file.after, history, commit.sha).items():
        if n not in kept_after:
            lines[claim.change.id][n + 1] = is_doubtful(claim) or claim.change.confidence == "likely"
    removed = set(comparable([line for n, line in enumerate(file.before) if n not in kept_before]))
    takers = [change for change in history if change.id not in lines and _took_away(change, file, removed)]
    if takers and commit.parents:
        # What was done before the file's previous commit belongs to that one.
        previous = git.timed_commits(tree.real, "-1", commit.parents[0], "--", file.old_name, seconds=5)
        lines.update(
            {change.id: {} for change in takers if not previous or change.started_at > previous[0][0]}
        )
    return lines


def _took_away(change: Change, file: FileChange, removed: set[str]) -> bool:
    if change.op == "delete":
        return file.is_deleted
    if change.op == "rename" and file.name != file.old_name:
        return True
    hunks = hunks_in(change.diff) if removed and not file.is_deleted else []
    return any(is_telling(line) and line in removed for h in hunks if not h.added() for line in h.removed())


def _making_call(db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]) -> TimedCall | None:
    for call in calls_printing(db, commit.sha):
        return call
    # `git commit -q` prints no sha, so the time must tell.
    calls = list(_committing_calls(db, tree, commit, registry))
    if len({call.session_id for call in calls}) > 1:
        calls = [call for call in calls if _quotes(command_of(registry(), call) or "", commit)]
    return calls[0] if len({call.session_id for call in calls}) == 1 else None


def _committing_calls(
    db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]
) -> Iterator[TimedCall]:
    for call in calls_during(db, commit.at, commit.at + _RECORDED_LATE):
        if call.kind != "shell" or (call.ended_at or 0) < commit.at or "git" not in call.input:
            continue
        if start_of(db, registry(), call) > commit.at + 999:
            continue
        command = command_of(registry(), call) or ""
        # A call that printed other shas, or failed, needs the message to speak for it.
        is_plausible = (call.status == "ok" and not call.commits) or _quotes(command, commit)
        if (
            is_plausible
            and _COMMIT.search(command)
            and makes_commits(command)
            and _ran_in(db, call, command, tree)
        ):
            yield call


def _quotes(command: str, commit: Commit) -> bool:
    return bool(commit.subject) and commit.subject in command


def _ran_in(db: Store, call: TimedCall, command: str, tree: Tree) -> bool:
    folder = folder_of(call, command) or ""
    theirs = find_tree(folder) if os.path.isdir(folder) else None
    return (theirs.repo if theirs else repository_of(db, folder)) == tree.repo or mentions(call, tree)
