"""Text never gets where it may not be.

Each kind of text gets a marker of its own in each place, from a random agent and in a random order. Each
outlet is then searched for them all. To cover something new, add a function to `PLANTINGS` that writes
`world.marker(place, kind)` there, and say in `BARRED` which outlets that place must not reach; or add an
outlet to `OUTLETS`.
"""

import json
import random
import shutil
import subprocess
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import NamedTuple

import pytest
import zstandard

from tests.support.mcp import tools
from tests.support.transcripts import Codex
from tests.team.conftest import server as server
from tests.team.conftest import team as team
from touchlog.errors import TouchlogError
from touchlog.journal.crediting import credit
from touchlog.journal.keeping import Keeper
from touchlog.store.clock import now_ms
from touchlog.store.opening import open_for_reading
from touchlog.store.writing.policy import Policy
from touchlog.trees import work_tree_at

TEAM = {"server", "teammate"}
SENT = TEAM | {"mcp", "export", "prompts"}
BARRED = {
    "listed": set(),
    "ignored": TEAM,
    "unlisted": TEAM | {"mcp"},
    "unproven": TEAM,
    "secret": SENT,
    "journal": SENT | {"importer"},
    "excluded": SENT | {"importer", "store"},
    "forgotten": SENT | {"importer", "store"},
}
"""For each place, the outlets that none of its text may reach."""
SHARED_KINDS = {"prompt", "title", "branch", "path", "added", "removed", "subject"}
"""No other kind of text reaches the team from any place."""
PRIVATE = "git@example.invalid:bob/private.git"


class Marker(NamedTuple):
    place: str
    kind: str


class World:
    """Bob's machine, on which only `shop` is listed, and Ann's, which pulls from it."""

    def __init__(self, team, seed):
        self.team, self.chance, self.markers = team, random.Random(seed), {}
        self.bob = team.member("box", "bob")
        self.ann = team.member("laptop", "ann", clone_of=self.bob)
        self.shop, self.vault = self.bob.shop, self.bob.write("shop/vault/keep", "").parent
        self.bob.write("shop/.gitignore", "*.local\n")
        self.bob.git("add", ".gitignore")
        team.configure(self.bob, "prompts", exclude=[str(self.vault)])
        self.afterwards = []
        """What happens once all has been synced."""

    def marker(self, place, kind):
        text = "mk" + "".join(self.chance.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=14))
        self.markers[text] = Marker(place, kind)
        return text

    def session(self, cwd, minute=None, agent=None):
        name = f"s{self.chance.getrandbits(40):010x}"
        chat = self.bob.claude(name, self.chance.uniform(1, 20) if minute is None else minute, cwd)
        is_codex = (agent or self.chance.choice(["claude", "codex"])) == "codex"
        return Codex(self.bob, name, cwd, chat.clock) if is_codex else chat

    def change(self, chat, place, folder, suffix=".py", named_as=None):
        """Create a file, and edit it."""
        path = f"{folder}/{self.marker(named_as or place, 'path')}{suffix}"
        old, new = (f"say('{self.marker(place, kind)}')" for kind in ("removed", "added"))
        chat.write(path, f"{old}\n").edit(path, old, new)

    def talk(self, chat, place):
        """Every kind of text that a session has."""

        def mark(kind):
            return self.marker(place, kind)

        chat.prompt(f"Please see to this matter: {mark('prompt')}")
        steps = [
            lambda: self.change(chat, place, chat.cwd),
            lambda: chat.bash(f"echo {mark('command')}", mark("output")),
            lambda: chat.bash(f"git commit -qm {mark('subject')}"),
            lambda: chat.reply(mark("reply")),
        ]
        if not isinstance(chat, Codex):
            steps += [
                lambda: chat.block({"type": "thinking", "thinking": mark("thinking")}),
                lambda: chat.call(
                    "TodoWrite", todos=[{"content": mark("todo"), "status": "pending"}]
                ).result(),
                lambda: chat.record("custom-title", customTitle=mark("title")),
            ]
        for step in self.chance.sample(steps, len(steps)):
            step()
        if not isinstance(chat, Codex):
            chat.record("system", gitBranch=mark("branch"))
        return chat.save()

    def watched(self, folder, place, *commands):
        """A session runs commands while the journal watches, after a person's work that it throws away."""
        bob, policy = self.bob, Policy(exclude=(str(self.vault),))
        chat = self.session(folder, agent="claude").prompt("Make it anew").save()
        chat.tick = lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
        bob.scan()
        bob.write("spec", f"{self.marker(place, 'added')[::-1]}\n")
        bob.write(f"{folder.name}/README", f"{self.marker(place, 'removed')}\n")
        with closing(open_for_reading()) as db:
            keeper = Keeper(db, str(folder), policy.excludes)
            keeper.begin()
            for command in ("rev ~/spec > made.py", *commands, "git checkout README"):
                chat.call("Bash", command=command)
                subprocess.run(["sh", "-c", command], cwd=folder, check=True, capture_output=True)
                keeper.look_everywhere()
                chat.result().save()
            keeper.vouch(is_last=True)
            bob.scan()
            credit(db, work_tree_at(str(folder)), now_ms(), policy)
        return chat

    def visitor(self):
        """A session of the listed repository."""
        return self.session(self.shop).prompt("Have a look around the place")


