"""Two agents, a person and a formatter share a real repository. Every command must agree with a model of
who wrote each line, and so with every other command.
"""

import os
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass

import pytest

from touchlog.model import Filters
from touchlog.queries.review import by_file, net_files
from touchlog.queries.sessions import find_work
from touchlog.queries.touches import changes_in
from touchlog.store.opening import reading

SEEDS = int(os.environ.get("SEEDS", "3"))
AGENTS = ("one", "two")
MARK = re.compile(r"m\d+m")


@dataclass(eq=False)
class Function:
    """Its two lines with words have marks of their own. A formatter changes only how it is laid out."""

    name: str
    value: str
    author: str | None
    style: int = 0
    is_committed: bool = False
    removed_by: str | None = None

    @property
    def text(self):
        a = f"a{self.name[1:-1]}"
        return [
            f"def {self.name}( {a} ):\n  return {a}({a},'{self.value}')\n\n",
            f'def {self.name}({a}):\n    return {a}({a}, "{self.value}")\n\n',
            f'def {self.name}({a}):\n    return {a}(\n        {a},\n        "{self.value}",\n    )\n\n',
        ][self.style]


class Story:
    def __init__(self, desk, seed, is_watched):
        self.desk, self.dice, self.marks = desk, random.Random(seed), iter(range(10**6))
        self.files = {name: [self.function(None) for _ in range(5)] for name in ("a.py", "b.py")}
        desk.begin(**{name: self.text(name) for name in self.files})
        self.mark_committed()
        desk.watch() if is_watched else None
        self.agents = {
            "one": desk.agent("one"),
            "two": desk.agent("two", "codex" if is_watched else "claude"),
        }
        steps = [self.edit] * 6 + [self.format, self.format, self.stash, self.commit, self.rename]
        for step in self.dice.choices(steps, k=self.dice.randint(6, 12)):
            step(self.dice.choice(list(self.files)))

    def function(self, author):
        return Function(f"m{next(self.marks)}m", f"m{next(self.marks)}m", author, self.dice.choice([0, 1]))

    def present(self, name=None):
        return [f for one in ([name] if name else self.files) for f in self.files[one] if not f.removed_by]

    def text(self, name):
        return "".join(function.text for function in self.present(name))

    def edit(self, name):
        """Nobody removes another's uncommitted work, so every act can be done."""
        who, present = self.dice.choice([*AGENTS, *AGENTS, "person"]), self.present(name)
        anchor, *rest = present[self.dice.randrange(len(present)) :]
        removable = [f for f in rest[:1] if f.author == who or (f.author is None and f.is_committed)]
        taken = removable[: self.dice.choice([0, 1])]
        new = [self.function(who) for _ in range(self.dice.randint(not taken, 2))]
        for function in taken:
            function.removed_by = who
        place = self.files[name].index((taken or [anchor])[-1]) + 1
        self.files[name][place:place] = new
        if who == "person":
            self.desk.save(name, self.text(name))
        else:
            old, new = ("".join(f.text for f in [anchor, *side]) for side in (taken, new))
            self.agents[who].edit(name, old, new, with_original=True)

    def format(self, name):
        for function in self.present(name):
            function.style = self.dice.choice([max(function.style, 1), 2])
        self.desk.save(name, self.text(name))

    def stash(self, _):
        if self.desk.git("status", "--porcelain"):
            self.desk.sh("git stash -uq")
            self.desk.sh("git stash pop -q")

    def rename(self, name):
        who = self.dice.choice(AGENTS)
        if not self.desk.git("status", "--porcelain"):
            new = f"x{next(self.marks)}.py"
            self.files[new] = self.files.pop(name)
            self.agents[who].run(f"git mv {name} {new}")
            self.commit(new)

    def commit(self, _):
        self.desk.commit_now("-A")
        self.mark_committed()

    def mark_committed(self):
        for functions in self.files.values():
            functions[:] = [function for function in functions if not function.removed_by]
            for function in functions:
                function.is_committed = True

    def wrote(self, who, name=None):
        """The marks that are uncommitted, and those whose removal is."""
        functions = [f for one in ([name] if name else self.files) for f in self.files[one]]
        added = [f for f in functions if f.author == who and not f.is_committed and not f.removed_by]
        return marks_of(added), marks_of(f for f in functions if f.removed_by == who and f.is_committed)


def marks_of(functions):
    return {mark for function in functions for mark in (function.name, function.value)}


