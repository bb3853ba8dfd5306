"""Play a file's steps into a weave, from a committed text to what the disk has now.

Between the recorded changes, people edit too. Whenever the file's whole text is known, whatever differs from
the weave is put down to nobody. In between, its text is only presumed, and a change that rests on that
is marked with a `Doubt`.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

from touchlog.history import edits as editing
from touchlog.history.steps import Acted, Moved, Recorded, Seen, Step, Watched
from touchlog.history.unplaced import leave_unplaced
from touchlog.lines import choosing
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, joined, lines_for, plain, restyled, split
from touchlog.lines.weave import NOBODY, Hunk, Line, Maker, Way, Weave
from touchlog.lines.weaving import Loom
from touchlog.repos.heads import Head
from touchlog.store.exact import ExactText
from touchlog.store.reading.changes import Change
from touchlog_adapters.bounded import keep_recent

_RECORDED_LATE = 2000  # ms; some agents time a call only as it ends
_REMEMBERED_TEXTS = 32
_WAYS = {
    "edit": Way.EDIT,
    "formatter": Way.FORMATTER,
    "fixer": Way.FIXER,
    "discard": Way.DISCARD,
    "stash": Way.STASH,
    "git": Way.GIT,
    "act": Way.GIT,
}


class Doubt(Enum):
    """Why a change's text is only presumed."""

    TEXT = "the exact text of a change to it is not known"
    OVERWRITTEN = "it was overwritten, and the exact text before that is not known"
    REPLACED = "a command replaced text in it, and the exact text before that is not known"
    DELETED = "it was deleted, and its exact text before that is not known"
    DISCARDED = "lines that no record shows may have been thrown away with it"


class Committed(NamedTuple):
    """The file in one commit."""

    lines: list[Line]
    before: frozenset[Line]


class Sources(Protocol):
    """What the steps refer to."""

    def exact(self, step: Recorded) -> ExactText | None: ...

    def head(self, step: Moved) -> tuple[Head, File | None] | None:
        """None if git lacks the text."""

    def file(self, step: Seen) -> File | None: ...

    def is_kept(self, step: Seen) -> bool: ...

    def is_formatter(self, step: Recorded) -> bool: ...

    def earlier_authors(self, step: Recorded, lines: list[str]) -> dict[int, int]:
        """By their indexes, those lines of an overwrite that are older than it, each with its author."""


@dataclass
class Played:
    loom: Loom = field(default_factory=Loom)
    changes: dict[int, Change] = field(default_factory=dict)
    doubts: dict[int, Doubt] = field(default_factory=dict)
    likely: set[int] = field(default_factory=set)
    """The changes that may not be the author of each of their lines."""
    unplaced: dict[int, Recorded] = field(default_factory=dict)
    """The changes whose lines are known only by their text."""
    undone: dict[int, Acted] = field(default_factory=dict)
    bases: dict[int, frozenset[Line]] = field(default_factory=dict)
    """By a change's id, the lines that were committed when it was made."""
    commits: dict[str, Committed] = field(default_factory=dict)
    times: dict[int, int] = field(default_factory=dict)
    """By a step's number in the weave, when the journal saw it."""

    @property
    def weave(self) -> Weave:
        return self.loom.weave


