"""What one file must become, worked out from exact records alone. No git is needed, so many cases fit."""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from touchlog.store.changes import Change
from touchlog.store.exact import Edit, ExactText
from touchlog.worktree.checkout import Content
from touchlog.worktree.files import WovenFile
from touchlog.worktree.plans import OverlapError, OwnPart
from touchlog.worktree.replay import Departure, replay
from touchlog.worktree.tracking import Step

SEEDS = int(os.environ.get("SEEDS", "80"))


class History:
    """A committed text and its recorded changes. The commands act on the work of the session `one`."""

    def __init__(self, committed):
        self.committed, self.steps, self.exact = committed, [], {}

    def record(self, who, *edits, before=None, after=None, via="tool"):
        n = len(self.steps) + 1
        self.steps.append(
            Step(Change(n, n, "/a", "modify", None, "confirmed", who, n, n, n, via=via), "modify", "a")
        )
        self.exact[n] = ExactText(before, after, edits)
        return self

    def edit(self, who, old, new, **options):
        return self.record(who, Edit(old, new, "once", None), **options)

    def stage(self, now):
        checkout = SimpleNamespace(index={"a": None}, content=lambda *_: Content(self.committed.encode()))
        return self.part(now, {}).staged(checkout).new.content.data.decode()

    def undo(self, now):
        return self.part(now, {}).undone().new.content.data.decode()

    def redo(self, now):
        gone = dict.fromkeys(self._own(), Departure(99, now))
        return self.part(self.undo(now), gone).redone().new.content.data.decode()

    def undo_again(self, now, typed=""):
        """The work was undone, and then put back by hand. A person may have typed above it since."""
        self.undo(now)
        part = self.part(typed + now, dict.fromkeys(self._own(), Departure(99, now)))
        return part.undone().new.content.data.decode()

    def redo_after_a_reset(self, _now):
        gone = dict.fromkeys(self.exact, Departure(99))
        return self.part(self.committed, gone).redone().new.content.data.decode()

    def _own(self):
        return {step.change.id for step in self.steps if step.change.session_id == "one"}

    def part(self, text, gone):
        base, now = Content(self.committed.encode()), Content(text.encode())
        replayed = replay(self.steps, base, now, self.exact, gone, [self.committed])
        return OwnPart(WovenFile(["a"], "a", now, replayed), self._own())


@dataclass(eq=False)
class Block:
    name: str
    text: str
    added_by: str | None
    removed_by: str | None = None


def text_of(blocks):
    return "".join(block.text for block in blocks)


def play(rng, form):
    """Two sessions and a person add, remove and replace whole blocks. Return all that there ever were."""
    blocks = [Block(f"b0_{n}", form.replace("NAME", f"b0_{n}"), None) for n in range(6)]
    history = History(text_of(blocks))
    for step in range(1, rng.randint(3, 10)):
        who, present = rng.choice(["one", "two", "person"]), [b for b in blocks if not b.removed_by]
        start = rng.randint(1, len(present))
        taken = present[start : start + rng.choice([0, 0, 1, 1, 2])]
        names = [f"b{step}_{n}" for n in range(rng.randint(not taken, 2))]
        new = [Block(name, form.replace("NAME", name), who) for name in names]
        for block in taken:
            block.removed_by = who
        place = blocks.index(taken[-1] if taken else present[start - 1]) + 1
        blocks[place:place] = new
        kind = rng.choice(["whole", "string", "hunk", "numbered"])
        is_hunk = kind in ("hunk", "numbered")
        context = rng.choice([1, 2]) if is_hunk else 1
        first = max(start - context, 0)
        above, below = present[first:start], present[start + len(taken) :][: context * is_hunk]
        line = text_of(present[:first]).count("\n") + 1 if kind == "numbered" else None
        old, new = (text_of(above + side + below) for side in (taken, new))
        if who != "person":
            before = text_of(present) if kind == "whole" else None
            history.record(who, Edit(old, new, "lines" if is_hunk else "once", line), before=before)
    return history, blocks


def assert_made_of(text, wanted, case):
    """A block that was removed has no certain place among those that others put into the same gap."""
    by_name = {block.name: block for block in wanted}
    found = [by_name.get(name) for name in re.findall(r"b\d+_\d", text)]
    assert set(found) == set(wanted), case
    assert text == text_of(found), case
    for is_certain in (lambda b: not b.removed_by, lambda b: not b.added_by):
        assert list(filter(is_certain, found)) == list(filter(is_certain, wanted)), case


