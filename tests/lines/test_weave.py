"""What one file must become, worked out from its records alone. No git is needed, so many cases fit."""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import pytest

from touchlog.history.files import Woven
from touchlog.history.playing import Player
from touchlog.history.steps import Acted, Moved, Recorded
from touchlog.lines import rewrites
from touchlog.lines.choosing import BlockedError
from touchlog.lines.text import File, is_text
from touchlog.repos.heads import Head
from touchlog.store.exact import Edit, ExactText
from touchlog.store.journal.acts import Act
from touchlog.store.reading.changes import Change
from touchlog.worktree import choices
from touchlog.worktree.choices import RefusedError

SEEDS = int(os.environ.get("SEEDS", "80"))


class History:
    """A committed text and its recorded changes. The commands act on the work of the session `one`."""

    def __init__(self, committed):
        self.committed, self.steps, self.texts = File("a", committed), [Moved((0, 0), 0)], {}

    def edit(self, who, old, new, where="once", line=None, before=None, after=None):
        n = len(self.steps)
        self.steps.append(
            Recorded(Change(n, n, "/a", "modify", None, "confirmed", who, n, n, n, n), "modify", "a")
        )
        self.texts[n] = ExactText(before, after, (Edit(old, new, where, line),))
        return self

    def exact(self, step):
        return self.texts[step.change.id]

    def head(self, _step):
        return Head("first", 0), self.committed

    def origins(self, _step, _lines):
        return {}

    def woven(self, *texts):
        """The file is seen with each of the texts. Between two, the work is undone."""
        player = Player(self.steps, self, File("a", texts[0]))
        played = player.play()
        for number, text in enumerate(texts):
            if number:
                player.act(Acted(Act("undo", 0, "/"), frozenset(self.own), frozenset()))
            player.see(File("a", text))
        return Woven(["a"], "a", File("a", texts[-1]), played)

    @property
    def own(self):
        return {step.change.id for step in self.steps[1:] if step.change.session_id == "one"}

    def stage(self, now):
        edit = choices.staged(self.woven(now), self.own, self.committed).in_index
        return edit.new.text if edit else self.committed.text

    def undo(self, now):
        return choices.undone(self.woven(now), self.own, self.committed).on_disk.new.text

    def redo(self, now):
        return choices.redone(self.woven(now, self.undo(now)), self.own, self.committed).on_disk.new.text

    def redo_after_a_reset(self, now):
        player = Player(self.steps, self, File("a", now))
        played = player.play()
        player.see(File("a", now))
        player.see(self.committed)
        woven = Woven(["a"], "a", self.committed, played)
        return choices.redone(woven, self.own, self.committed).on_disk.new.text

    def authors(self, now):
        woven = self.woven(now)
        names = {step.change.id: step.change.session_id for step in self.steps[1:]}
        return [names.get(line.author) for line in woven.weave.present if is_text(line.text)]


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
            history.edit(who, old, new, "lines" if is_hunk else "once", line, before)
    return history, blocks


def assert_made_of(text, wanted, case):
    """A block that was removed has no certain place among those that others put into the same gap."""
    by_name = {block.name: block for block in wanted}
    found = [by_name.get(name) for name in re.findall(r"b\d+_\d", text)]
    assert set(found) == set(wanted), case
    assert text == text_of(found), case
    for is_certain in (lambda b: not b.removed_by, lambda b: not b.added_by):
        assert list(filter(is_certain, found)) == list(filter(is_certain, wanted)), case


@pytest.mark.parametrize("form", ["NAME\n", "NAME {\n}\n\n", "@Test\nNAME {\n}\n\n", "NAME {\n  return\n}\n"])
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
        if all(b.removed_by in (None, "one") for b in blocks if b.added_by == "one"):
            wanted |= {history.redo: present, history.redo_after_a_reset: alone}
        for command in wanted if history.own else ():
            with suppress(BlockedError, RefusedError):
                assert_made_of(command(text_of(present)), wanted[command], (seed, command.__name__))
                done[command.__name__] += 1
    assert len(done) == 4
    assert min(done.values()) > SEEDS / 4


def functions(*names):
    return "".join(f"{name} {{\n}}\n\n" for name in names)


def test_a_block_is_not_staged_into_the_middle_of_one_that_another_session_replaced():
    history = History(functions("a", "b")).edit("two", functions("a"), functions("c", "d"))
    history.edit("one", functions("c"), functions("c", "mine"))
    with suppress(BlockedError):
        assert history.stage(functions("c", "mine", "d", "b")) in (
            functions("a", "mine", "b"),
            functions("mine", "a", "b"),
        )


@pytest.mark.parametrize(
    ("committed", "old", "new", "now"),
    [
        ("a()\nz()\n", "z()", "if x:\n  b()\nz()", "a()\nif x:\n  mine()\n  b()\nz()\n"),
        ("def f():\n  a()\n  b()\n", "  b()\n", "", "def f():\n  a()\ndef g():\n"),
        ("def f():\n  a()\n  b()\nend\n", "  b()\n", "", "end\n"),
        ("a\nb\n", "b\n", "b\nnew\n", "a\n<<<<<<< ours\nb\nnew\n=======\nc\n>>>>>>> theirs\n"),
    ],
    ids=[
        "loses its if",
        "returns below a new function",
        "returns into a removed function",
        "conflict markers",
    ],
)
def test_undo_never_changes_what_a_line_belongs_to(committed, old, new, now):
    history = History(committed).edit("one", old, new)
    with suppress(BlockedError):
        assert history.undo(now) == "def f():\n  a()\n  b()\ndef g():\n"


