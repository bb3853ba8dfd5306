"""Nothing is lost or doubled, whatever happens between a store and its server."""

import shutil
import signal
import socket
import threading
from contextlib import closing, suppress

import pytest

from tests.support import wait_for
from tests.support.machines import Machine
from touchlog.team import planning, pulling

LOCKED = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


@pytest.fixture
def busy(bob, monkeypatch):
    """Enough sessions for several transactions each way."""
    monkeypatch.setattr(planning, "_RECORDS_PER_BATCH", 1)
    monkeypatch.setattr(pulling, "_RECORDS_PER_TRANSACTION", 1)
    for n in range(3):
        bob.claude(f"s{n}").prompt("Go").write(f"a{n}.py").write(f"b{n}.py").save()
    bob.scan()
    return bob


def add(machine, name):
    machine.claude(name).prompt("Go").write(f"{name}.py").save()
    return machine.sync()


def pause_pushes_of(team, holder, role):
    """They wait, with their versions taken and their rows written, until `holder` is closed."""
    holder.execute("SELECT pg_advisory_lock(1)")
    team.sql(
        f"""CREATE FUNCTION touchlog.pause() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN PERFORM pg_advisory_xact_lock(1) WHERE current_user = '{role}'; RETURN NULL; END$$;
        CREATE TRIGGER pause AFTER INSERT ON touchlog.record EXECUTE FUNCTION touchlog.pause()"""
    )


def test_a_push_that_commits_after_a_later_one_is_not_missed(team, bob, ann):
    eve = team.member("desk", "eve", clone_of=bob)
    with team.server.connect(team.database) as holder:
        pause_pushes_of(team, holder, "bob")
        slow = bob.start("sync")
        wait_for(lambda: team.sql(LOCKED))
        add(eve, "later")
        ann.sync()
        assert ann.held() == [("later", "later.py")]
    assert slow.wait() == 0
    ann.sync()
    assert ann.held() == [("cart", "cart.py"), ("later", "later.py")]


@pytest.mark.parametrize("victim", ["client", "server"])
def test_kill_9_in_the_middle_of_a_push(team, busy, ann, victim):
    with closing(team.server.connect(team.database)) as holder:
        pause_pushes_of(team, holder, "bob")
        push = busy.start("sync")
        wait_for(lambda: team.sql(LOCKED))
        if victim == "client":
            push.kill()
        else:
            team.server.kill()
            team.server.start()
        assert push.wait() != 0
    ann.sync()
    assert ann.held() == []
    busy.sync()
    ann.sync()
    assert ann.held() == team.held() == busy.held()


