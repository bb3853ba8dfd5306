"""Play a file's recorded changes into a weave, from its committed text to what the disk has now.

Between the changes, people edit too. Whenever the file's whole text is known, what differs from the
weave is put down to nobody.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from touchlog.provenance.hunks import hunks_in, loose
from touchlog.provenance.matching import anchors_of, is_telling, shared_runs
from touchlog.store.exact import Edit, ExactText
from touchlog.worktree.checkout import Content
from touchlog.worktree.lines import decoded, joined, plain, restyled, split
from touchlog.worktree.tracking import Step
from touchlog.worktree.weave import NOBODY, Hunk, Weave
from touchlog_adapters import diffs, events

_UNKNOWN = ExactText(None, None, ())


@dataclass
class Replayed:
    weave: Weave
    steps: list[Step]
    base: Content | None
    """As git had it before the first step."""
    gone: Collection[int]
    """The changes that were undone or thrown away."""
    existed: dict[int, bool] = field(default_factory=dict)
    """By a change's id, whether the file was there before it."""
    inexact: set[int] = field(default_factory=set)
    """The changes whose effect on the text is not known."""
    unexplained: dict[int, list[Hunk]] = field(default_factory=dict)
    """For those of them that have no text at all, how the file differed when it was next seen."""
    blind: set[int] = field(default_factory=set)
    """The changes that overwrote a text that is only presumed."""

    @property
    def formatters(self) -> set[int]:
        """The changes that may be a formatter's: commands, and what no record explains."""
        return {NOBODY, *(step.change.id for step in self.steps if step.change.via != "tool")}

    @property
    def is_seamless(self) -> bool:
        """Every step did something, and together they lead from the base to the present file."""
        writers = {step.change.id for step in self.steps if step.op not in ("rename", "chmod")}
        changes = {hunk.change for hunk in self.weave.hunks}
        return not self.inexact and NOBODY not in changes and writers <= changes


class Departure(NamedTuple):
    """A change was undone or thrown away."""

    at: int
    text: str | None = None
    """The file just before that, if it is known."""


def replay(
    steps: list[Step],
    base: Content | None,
    now: Content | None,
    exact: Mapping[int, ExactText],
    gone: Mapping[int, Departure],
    other_versions: list[str],
) -> Replayed:
    """`other_versions` are more texts that git has of the file."""
    # A file that is just as it was before an `undo` has been put back.
    present = now and decoded(now.data)
    gone = {
        change: departure
        for change, departure in gone.items()
        if departure.text is None or departure.text != present or steps[-1].change.started_at >= departure.at
    }
    # Each departure follows the last step that began before it, and never comes before its own.
    leaving: dict[int, list[int]] = defaultdict(list)
    for number, step in enumerate(steps):
        if departure := gone.get(step.change.id):
            later = (n for n in range(number + 1, len(steps)) if steps[n].change.started_at >= departure.at)
            leaving[next(later, len(steps)) - 1].insert(0, step.change.id)
    seen = {
        n: text
        for n, changes in leaving.items()
        if (text := min((gone[c] for c in changes), key=lambda d: d.at).text) is not None
    }
    player = _Player(steps, base, now, exact, gone, seen, other_versions)
    for number in range(len(steps)):
        player.play(number)
        if number in seen:
            player.observe(seen[number])
        for change in leaving[number]:
            player.revert(change)
    player.observe(player.now)
    return player.result


def edited(text: str, edits: tuple[Edit, ...], models: list[str | None]) -> str | None:
    """None unless every edit fits. Lines may have moved, so a hunk also fits at its only occurrence."""
    is_recorded_plain = not any("\r" in edit.old + edit.new for edit in edits)
    result: str | None = plain(text) if is_recorded_plain else text
    for edit in edits:
        forms = [events.Edit(*edit), events.Edit(*edit._replace(line=None))]
        # A hunk does not always say that the file's last line had no newline.
        is_open = edit.where == "lines" and not (result or "\n").endswith("\n")
        texts = [result or "", *[f"{result}\n"] * is_open]
        fits = (diffs.applied(text, [form]) for text in texts for form in forms)
        if (result := next((fit for fit in fits if fit is not None), None)) is None:
            return None
    return restyled(result or "", [*models, text]) if is_recorded_plain and text != plain(text) else result


def _unedited(text: str, edits: tuple[Edit, ...]) -> str | None:
    """The text before these edits, if they can be reversed."""
    if not edits or any(edit.where not in ("once", "lines") or edit.if_present for edit in edits):
        return None
    return edited(text, tuple(edit._replace(old=edit.new, new=edit.old) for edit in reversed(edits)), [])


