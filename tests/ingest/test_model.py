"""Whatever happens to the files, the store holds every record that was ever seen whole, once."""

import json
import random
import shutil

import pytest
import zstandard

from tests.support.home import jsonl
from tests.support.transcripts import Codex
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.listener import Listener
from touchlog.settings.config import Config
from touchlog.store.opening import open_for_writing
from touchlog_adapters import Registry


class Scanner:
    """One engine across scans, as in a daemon, until it is restarted."""

    def __init__(self, home):
        self.home = home
        self.catalog = Catalog(Registry(), Config())
        self.engine = None

    def scan(self):
        self.engine = self.engine or Engine(open_for_writing(self.home.store), self.catalog, Listener())
        self.engine.run(until=self.engine.scan())

    def restart(self):
        if self.engine:
            self.engine.close()
        self.engine = None


@pytest.fixture
def scanner(home):
    scanner = Scanner(home)
    yield scanner
    scanner.restart()


class Rollout:
    """A transcript whose every turn adds one file, and the things that can happen to it."""

    def __init__(self, home, name, rng):
        self.home, self.rng = home, rng
        self.chat = Codex(home, name)
        self.head, self.path = jsonl(self.chat.records), self.chat.path
        self.turns, self.held_back, self.made = [], 0, 1000

    def turn(self):
        self.made += 1
        self.chat.records.clear()
        changes = {f"/{self.chat.session}/{self.made}": {"type": "add", "content": "x"}}
        self.chat.event("patch_apply_end", call_id=f"exec-{self.made}", changes=changes)
        return jsonl(self.chat.records)

    def data(self):
        data = self.head + b"".join(self.turns)
        return data[: len(data) - self.held_back]

    def write(self):
        self.home.write(self.path, self.data())

    def on_disk(self):
        whole = self.turns[:-1] if self.held_back > 1 else self.turns
        return {path for line in whole for path in json.loads(line)["payload"]["changes"]}

    def append(self, held_back=0):
        size = self.path.stat().st_size if self.path.exists() else 0
        self.turns.append(self.turn())
        self.held_back = held_back
        self.home.append(self.path, self.data()[size:])

    def partial_line(self):
        self.append(held_back=self.rng.choice([1, 2, 40]))

    def truncate(self):
        self.turns, self.held_back = self.turns[: self.rng.randrange(len(self.turns) + 1)], 0
        self.write()

    def replace(self):
        self.turns, self.held_back = [self.turn(), *self.turns[1:], self.turn()], 0
        self.home.write("staged", self.data()).replace(self.path)

    def rewrite_at_equal_size(self):
        if self.turns:
            self.turns[self.rng.randrange(len(self.turns))] = self.turn()
        self.write()

    def move(self):
        self.write()
        folder = self.rng.choice(["sessions/a", "sessions/b", "archived_sessions"])
        target = self.home.path / ".codex" / folder / self.path.name
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path = self.path.replace(target)

    def compress(self):
        self.home.write(f"{self.path}.zst", zstandard.compress(self.data()))
        self.path.unlink(missing_ok=True)

    def delete(self):
        self.path.unlink(missing_ok=True)
        self.turns, self.held_back = [], 0


ACTIONS = ["append"] * 3 + ["partial_line", "truncate", "replace", "rewrite_at_equal_size"]
ACTIONS += ["move", "compress", "delete"]


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_changes_to_files(home, scanner, seed):
    rng = random.Random(seed)
    rollouts = [Rollout(home, name, rng) for name in ("one", "two")]
    for rollout in rollouts:
        rollout.write()
    seen = set()
    for step in range(80):
        rollout, action = rng.choice(rollouts), rng.choice(ACTIONS)
        getattr(rollout, action)()
        if rng.random() < 0.2:
            scanner.restart()
        scanner.scan()
        seen |= rollout.on_disk()
        assert sorted(home.sql("SELECT path FROM touches")) == sorted(seen), (step, action)


def feed_in_chunks(source, target, scanner, rng):
    """Copy files in random order. Logs of lines arrive in pieces that are cut anywhere."""
    waiting = {}
    for path in sorted(path for path in source.rglob("*") if path.is_file()):
        data = path.read_bytes()
        cuts = sorted(rng.sample(range(len(data)), min(4, len(data)))) if path.suffix == ".jsonl" else []
        waiting[path] = [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]
    for log in [path for path in waiting if path.name.endswith("-wal")]:
        del waiting[log]
    while waiting:
        path = rng.choice(list(waiting))
        copy = target.append(path.relative_to(source), waiting[path].pop(0))
        if (log := path.with_name(f"{path.name}-wal")).exists():  # it comes with its database
            copy.with_name(log.name).write_bytes(log.read_bytes())
        if not waiting[path]:
            del waiting[path]
        if rng.random() < 0.3:
            scanner.restart()
        scanner.scan()


@pytest.mark.parametrize("agent", ["claude-code", "codex", "copilot", "cursor", "gemini", "opencode"])
def test_every_case_in_random_chunks_and_order_gives_the_rows_of_one_scan(home, scanner, cases, agent):
    # Cursor's transcripts hold no times, so theirs are the files' own.
    without = ["at", "started_at", "updated_at", "ended_at", "position"] if agent == "cursor" else []
    compared = 0
    for case in sorted((cases / agent).iterdir()):
        feed_in_chunks(case / "home", home, scanner, random.Random(case.name))
        chunked = home.public_rows(without)
        scanner.restart()
        home.store.unlink()
        scanner.scan()
        compared += bool(chunked["sessions"])
        assert chunked == home.public_rows(without), case.name
        scanner.restart()
        for folder in home.path.iterdir():
            shutil.rmtree(folder)
    # Some cases store nothing: they must be imported by hand, or lie in a folder that is not read.
    assert compared > len(list((cases / agent).iterdir())) / 2