def listed(world):
    for agent in ("claude", "codex"):
        world.talk(world.session(world.shop, agent=agent), "listed")


def excluded(world):
    world.talk(world.session(world.vault), "excluded")
    (world.shop / "door").symlink_to(world.vault)
    chat = world.visitor()
    for folder in (world.vault, world.shop / "door"):
        world.change(chat, "excluded", folder)
    for command in ("cd vault && cat keep", "grep -r x vault", "cat door/keep", f"cat {world.vault}/keep"):
        chat.bash(command, world.marker("excluded", "output"))
    chat.save()


def unlisted(world):
    bob = world.bob
    bob.git("clone", "-q", world.shop, bob.path / "fork")
    bob.git("remote", "set-url", "origin", PRIVATE, folder=bob.path / "fork")
    # To every command but `sync`, a fork is the same repository.
    folders = {
        bob.repository("blog", "git@example.invalid:bob/blog.git"): "unlisted",
        bob.path / "fork": "unproven",
    }
    folders[bob.repository("shop/nested", "git@example.invalid:bob/nested.git")] = "unproven"
    chat = world.visitor()
    for folder, place in folders.items():
        world.talk(world.session(folder), place)
        world.change(chat, "unproven", folder)  # MCP may tell what this project's session did anywhere
        chat.bash(f"(cd {folder}; git commit -qm {world.marker('unproven', 'subject')})")
    chat.save()


def unproven(world):
    """What lies below the listed folder only by name, or lay there before the repository did."""
    (world.shop / "notes").symlink_to(world.bob.write("diary/keep", "").parent)
    world.talk(world.session(world.shop, minute=-30 * 24 * 60), "unproven")
    gone = world.bob.repository("shop/removed", "git@example.invalid:bob/removed.git")
    world.talk(world.session(gone), "unproven")
    chat = world.visitor()
    for folder in (gone, world.shop / "notes", world.shop / ".git"):
        world.change(chat, "unproven", folder)
    chat.save()
    shutil.rmtree(gone)


def ignored(world):
    world.change(chat := world.visitor(), "ignored", world.shop, ".local", named_as="listed")
    chat.save()


def secret(world):
    value = f"{world.marker('secret', 'added')}-Q7"
    chat = world.visitor().write(f"{world.shop}/.env", f"DB_PASSWORD={value}\n")
    chat.prompt(f"Log in with {value}, as before").bash(f"login {value}", value).reply(f"I used {value}")
    chat.write("login.py", f"login('{value}')\n").bash(f"git commit -qm 'Use {value}'").save()


def forgotten(world):
    chat = world.talk(world.session(world.shop), "forgotten")
    world.afterwards.append(lambda: world.bob.json("forget", chat.session))


def journal(world):
    world.bob.write("shop/vault/key", f"{world.marker('excluded', 'added')}\n")
    world.bob.write("shop/own.local", f"{world.marker('excluded', 'added')}\n")
    world.bob.write("shop/copy.sh", "cat vault/key > by_script\n")
    world.watched(world.shop, "journal", "sleep 0.31", "cp vault/key copy", "echo more >> copy", "sh copy.sh")


