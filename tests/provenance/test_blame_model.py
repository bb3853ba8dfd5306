"""Two agents and a person work in a real repository, against a model of who wrote each line."""

import os
import random
from datetime import timedelta

import pytest

from tests.provenance.conftest import Project
from tests.worktree.conftest import Desk

SEEDS = int(os.environ.get("SEEDS", "6"))


class Game:
    """Every line with a word is unique, so its text says who typed it last. Braces and blanks are not."""

    def __init__(self, desk, rng):
        self.desk, self.rng = desk, rng
        self.author, self.thrown_away, self.number = {}, [], 0
        desk.begin(**{name: "".join(self.block(None) + self.block(None)) for name in ("a.c", "b.c")})
        self.agents = {"one": desk.agent("one"), "two": desk.agent("two", "codex")}

    def block(self, who):
        self.number += 1
        words = [
            f"int step_{self.number}(int count) {{",
            f"return count * {self.number} + offset_{self.number};",
        ]
        self.author.update(dict.fromkeys(words, who))
        return [f"{words[0]}\n", f"    {words[1]}\n", "}\n", "\n"]

    def name(self):
        return self.rng.choice(sorted(self.desk.files()))

    def edit(self):
        who, name = self.rng.choice(["one", "two", None]), self.name()
        lines = self.desk.read(name).decode().splitlines(True)
        start = self.rng.choice([n for n, line in enumerate(lines) if "return" in line])
        old, block = "".join(lines[start : start + 3]), self.block(who)
        new = (
            block[1] + "".join(lines[start + 1 : start + 3])
            if self.rng.random() < 0.4
            else old + "".join(block)
        )
        if who:
            self.agents[who].edit(name, old, new, with_original=self.rng.random() < 0.5)
        else:
            self.desk.write(name, "".join(lines).replace(old, new))

    def overwrite(self):
        """Of a file that is committed: otherwise nothing shows which lines a person had typed."""
        self.commit()
        who, name = self.rng.choice(["one", "two"]), self.name()
        text = self.desk.read(name).decode() + "".join(self.block(who))
        self.agents[who].run(f"cat > {name} <<'EOF'\n{text}EOF")

    def rename(self):
        self.number += 1
        names = (self.name(), f"moved_{self.number}.c")
        if who := self.rng.choice(["one", "two", None]):
            self.agents[who].run("git mv {} {}".format(*names))
        else:
            self.desk.git("mv", *names)

    def reformat(self):
        name, indent = self.name(), self.rng.choice(["  ", "\t", "      "])
        lines = self.desk.read(name).decode().splitlines(True)
        self.desk.write(name, "".join(indent + line.lstrip() if "return" in line else line for line in lines))

    def discard(self):
        """An agent's block is thrown away by a recorded command, and the person types it again."""
        self.commit()
        who, name = self.rng.choice(["one", "two"]), self.name()
        text = "".join(self.block(None))
        self.agents[who].run(f"cat >> {name} <<'EOF'\n{text}EOF")
        self.agents[self.rng.choice(["one", "two"])].run(
            self.rng.choice([f"git checkout -- {name}", "git reset --hard"])
        )
        self.desk.clock += timedelta(seconds=2)
        self.desk.home.append(self.desk.path / name, text)

    def commit(self):
        self.desk.commit_now("-A")

    def rebase(self):
        self.commit()
        self.desk.clock += timedelta(seconds=4)
        root = self.desk.git("rev-list", "--max-parents=0", "HEAD")
        self.desk.git("rebase", "-q", "--force-rebase", root, at=self.desk.clock - timedelta(seconds=2))

    def judge(self, project):
        """Return how many of the agents' lines blame found, and how many there are."""
        found = wanted = 0
        for name in self.desk.files():
            for line in project.home.json("blame", project.path / name):
                if (text := line["text"].strip()) in self.author:
                    assert line["agent_session_id"] in (None, self.author[text]), (name, line)
                    found, wanted = found + bool(line["agent"]), wanted + bool(self.author[text])
        root = project.git("rev-list", "--max-parents=0", "HEAD")
        for row in project.home.json("commit", f"{root}..", "--repo", project.path):
            texts = set()
            for file in row["files"]:
                lines = (
                    project.git("show", f"{row['commit']}:{file['path']}").split("\n")
                    if file["ranges"]
                    else []
                )
                texts.update(
                    line.strip() for first, last in file["ranges"] for line in lines[first - 1 : last]
                )
            assert {self.author[text] for text in texts if text in self.author} <= {
                row["agent_session_id"]
            }, row
        return found, wanted


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_line_is_ever_credited_to_anyone_but_its_author(home, seed):
    desk = Desk(home)
    game = Game(desk, random.Random(seed))
    moves = (
        [game.edit] * 6
        + [game.commit] * 2
        + [game.overwrite, game.rename, game.reformat, game.discard, game.rebase]
    )
    played = game.rng.choices(moves, k=10)
    for move in played:
        move()
    home.scan()
    found, wanted = game.judge(desk)
    game.commit()
    desk.git("clone", "-q", ".", home.path / "clone")
    game.judge(Project(home, "clone"))
    # A file that a person renames is recognized only if agents wrote enough of it, and one line
    # that alone stands at another depth is taken for a person's.
    assert found >= wanted - 2 * (game.reformat in played) or game.rename in played
