"""The lines of a change that has no place in this file's weave, as passages that can be looked for."""

from touchlog.history.edits import edited, hunks_between
from touchlog.history.steps import Recorded
from touchlog.lines.align import shared_runs
from touchlog.lines.diffs import DiffHunk, hunks_in, in_notebook
from touchlog.lines.rewrites import gist
from touchlog.lines.strays import Passage
from touchlog.lines.text import File, split
from touchlog.lines.weave import Hunk, Line, Way
from touchlog.lines.weaving import Loom
from touchlog.store.exact import ExactText


def leave_unplaced(loom: Loom, step: Recorded, exact: ExactText, here: File | None) -> None:
    """What an overwrite shares with the file here, or with earlier strays, is no more than its context."""
    change, hunks = step.change, _hunks_of(step, exact, here)
    maker = Hunk(change.id, Way.EDIT, 0)
    marked = [_changed(hunk) for hunk in hunks]
    removed = {gist(line) for lines, _ in marked for line in lines} - {""}
    for (kind, _, after, _), (_, added) in zip(hunks, marked, strict=True):
        if kind == "whole" and step.op != "create":
            added = {n for n in added if not (gist(after[n]) and loom.strays.holds(after[n]))}
        retyped = {n for n in added if gist(after[n]) in removed}
        for pool, own in ((loom.strays, added - retyped), (loom.retyped, retyped)):
            if own:
                lines = [Line(text, maker, change.id) if n in own else None for n, text in enumerate(after)]
                pool.add(Passage(after, lines, change.session_id, kind == "whole", kind == "excerpt"))


def _changed(hunk: DiffHunk) -> tuple[list[str], set[int]]:
    """The lines that it removes, and the indexes of those that it adds."""
    runs = shared_runs(hunk.before, hunk.after)
    old = set(range(len(hunk.before))).difference(run.a + n for run in runs for n in range(run.size))
    new = set(range(len(hunk.after))).difference(run.b + n for run in runs for n in range(run.size))
    return [hunk.before[n] for n in old], new


def _hunks_of(step: Recorded, exact: ExactText, here: File | None) -> list[DiffHunk]:
    hunks = hunks_in(step.change.diff)
    if step.name.endswith(".ipynb") and hunks and hunks[0].kind == "excerpt":
        return [form for cell in hunks for form in in_notebook(cell)]
    if step.op == "delete" or (hunks and all(hunk.kind == "lines" for hunk in hunks)):
        return hunks
    before = exact.before if exact.before is not None else here and here.text
    if exact.after is not None:
        if exact.before is not None:
            return hunks_between(exact.before, exact.after)
        return [DiffHunk("whole", split(before or ""), split(exact.after))]
    # A replaced string becomes whole lines where the rest of them is known.
    after = edited(before, exact.edits) if before is not None else None
    is_blind = any(edit.if_present for edit in exact.edits)
    if before is not None and after is not None and (after != before or not is_blind):
        return hunks_between(before, after)
    return hunks
