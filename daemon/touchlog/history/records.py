"""Play what a transcript says of a change.

Where nothing vouches for the text that it was made in, that text is presumed, and a change that rests on
it is marked with a `Doubt`.
"""

from collections.abc import Iterator, Sequence

from touchlog.history import edits as editing
from touchlog.history.played import Doubt, Origin, Sources
from touchlog.history.state import FileState
from touchlog.history.steps import CLOCK_TICK, Moved, Recorded, Seen, Step
from touchlog.history.unplaced import leave_unplaced
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, joined, plain, restyled, split
from touchlog.lines.weave import Maker, Way
from touchlog.store.exact import ExactText


class RecordPlayer:
    """`now` is the file at the end. A sketch has no whole text to go by, and shows only recorded lines."""

    def __init__(
        self, state: FileState, steps: Sequence[Step], sources: Sources, now: File | None, is_sketch: bool
    ) -> None:
        self._state, self._played, self._weave = state, state.played, state.weave
        self._steps, self._sources, self._now, self._is_sketch = steps, sources, now, is_sketch
        self._number = 0
        """Of the step that is being played."""
        self._dead_end = range(0)
        """The steps to which the way back from the next whole text is known not to lead."""

    def play(self, number: int, step: Recorded) -> None:
        self._number = number
        change = step.change
        if step.op == "stage":
            self._state.staged = self._weave.present
            return None
        if step.op == "discard":
            return self._discard(step)
        self._state.note(change)
        exact = self._text_of(step)
        if step.is_elsewhere:
            return self._leave_unplaced(step, exact)
        is_known = self._state.is_known or exact.before is not None
        if exact.before is not None:
            self._state.see(self._styled(step.from_name or step.name, exact.before))
        if step.op == "delete":
            if not is_known:
                self._played.doubts[change.id] = Doubt.DELETED
                self._played.doubts.update(dict.fromkeys(self._state.unconfirmed, Doubt.DELETED))
            self._state.unconfirmed, self._state.deleted = [], change
            self._state.loom.strays.clear()
            return self._state.change(None, Maker(Way.EDIT, change.id))
        if not self._state.file and step.op in ("rename", "chmod"):
            self._presume(step.from_name or step.name, self._text_before(self._number))
        if self._state.file and step.op in ("rename", "chmod"):
            is_executable = step.is_executable if step.op == "chmod" else self._state.file.is_executable
            maker = Maker(Way.EDIT if change.id else Way.GIT, change.id)
            self._state.change(File(step.name, self._text, is_executable), maker)
        if self._is_left_to_journal(step):
            return None
        if exact.after is not None:
            self._overwrite(step, exact, exact.after, is_known)
        elif exact.edits:
            self._edit(step, exact, is_known)
        elif step.op not in ("rename", "chmod") and not self._state.is_known:
            self._change_unseen(step)
        return None

    def shows(self, step: Recorded, file: File | None, at: int) -> bool:
        """Whether a version holds what the record spells out. If it is older than the call, all of that."""
        if step.is_elsewhere or step.op in ("stage", "discard"):
            return False
        was = self._state.file
        if step.op == "delete" or file is None:
            is_moved = was is not None and step.from_name == was.name
            return file is None and (step.op == "delete" or is_moved)
        if step.op == "chmod":
            return was is not None and step.is_executable == file.is_executable != was.is_executable
        if step.from_name:
            return file.name == step.name and (not was or was.name != step.name)
        if self._is_left_to_journal(step):
            return False
        exact, old = self._text_of(step), self._text
        new = exact.after if exact.after is not None else editing.edited(exact.before or old, exact.edits)
        if new is None or (exact.after is None and not exact.edits) or (was and plain(new) == plain(old)):
            return False
        before = exact.before or old
        is_older = at + CLOCK_TICK < step.change.started_at
        if plain(new) == plain(file.text) and (not is_older or plain(before) == plain(old)):
            return True
        base, made, seen = ("".join(_gists(text)) for text in (before, new, file.text))
        changed = {gist(line) for line in set(split(before)) ^ set(split(new))} - {""}
        shown = [seen.count(key) != base.count(key) for key in changed if made.count(key) != base.count(key)]
        if not is_older:
            return sum(shown) * 2 > len(shown)
        # A line can be missing because a person took it out first, or because it has not been written yet.
        is_added = any(seen.count(key) > base.count(key) for key in changed)
        return bool(shown) and all(shown) and base == "".join(_gists(old)) and (is_added or made == seen)

    def _is_left_to_journal(self, step: Recorded) -> bool:
        """A command's diff only suggests what it does, and the journal's versions say what it did."""
        return self._state.is_known and step.change.via != "tool" and not self._sources.exact(step)

    def _text_of(self, step: Recorded) -> ExactText:
        exact, shown = self._sources.exact(step), editing.text_in_diff
        is_partial = exact is not None and exact.before is None and exact.after is None
        if self._is_sketch and is_partial and any(edit.line for edit in shown(step.change).edits):
            return shown(step.change)  # whole lines, with their numbers
        return exact or shown(step.change)

    def _overwrite(self, step: Recorded, exact: ExactText, after: str, is_known: bool) -> None:
        change, doubts = step.change, self._played.doubts
        if not is_known and (edits := exact.edits or editing.text_in_diff(change).edits):
            # The whole result may hold a person's lines too, so only the edits say what the change did.
            before = editing.unedited(after, edits)
            is_same = before is not None and self._state.file and _gists(before) == _gists(self._text)
            if before is not None and not is_same:
                self._state.see(self._styled(step.name, before))
            is_known = before is not None and bool(is_same or exact.edits)
            if before is not None and not is_known:
                doubts[change.id], is_known = Doubt.OVERWRITTEN, True
        overwritten = self._state.overwritten_by(change)
        is_new = not self._state.file and step.op == "create" and overwritten not in doubts
        keeps_endings = exact.before is not None and exact.before != plain(exact.before)
        is_replaced = (
            not is_known and self._now and set(split(after)).isdisjoint(split(plain(self._now.text)))
        )
        if not keeps_endings and not is_replaced and step.change.via == "tool":
            after = restyled(after, self._models()[::-1])
        if not self._sources.exact(step):
            doubts[change.id] = Doubt.TEXT
        was_unknown = step.op == "modify" or (
            overwritten in doubts and not self._weave.hunks_of([overwritten or 0])
        )
        has_no_past = self._state.is_blank or (not self._state.file and was_unknown)
        last = editing.lines_below(self._text, after, exact.edits) if self._state.file else 0
        self._write(step, after, last, overwritten)
        if not is_known and not is_new:
            doubts.setdefault(change.id, Doubt.TEXT if has_no_past else Doubt.OVERWRITTEN)
            self._played.likely.add(change.id)
        if (not is_known and not is_new) or step.op != "modify":
            # An overwrite records only the new text. If what it replaced is unknown, none of that is its own.
            origins = self._sources.origins(
                step._replace(op="create") if is_known else step, self._weave.texts
            )
            if has_no_past and not origins:
                origins = dict.fromkeys(range(len(self._weave.texts)), Origin())
            self._state.trace(change, origins)
        self._state.is_blank = False

    def _edit(self, step: Recorded, exact: ExactText, is_known: bool) -> None:
        change, edits, doubts = step.change, exact.edits, self._played.doubts
        is_appended = all(edit.where == "end" for edit in edits)
        if is_appended and not self._state.file and (before := self._appended_to(edits)):
            self._presume(step.name, before)
        after = self._edited(edits) if self._state.file or is_appended else None
        if after is None and self._state.is_known and all(edit.if_present for edit in edits):
            return None  # it found nothing to replace
        for earlier in self._earlier_texts(step, edits) if after is None else ():
            self._presume(step.name, earlier)
            if (after := self._edited(edits)) is not None:
                break
        if after is None:
            doubts[change.id] = Doubt.TEXT
            return self._leave_unplaced(step, exact)
        before = self._text
        is_searching = any(edit.if_present or edit.where not in ("once", "lines", "end") for edit in edits)
        if not self._sources.exact(step):
            doubts[change.id] = Doubt.TEXT
        elif not is_known and before != after and any(edit.if_present for edit in edits):
            doubts[change.id] = Doubt.REPLACED
        elif is_searching and not is_known:
            self._state.unconfirmed.append(change.id)
        return self._write(step, after, editing.lines_below(before, after, edits))

    def _earlier_texts(self, step: Recorded, edits: editing.Edits) -> Iterator[str]:
        """What the file may have held, since the edits do not fit its text. Each is tried before the next."""
        state = self._state
        if self._is_sketch and (lines := editing.sketched(split(self._text), edits)):
            yield joined(lines)
        if (before := self._text_before(self._number)) is not None:
            if not editing.covers_lines(before, edits):  # the rest of the line may have changed since
                self._played.doubts[step.change.id] = Doubt.TEXT
                self._played.likely.add(step.change.id)
            yield before
        if (
            before := editing.grafted(self._text, edits) if state.file else self._committed_later(edits)
        ) is not None:
            yield before

    @property
    def _text(self) -> str:
        return self._state.file.text if self._state.file else ""

    def _edited(self, edits: editing.Edits) -> str | None:
        return editing.edited(self._text, edits, self._now and self._now.text)

    def _write(self, step: Recorded, text: str, last: int, overwritten: int | None = None) -> None:
        # What an older release saw on the disk was a formatter's work, mixed with whatever else changed.
        way = Way.FORMATTER if step.change.from_disk and self._sources.is_formatter(step) else Way.EDIT
        self._state.change(self._with_text(step.name, text), Maker(way, step.change.id, overwritten), last)

    def _change_unseen(self, step: Recorded) -> None:
        """No record has its text, so the next whole text must tell."""
        if self._sources.is_formatter(step):
            self._state.formatter = step.change.id
            return
        self._state.unconfirmed.append(step.change.id)
        if not self._state.file:  # empty, as after `touch`, until it is seen
            self._write(step, "", 0)
            self._state.is_blank = True

    def _discard(self, step: Recorded) -> None:
        """Without the journal, git's command is presumed to have done what it says."""
        weave, discard = self._weave, step.discard
        if self._state.is_known or not discard:
            return
        committed = weave.in_order(weave.committed)
        kept = committed if discard.staged else self._state.staged or committed
        is_tracked = self._state.staged is not None or weave.file(weave.committed) is not None
        if not self._state.file and not is_tracked:
            return
        if (discard.tracked if is_tracked else discard.untracked) and kept != weave.present:
            self._state.note(step.change)
            self._played.doubts[step.change.id] = Doubt.DISCARDED
            self._state.choose(kept, Maker(Way.DISCARD, step.change.id))
            self._state.unconfirmed = []

    def _leave_unplaced(self, step: Recorded, exact: ExactText) -> None:
        self._played.unplaced[step.change.id] = step
        if step.op == "write" and exact.before is None:
            self._played.likely.add(step.change.id)
        leave_unplaced(self._state.loom, step, exact, self._state.file)

    def _presume(self, name: str, text: str | None) -> None:
        self._state.change(self._styled(name, text or ""), Maker())
        self._state.is_blank = text is None

    def _text_before(self, number: int) -> str | None:
        """Take the recorded edits out of the next text that is known whole."""
        if number in self._dead_end:
            return None
        later: dict[int, editing.Edits] = {}
        text = self._now and self._now.text
        for n, step in enumerate(self._steps[number:], number):
            if isinstance(step, Seen) and later and self._sources.is_kept(step):
                text = (file := self._sources.file(step)) and file.text
                break
            if isinstance(step, Recorded) and not step.is_elsewhere and step.op != "stage":
                exact = self._text_of(step)
                if exact.before is not None or exact.after is not None or step.op in ("delete", "discard"):
                    text = exact.before
                    break
                later[n] = exact.edits
        for n, edits in reversed(later.items()):
            if text is None or (text := editing.unedited(text, edits)) is None:
                self._dead_end = range(number, n + 1)
                return None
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
        return File(name, text, self._state.file.is_executable if self._state.file else False)

    def _styled(self, name: str, text: str) -> File:
        return self._with_text(name, restyled(text, self._models()))

    def _models(self) -> list[str | None]:
        """The texts whose line endings a record may have left out."""
        return [file.text for file in (self._state.file, self._now) if file]


def _gists(text: str) -> list[str]:
    return list(map(gist, split(text)))