def marks_in(*texts):
    """Each text must consist of whole functions."""
    for text in texts:
        compile(text, "file", "exec")
        assert len(MARK.findall(text)) == 2 * text.count("def ") == 2 * text.count("return ")
    return {mark for text in texts for mark in MARK.findall(text)}


@pytest.mark.parametrize("is_watched", [True, False], ids=["journal", "records"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_all_commands_agree_on_who_wrote_each_line(desk, seed, is_watched):
    story = Story(desk, seed, is_watched)
    desk.scan()
    owners, rivals = desk.owners(), {c["path"].rpartition("/")[2] for c in desk.home.json("conflicts")}
    for name in story.files:
        blamed = desk.home.json("blame", name)
        authors = {mark: line["agent_session_id"] for line in blamed for mark in MARK.findall(line["text"])}
        assert authors == {
            mark: f.author if f.author in AGENTS else None
            for f in story.present(name)
            for mark in marks_of([f])
        }
        counted = Counter()
        for session, _, added, _ in owners.get(name, []):
            counted[session] += added
        for who in AGENTS:
            own = [f for f in story.present(name) if f.author == who and not f.is_committed]
            # A function that replaces another shares its blank line, and at times its closing bracket.
            most, shared = sum(f.text.count("\n") for f in own), sum(f.text.count("\n") - 2 for f in own)
            assert most - shared <= counted[who] <= most
            assert counted[who] <= sum(line["agent_session_id"] == who for line in blamed)
        assert (name in rivals) == all(any(story.wrote(who, name)) for who in AGENTS)
    for who in AGENTS:
        check_acts(desk, story, who)
    expected = {who: story.wrote(who)[0] for who in AGENTS}
    desk.commit_now("-A")
    found = {who: set() for who in AGENTS}
    for row in desk.home.json("commit"):
        for file in row["files"]:
            lines = desk.read(file["path"]).decode().split("\n")
            found[row["agent_session_id"]].update(
                *(MARK.findall(" ".join(lines[a - 1 : b])) for a, b in file["ranges"])
            )
    assert found == expected


def check_acts(desk, story, who):
    def on_disk():
        return marks_in(*(desk.read(name).decode() for name in story.files))

    def staged():
        return marks_in(*(desk.staged(name).decode() for name in story.files))

    (added, removed), committed, present, files = story.wrote(who), staged(), on_disk(), desk.files()
    desk.do("stage", who)
    assert (staged(), desk.files()) == (committed - removed | added, files)
    desk.do("undo", who, "--uncommitted", "--yes")
    assert (on_disk(), staged()) == (present - added | removed, committed)
    for function in (function for function in story.present() if function.author != who):
        assert any(function.text.rstrip().encode() in desk.read(name) for name in story.files)
    desk.do("redo", who, "--yes")
    assert (desk.files(), staged()) == (files, committed - removed | added)
    desk.git("reset", "-q")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_net_diff_and_the_patch_of_a_session_that_worked_alone_are_gits(desk, seed):
    dice, text = random.Random(seed), "".join(f"line_{n} = {n}\n" for n in range(12))
    desk.begin(**{name: text.replace("line", name[-4]) for name in ("a.py", "b.py", "d/c.py", "d/e.py")})
    agent = desk.watch().agent("one")
    for number in range(6):
        name = dice.choice(sorted(desk.files()) or ["new.py"])
        commands = [
            f"sed -i '{dice.randint(1, 9)}s/=/= more_{number} +/' {name}",
            f"sed -i 's/nothing/matches/' {name}",
            f"echo added_{number} >> {name}",
            f"rm {name} && echo again_{number} > {name}",
            f"git checkout -q -- . && git clean -fdq; touch {name}.none && rm {name}.none"
            if "/" not in name
            else "true",
            f"rm -rf d && echo fresh_{number} > fresh.py",
        ]
        agent.run(dice.choice(commands))
    desk.scan()
    patch = desk.do("diff", "one", "--patch").stdout
    with reading() as db:
        work = find_work(db, "one")
        nets = net_files(db, work, by_file(work, changes_in(db, work, Filters(), subagents=True).items))
    desk.git("add", "-A")
    assert patch.strip() == desk.git("diff", "--cached", "-M", "--binary")
    counts = [
        line.split()[:2] for line in desk.git("diff", "--cached", "--numstat", "--no-renames").splitlines()
    ]
    assert (sum(net.added for net in nets), sum(net.removed for net in nets)) == (
        sum(int(added) for added, _ in counts),
        sum(int(removed) for _, removed in counts),
    )
    assert not patch or subprocess.run(["git", "apply", "-R"], input=patch.encode()).returncode == 0