@pytest.mark.parametrize("form", ["NAME\n", "NAME {\n}\n\n", "@Test\nNAME {\n}\n\n"])
def test_a_block_is_written_whole_and_in_its_place_or_not_at_all(form):
    done = Counter()
    for seed in range(SEEDS):
        history, blocks = play(random.Random(seed), form)
        present = [b for b in blocks if not b.removed_by]
        alone = [
            b
            for b in blocks
            if (b.added_by, b.removed_by) == ("one", None) or (not b.added_by and b.removed_by != "one")
        ]
        wanted = {
            history.stage: alone,
            history.undo: [b for b in blocks if b.added_by != "one" and b.removed_by in (None, "one")],
        }
        wanted[history.undo_again] = wanted[history.undo]
        if all(b.removed_by in (None, "one") for b in blocks if b.added_by == "one"):
            wanted |= {history.redo: present, history.redo_after_a_reset: alone}
        for command in wanted if any(step.change.session_id == "one" for step in history.steps) else ():
            with suppress(OverlapError):
                assert_made_of(command(text_of(present)), wanted[command], (seed, command.__name__))
                done[command.__name__] += 1
    assert len(done) == 5
    assert min(done.values()) > SEEDS / 4


def functions(*names):
    return "".join(f"{name} {{\n}}\n\n" for name in names)


def test_a_block_is_not_staged_into_the_middle_of_one_that_another_session_replaced():
    history = History(functions("a", "b")).edit("two", functions("a"), functions("c", "d"))
    history.edit("one", functions("c"), functions("c", "mine"))
    with pytest.raises(OverlapError, match="not staged yet"):
        history.stage(functions("c", "mine", "d", "b"))


def test_a_function_is_not_undone_around_a_line_that_a_person_put_into_it():
    history = History(functions("a", "b")).edit("one", functions("a"), functions("a", "mine"))
    with pytest.raises(OverlapError, match="later work"):
        history.undo(functions("a") + "mine {\n  theirs\n}\n\n" + functions("b"))


def test_work_that_was_put_back_by_hand_is_undone_whole_or_not_at_all():
    history = History("a\nb\nc\n").edit("one", "a", "x").edit("one", "x", "y").edit("one", "c", "z")
    assert history.undo_again("y\nb\nz\n", typed="mine\n") == "mine\na\nb\nc\n"
    gone = dict.fromkeys(history.exact, Departure(99, "y\nb\nz\n"))
    with pytest.raises(OverlapError, match="only a part of it is back"):
        history.part("y\nb\nc\n", gone).undone()


def test_an_edit_that_records_its_whole_result_does_not_claim_a_persons_line():
    history = History("b = 1\n").edit("one", "b = 1", "b = 2", after="mine\nb = 2\n")
    assert history.undo("mine\nb = 2\n") == "mine\nb = 1\n"


COMMITTED = "old=f(1,2)\nend\n"
CALL, BROKEN_UP = "new = g(a, b)\n", "new = g(\n    a,\n    b,\n)\n"


@pytest.mark.parametrize("formatter", ["unrecorded", "another session's command"])
@pytest.mark.parametrize("above", ["old=f(1,2)\n", "old = f(\n    1, 2\n)\n"])
def test_lines_that_a_formatter_only_laid_out_anew_stay_the_sessions(formatter, above):
    history, now = History(COMMITTED).edit("one", "end\n", CALL + "end\n"), above + BROKEN_UP + "end\n"
    if formatter != "unrecorded":
        history.record("two", before="old=f(1,2)\n" + CALL + "end\n", after=now, via="shell")
    assert history.stage(now) == "old=f(1,2)\n" + BROKEN_UP + "end\n"
    assert history.undo(now) == above + "end\n"
    assert history.redo(now) == now


@pytest.mark.parametrize(
    "now",
    [
        "old=f(1,2)\nnew = g(\n    a,\n    c,\n)\nend\n",
        "old=f(1,2)\nnew = g(a + b)\nend\n",
        "old=f(1,2)\nn ew = g(a, b)\nend\n",
        "old=f(1,2) new = g(a, b)\nend\n",
    ],
    ids=["another word", "another sign", "a word split", "joined with another's line"],
)
def test_any_other_change_to_them_is_later_work(now):
    history = History(COMMITTED).edit("one", "end\n", CALL + "end\n")
    for command in (history.stage, history.undo):
        with pytest.raises(OverlapError, match="later work"):
            command(now)


def test_a_command_without_text_may_have_laid_out_the_sessions_lines_but_no_others():
    history = History(COMMITTED).edit("one", "end\n", CALL + "last\nend\n").record("one", via="shell")
    assert history.undo("old=f(1,2)\n" + CALL + "\nlast\nend\n") == COMMITTED
    assert history.undo("old=f(1,2)\n" + BROKEN_UP + "last\nend\n") == COMMITTED
    with pytest.raises(OverlapError, match="not known"):
        history.undo("old = f(1, 2)\n" + BROKEN_UP + "last\nend\n")
