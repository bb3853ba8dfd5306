"""Find what made each new version. Time alone never does: people save while commands run."""

import functools
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from touchlog.history.candidates import running_at
from touchlog.history.commands import command_of
from touchlog.history.steps import CLOCK_TICK
from touchlog.history.versions import blob_id, file_before, kept_file, stored_forms, version_file
from touchlog.history.work import FileEdit
from touchlog.journal.evidence import Difference, Evidence, Strength, Tie, difference
from touchlog.journal.losses import lost_among
from touchlog.lines.diffs import diff_between
from touchlog.lines.text import split
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.erasing import scrub
from touchlog.store.journal import pruning, versions
from touchlog.store.journal.seen import SeenTouch, add_seen_touch
from touchlog.store.journal.versions import Version
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.reading.calls import LONGEST_CALL, TimedCall, calls_during, output_of, paths_touched_by
from touchlog.store.writing.policy import Policy
from touchlog.trees import Tree
from touchlog_adapters import diffs
from touchlog_adapters.events import Request, Touch

_ONE_WRITE = 1000  # ms
_NO_PERSONS_PAUSE = 250  # ms
_HOOKS_RUN_FOR = 1500  # ms after an edit's result


class Credited(NamedTuple):
    touches: list[int]
    """The new ones."""
    calls: list[TimedCall]
    lost: list[Version]
    """The versions that destroyed uncommitted work."""


class _Change(NamedTuple):
    version: Version
    difference: Difference | None
    """None unless the text is known before and after."""
    running: list[TimedCall]


class _Verdict(NamedTuple):
    call: TimedCall | None = None
    tie: Tie | None = None


def credit(db: Store, tree: Tree, until: int, policy: Policy) -> Credited:
    """Settle the versions from up to that time whose calls have ended.

    With `observe`, a change during just one call is also listed as `observed` by that.
    """
    return _Crediting(db, tree, policy).settle(until)


