"""A file's changes as a row of hunks. A replaced string becomes whole lines where the rest is known."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from touchlog.provenance import locating
from touchlog.provenance.committed import EarlierTexts
from touchlog.provenance.hunks import Hunk, as_formatting, hunks_in, in_notebook, loose
from touchlog.store.changes import Change
from touchlog_adapters.diffs import lines_of

_KNOWN_LINES = 30_000


class Step(NamedTuple):
    change: Change
    hunk: Hunk


def steps_of(changes: Sequence[Change], earlier: EarlierTexts) -> list[Step]:
    """The oldest first; `changes` come the newest first."""
    recorded = [Step(change, hunk) for change in reversed(changes) for hunk in _hunks_of(change)]
    if all(step.hunk.kind != "excerpt" for step in recorded):
        return recorded
    steps = []
    known: list[str] = []
    committed: list[str] = []
    for change, hunk in recorded:
        if hunk.kind == "whole":
            known = []
        elif hunk.kind == "excerpt" and (texts := earlier.texts_before(change)[:1]) != committed:
            committed = texts
            known = [line for text in texts for line in loose(lines_of(text))] + known
        for whole in _as_whole_lines(hunk, known) if hunk.kind == "excerpt" else [hunk]:
            # A command succeeds even if there is nothing to replace.
            if whole.kind == "excerpt" and change.via == "shell" and committed and len(whole.after) == 1:
                continue
            steps.append(Step(change, whole))
            known += whole.after[1:-1] if whole.kind == "excerpt" else whole.after
        del known[:-_KNOWN_LINES]
    return steps


def _hunks_of(change: Change) -> list[Hunk]:
    """Of a notebook's forms, only the one that the file has will be found."""
    hunks = hunks_in(change.diff)
    if change.via == "shell" and change.confidence == "likely":  # as the daemon saw it on the disk
        hunks = [as_formatting(hunk) if hunk.kind == "lines" and hunk.before else hunk for hunk in hunks]
    return hunks + (in_notebook(change.diff) if change.path.endswith(".ipynb") else [])


def _as_whole_lines(excerpt: Hunk, known: list[str]) -> list[Hunk]:
    """`known` holds lines that the file had at some time, the latest last."""
    if len(excerpt.before) == len(excerpt.after) == 1 and excerpt.before[0] and not excerpt.kept:
        return _in_each_line(excerpt.before[0], excerpt.after[0], known) or [excerpt]
    rest = locating.surroundings(excerpt.before, "\n".join(known), last=True)
    return [locating.widened(excerpt, *rest) if rest else excerpt]


def _in_each_line(old: str, new: str, known: list[str]) -> list[Hunk]:
    """The record does not say whether one occurrence was replaced or all, but the file will."""
    holders = [line for line in known if old in line]
    lines = Counter(holders)
    if len(lines) > 1:  # `x = 1` does not mean `x = 15`, unless nothing else fits
        start, end = r"(?<!\w)" if re.match(r"\w", old) else "", r"(?!\w)" if re.search(r"\w$", old) else ""
        lines = Counter(filter(re.compile(start + re.escape(old) + end).search, holders)) or lines
    return [
        Hunk("each" if count > 1 and line != old else "lines", [line], loose([replaced]), {})
        for line, count in lines.items()
        for replaced in dict.fromkeys([line.replace(old, new), line.replace(old, new, 1)])
        for _ in range(count if line != old else 1)
    ]
