"""Find what made each new version. Time alone never does: people save while commands run."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from touchlog.history.candidates import CLOCK_TICK, running_at
from touchlog.history.commands import command_of
from touchlog.history.versions import file_before, version_file
from touchlog.journal.evidence import Difference, Evidence, Strength, Tie, difference
from touchlog.journal.losses import lost_among
from touchlog.lines.diffs import diff_between
from touchlog.lines.text import split
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.settings.known_agents import current_registry
from touchlog.store.connection import Store
from touchlog.store.journal import versions
from touchlog.store.journal.seen import SeenTouch, add_seen_touch
from touchlog.store.journal.versions import Version
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.reading.calls import TimedCall, calls_during, output_of, paths_touched_by
from touchlog.trees import Tree
from touchlog_adapters import diffs

_ONE_WRITE = 1000  # ms
_HOOKS_RUN_FOR = 1500  # ms after an edit's result
_LONGEST_WAIT = 3_600_000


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


def credit(
    db: Store, tree: Tree, until: int, hides: Callable[[str], bool], observes: bool = False
) -> Credited:
    """Settle the versions from up to that time whose calls have ended.

    With `observes`, a change during just one call is also listed as `observed` by that.
    """
    return _Crediting(db, tree, hides, observes).settle(until)


class _Crediting:
    def __init__(self, db: Store, tree: Tree, hides: Callable[[str], bool], observes: bool) -> None:
        self._db, self._tree, self._hides, self._observes = db, tree, hides, observes
        self._checkout = Checkout(tree.real)
        self._evidence = functools.cache(self._gather)
        self._running = functools.cache(lambda moment: running_at(db, tree, moment))
        self._editing = functools.cache(self._edits_at)

    def settle(self, until: int) -> Credited:
        db = self._db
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
        settled = [(change, self._with_cause(change.version, verdict)) for change, verdict in decided]
        lost = lost_among(db, self._checkout, [(v, c.difference) for c, v in settled if c.difference])
        new: list[int] = []
        with briefly_writing(db):
            for (change, verdict), (_, version) in zip(decided, settled, strict=True):
                touch = self._add_touch(change, verdict, new)
                versions.settle_version(db, version._replace(touch=touch), version in lost)
        return Credited(new, calls, lost)

    def _passing(self, own: list[Version]) -> Iterator[Version]:
        """The missing, empty and half-written states within one write."""
        for version, following in pairwise(own):
            is_soon = following.at - version.at <= _ONE_WRITE
            if not following.mode or not (
                is_soon or set(self._running(version.at)) & set(self._running(following.at))
            ):
                continue
            if not version.mode:
                yield version
            elif version.hash and (change := self._difference(version)) and change.after:
                whole, part = version_file(self._db, self._checkout, following), change.after.text
                grew = change.before and change.before.text and part.startswith(change.before.text)
                is_cut = not part.endswith("\n") or (
                    change.before and change.before.text and bool(self._running(version.at))
                )
                if whole and whole.text.startswith(part) and not grew and (not part or is_cut):
                    yield version

    def _decide(self, own: list[Version], until: int) -> Iterator[tuple[_Change, _Verdict]]:
        """One file's versions. If it changed twice in a call, the command must tell which is its own."""
        changes = [_Change(version, self._difference(version), self._running(version.at)) for version in own]
        for change in (change for change in changes if change.version.at <= until):
            ended = [call for call in change.running if call.status != "pending"]
            ties = {call: tie for call in change.running if (tie := self._tie(call, change))}
            is_open = [
                call for call in change.running if call not in ended and call.at > until - _LONGEST_WAIT
            ]
            if is_open and (not ties or not ties.keys().isdisjoint(is_open)):
                continue
            is_edited = os.path.join(self._tree.real, change.version.name) in self._editing(change.version.at)
            for call, tie in list(ties.items()):
                if tie.strength is Strength.NAMED and (
                    is_edited or self._changed_twice(call, change.version)
                ):
                    del ties[call]
            best = max((tie.strength for tie in ties.values()), default=None)
            winners = [_Verdict(call, tie) for call, tie in ties.items() if tie.strength == best]
            yield change, winners[0] if len(winners) == 1 else self._hook_behind(change)

    def _tie(self, call: TimedCall, change: _Change) -> Tie | None:
        version = change.version
        if not change.difference or not (evidence := self._evidence(call)):
            return None
        is_staged = self._checkout.status.get(version.name, "  ")[1] == " " if "git" in call.input else False
        return evidence.tie(
            version.name, change.difference, bool(version.blob) or not version.mode or is_staged
        )

    def _changed_twice(self, call: TimedCall, version: Version) -> bool:
        own = versions.versions_at(self._db, self._tree.real, [version.name], call.at - _ONE_WRITE)
        during = [one for one in own if one.id != version.id and call in self._running(one.at)]
        return any(not (change := self._difference(one)) or change.is_real for one in during)

    def _hook_behind(self, change: _Change) -> _Verdict:
        """A formatter that an agent's hook runs on the file which it has just edited."""
        call = self._editing(change.version.at).get(os.path.join(self._tree.real, change.version.name))
        if (
            call
            and change.difference
            and change.difference.has_rewrites
            and change.version.at <= (call.ended_at or 0) + _HOOKS_RUN_FOR
        ):
            return _Verdict(call, Tie("formatter", Strength.WORDS))
        return _Verdict()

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
        command = command_of(current_registry(), call)
        return (
            Evidence(call, command, output_of(self._db, call.id), self._tree, self._hides)
            if command
            else None
        )

    def _difference(self, version: Version) -> Difference | None:
        with suppress(UnusableFileError):
            after = version_file(self._db, self._checkout, version)
            if version.follows and (after or not version.mode):
                return difference(file_before(self._db, self._checkout, version), after)
        return None

    def _with_cause(self, version: Version, verdict: _Verdict) -> Version:
        if not verdict.call or not verdict.tie:
            return version._replace(cause="unknown")
        cause = verdict.tie.cause
        return version._replace(cause=cause, call=None if cause == "git" else verdict.call.id)

    def _add_touch(self, change: _Change, verdict: _Verdict, new: list[int]) -> int | None:
        """Throwing work away leaves no touch, and an observed one gives no credit."""
        (call, tie), via = verdict, "shell"
        if not tie and self._observes and len(change.running) == 1 and not self._editing(change.version.at):
            call, via = change.running[0], "observed"
        elif not tie or tie.cause not in ("edit", "formatter", "fixer"):
            return None
        if not call or not change.difference or (tie and call.kind == "edit"):
            return None
        before, after = change.difference.before, change.difference.after
        texts = [split(file.text) if file and not file.is_binary else [] for file in (before, after)]
        added, removed = diffs.count(diff_between(*texts))
        touch = SeenTouch(
            path=os.path.join(self._tree.root, change.version.name),
            op="write"
            if via == "observed"
            else "modify"
            if before and after
            else "create"
            if after
            else "delete",
            via=via,
            confidence="confirmed" if tie and tie.strength is Strength.EXACT else "likely",
            added=added,
            removed=removed,
        )
        number, is_new = add_seen_touch(self._db, call, touch)
        new += [number] * is_new
        return number if tie else None