def _grafted(text: str, edits: tuple[Edit, ...]) -> str | None:
    """A hunk shows a part of the file as it was. Where most of that part is found, the rest is put in."""
    lines = split(plain(text))
    for edit in edits:
        if edit.where != "lines" or edited(joined(lines), (edit,), []) is not None:
            continue
        old = split(edit.old)
        anchors = [(i, j) for i, j in anchors_of(old, lines) if is_telling(old[i])]
        if len(anchors) < (1 if edit.line else 2):
            return None
        # Braces beyond the outermost anchors may be a neighbour's, unless all of the hunk's end is there.
        (above, start), (below, end) = anchors[0], anchors[-1]
        start -= above if lines[max(start - above, 0) : start] == old[:above] else 0
        end += len(old) - below if lines[end : end + len(old) - below] == old[below:] else 1
        shared = sum(run.size for run in shared_runs(old, lines[start:end]))
        if shared * 2 < len(old) or end - start > 2 * len(old):
            return None
        lines[start:end] = old
    grafted = restyled(joined(lines), [text])
    return grafted if edits and edited(grafted, edits, []) is not None else None


def _writes(step: Step, exact: ExactText) -> bool:
    """A patch can move a file and edit it at once."""
    if step.op == "rename":
        return bool(exact.edits or exact.after is not None or step.change.diff)
    return step.op != "chmod"


def _is_diff_between(diff: str | None, before: str, after: str) -> bool:
    """A diff for reading has lost some white space, but it can bear out a text that is known otherwise."""
    hunks = hunks_in(diff)
    old, new = (Counter(plain(text).splitlines()) for text in (before, after))
    removed, added = (Counter(loose(list(lines.elements()))) for lines in (old - new, new - old))
    said_removed = Counter(line for hunk in hunks for line in hunk.before)
    said_added = Counter(line for hunk in hunks for line in hunk.after)
    is_same_change = removed + said_added == added + said_removed
    return bool(said_removed) and is_same_change and removed <= said_removed


