"""One file, at the point up to which its steps have been played."""

from collections.abc import Mapping
from contextlib import suppress

from touchlog.history.played import Doubt, Origin, Played
from touchlog.lines import choosing
from touchlog.lines.align import is_telling
from touchlog.lines.text import File, is_text, lines_for
from touchlog.lines.weave import NOBODY, REWRITING, THROWING, Hunk, Line, Maker, Way
from touchlog.store.reading.changes import Change
from touchlog_adapters.bounded import keep_recent

_REMEMBERED_TEXTS = 32


class FileState:
    def __init__(self) -> None:
        self.played = Played()
        self.loom, self.weave = self.played.loom, self.played.weave
        self.file: File | None = None
        self.is_known = False
        """The journal vouches for the text."""
        self.is_blank = False
        """The file exists, with an unknown text."""
        self.unconfirmed: list[int] = []
        """Changes that did what the weave says, and no more, if the next whole text holds no surprise."""
        self.formatter = NOBODY
        """The one that has run since the last whole text."""
        self.staged: list[Line] | None = None
        self.deleted: Change | None = None
        self.before_undo: list[File | None] = []
        self._was_thrown_away = False
        self._states: dict[File | None, list[Line]] = {}

    def see(self, file: File | None, maker: Maker | None = None) -> None:
        """The file is known to have been like this."""
        known, is_changed = self.weave.steps, file != self.file
        if not maker:
            is_put_back = file in self.before_undo
            maker = Maker(Way.FORMATTER, self.formatter) if self.formatter else Maker()
            maker = Maker(Way.GIT) if is_put_back else maker
        if file and self.file and file.name != self.file.name and maker.way is Way.UNKNOWN:
            self.change(None, maker)  # it may be another file, so its lines must show that they are the same
        is_made_anew = maker.way in (Way.EDIT, *REWRITING)
        earlier = self._states.get(file) if is_changed and not is_made_anew else None
        if earlier and (maker.way is Way.GIT or not any(map(self._is_barred, earlier))):
            self.choose(earlier, maker)
        else:
            self.change(file, maker)
        if self.unconfirmed and any(not one.is_rewrite and one.step > known for one in self.weave.hunks):
            self.played.doubts.update(dict.fromkeys(self.unconfirmed, Doubt.TEXT))
        self.unconfirmed, self.formatter, self.is_blank = [], NOBODY, False
        for change in [change for change in self.played.undone if is_changed and self._is_in_effect(change)]:
            del self.played.undone[change]

    def _is_barred(self, line: Line) -> bool:
        return line.is_sealed and not line.is_present and line not in self.weave.committed

    def _is_in_effect(self, change: int) -> bool:
        return any(line.is_present for hunk in self.weave.hunks_of([change]) for line in hunk.written)

    def change(self, file: File | None, maker: Maker, last: int = 0) -> None:
        if self._was_thrown_away and file != self.file and file and maker.way is Way.EDIT:
            self._put_back(file)
        if file != self.file:
            self._was_thrown_away |= maker.way in THROWING
            self.loom.change(lines_for(file), maker, last)
            self.remember(file)

    def _put_back(self, file: File) -> None:
        """An agent that sets work aside, in a copy or a patch, and brings it back has written none of it."""
        weave = self.weave
        thrown = [hunk for hunk in weave.hunks if hunk.way in THROWING]
        last = [hunk for hunk in thrown if hunk.step == thrown[-1].step]
        lost = {line.text for hunk in last for line in hunk.removed if line.removed_by is hunk}
        if any(map(is_telling, lost - set(weave.texts))) and lost.issubset(lines_for(file)):
            with suppress(choosing.BlockedError):
                self.choose(weave.in_order(choosing.without(weave, weave.present, last)), Maker(Way.GIT))
                weave.hunks[:] = [hunk for hunk in weave.hunks if hunk not in last]

    def choose(self, lines: list[Line], maker: Maker) -> None:
        self._was_thrown_away |= maker.way in THROWING
        self.loom.choose(lines, maker)
        self.remember(self.weave.file())

    def remember(self, file: File | None) -> None:
        self.file = file
        # A stash that has been popped was no change, so there is nothing of it to undo or to redo.
        if self._was_thrown_away and (popped := {hunk.step for hunk in self.weave.hunks if _is_popped(hunk)}):
            self.weave.hunks[:] = [hunk for hunk in self.weave.hunks if hunk.step not in popped]
        if file and file.text:  # any empty file is like any other
            keep_recent(self._states, file, self.weave.present, _REMEMBERED_TEXTS)

    def trace(self, change: Change, origins: Mapping[int, Origin]) -> None:
        """These of the present lines keep their authors, as far as the change has just written them."""
        for number, (author, is_uncommitted) in origins.items():
            hunk = (line := self.weave.present[number]).added_by
            if hunk.change == change.id and not hunk.is_rewrite and is_text(line.text):
                line.author = author.id if author else NOBODY
                self.played.copied.update([line] if is_uncommitted else [])
                if author:
                    self.note(author)

    def overwritten_by(self, change: Change) -> int | None:
        """The change by which its session removed the file that it now writes again."""
        deleted = self.deleted if not self.file else None
        return deleted.id if deleted and deleted.session_id == change.session_id else None

    def note(self, change: Change) -> None:
        if change.id != NOBODY:
            self.played.changes[change.id] = change
        self.played.bases.setdefault(change.id, self.weave.committed)


def _is_popped(hunk: Hunk) -> bool:
    """Whether it is of a stash whose changes have been made again since."""
    removers = (line.removed_by for line in hunk.added if line.removed_by)
    return hunk.way is Way.STASH and (
        any(line.returned_from is hunk for line in hunk.removed)
        or any(one.step < hunk.step or not (one.change or one.added) for one in removers)
    )
