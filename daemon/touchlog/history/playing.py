"""Play a file's steps into a weave, from a committed text to what the disk has now.

Between the recorded changes, people edit too. Whenever the file's whole text is known, whatever differs from
the weave is put down to nobody.
"""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from touchlog.history.played import Committed, Doubt, Played, Sources, unowned_hunks
from touchlog.history.records import RecordPlayer
from touchlog.history.state import FileState
from touchlog.history.steps import CLOCK_TICK, Acted, Moved, Recorded, Seen, Step, Watched
from touchlog.lines import choosing
from touchlog.lines.align import aligned
from touchlog.lines.meaning import is_nested_anew
from touchlog.lines.strays import is_distinctive
from touchlog.lines.text import File, lines_for
from touchlog.lines.weave import NOBODY, REWRITING, Line, Maker, Way
from touchlog.store.reading.calls import LONGEST_CALL
from touchlog.store.reading.changes import Change

_RECORDED_LATE = 2000  # ms; some agents time a call only as it ends
_WORD = re.compile(r"\b[^\W\d_]{2,}")
_WAYS = {
    "edit": Way.EDIT,
    "formatter": Way.FORMATTER,
    "fixer": Way.FIXER,
    "discard": Way.DISCARD,
    "stash": Way.STASH,
    "git": Way.GIT,
    "act": Way.GIT,
}


