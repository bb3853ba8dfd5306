import os

import pytest

from tests.support import postgres
from tests.support.machines import CART, Machine


@pytest.fixture(scope="session")
def server():
    if not postgres.programs():
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)("PostgreSQL is not installed")
    started = postgres.Postgres("fsync=off", "shared_buffers=16MB", "autovacuum=off")
    started.run("CREATE DATABASE team")
    yield started
    started.close()


class Team:
    """One database, and the machines that sync through it."""

    def __init__(self, home, server):
        self.home, self.server = home, server
        self.database = server.prepared("team")

    def member(self, name, user, clone_of=None, **settings):
        machine = Machine(self.home, name, user)
        machine.clone(clone_of) if clone_of else machine.repository()
        self.configure(machine, **settings)
        return machine

    def configure(self, machine, share=None, repos=("example.invalid/acme/*",), url=None, **others):
        sync = {"url": url or self.server.url(self.database, machine.user), "repos": repos}
        machine.configure({"sync": sync | {"machine": machine.name, "share": share}} | others)

    def sql(self, query, *values, role="admin"):
        return self.server.run(query, values or None, self.database, role)

    def text(self):
        """All that the server's tables hold."""
        tables = ("store", "session", "record")
        return "\n".join(self.sql(" UNION ALL ".join(f"SELECT t::text FROM touchlog.{t} t" for t in tables)))

    def holds(self, *words):
        """Those of the words that lie anywhere in them."""
        text = self.text()
        return [word for word in words if word in text]

    def held(self):
        sql = """SELECT agent_session_id, relative_path
            FROM touchlog.touches JOIN touchlog.sessions ON id = session_id"""
        return sorted(self.sql(sql))

    def back_up(self):
        return self.server.new_database(self.database)

    def restore(self, backup):
        self.server.run(f"DROP DATABASE {self.database} WITH (FORCE)")
        self.server.run(f"CREATE DATABASE {self.database} TEMPLATE {backup}")


@pytest.fixture
def team(home, server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    return Team(home, server)


@pytest.fixture
def bob(team):
    """He has had an agent write and commit cart.py."""
    bob = team.member("box", "bob")
    bob.chat = bob.claude("cart").prompt("Add a total").write("cart.py", CART)
    bob.write("shop/cart.py", CART)
    bob.git("add", ".")
    bob.git("commit", "-qm", "Total", minute=0.07)
    sha = bob.git("rev-parse", "--short", "HEAD")
    bob.chat.bash("git commit -am Total", f"[main {sha}] Total").reply("Shall I add tax?").save()
    bob.scan()
    return bob


@pytest.fixture
def ann(team, bob):
    return team.member("laptop", "ann", clone_of=bob)
