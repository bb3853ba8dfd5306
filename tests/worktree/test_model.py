"""Random shared work trees, against a model that knows who added and who removed each line."""

import os
import random
from dataclasses import dataclass

import pytest

NAMES = ("a.py", "b.txt")
SEEDS = int(os.environ.get("SEEDS", "3"))


@dataclass(eq=False)
class Line:
    text: str
    added_by: str | None
    removed_by: str | None = None


def text_of(lines, ending):
    return "".join(line.text + ending for line in lines).encode()


def play(desk, rng):
    """Return each file's lines, removed ones too, and its line ending."""
    files = {name: [Line(f"\t{name} start_{n}", None) for n in range(8)] for name in NAMES}
    endings = {"a.py": "\n", "b.txt": rng.choice(["\n", "\r\n"])}
    desk.begin(**{name: text_of(lines, endings[name]) for name, lines in files.items()})
    agents = {"one": desk.agent("one"), "two": desk.agent("two", "codex")}
    for step in range(rng.randint(3, 8)):
        who, name = rng.choice(["one", "two", "person"]), rng.choice(NAMES)
        lines = files[name]
        present = [line for line in lines if not line.removed_by]
        start = rng.randrange(1, max(len(present), 2))
        # Only a place next to a removed line could be in doubt, so new lines follow one that is there.
        anchor, taken = present[start - 1], present[start : start + rng.choice([0, 0, 1, 1, 2])]
        new = [Line(f"\t{who} wrote_{step}_{n}", who) for n in range(rng.randint(not taken, 2))]
        for line in taken:
            line.removed_by = who
        place = lines.index(taken[-1] if taken else anchor) + 1
        lines[place:place] = new
        if who == "person":
            desk.write(name, text_of([line for line in lines if not line.removed_by], endings[name]))
        else:
            old, new = (text_of([anchor, *side], "\n").decode() for side in (taken, new))
            agents[who].edit(name, old, new, with_original=rng.random() < 0.5)
    return files, endings


def assert_equal(found, lines, ending):
    """A line that was removed has no certain place among the lines that others put in the same gap."""
    expected = text_of(lines, ending)
    assert sorted(found.splitlines(True)) == sorted(expected.splitlines(True))
    for kept in (lambda line: not line.removed_by, lambda line: not line.added_by):
        texts = [text_of([line], ending) for line in lines if kept(line)]
        assert [text for text in found.splitlines(True) if text in texts] == texts


@pytest.mark.parametrize("seed", range(SEEDS))
def test_stage_undo_and_redo_touch_exactly_one_sessions_lines(desk, seed):
    rng = random.Random(seed)
    files, endings = play(desk, rng)
    who, whole = rng.choice(["one", "two"]), desk.files()
    everything = [line for lines in files.values() for line in lines]
    is_overlapped = any(line.added_by == who and line.removed_by not in (None, who) for line in everything)
    builds_on_others = any(line.removed_by == who and line.added_by not in (None, who) for line in everything)
    # Where a person edited twice without a record between, the text that an agent saw may be lost.
    is_obscured = any(line.removed_by == "person" for line in everything)

    def expect(command, may_refuse):
        done = desk.run(*command)
        assert done.returncode == 0 or (may_refuse and desk.files() == whole), done.stderr
        return done.returncode == 0

    for name, owners in desk.owners().items():
        for session in ("one", "two"):
            added = sum(line.added_by == session and not line.removed_by for line in files[name])
            found = sum(owner[2] for owner in owners if owner[0] == session)
            assert found == added or (is_obscured and found < added)
    if expect(("stage", who), is_overlapped or builds_on_others or is_obscured):
        for name, lines in files.items():
            own = [
                line
                for line in lines
                if (
                    not line.removed_by
                    if line.added_by == who
                    else not line.added_by and line.removed_by != who
                )
            ]
            assert_equal(desk.staged(name), own, endings[name])
    if expect(("undo", who, "--yes"), is_overlapped or is_obscured):
        for name, lines in files.items():
            others = [line for line in lines if line.added_by != who and line.removed_by in (None, who)]
            assert_equal(desk.read(name), others, endings[name])
        if not is_overlapped:
            desk.do("redo", who, "--yes")
            assert desk.files() == whole