def forgotten_journal(world):
    draft = world.marker("forgotten", "path")
    folder = world.bob.repository("drafts", "git@example.invalid:bob/drafts.git")
    chat = world.watched(folder, "forgotten", f"cp README {draft}", f"rm {draft}")
    world.afterwards.append(lambda: world.bob.json("forget", chat.session))


PLANTINGS = [listed, excluded, unlisted, unproven, ignored, secret, forgotten, journal, forgotten_journal]


def store_files(machine):
    files = (file for file in machine.store.parent.rglob("*") if file.is_file())
    packed = machine.sql("SELECT data FROM content UNION ALL SELECT data FROM version_text")
    texts = map(zstandard.decompress, packed)
    return b"".join([*(file.read_bytes() for file in files), *texts]).decode(errors="replace")


def exports(world):
    sessions = world.bob.sql("SELECT id FROM sessions")
    forms = (world.chance.choice(["markdown", "html"]) for _ in sessions)
    asked = [*((session, "json") for session in sessions), *zip(sessions, forms, strict=True)]
    return "".join(
        world.bob.cli("export", session, "--format", form, "--all").stdout for session, form in asked
    )


def mcp_answers(world):
    """Of a server that was started in the listed repository."""
    paths, sessions = (
        world.bob.sql("SELECT DISTINCT path FROM touches"),
        world.bob.sql("SELECT id FROM sessions"),
    )
    questions = [(tools.search, "mk*"), (tools.search, "login"), (tools.conflicts,), (tools.report,)]
    questions += [(tools.who, path) for path in (".", *paths)] + [
        (tools.check, ["."]),
        (tools.blame, "made.py"),
    ]
    questions += [(tools.session, session) for session in sessions]
    answers = []
    for tool, *arguments in questions:
        with suppress(TouchlogError):  # it only repeats the question
            answers.append(tool(*arguments))
    return json.dumps(answers)


def prompts(world):
    """Those that are made for another agent."""
    sql = "SELECT DISTINCT session_id FROM touches WHERE path LIKE ? || '/%' AND path NOT LIKE '%/nested/%'"
    asked = [(name, one) for one in world.bob.sql(sql, str(world.shop)) for name in ("handoff", "review")]
    return "".join(world.bob.cli("prompt", *words).stdout for words in [*asked, ("why", "made.py")])


def importer(world):
    """Bob's backup holds his journal. A store that imports it takes none of that."""
    backup, other = world.bob.backup(), world.team.member("desk", "bob", clone_of=world.bob)
    other.json("import", backup)
    return store_files(other)


OUTLETS = {
    "store": lambda world: store_files(world.bob),
    "server": lambda world: world.team.text(),
    "teammate": lambda world: store_files(world.ann),
    "export": exports,
    "mcp": mcp_answers,
    "prompts": prompts,
    "importer": importer,
}


def is_barred(marker, outlet):
    return outlet in BARRED[marker.place] or (outlet in TEAM and marker.kind not in SHARED_KINDS)


@pytest.mark.parametrize("seed", range(2))
def test_no_marker_gets_where_it_may_not_be(team, seed):
    world = World(team, seed)
    for plant in world.chance.sample(PLANTINGS, len(PLANTINGS)):
        plant(world)
        if world.chance.random() < 0.4:
            world.bob.sync()
    for event in (lambda: None, *world.afterwards):
        event()
        world.bob.sync()
        world.ann.sync()
    for outlet, contents in OUTLETS.items():
        text = contents(world)
        found = {marker for word, marker in world.markers.items() if word in text}
        leaks = {
            marker: text[max(at - 200, 0) : at + 50]
            for word, marker in world.markers.items()
            if is_barred(marker, outlet) and (at := text.find(word)) >= 0
        }
        assert leaks == {}, outlet
        # An outlet that held nothing would pass too.
        wanted = {"prompt", "path"} if outlet in ("mcp", "prompts") else SHARED_KINDS
        assert wanted <= {marker.kind for marker in found if marker.place == "listed"}, outlet
        if outlet == "store":
            assert {marker.kind for marker in found if marker.place == "journal"} == {"added", "removed"}