class _Player:
    """Plays the steps one by one, and keeps track of which texts are known and which only presumed."""

    def __init__(
        self,
        steps: list[Step],
        base: Content | None,
        now: Content | None,
        exact: Mapping[int, ExactText],
        gone: Collection[int],
        seen: Mapping[int, str],
        versions: list[str],
    ) -> None:
        self._steps, self._exact, self._gone, self._versions = steps, exact, gone, versions
        self._seen = seen
        """Whole texts that the file had after some steps, by their numbers."""
        self.now = decoded(now.data) if now else None
        self._exists = base is not None
        self._weave = Weave(split(decoded(base.data)) if base else [])
        self._unconfirmed: list[int] = []
        """Changes without text. They did nothing if the next whole text holds no surprise."""
        self._last_writer: str | None = None
        self._joined_lines: list[str] = []
        self._joined = ""
        self.result = Replayed(self._weave, steps, base, gone)

    def observe(self, text: str | None) -> None:
        """The file is known to have had this text, or not to have existed."""
        known = len(self._weave.hunks)
        if self._weave.observe(split(text or "")) or self._exists != (text is not None):
            self.result.inexact.update(self._unconfirmed)
            self.result.unexplained |= dict.fromkeys(self._unconfirmed, self._weave.hunks[known:])
        self._exists, self._unconfirmed = text is not None, []

    def revert(self, change: int) -> None:
        self._weave.revert(change)
        if change in self.result.existed:
            self._exists = self.result.existed[change] or bool(self._weave.present())

    def play(self, number: int) -> None:
        step = self._steps[number]
        change, exact = step.change.id, self._exact_of(step)
        if exact.before is None and exact.after is not None and exact.edits:
            # The whole result may hold a person's lines too, so only the edits say what the change did.
            exact = exact._replace(before=_unedited(exact.after, exact.edits))
            if exact.before is None and edited(self._text(), exact.edits, []) != exact.after:
                self.result.inexact.add(change)
        if exact.before is not None:
            self.observe(restyled(exact.before, [self._text(), self.now]))
        elif (step.op in ("rename", "delete", "chmod") and not self._exists) or (
            exact.edits and exact.after is None and self._after(exact, number) is None
        ):
            self._recall(number)
        elif not self._exists and not self._makes_first_version(exact, number):
            self.observe(self._versions[0])
        self.result.existed.setdefault(
            change, self._exists or step.op in ("modify", "rename", "delete", "chmod")
        )
        if step.op == "delete":
            self.result.inexact.update([] if self._exists else [change])
            self.result.inexact.update(self._unconfirmed)
            self._weave.apply([], change)
            self._exists, self._unconfirmed = False, []
        elif _writes(step, exact):
            self._write(number, exact)

    def _write(self, number: int, exact: ExactText) -> None:
        step = self._steps[number]
        change = step.change.id
        if (after := self._after(exact, number)) is None:
            (self.result.inexact.add if exact.edits else self._unconfirmed.append)(change)
            self._exists = self._exists or not exact.edits  # empty, as after `touch`, until it is seen
            return
        if exact.before is None and not exact.edits and self.result.existed[change]:
            is_presumed = self._last_writer != step.change.session_id or self._unconfirmed
            if is_presumed and not _is_diff_between(step.change.diff, self._text(), after):
                self.result.blind.add(change)
            self._unconfirmed = []
        self._weave.apply(split(after), change, self._lines_below(exact, after))
        self._exists = True
        is_whole = exact.before is not None or exact.after is not None
        self._last_writer = (
            step.change.session_id if is_whole or self._last_writer == step.change.session_id else None
        )

    def _after(self, exact: ExactText, number: int) -> str | None:
        """The text that a step leaves. None if it is not recorded, or if its edits do not fit."""
        if exact.after is not None:
            if exact.before and exact.before != plain(exact.before):  # this record keeps line endings
                return exact.after
            # The next whole text shows how the lines were really ended, if it still has any of them.
            model = next((text for n, text in sorted(self._seen.items()) if n >= number), self.now)
            new = set(plain(exact.after).splitlines()) - set(plain(self._text()).splitlines())
            if exact.before is None and new and new.isdisjoint(plain(model or "").splitlines()):
                return exact.after
            return restyled(exact.after, [self._text() if model is None else model])
        appends = exact.edits and all(edit.where == "end" for edit in exact.edits)
        if not exact.edits or not (self._exists or appends):
            return None
        return edited(self._text(), exact.edits, [self.now])

    def _lines_below(self, exact: ExactText, after: str) -> int:
        """Where new lines end like those that follow them, only the edit's own extent tells them apart."""
        text = self._text()
        if len(exact.edits) != 1 or not (old := exact.edits[0].old) or text.count(old) != 1:
            return 0
        rest = text.partition(old)[2]
        below = (
            rest if old.endswith("\n") and exact.edits[0].new[-1:] in ("", "\n") else rest.partition("\n")[2]
        )
        return len(split(below)) if after.endswith(below) else 0

    def _recall(self, number: int) -> None:
        """The weave lacks the text that a step needs. Later texts, or git's other versions, may give it."""
        edits = self._exact_of(self._steps[number]).edits
        fitting = (
            text
            for text in self._versions
            if not edits
            or (
                edited(text, edits, []) is not None
                and not all(edit.new and edit.new in text for edit in edits)
            )
        )
        # git's versions lack the uncommitted work of earlier steps.
        text = next(fitting, None) if number == 0 else None
        if text is None and (text := self._text_before(number)) is None:
            text = next(fitting, None) or _grafted(self._text(), edits)
        if text is not None:
            self.observe(restyled(text, [self._text(), self.now]))

    def _text_before(self, number: int) -> str | None:
        """Undo the steps from the next whole text backwards."""
        later = [(step, self._exact_of(step)) for step in self._steps[number:]]
        for count, (_, exact) in enumerate(later):
            if (text := self._seen.get(number + count - 1, exact.before) if count else None) is not None:
                break
        else:
            count, text = len(later), self._seen.get(len(self._steps) - 1)
        is_from_now = text is None
        text = self.now if is_from_now else text
        for step, exact in reversed(later[:count]):
            is_missing = is_from_now and step.change.id in self._gone
            if is_missing or not _writes(step, exact) or (exact == _UNKNOWN and step.op == "modify"):
                continue
            if text is None or (text := _unedited(text, exact.edits)) is None:
                return None
        return (
            text
            if text is None or not later[0][1].edits or edited(text, later[0][1].edits, []) is not None
            else None
        )

    def _makes_first_version(self, exact: ExactText, number: int) -> bool:
        """A file that is in no commit older than the change may yet be older: clocks and rebases mislead."""
        if number or not self._versions or self._steps[0].op == "create":
            return True
        if exact.after is None and not exact.edits:
            return True
        written = "".join(edit.new for edit in exact.edits) if exact.after is None else exact.after
        first, own, now = (set(split(plain(text))) for text in (self._versions[0], written, self.now or ""))
        # Had that version come after the change, the lines that it lacks would not be in the file now.
        return len(first & own) * 2 > len(first) and not any(map(is_telling, (own - first) & now))

    def _exact_of(self, step: Step) -> ExactText:
        """A record that had to repair a file's bytes cannot give them back."""
        exact = self._exact.get(step.change.id, _UNKNOWN) if step.op != "chmod" else _UNKNOWN
        if step.op == "delete" and exact.after is not None:  # the text that was moved over another file
            return _UNKNOWN
        seen = "".join([exact.before or "", *(edit.old for edit in exact.edits)])
        return (
            _UNKNOWN
            if "\ufffd" in seen and not any("\ufffd" in text for text in (self._text(), self.now or ""))
            else exact
        )

    def _text(self) -> str:
        """The present text. A step asks for it several times."""
        if (lines := self._weave.texts()) is not self._joined_lines:
            self._joined_lines, self._joined = lines, joined(lines)
        return self._joined