class Player:
    """`now` is the file at the end, as far as that is known. Of `commits` the lines are noted."""

    def __init__(
        self,
        steps: Sequence[Step],
        sources: Sources,
        now: File | None,
        commits: Collection[str] = (),
        is_sketch: bool = False,
    ):
        self._is_sketch = is_sketch
        self.played = Played()
        self._steps, self._sources, self._now, self._commits = steps, sources, now, commits
        self._loom, self._weave = self.played.loom, self.played.weave
        self._file: File | None = None
        self._number = 0
        self._early: set[int] = set()
        """The numbers of the recorded steps that were played where the journal saw them."""
        self._is_watched = self._is_known = self._is_blank = False
        """`_is_known`: the journal vouches for the text. `_is_blank`: it exists, with an unknown text."""
        self._unconfirmed: list[int] = []
        """Changes that did what the weave says, and no more, if the next whole text holds no surprise."""
        self._formatter = NOBODY
        self._staged: list[Line] | None = None
        self._states: dict[File | None, list[Line]] = {}
        self._before_undo: list[File | None] = []
        self._deleted: Change | None = None

    def play(self) -> Played:
        for number, step in enumerate(self._steps):
            self._number = number
            match step:
                case Recorded() if self._number not in self._early:
                    self._play_record(step)
                case Seen():
                    self._play_version(step)
                case Moved():
                    self._play_move(step)
                case Acted():
                    self.act(step)
                case Watched(_, begins):
                    self._begin_watch() if begins else self._end_watch()
        return self.played

    def see(self, file: File | None, maker: Maker | None = None) -> None:
        """The file is known to have been like this."""
        known, is_changed = len(self._weave.hunks), file != self._file
        if not maker:
            is_put_back = file in self._before_undo
            maker = Maker(Way.FORMATTER, self._formatter) if self._formatter else Maker()
            maker = Maker(Way.GIT) if is_put_back else maker
        if file and self._file and file.name != self._file.name and maker.way is Way.UNKNOWN:
            self._change(None, maker)  # it may be another file, so its lines must show that they are the same
        is_made_anew = maker.way in (Way.EDIT, Way.FORMATTER, Way.FIXER)
        earlier = self._states.get(file) if is_changed and not is_made_anew else None
        if earlier and (maker.way is Way.GIT or not any(map(self._is_barred, earlier))):
            self._choose(earlier, maker)
        else:
            self._change(file, maker)
        if any(not hunk.is_rewrite for hunk in self._weave.hunks[known:]):
            self.played.doubts.update(dict.fromkeys(self._unconfirmed, Doubt.TEXT))
        self._unconfirmed, self._formatter, self._is_blank = [], NOBODY, False
        for change in [change for change in self.played.undone if is_changed and self._is_in_effect(change)]:
            del self.played.undone[change]

    def _is_barred(self, line: Line) -> bool:
        return line.is_sealed and not line.is_present and line not in self._weave.committed

    def _is_in_effect(self, change: int) -> bool:
        return any(line.is_present for hunk in self._weave.hunks_of([change]) for line in hunk.written)

    def _change(self, file: File | None, maker: Maker, last: int = 0) -> None:
        if file != self._file:
            self._loom.change(lines_for(file), maker, last)
            self._remember(file)

    def _choose(self, lines: list[Line], maker: Maker) -> None:
        self._loom.choose(lines, maker)
        self._remember(self._weave.file())

    def _remember(self, file: File | None) -> None:
        self._file = file
        if file and file.text:  # any empty file is like any other
            keep_recent(self._states, file, self._weave.present, _REMEMBERED_TEXTS)

    def _note(self, change: Change) -> None:
        self.played.changes[change.id] = change
        self.played.bases.setdefault(change.id, self._weave.committed)

    # git, the journal and our acts

    def _play_move(self, step: Moved) -> None:
        if found := self._sources.head(step):
            head, file = found
            before = self._weave.committed
            lines = self._loom.commit(lines_for(file), head.is_new)
            self._remember(self._weave.file())
            self._staged = None
            self._is_blank &= file is None
            if head.sha in self._commits:
                self.played.commits[head.sha] = Committed(lines, before)

    def _begin_watch(self) -> None:
        """A watch begins with a version of each file that is not as it was committed."""
        following = self._steps[self._number + 1 : self._number + 2]
        if not any(isinstance(step, Seen) and not step.version.follows for step in following):
            self.see(self._weave.file(self._weave.committed))
        self._is_watched = self._is_known = True

    def _end_watch(self) -> None:
        self._is_watched = self._is_known = False

    def _play_version(self, step: Seen) -> None:
        version, change = step
        if change:
            self._note(change)
        if not self._sources.is_kept(step):
            self._is_known = False
            self.played.doubts.update({change.id: Doubt.TEXT} if change else {})
            return
        file = self._sources.file(step)
        if self._is_known and (file or not self._has_left(version.name)):
            self._play_records_in(file, version.at)
        if not file and self._has_left(version.name):
            return
        way = _WAYS.get(version.cause or "") or (Way.GIT if version.blob else None)
        maker = Maker(way) if way is Way.GIT else None
        if way and change and self._is_known and version.follows:
            maker = Maker(way, change.id)
        elif way is Way.EDIT and change:
            self.played.doubts[change.id] = Doubt.TEXT
        if self._is_known and version.follows:
            self._unconfirmed = []
        first = self._weave.steps + 1
        self.see(file, maker)
        self.played.times.update(dict.fromkeys(range(first, self._weave.steps + 1), version.at))
        self._is_known = self._is_watched
        if change and version.cause in ("claim", "unclaim"):
            self._settle(change, is_claim=version.cause == "claim")

    def _has_left(self, name: str) -> bool:
        return self._file is not None and self._file.name != name

    def _play_records_in(self, file: File | None, at: int) -> None:
        """A call's record is timed by its end, and so comes after the version that it made."""
        for number in range(self._number + 1, len(self._steps)):
            step = self._steps[number]
            if file == self._file or step.order[0] > (at + 3_600_000) * 1000:
                break
            if not isinstance(step, Recorded) or number in self._early:
                continue
            if step.change.started_at <= at + _RECORDED_LATE and self._shows(step, file):
                self._early.add(number)
                self._play_record(step)
                if file == self._file:
                    self.played.doubts.pop(step.change.id, None)
                if not file:
                    break

    def _shows(self, step: Recorded, file: File | None) -> bool:
        """Whether a version holds what the record spells out."""
        if step.is_elsewhere or step.op in ("stage", "discard"):
            return False
        if step.op == "delete" or file is None:
            is_moved = self._file is not None and step.from_name == self._file.name
            return file is None and (step.op == "delete" or is_moved)
        if step.op == "chmod":
            return (
                self._file is not None
                and step.is_executable == file.is_executable != self._file.is_executable
            )
        if step.from_name:
            return file.name == step.name and (not self._file or self._file.name != step.name)
        if self._is_left_to_journal(step):
            return False
        exact, old = self._text_of(step), self._file.text if self._file else ""
        new = exact.after if exact.after is not None else editing.edited(exact.before or old, exact.edits)
        if (
            new is None
            or (exact.after is None and not exact.edits)
            or (self._file and plain(new) == plain(old))
        ):
            return False
        if plain(new) == plain(file.text):
            return True
        base, made, seen = ("".join(map(gist, split(text))) for text in (exact.before or old, new, file.text))
        changed = {gist(line) for line in set(split(exact.before or old)) ^ set(split(new))} - {""}
        shown = [seen.count(key) != base.count(key) for key in changed if made.count(key) != base.count(key)]
        return sum(shown) * 2 > len(shown)

    def _settle(self, change: Change, is_claim: bool) -> None:
        """A person said whose the uncommitted changes are, or that they are not this change's."""
        weave = self._weave
        if is_claim:
            weave.reassign(unowned_hunks(weave), change.id)
            for hunk in weave.hunks_of([change.id]):
                hunk.way = Way.EDIT
        else:
            weave.reassign(weave.hunks_of([change.id]), NOBODY)
        self.played.doubts.pop(change.id, None)

    def act(self, step: Acted) -> None:
        """It is made again, so that among equal lines the very same ones go and come back."""
        weave, hunks = self._weave, self._weave.hunks_of(step.changes)
        is_undo = step.act.kind == "undo"
        self._before_undo = [self._file] if is_undo else []
        with suppress(choosing.BlockedError):
            before = weave.present
            if is_undo:
                chosen = choosing.without(weave, before, hunks, self.played.undone)
            else:
                chosen = choosing.with_hunks(weave, before, hunks)
            self._choose(weave.in_order(choosing.named(weave, chosen)), Maker(Way.GIT))
            for line in set(before) ^ set(weave.present) if is_undo else ():
                line.is_sealed = True
        for change in step.changes:
            self.played.undone.pop(change, None)
        self.played.undone.update(dict.fromkeys(step.changes, step) if is_undo else {})

    # Records

    def _play_record(self, step: Recorded) -> None:
        change = step.change
        if step.op == "stage":
            self._staged = self._weave.present
            return None
        if step.op == "discard":
            return self._discard(step)
        self._note(change)
        exact = self._text_of(step)
        if step.is_elsewhere:
            return self._leave_unplaced(step, exact)
        is_known = self._is_known or exact.before is not None
        if exact.before is not None:
            self.see(self._with_text(step.from_name or step.name, restyled(exact.before, self._models())))
        if step.op == "delete":
            if not is_known:
                self.played.doubts[change.id] = Doubt.DELETED
                self.played.doubts.update(dict.fromkeys(self._unconfirmed, Doubt.DELETED))
            self._unconfirmed, self._deleted = [], change
            self._loom.strays.clear()
            return self._change(None, Maker(Way.EDIT, change.id))
        if not self._file and step.op in ("rename", "chmod"):
            self._presume(step.from_name or step.name, self._text_before(self._number))
        if self._file and step.op in ("rename", "chmod"):
            is_executable = step.is_executable if step.op == "chmod" else self._file.is_executable
            self._change(
                File(step.name, self._file.text, is_executable),
                Maker(Way.EDIT, change.id) if change.id else Maker(Way.GIT),
            )
        if self._is_left_to_journal(step):
            return None
        if exact.after is not None:
            self._overwrite(step, exact, exact.after, is_known)
        elif exact.edits:
            self._edit(step, exact, is_known)
        elif step.op not in ("rename", "chmod") and not self._is_known:
            self._change_unseen(step)
        return None

    def _is_left_to_journal(self, step: Recorded) -> bool:
        """A command's diff only suggests what it does, and the journal's versions say what it did."""
        return self._is_known and step.change.via != "tool" and not self._sources.exact(step)

    def _text_of(self, step: Recorded) -> ExactText:
        exact, shown = self._sources.exact(step), editing.text_in_diff
        is_partial = exact is not None and exact.before is None and exact.after is None
        if self._is_sketch and is_partial and any(edit.line for edit in shown(step.change).edits):
            return shown(step.change)  # whole lines, with their numbers
        return exact or shown(step.change)

    def _overwrite(self, step: Recorded, exact: ExactText, after: str, is_known: bool) -> None:
        change, doubts = step.change, self.played.doubts
        if not is_known and (edits := exact.edits or editing.text_in_diff(change).edits):
            # The whole result may hold a person's lines too, so only the edits say what the change did.
            before = editing.unedited(after, edits)
            is_same = before is not None and self._file and _gists(before) == _gists(self._file.text)
            if before is not None and not is_same:
                self.see(self._with_text(step.name, restyled(before, self._models())))
            is_known = before is not None and bool(is_same or exact.edits)
            if before is not None and not is_known:
                doubts[change.id], is_known = Doubt.OVERWRITTEN, True
        deleted = self._deleted if not self._file else None
        overwritten = deleted.id if deleted and deleted.session_id == change.session_id else None
        is_new = not self._file and step.op == "create" and overwritten not in doubts
        keeps_endings = exact.before is not None and exact.before != plain(exact.before)
        is_replaced = (
            not is_known and self._now and set(split(after)).isdisjoint(split(plain(self._now.text)))
        )
        if not keeps_endings and not is_replaced and step.change.via == "tool":
            after = restyled(after, self._models()[::-1])
        if not self._sources.exact(step):
            doubts[change.id] = Doubt.TEXT
        has_no_past = self._is_blank or (
            not self._file
            and (
                step.op == "modify"
                or (overwritten in doubts and not self._weave.hunks_of([overwritten or 0]))
            )
        )
        last = editing.lines_below(self._file.text, after, exact.edits) if self._file else 0
        known = len(self._weave.hunks)
        self._write(step, after, last, overwritten)
        if not is_known and not is_new:
            doubts.setdefault(change.id, Doubt.TEXT if has_no_past else Doubt.OVERWRITTEN)
            self.played.likely.add(change.id)
        if (not is_known and not is_new) or step.op != "modify":
            self._credit_older_lines(step, self._weave.hunks[known:], has_no_past, is_known)
        self._is_blank = False

    def _credit_older_lines(
        self, step: Recorded, hunks: list[Hunk], has_no_past: bool, is_known: bool
    ) -> None:
        """An overwrite records only the new text. If what it replaced is unknown, none of that is its own."""
        weave, written = self._weave, {line for hunk in hunks if not hunk.is_rewrite for line in hunk.written}
        earlier = self._sources.earlier_authors(step._replace(op="create") if is_known else step, weave.texts)
        for number, line in enumerate(weave.present):
            if line in written and not line.text.startswith("\0"):
                line.author = earlier.get(number, NOBODY if has_no_past and not earlier else line.author)

    def _edit(self, step: Recorded, exact: ExactText, is_known: bool) -> None:
        change, edits, doubts = step.change, exact.edits, self.played.doubts
        is_appended = all(edit.where == "end" for edit in edits)
        if is_appended and not self._file and (before := self._appended_to(edits)):
            self._presume(step.name, before)
        after = self._edited(edits) if self._file or is_appended else None
        if after is None and self._is_known and all(edit.if_present for edit in edits):
            return None  # it found nothing to replace
        if after is None and self._is_sketch:
            lines = editing.sketched(split(self._file.text) if self._file else [], edits)
            self._presume(step.name, joined(lines)) if lines else None
            after = self._edited(edits)
        if after is None and (before := self._text_before(self._number)) is not None:
            self._presume(step.name, before)
            after = self._edited(edits)
            if not editing.covers_lines(before, edits):  # the rest of the line may have changed since
                doubts[change.id] = Doubt.TEXT
                self.played.likely.add(change.id)
        if after is None and self._file and (before := editing.grafted(self._file.text, edits)) is not None:
            self._presume(step.name, before)
            after = self._edited(edits)
        if after is None and not self._file and (before := self._committed_later(edits)) is not None:
            self._presume(step.name, before)
            after = self._edited(edits)
        if after is None:
            doubts[change.id] = Doubt.TEXT
            return self._leave_unplaced(step, exact)
        before = self._file.text if self._file else ""
        is_searching = any(edit.if_present or edit.where not in ("once", "lines", "end") for edit in edits)
        if not self._sources.exact(step):
            doubts[change.id] = Doubt.TEXT
        elif not is_known and before != after and any(edit.if_present for edit in edits):
            doubts[change.id] = Doubt.REPLACED
        elif is_searching and not is_known:
            self._unconfirmed.append(change.id)
        return self._write(step, after, editing.lines_below(before, after, edits))

    def _edited(self, edits: editing.Edits) -> str | None:
        return editing.edited(self._file.text if self._file else "", edits, self._now and self._now.text)

    def _write(self, step: Recorded, text: str, last: int, overwritten: int | None = None) -> None:
        # What an older release saw on the disk was a formatter's work, mixed with whatever else changed.
        way = Way.FORMATTER if step.change.from_disk and self._sources.is_formatter(step) else Way.EDIT
        self._change(self._with_text(step.name, text), Maker(way, step.change.id, overwritten), last)

    def _change_unseen(self, step: Recorded) -> None:
        """No record has its text, so the next whole text must tell."""
        if self._sources.is_formatter(step):
            self._formatter = step.change.id
            return
        self._unconfirmed.append(step.change.id)
        if not self._file:  # empty, as after `touch`, until it is seen
            self._write(step, "", 0)
            self._is_blank = True

    def _discard(self, step: Recorded) -> None:
        """Without the journal, git's command is presumed to have done what it says."""
        weave, discard = self._weave, step.discard
        if self._is_known or not discard:
            return
        committed = weave.in_order(weave.committed)
        kept = committed if discard.staged else self._staged or committed
        is_tracked = self._staged is not None or weave.file(weave.committed) is not None
        if not self._file and not is_tracked:
            return
        if (discard.tracked if is_tracked else discard.untracked) and kept != weave.present:
            self._note(step.change)
            self.played.doubts[step.change.id] = Doubt.DISCARDED
            self._choose(kept, Maker(Way.DISCARD, step.change.id))
            self._unconfirmed = []

    def _leave_unplaced(self, step: Recorded, exact: ExactText) -> None:
        self.played.unplaced[step.change.id] = step
        if step.op == "write" and exact.before is None:
            self.played.likely.add(step.change.id)
        leave_unplaced(self._loom, step, exact, self._file)

    def _presume(self, name: str, text: str | None) -> None:
        self._change(self._with_text(name, restyled(text or "", self._models())), Maker())
        self._is_blank = text is None

    def _text_before(self, number: int) -> str | None:
        """Take the recorded edits out of the next text that is known whole."""
        later: list[editing.Edits] = []
        text = self._now and self._now.text
        for step in self._steps[number:]:
            if isinstance(step, Seen) and later and self._sources.is_kept(step):
                text = (file := self._sources.file(step)) and file.text
                break
            if isinstance(step, Recorded) and not step.is_elsewhere and step.op != "stage":
                exact = self._text_of(step)
                if exact.before is not None or exact.after is not None or step.op in ("delete", "discard"):
                    text = exact.before
                    break
                later.append(exact.edits)
        for edits in reversed(later):
            text = editing.unedited(text, edits) if text is not None else None
        return text

    def _appended_to(self, edits: editing.Edits) -> str | None:
        if (before := self._text_before(self._number)) is not None:
            return before
        before = self._committed_later(edits)
        return before if before and not any(edit.new in before for edit in edits) else None

    def _committed_later(self, edits: editing.Edits) -> str | None:
        """Where git's clock is ahead, the text that the edits were made in seems to be younger than they."""
        heads = (self._sources.head(step) for step in self._steps[self._number :] if isinstance(step, Moved))
        texts = (found[1].text for found in heads if found and found[1])
        return next((text for text in texts if editing.edited(text, edits) is not None), None)

    def _with_text(self, name: str, text: str) -> File:
        return File(name, text, self._file.is_executable if self._file else False)

    def _models(self) -> list[str | None]:
        """The texts whose line endings a record may have left out."""
        return [file.text for file in (self._file, self._now) if file]


def unowned_hunks(weave: Weave) -> list[Hunk]:
    """Nobody's real changes that are not committed."""
    added = {line.first_spelling.added_by for line in weave.present if not weave.is_committed(line)}
    removed = {line.removed_by for line in weave.committed}
    return [
        hunk
        for hunk in weave.hunks
        if hunk.change == NOBODY and not hunk.is_rewrite and (hunk in added or hunk in removed)
    ]


def _gists(text: str) -> list[str]:
    return list(map(gist, split(text)))