class Player:
    """`now` is the file at the end, as far as that is known. Of `commits` the lines are noted."""

    def __init__(
        self,
        steps: Sequence[Step],
        sources: Sources,
        now: File | None,
        commits: Collection[str] = (),
        is_sketch: bool = False,
    ) -> None:
        self._state = FileState()
        self._records = RecordPlayer(self._state, steps, sources, now, is_sketch)
        self.played, self._weave = self._state.played, self._state.weave
        self._steps, self._sources, self._commits = steps, sources, commits
        self._number = 0
        self._early: set[int] = set()
        """The numbers of the recorded steps that were played where the journal saw them."""
        self._is_watched = False
        self._has_version = False
        """Within this watch. From then on the journal has each change, also those that git makes."""

    def play(self) -> Played:
        for number, step in enumerate(self._steps):
            self._number = number
            match step:
                case Recorded() if self._number not in self._early:
                    self._records.play(number, step)
                case Seen():
                    self._play_version(step)
                case Moved():
                    self._play_move(step)
                case Acted():
                    self.act(step)
                case Watched(_, True):
                    self._begin_watch()
                case Watched():
                    self._end_watch()
        return self.played

    def see(self, file: File | None) -> None:
        self._state.see(file)

    def _play_move(self, step: Moved) -> None:
        if found := self._sources.head(step):
            head, file = found
            before, on_disk = self._weave.committed, self._state.file
            lines = self._state.loom.commit(lines_for(file), head.is_new)
            self._state.remember(self._weave.file())
            if self._state.is_known and self._has_version:  # a reset can move HEAD and leave the file
                self._state.see(on_disk, Maker(Way.GIT))
            self._state.staged = None
            self._state.is_blank &= file is None
            if head.sha in self._commits:
                self.played.commits[head.sha] = Committed(lines, before)

    def _begin_watch(self) -> None:
        """A watch begins with a version of each file that is not as it was committed."""
        following = self._steps[self._number + 1 : self._number + 2]
        if not any(isinstance(step, Seen) and not step.version.follows for step in following):
            self._state.see(self._weave.file(self._weave.committed))
        self._is_watched = self._state.is_known = True

    def _end_watch(self) -> None:
        self._is_watched = self._has_version = self._state.is_known = False

    def _play_version(self, step: Seen) -> None:
        version, change = step
        if change:
            self._state.note(change)
        if not self._sources.is_kept(step):
            self._state.is_known = False
            if change:
                self.played.doubts[change.id] = Doubt.TEXT
            return
        file = self._sources.file(step)
        was_known, self._state.is_known = self._state.is_known, self._state.is_known and version.follows
        if was_known and (file or not self._has_left(version.name)):
            self._play_records_in(file, version.at)
        if not file and self._has_left(version.name):
            self._state.is_known = was_known
            return
        way = _WAYS.get(version.cause or "") or (Way.GIT if version.blob else None)
        maker = Maker(way) if way is Way.GIT else None
        if way in REWRITING and change and self._is_no_formatting(file, change, version.at):
            way = None
        if way and change and self._state.is_known:
            maker = Maker(way, change.id, self._state.overwritten_by(change))
        elif way is Way.EDIT and change:
            self.played.doubts[change.id] = Doubt.TEXT
        if self._state.is_known:
            self._state.unconfirmed = []
        first, old, lines = self._weave.steps + 1, self._state.file, self._weave.present
        self._state.see(file, maker)
        if way is Way.EDIT and change and file and self._weave.steps >= first:
            new = [line.text if line.added_by.step >= first else "" for line in self._weave.present]
            self._state.trace(change, self._sources.origins(step, new))
        elif version.cause == "unknown" and self._state.is_known and old and file and file.text:
            self._seal(lines, old if version.blob else None)
        self.played.times.update(dict.fromkeys(range(first, self._weave.steps + 1), version.at))
        self._state.is_known = self._has_version = self._is_watched
        if change and version.cause in ("claim", "unclaim"):
            self._settle(change, is_claim=version.cause == "claim")

    def _seal(self, before: list[Line], stashed: File | None) -> None:
        """A person has removed a few words of an agent's. If those come again, the person has typed them."""
        gone = [line for line in before if line.author and line.removed_by and not line.removed_by.added]
        gone = [line for line in gone if not self._weave.is_committed(line)]
        is_short = bool(gone) and not is_distinctive([line.text for line in gone])
        for line in gone if is_short and not (stashed and self._sources.is_in_git(stashed)) else ():
            line.is_sealed = True

    def _is_no_formatting(self, file: File | None, change: Change, at: int) -> bool:
        """A hook runs after its edit and adds no words, and no formatter moves a line to another block."""
        is_before_edit = any(
            isinstance(step, Recorded) and step.change.call == change.call and step.change.via == "tool"
            for number, step in enumerate(self._steps[self._number :], self._number)
            if number not in self._early
        )
        if is_before_edit or not file or not (old := self._state.file):
            return is_before_edit
        if change.id < 0:  # a hook's, which leaves no touch
            has_new_words = not set(_WORD.findall(old.text)) >= set(_WORD.findall(file.text))
            if has_new_words or not self._is_tied_to_edit(file, change, at):
                return True
        return is_nested_anew(old, file)

    def _is_tied_to_edit(self, file: File, edit: Change, at: int) -> bool:
        """Whether it lays out the edit's own lines or, before the call has ended, several places."""
        present, i, j = self._weave.present, 0, 0
        places: list[list[Line]] = []
        for a, b, size in aligned(self._weave.texts, lines_for(file)):
            places += [present[i:a] or present[i - 1 : i + 1]] if a > i or b > j else []
            i, j = a + size, b + size
        own = {number for number, change in self.played.changes.items() if change.call == edit.call}
        is_own = any(line.added_by.change in own for place in places for line in place)
        return is_own or (len(places) > 1 and at <= edit.at)

    def _has_left(self, name: str) -> bool:
        return self._state.file is not None and self._state.file.name != name

    def _play_records_in(self, file: File | None, at: int) -> None:
        """A call's record is timed by its end, and so comes after the version that it made."""
        for number in range(self._number + 1, len(self._steps)):
            step = self._steps[number]
            if file == self._state.file or step.order[0] > (at + LONGEST_CALL) * 1000:
                break
            if not isinstance(step, Recorded) or number in self._early:
                continue
            if self._may_have_made(step.change, at) and self._records.shows(step, file, at):
                self._early.add(number)
                self._records.play(number, step)
                if file == self._state.file and self._state.is_known:
                    self.played.doubts.pop(step.change.id, None)
                if not file:
                    break

    def _may_have_made(self, change: Change, at: int) -> bool:
        """A version that is older than a call is not that call's if another one came while it ran."""
        start, end = change.started_at - CLOCK_TICK, change.at + CLOCK_TICK
        if not at < start <= at + _RECORDED_LATE:
            return at >= start
        later = (step.version.at for step in self._steps[self._number :] if isinstance(step, Seen))
        return next((one for one in later if one >= start), math.inf) > end

    def _settle(self, change: Change, is_claim: bool) -> None:
        """A person said whose the uncommitted changes are, or that they are not this change's."""
        weave = self._weave
        if is_claim:
            weave.reassign(
                self.played.unowned_during(change.started_at, change.at) or unowned_hunks(weave), change.id
            )
            for hunk in weave.hunks_of([change.id]):
                hunk.way = Way.EDIT
        else:
            weave.reassign(weave.hunks_of([change.id]), NOBODY)
        self.played.doubts.pop(change.id, None)

    def act(self, step: Acted) -> None:
        """It is made again, so that among equal lines the very same ones go and come back."""
        weave, hunks = self._weave, self._weave.hunks_of(step.changes)
        is_undo = step.act.kind == "undo"
        self._state.before_undo = [self._state.file] if is_undo else []
        with suppress(choosing.BlockedError):
            before = weave.present
            if is_undo:
                chosen = choosing.without(weave, before, hunks, self.played.undone)
            else:
                chosen = self.played.redone(before, hunks)
            self._state.choose(weave.in_order(choosing.named(weave, chosen)), Maker(Way.GIT))
            if is_undo:
                self.played.before_undo[frozenset(hunks), frozenset(weave.present)] = before
                for line in set(before) ^ set(weave.present):
                    line.is_sealed = True
        for change in step.changes:
            self.played.undone.pop(change, None)
        if is_undo:
            self.played.undone.update(dict.fromkeys(step.changes, step))