class _Crediting:
    def __init__(self, db: Store, tree: Tree, policy: Policy) -> None:
        self._db, self._tree, self._policy = db, tree, policy
        self._checkout = Checkout(tree.real)
        self._evidence = functools.cache(self._gather)
        self._running = functools.cache(lambda moment: running_at(db, tree, moment))
        self._editing = functools.cache(self._edits_at)

    def settle(self, until: int) -> Credited:
        db = self._db
        if self._policy.exclude:
            self._withhold_copies()
        by_name: dict[str, list[Version]] = defaultdict(list)
        for version in versions.open_versions(db, self._tree.real):
            by_name[version.name].append(version)
        if passing := [version.id for own in by_name.values() for version in self._passing(own)]:
            with briefly_writing(db):
                versions.drop_versions(db, passing)
        decided = [
            verdict
            for own in by_name.values()
            for verdict in self._decide([one for one in own if one.id not in passing], until)
        ]
        if not decided:
            return Credited([], [], [])
        calls = list(dict.fromkeys(verdict.call for _, verdict in decided if verdict.call))
        lost = lost_among(
            db, self._checkout, [(one.version, one.difference) for one, _ in decided if one.difference]
        )
        new: list[int] = []
        with briefly_writing(db):
            for change, verdict in decided:
                touch = self._add_touch(change, verdict, new)
                versions.settle_version(db, change.version._replace(touch=touch), change.version in lost)
        return Credited(new, calls, lost)

    def _withhold_copies(self) -> None:
        opened = versions.open_versions(self._db, self._tree.real)
        if copies := [version for version in opened if version.hash and self._may_be_copied_out(version)]:
            with scrub.overwriting(self._db), briefly_writing(self._db):
                pruning.withhold(self._db, self._tree.real, copies)

    def _may_be_copied_out(self, version: Version) -> bool:
        """The input of a call that names an excluded path is not stored. That of its scripts is read here."""
        calls = [call for call in self._running(version.at) if call.kind == "shell"]
        change = self._difference(version) if calls else None
        if change and not change.added:
            return False
        touch = Touch(version.name, "write", diff=change and "".join(f"+{line}" for line in change.added))
        scripts = (one for call in calls if (found := self._evidence(call)) for one in found.commands[1:])
        return any(not call.input for call in calls) or any(
            self._policy.may_be_copied_out(Request("shell", one.cwd, one.text), touch) for one in scripts
        )

    def _passing(self, own: list[Version]) -> Iterator[Version]:
        """The missing, empty and half-written states within one write."""
        is_begun = False
        """The file was emptied or made anew, and has only grown since."""
        for version, following in pairwise(own):
            pause = following.at - version.at
            is_in_call = not set(self._running(version.at)).isdisjoint(self._running(following.at))
            part = self._start_of(following, version) if is_in_call or pause <= _ONE_WRITE else None
            if part:
                change = self._difference(version)
                before = change.before.text if change and change.before else ""
                is_appended = bool(before) and part.startswith(before) and not is_begun
                is_cut = not part.endswith("\n") or (is_in_call and pause <= _NO_PERSONS_PAUSE)
                is_begun = not is_appended and (is_cut or (is_begun and pause <= _ONE_WRITE))
            else:
                is_begun = part is not None
            if is_begun:
                yield version

    def _start_of(self, whole: Version, part: Version) -> str | None:
        """The text of `part`, if `whole` begins with that."""
        if not part.mode:
            return "" if whole.mode else None
        start = version_file(self._db, self._checkout, part) if part.hash else None
        file = start and version_file(self._db, self._checkout, whole)
        return start.text if start and file and file.text.startswith(start.text) else None

    def _decide(self, own: list[Version], until: int) -> Iterator[tuple[_Change, _Verdict]]:
        """One file's versions. If it changed twice in a call, the command must tell which is its own."""
        changes = [_Change(version, self._difference(version), self._running(version.at)) for version in own]
        for change in (change for change in changes if change.version.at <= until):
            if any(until < (call.ended_at or 0) <= until + _ONE_WRITE for call in change.running):
                continue  # what one call destroyed is told at once, with one command for all of it
            ties = {call: tie for call in change.running if (tie := self._tie(call, change))}
            is_open = [
                one for one in change.running if one.status == "pending" and one.at > until - LONGEST_CALL
            ]
            if is_open and (not ties or not ties.keys().isdisjoint(is_open)):
                continue
            edit = self._edit_of(change.version)
            for call, tie in list(ties.items()):
                is_edited = edit and (edit.ended_at or math.inf) > call.at
                if tie.strength is Strength.NAMED and (
                    is_edited or self._changed_twice(call, change.version)
                ):
                    del ties[call]
            best = max((tie.strength for tie in ties.values()), default=None)
            winners = [_Verdict(call, tie) for call, tie in ties.items() if tie.strength == best]
            verdict = winners[0] if len(winners) == 1 else self._hook_behind(change)
            cause = verdict.tie.cause if verdict.tie else "unknown"
            maker = verdict.call.id if verdict.call and cause != "git" else None
            yield change._replace(version=change.version._replace(cause=cause, call=maker)), verdict

    def _tie(self, call: TimedCall, change: _Change) -> Tie | None:
        version = change.version
        if not change.difference or not (evidence := self._evidence(call)):
            return None
        is_from_git = "git" in call.input and self._is_from_git(change)
        tie = evidence.tie(version.name, change.difference, is_from_git)
        # A call that failed may never have come to the step that names the file.
        before = change.difference.before
        is_mostly_kept = before and len(change.difference.removed) * 2 < before.text.count("\n")
        is_doubtful = tie and tie.strength is Strength.NAMED and call.status != "ok" and is_mostly_kept
        return None if is_doubtful and call.status != "pending" else tie

    def _is_from_git(self, change: _Change) -> bool:
        """Whether the file is gone, or as the commit or the index has it."""
        after = change.difference and change.difference.after
        if not after or change.version.blob:
            return True
        staged = self._checkout.index([after.name]).get(after.name)
        blob = staged.entry.blob if staged else ""
        return any(blob_id(data, blob) == blob for data in stored_forms(after))

    def _changed_twice(self, call: TimedCall, version: Version) -> bool:
        own = versions.versions_at(self._db, self._tree.real, [version.name], call.at - _ONE_WRITE)
        during = [one for one in own if one.id != version.id and call in self._running(one.at)]
        return any(not (change := self._difference(one)) or change.is_real for one in during)

    def _hook_behind(self, change: _Change) -> _Verdict:
        """A formatter that an agent's hook runs on the file which it has just edited."""
        call, difference = self._edit_of(change.version), change.difference
        is_recent = call and change.version.at <= (call.ended_at or 0) + _HOOKS_RUN_FOR
        is_hook = is_recent and difference and difference.has_rewrites
        return _Verdict(call, Tie("formatter", Strength.WORDS)) if is_hook else _Verdict()

    def _edit_of(self, version: Version) -> TimedCall | None:
        return self._editing(version.at).get(self._checkout.path(version.name))

    def _edits_at(self, moment: int) -> dict[str, TimedCall]:
        """By their real paths, the files that edit tools were changing, or had just changed."""
        calls = calls_during(self._db, moment - _HOOKS_RUN_FOR, moment + CLOCK_TICK)
        return {
            os.path.realpath(path): call
            for call in sorted(calls, key=lambda call: call.at)
            if call.kind == "edit" and not call.other_store
            for path in paths_touched_by(self._db, [call.id])
        }

    def _gather(self, call: TimedCall) -> Evidence | None:
        if not (command := command_of(call)):
            return None
        return Evidence(call, command, output_of(self._db, call.id), self._tree, self._policy.excludes)

    def _difference(self, version: Version) -> Difference | None:
        with suppress(UnusableFileError):
            if version.follows:
                after = kept_file(self._db, self._checkout, version)
                return difference(file_before(self._db, self._checkout, version), after)
        return None

    def _add_touch(self, change: _Change, verdict: _Verdict, new: list[int]) -> int | None:
        """Throwing work away only fills in a touch that the record has. An observed one gives no credit."""
        (call, tie), path = verdict, os.path.join(self._tree.root, change.version.name)
        if not tie and self._policy.observe and len(change.running) == 1:
            call = None if self._editing(change.version.at) else change.running[0]
        if not call or not change.difference or (tie and call.kind == "edit"):
            return None
        is_recorded = tie and tie.cause == "discard" and path in paths_touched_by(self._db, [call.id])
        if tie and tie.cause not in ("edit", "formatter", "fixer") and not is_recorded:
            return None
        before, after = change.difference.before, change.difference.after
        texts = [split(file.text) if file and not file.is_binary else [] for file in (before, after)]
        added, removed = diffs.count(diff_between(*texts))
        touch = SeenTouch(
            path=path,
            op=FileEdit(before, after).op if tie else "write",
            via="shell" if tie else "observed",
            confidence="confirmed" if tie and tie.strength is Strength.EXACT else "likely",
            added=added,
            removed=removed,
        )
        number, is_new = add_seen_touch(self._db, call, touch)
        if is_new:
            new.append(number)
        return number if tie else None