def test_an_edit_that_records_its_whole_result_does_not_claim_a_persons_line():
    history = History("b = 1\n").edit("one", "b = 1", "b = 2", after="mine\nb = 2\n")
    assert history.undo("mine\nb = 2\n") == "mine\nb = 1\n"


COMMITTED = "import b\nold=f(1,2)\nend\n"
CALL = "new = g(a, 'b')\n"


@pytest.mark.parametrize("above", ["old=f(1,2)\n", "old = f(\n    1, 2\n)\n"])
@pytest.mark.parametrize(
    "rewritten",
    ["new = g(\n    a,\n    'b',\n)\n", 'new=g(a,"b");\n', 'new = (g(a, f"b"))\n', "new = g(a, \\\n  'b')\n"],
)
def test_a_rewrite_moves_no_ownership_and_causes_no_refusal(above, rewritten):
    history = History(COMMITTED).edit("one", "end\n", CALL + "end\n")
    now = f"import b\n{above}{rewritten}end\n"
    assert history.authors(now) == [None] * (1 + above.count("\n")) + ["one"] * rewritten.count("\n") + [None]
    assert history.stage(now) == f"import b\nold=f(1,2)\n{rewritten}end\n"
    assert history.undo(now) == f"import b\n{above}end\n"
    assert history.redo(now) == now


def test_a_long_text_without_a_unique_line_is_aligned_once(monkeypatch):
    calls, align = [], rewrites.shared_runs
    monkeypatch.setattr(rewrites, "shared_runs", lambda *given: calls.append(1) or align(*given))
    pieces = rewrites.rewritten_pieces(["a = 'x'", "old"] * 150, ['a = "x"', "new"] * 150)
    assert ([piece.old.start for piece in pieces], calls) == (list(range(0, 300, 2)), [1])


def test_a_line_that_was_joined_with_anothers_can_still_be_taken_out():
    history = History("f(\n  a,\n)\n").edit("one", "  a,\n", "  a,\n  b,\n")
    assert (history.stage("f(a, b)\n"), history.undo("f(a, b)\n")) == ("f(a, b)\n", "f(\n  a,\n)\n")


def test_sorted_imports_and_a_moved_block_keep_their_author():
    block = "def fee(order):\n    return order.net * RATE\n"
    history = History("import b\nimport d\nx = 1\ny = 2\n").edit("one", "import d\n", "import d\nimport a\n")
    history.edit("one", "x = 1\n", block + "x = 1\n")
    now = f"import a\nimport b\nimport d\nx = 1\ny = 2\n{block}"
    assert history.authors(now) == ["one", None, None, None, None, "one", "one"]
    assert (history.stage(now), history.undo(now)) == (now, history.committed.text)


def test_an_imported_name_is_a_change_even_if_it_is_its_modules_name():
    history = History("x = 1\n").edit("one", "x = 1\n", "from time import sleep\nx = 1\n")
    assert history.authors("from time import sleep, time\nx = 1\n") == [None, None]
    history.edit("one", "x = 1\n", "from time import time\nx = 1\n")
    assert history.authors("from time import sleep, time\nx = 1\n") == ["one", None]


def test_a_new_width_of_indentation_is_no_obstacle_although_other_lines_then_look_alike():
    narrow = "a {\n  b {\n    c {\n      run();\n    }\n  }\n  run();\n  d {\n    run();\n  }\n}\n"
    history = History(narrow).edit("one", "  d {\n", "  d {\n    log();\n")
    wide = narrow.replace("  ", "    ")
    now = wide.replace("d {\n", "d {\n        log();\n")
    assert all(hunk.is_rewrite or hunk.change for hunk in history.woven(now).weave.hunks[2:])
    assert history.undo(now) == wide


def test_lines_that_another_session_indented_are_staged_at_their_own_depth():
    history = (
        History("a()\n").edit("one", "a()\n", "a()\nb()\n").edit("two", "a()\nb()\n", "if x:\n  a()\n  b()\n")
    )
    now = "if x:\n  a()\n  b()\n"
    assert (history.authors(now), history.stage(now)) == (["two", None, "one"], "a()\nb()\n")
    assert history.undo(now) == "if x:\n  a()\n"


@pytest.mark.parametrize("line", ["new = g(a, 'c')\n", "new = g(a + 'b')\n", "new = g(a, 'b')  # checked\n"])
def test_any_other_change_to_a_line_is_later_work(line):
    history = History(COMMITTED).edit("one", "end\n", CALL + "end\n")
    for command in (history.stage, history.undo):
        with pytest.raises(BlockedError, match="later work"):
            command(COMMITTED.replace("end\n", line + "end\n"))


@pytest.mark.parametrize("level", ["    ", "\t"])
@pytest.mark.parametrize("removed", ["  a()\n", "  if x:\n    b()\n", "  c()\n", "  only()\n"])
def test_lines_come_back_indented_as_the_file_is_now(level, removed):
    text = "def f():\n  a()\n  if x:\n    b()\n  c()\ndef g():\n  only()\ndef h():\n  d()\n  e()\n"
    history = History(text).edit("one", removed, "  new()\n", before=text)
    now = text.replace(removed, "  new()\n").replace("  ", level)
    assert history.undo(now) == text.replace("  ", level)


def test_a_line_does_not_come_back_into_a_block_that_was_put_around_its_neighbour():
    text = "def f():\n  first()\n  last()\n"
    history = History(text).edit("one", "  last()\n", "", before=text)
    history.edit("two", "  first()\n", "  if x:\n    first()\n")
    with suppress(BlockedError):
        assert (
            history.undo("def f():\n  if x:\n    first()\n") == "def f():\n  if x:\n    first()\n  last()\n"
        )
