"""Credit a text's lines by undoing its changes, from the newest to the oldest.

Undoing a change puts back the lines that it removed, so that the change before it finds its own lines
as it left them. What a person did in between is not undone, and matches no change.
"""

from collections.abc import Sequence
from typing import NamedTuple

from touchlog.provenance import locating
from touchlog.provenance.committed import EarlierTexts
from touchlog.provenance.history import REMOVAL
from touchlog.provenance.hunks import Hunk, loose
from touchlog.provenance.likeness import is_same_file
from touchlog.provenance.matching import Run, is_telling, moved_runs, shared_runs, telling_runs
from touchlog.provenance.steps import steps_of
from touchlog.store.changes import Change
from touchlog_adapters.diffs import lines_of

_GONE = -1


class Claim(NamedTuple):
    change: Change
    overwrote: bool = False
    """The change gave the whole text, so the line may have been there before."""
    partial: bool = False
    """The change gave only a part of the line."""


def unwind(lines: list[str], changes: Sequence[Change], committed: EarlierTexts) -> dict[int, Claim]:
    """Return the claims to the lines, by index. `changes` are a file's history, the newest first."""
    text = _Text(loose(lines), committed)
    for change, hunk in reversed(steps_of(changes, committed)):
        if hunk.kind == "whole":
            text.undo_overwrite(hunk, change)
        else:
            text.undo(hunk, change)
    text.claims.pop(_GONE, None)
    # Hunks alone show no whole text to compare. Only from another work tree are they expected to arrive so.
    gaps = {
        c.change.gap
        for c in text.claims.values()
        if not c.change.elsewhere or c.change.gap.startswith(REMOVAL)
    }
    for gap in gaps - text.bridged:
        if not is_same_file([lines[n] for n, c in text.claims.items() if c.change.gap == gap], lines):
            text.disown(gap)
    return text.claims


class _Text:
    """The file as it was at some point, as far as that can be known."""

    def __init__(self, lines: list[str], committed: EarlierTexts) -> None:
        self.claims: dict[int, Claim] = {}
        self._committed = committed
        self.bridged = {""}
        """The gaps beyond which the file has proved to be this one."""
        self._lines = lines
        self._finals = list(range(len(lines)))
        """For each line, its final index: that in the file as it is now, or _GONE."""

    def undo_overwrite(self, hunk: Hunk, change: Change) -> None:
        """Claim every line, but keep them all: an earlier change that shows a line has the better claim."""
        if change.gap not in self.bridged and not self._bridges(hunk, change):
            self.disown(change.gap)
            return
        self.bridged.add(change.gap)
        runs = telling_runs(shared_runs(hunk.after, self._lines), hunk.after)
        finals = [_GONE] * len(hunk.after)
        for run in runs + moved_runs(hunk.after, self._lines, runs):
            finals[run.a : run.a + run.size] = self._finals[run.b : run.b + run.size]
        self.claims.update(dict.fromkeys(finals, Claim(change, overwrote=True)))
        # Another work tree's text is not the past of this one, unless it was merged.
        if not change.elsewhere:
            self._lines, self._finals = list(hunk.after), finals

    def disown(self, gap: str) -> None:
        self.claims = {n: claim for n, claim in self.claims.items() if claim.change.gap != gap}

    def _bridges(self, whole: Hunk, change: Change) -> bool:
        """A file that was merged may have been changed beyond recognition since; its commit has not."""
        return is_same_file(whole.after, self._lines) or (
            change.elsewhere
            and is_same_file(whole.after, loose(lines_of(self._committed.text_after(change))))
        )

    def undo(self, hunk: Hunk, change: Change) -> None:
        partial = False
        within_lines = (
            hunk.kind == "excerpt" and hunk.after and not locating.occurrences(hunk.after, self._lines)
        )
        if within_lines and (rest := locating.surroundings(hunk.after, "\n".join(self._lines))):
            hunk, partial = locating.widened(hunk, *rest), bool("".join(rest).strip())
        if runs := [
            run for run in locating.locate(hunk, self._lines) if not self._predates(run, hunk, change)
        ]:
            self._put_back(hunk, runs, Claim(change, partial=partial))

    def _predates(self, run: Run, hunk: Hunk, change: Change) -> bool:
        """Whether all that the hunk would have added here is older, and so only looks like its work.

        Some of it is not enough: where a new block begins like its neighbour, either may pass for the old.
        """
        added = [run.b + n for n in range(run.size) if run.a + n not in hunk.kept]
        finals = [self._finals[j] for j in added if is_telling(self._lines[j])]
        return bool(finals) and all(self._committed.held(change, final, loosely=False) for final in finals)

    def _put_back(self, hunk: Hunk, runs: list[Run], claim: Claim) -> None:
        """Rebuild the stretch from the first run to the last as it was before the hunk."""
        found = {run.b + n: run.a + n for run in runs for n in range(run.size)}
        start, end = runs[0].b, runs[-1].b + runs[-1].size
        rebuilt: list[tuple[str, int]] = []
        unexplained: list[tuple[str, int]] = []
        restored = 0
        for j in range(start, end):
            line, final = self._lines[j], self._finals[j]
            if j not in found:
                unexplained.append((line, final))
            elif found[j] in hunk.kept:
                self.claims.pop(final, None)  # it was there already, whatever a later overwrite claims
                index = hunk.kept[found[j]]
                rebuilt += [*_merged(hunk.before[restored:index], unexplained), (hunk.before[index], final)]
                restored, unexplained = index + 1, []
            elif not hunk.is_layout:
                self.claims[final] = claim
        rebuilt += _merged(hunk.before[restored:], unexplained)
        self._lines[start:end] = [line for line, _ in rebuilt]
        self._finals[start:end] = [final for _, final in rebuilt]


def _merged(restored: list[str], unexplained: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """Restore lines in the place of those that no change explains, some of which they may be (a revert)."""
    finals = [_GONE] * len(restored)
    for run in shared_runs(restored, [line for line, _ in unexplained]):
        finals[run.a : run.a + run.size] = [final for _, final in unexplained[run.b : run.b + run.size]]
    return list(zip(restored, finals, strict=True))
