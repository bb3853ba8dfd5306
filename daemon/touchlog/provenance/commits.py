"""The sessions and prompts behind a commit: the call that made it, and the changes that it holds."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from touchlog.provenance.blame import authors_of, claims_to, is_doubtful
from touchlog.provenance.commands import command_of, folder_of, mentions, start_of
from touchlog.provenance.history import history_of
from touchlog.provenance.hunks import comparable, hunks_in
from touchlog.provenance.matching import is_telling, shared_runs
from touchlog.provenance.revisions import Commit, FileChange, files_of
from touchlog.repos import git
from touchlog.store import provenance as queries
from touchlog.store.connection import Row, Store
from touchlog.store.selection import session_row
from touchlog.store.touches import prompt_behind
from touchlog.text import iso_time
from touchlog.worktrees import Tree, find_tree
from touchlog_adapters import Registry
from touchlog_adapters.shell import makes_commits

_RECORDED_LATE = 2000
_COMMIT = re.compile(r"\s(?:commit|cherry-pick|revert|merge)(?![\w-])")

_Lines = dict[int, bool]
"""By a line's number, whether its author is in doubt."""


class _Asker(NamedTuple):
    """A session, and the prompt on which it acted."""

    session_id: str
    prompt_session_id: str | None
    prompt_seq: int | None


def behind(db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]) -> list[Row]:
    """Return a row per session and prompt, those with the most lines first.

    `registry` is called only if commands must be read, because loading the adapters takes time.
    """
    history = functools.cache(lambda path: history_of(db, path, commit.at + 999))
    prompts: dict[_Asker, str | None] = {}
    files: dict[_Asker, dict[str, _Lines]] = defaultdict(dict)
    for file in files_of(tree, commit, lambda path: bool(history(path))):
        names = {os.path.join(tree.root, name) for name in (file.name, file.old_name)}
        changes = {change["id"]: change for name in names for change in history(name)}
        ordered = sorted(changes.values(), key=lambda c: (c["at"], c["seq"], c["id"]), reverse=True)
        lines = _lines_by_touch(db, tree, commit, file, ordered)
        for touch, author in authors_of(db, set(lines)).items():
            asker = _Asker(*(author[name] for name in _Asker._fields))
            prompts[asker] = author["prompt"]
            files[asker].setdefault(file.name, {}).update(lines[touch])
    maker = None
    if call := _making_call(db, tree, commit, registry):
        prompt = prompt_behind(db, call["session_id"], call["seq"])
        maker = _Asker(call["session_id"], prompt["session_id"], prompt["seq"])
        prompts[maker] = prompt["text"]
    found = [_row(db, commit, asker, text, files[asker], asker == maker) for asker, text in prompts.items()]
    return sorted(found, key=lambda row: -row["lines"])


def _row(
    db: Store, commit: Commit, asker: _Asker, prompt: str | None, files: dict[str, _Lines], made_it: bool
) -> Row:
    session = session_row(db, asker.session_id) or {}
    likely = {name: [n for n in lines if lines[n]] for name, lines in files.items()}
    return {
        "commit": commit.sha,
        "subject": commit.subject,
        "at": iso_time(commit.at),
        "agent": session.get("agent"),
        "agent_session_id": session.get("agent_session_id"),
        "model": queries.model_after(db, asker.session_id, asker.prompt_seq),
        **asker._asdict(),
        "prompt": prompt,
        "committed": made_it,
        "lines": sum(map(len, files.values())),
        "likely_lines": sum(map(len, likely.values())),
        "confidence": "likely" if any(likely.values()) else "confirmed" if any(files.values()) else None,
        "files": [
            {"path": name, "ranges": _ranges(lines), "likely_ranges": _ranges(likely[name])}
            for name, lines in sorted(files.items())
        ],
    }


def _ranges(lines: Iterable[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for line in sorted(lines):
        if ranges and ranges[-1][1] == line - 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    return ranges


def _lines_by_touch(
    db: Store, tree: Tree, commit: Commit, file: FileChange, history: list[Row]
) -> dict[int, _Lines]:
    """The numbers of the lines that the commit adds. A touch that only took something away has none."""
    runs = shared_runs(file.before, file.after)
    kept_before = {run.a + n for run in runs for n in range(run.size)}
    kept_after = {run.b + n for run in runs for n in range(run.size)}
    lines: dict[int, _Lines] = defaultdict(dict)
    path = os.path.join(tree.root, file.name)
    for n, claim in claims_to(db, path, file.after, history, commit.sha).items():
        if n not in kept_after:
            lines[claim.change["id"]][n + 1] = is_doubtful(claim) or claim.change["confidence"] == "likely"
    removed = set(comparable([line for n, line in enumerate(file.before) if n not in kept_before]))
    takers = [change for change in history if change["id"] not in lines and _took_away(change, file, removed)]
    if takers and commit.parents:
        # What was done before the file's previous commit belongs to that one.
        previous = git.timed_commits(tree.real, "-1", commit.parents[0], "--", file.old_name, seconds=5)
        lines.update(
            {change["id"]: {} for change in takers if not previous or change["started_at"] > previous[0][0]}
        )
    return lines


def _took_away(change: Row, file: FileChange, removed: set[str]) -> bool:
    if change["op"] == "delete":
        return file.is_deleted
    if change["op"] == "rename" and file.name != file.old_name:
        return True
    hunks = hunks_in(change["diff"]) if removed and not file.is_deleted else []
    return any(is_telling(line) and line in removed for h in hunks if not h.added() for line in h.removed())


def _making_call(db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]) -> Row | None:
    for call in queries.calls_printing(db, commit.sha):
        return call
    # `git commit -q` prints no sha, so the time must tell.
    calls = list(_committing_calls(db, tree, commit, registry))
    if len({call["session_id"] for call in calls}) > 1:
        calls = [call for call in calls if _quotes(call["command"], commit)]
    return calls[0] if len({call["session_id"] for call in calls}) == 1 else None


def _committing_calls(
    db: Store, tree: Tree, commit: Commit, registry: Callable[[], Registry]
) -> Iterator[Row]:
    for call in queries.calls_during(db, commit.at, commit.at + _RECORDED_LATE):
        if (
            call["icon"] != "terminal"
            or (call["ended_at"] or 0) < commit.at
            or "git" not in (call["input"] or "")
        ):
            continue
        if start_of(db, registry(), call) > commit.at + 999:
            continue
        command = command_of(registry(), call) or ""
        # A call that printed other shas, or failed, needs the message to speak for it.
        is_plausible = (call["status"] == "ok" and not call["commits"]) or _quotes(command, commit)
        if (
            is_plausible
            and _COMMIT.search(command)
            and makes_commits(command)
            and _ran_in(db, call, command, tree)
        ):
            yield call | {"command": command}


def _quotes(command: str, commit: Commit) -> bool:
    return bool(commit.subject) and commit.subject in command


def _ran_in(db: Store, call: Row, command: str, tree: Tree) -> bool:
    folder = folder_of(call, command) or ""
    theirs = find_tree(folder) if os.path.isdir(folder) else None
    return (theirs.repo if theirs else queries.repository_of(db, folder)) == tree.repo or mentions(call, tree)
