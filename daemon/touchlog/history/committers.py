"""Which call made a commit."""

import os
import re

from touchlog.history.commands import command_of, folder_of, mentions, start_of
from touchlog.history.subjects import names_subject, subjects_in
from touchlog.repos import git
from touchlog.repos.git import Commit
from touchlog.store.connection import Store
from touchlog.store.places.aliases import repository_path
from touchlog.store.reading.calls import TimedCall, calls_during, calls_printing, repository_of
from touchlog.trees import Tree, find_tree

_RECORDED_LATE = 2000
_COMMIT = re.compile(r"\s(?:commit|cherry-pick|revert|merge)(?![\w-])")


def making_call(db: Store, tree: Tree, commit: Commit) -> TimedCall | None:
    """A commit that was rebased or picked by hand has a new sha, but keeps its subject and its first time."""
    for call in calls_printing(db, commit.sha):
        return call
    # `git commit -q` prints no sha, so the time must tell.
    calls = _committing_calls(db, tree, commit, commit.at)
    if not calls and commit.authored_at != commit.at:
        calls = [
            call for call in _committing_calls(db, tree, commit, commit.authored_at) if _quotes(call, commit)
        ]
    if len({call.session_id for call in calls}) > 1:
        calls = [call for call in calls if _quotes(call, commit)]
    return calls[0] if len({call.session_id for call in calls}) == 1 else None


def _committing_calls(db: Store, tree: Tree, commit: Commit, at: int) -> list[TimedCall]:
    from touchlog_adapters.shell import makes_commits

    found = []
    for call in calls_during(db, at, at + _RECORDED_LATE):
        if call.kind != "shell" or (call.ended_at or 0) < at:
            continue
        if names_subject(call, commit.subject) and call.at <= at + git.ROUNDING:
            found.append(call)
        if "git" not in call.input:
            continue
        if start_of(db, call) > at + git.ROUNDING:
            continue
        command = command_of(call) or ""
        # A call that printed other shas, or failed, needs the message to speak for it.
        is_plausible = (call.status == "ok" and not call.commits) or _quotes(call, commit)
        if (
            is_plausible
            and _COMMIT.search(command)
            and (makes_commits(command) or commit.subject in subjects_in(command, ""))
            and _ran_in(db, call, command, tree)
        ):
            found.append(call)
    return found


def _quotes(call: TimedCall, commit: Commit) -> bool:
    command = command_of(call) or ""
    return bool(commit.subject) and (commit.subject in command or names_subject(call, commit.subject))


def _ran_in(db: Store, call: TimedCall, command: str, tree: Tree) -> bool:
    folder = folder_of(call, command) or ""
    theirs = find_tree(folder) if os.path.isdir(folder) else None
    if (theirs.repo if theirs else repository_of(db, folder)) == tree.repo or mentions(call, tree):
        return True
    there, here = repository_path(db, folder), repository_path(db, tree.real)
    return bool(there and here and there.repo == here.repo)