class Cutter:
    """It passes connections on to the server, and cuts each after so many bytes in one direction."""

    def __init__(self, team, upwards):
        self.folder, self.allowed = team.home.path, 0
        self._listener = socket.create_server(f"{self.folder}/.s.PGSQL.5432", family=socket.AF_UNIX)
        threading.Thread(target=self._serve, args=(team.server.folder, upwards), daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self, folder, upwards):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as server:
                    server.connect(f"{folder}/.s.PGSQL.5432")
                    counted = (client, server) if upwards else (server, client)
                    other = threading.Thread(target=self._pass_on, args=(*counted[::-1], 2**30))
                    other.start()
                    self._pass_on(*counted, self.allowed)
                    other.join()

    def _pass_on(self, source, target, allowed):
        with suppress(OSError):
            while allowed and (data := source.recv(min(allowed, 2**16))):
                target.sendall(data)
                allowed -= len(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("upwards", [True, False])
def test_a_connection_that_is_cut_at_any_point(team, busy, ann, upwards):
    """Downwards, a push is also cut after its commit, before the client learns of that."""
    with closing(Cutter(team, upwards)) as cutter:
        for machine in (busy, ann):
            team.configure(machine, url=team.server.url(team.database, machine.user, cutter.folder))
            cutter.allowed, cuts = 1000, 0
            while (done := machine.cli("sync")).returncode:
                assert "cannot sync with" in done.stderr
                cutter.allowed, cuts = cutter.allowed + (1300 if upwards else 600), cuts + 1
            assert cuts >= 2
    assert ann.held() == team.held() == busy.held()
    assert team.sql("SELECT count(*) FROM touchlog.store") == [2]


def test_a_server_that_is_restored_from_an_older_backup(team, bob, ann):
    add(bob, "secret")
    backup = team.back_up()
    bob.json("forget", "secret")
    bob.chat.write("more.py").save()
    add(bob, "new")
    ann.sync()
    ids = ann.sql("SELECT id FROM touches")
    team.restore(backup)
    assert (ann.sync(), ann.held()) == ({}, bob.held())
    add(bob, "newest")
    ann.sync()
    assert ann.held() == team.held() == bob.held()
    assert set(ids) < set(ann.sql("SELECT id FROM touches"))


def test_another_url_and_back(team, bob, ann):
    bob.sync()
    ann.sync()
    for n, database in enumerate((team.server.prepared(team.server.new_database()), team.database)):
        team.database = database
        for machine in (bob, ann):
            team.configure(machine)
        assert (ann.sync(), ann.held()) == ({}, bob.held())
        add(bob, f"s{n}")
        ann.sync()
        assert ann.held() == team.held() == bob.held()


@pytest.mark.parametrize("first", ["copy", "original"])
def test_a_store_that_is_copied_to_a_second_machine(team, bob, ann, first):
    bob.sync()
    copy = team.member("copy", "bob", clone_of=bob)
    copy.store.parent.mkdir(parents=True)
    shutil.copy(bob.backup(), copy.store)
    for machine in (copy, bob) if first == "copy" else (bob, copy):
        add(machine, machine.name)
    for machine in (copy, bob, ann):
        machine.sync()
    everything = [("box", "box.py"), ("cart", "cart.py"), ("copy", "copy.py")]
    assert [side.held() for side in (copy, bob, ann, team)] == [everything] * 4
    assert [machine.sync() for machine in (copy, bob, ann)] == [{}] * 3
    assert sorted(team.sql("SELECT machine FROM touchlog.machines")) == ["box", "copy", "laptop"]
    assert [touch["machine"] for name in ("box.py", "copy.py") for touch in ann.json("who", name)] == [
        "box",
        "copy",
    ]


def test_a_store_keeps_its_id_when_it_is_restored_or_its_machine_renamed(team, bob):
    bob.sync()
    backup = bob.backup()
    add(bob, "gone")
    (bob.path / ".claude/projects/-work-shop/gone.jsonl").unlink()
    shutil.copy(backup, bob.store)
    bob.sync()
    renamed = Machine(team.home, "box", "bob")
    renamed.name = "tower"
    team.configure(renamed)
    assert renamed.sync() == {}
    assert team.sql("SELECT machine FROM touchlog.machines") == ["tower"]
    assert team.held() == [("cart", "cart.py"), ("gone", "gone.py")]


def test_wrong_clocks_lose_nothing(team, bob, ann):
    for name, years in (("future", 400), ("past", -50), ("now", 0)):
        bob.claude(name, years * 525_600).prompt("Go").write(f"{name}.py").save()
        bob.sync()
        ann.sync()
        team.sql(
            "CREATE OR REPLACE FUNCTION touchlog.next_version(last bigint) RETURNS bigint RETURN last + 1"
        )
    assert ann.held() == team.held() == bob.held()
    assert len(ann.json("who", ".")) == 4


def test_a_frozen_server_does_not_delay_recording(team, bob):
    daemon = bob.daemon()
    wait_for(team.held)
    team.server.send(signal.SIGSTOP)
    try:
        for count in (2, 3):
            bob.chat.write(f"f{count}.py").save()
            wait_for(lambda count=count: len(bob.held()) == count)
        wait_for(lambda: bob.json("status")["sync"]["state"] == "syncing")
        daemon.terminate()
        assert daemon.wait() == 0
    finally:
        team.server.send(signal.SIGCONT)
    bob.sync()
    assert team.held() == bob.held()


def test_a_store_that_is_made_anew_can_still_take_back_what_the_old_one_shared(team, bob):
    bob.sync()
    shutil.rmtree(bob.store.parent)
    bob.scan()
    bob.json("forget", "cart")
    assert bob.sync() == {"withdrawn_sessions": 1}
    assert (team.held(), team.sql("SELECT machine FROM touchlog.machines")) == ([], ["box"])
