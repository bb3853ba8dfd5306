"""A pooler, TLS, and rows that a server will not take."""

import os
import shutil
import socket
import sqlite3
import ssl
from contextlib import closing, suppress

import psycopg
import pytest

from tests.support import postgres, wait_for
from touchlog.team import syncing


@pytest.fixture
def pooler(team):
    """The folder of a PgBouncer in transaction mode, which has one connection to the server for each role."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)("PgBouncer is not installed")
    server = team.server
    folder = server.new_folder()
    (folder / "users").write_text("".join(f'"{name}" ""\n' for name in postgres.MEMBERS))
    (folder / "ini").write_text(
        f"[databases]\n* = host={server.folder}\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 5432\n"
        f"auth_type = trust\nauth_file = {folder}/users\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    process = server.start_beside([program, "-q", folder / "ini"])

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(server.url(team.database, "bob", folder)):
            return True

    wait_for(answers)
    yield folder
    process.kill()
    process.wait()


def test_behind_a_pooler_all_works_and_nothing_is_left_for_its_next_client(team, bob, ann, pooler):
    for machine in (bob, ann):
        team.configure(machine, url=team.server.url(team.database, machine.user, pooler))
    for turn in range(2):
        for n in range(6):  # psycopg would prepare a statement at its fifth use
            bob.claude(f"s{turn}{n}").prompt("Go").write("a.py").save()
        bob.sync()
        ann.sync()
    assert ann.held() == bob.held()
    ann.daemon()
    ann.json("sync")
    state = """SELECT name || setting FROM pg_settings WHERE name != 'application_name'
        UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()"""
    for role in ("ann", "bob"):
        with psycopg.connect(team.server.url(team.database, role, pooler)) as next_client:
            assert [row for (row,) in next_client.execute(state)] == team.sql(state, role=role)
    bob.chat.write("more.py").save()
    bob.sync()
    wait_for(lambda: ann.held() == bob.held(), syncing._POLL_EVERY * 10)


def test_a_server_that_the_system_trusts_is_verified(team, bob, monkeypatch):
    server = team.server
    folder = server.new_folder()
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate -subj"
    )
    assert server.start_beside(["openssl", *request.split(), "/CN=localhost"], folder).wait() == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = (f"ssl_cert_file={folder}/certificate", f"ssl_key_file={folder}/key")
    with closing(postgres.Postgres("fsync=off", "ssl=on", *files, port=port)) as secure:
        secure.prepared("postgres")

        def failure(options, host="localhost"):
            team.configure(bob, url=f"postgresql://bob@{host}:{port}/postgres?hostaddr=127.0.0.1&{options}")
            with monkeypatch.context() as patch:
                for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
                    patch.setenv(name, "")
                    patch.delenv(name)
                done = bob.cli("sync")
            return done.stderr if done.returncode else None

        assert "certificate verify failed" in failure("sslmode=verify-full")
        system = ssl.get_default_verify_paths()._replace(cafile=f"{folder}/certificate")
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
        assert (failure("sslmode=verify-full"), failure("sslrootcert=system")) == (None, None)
        assert "does not match" in failure("sslmode=verify-full", "other.invalid")


def test_text_that_postgresql_cannot_hold_is_cleaned(team, bob, ann):
    team.configure(bob, "prompts")
    odd = "a\0b\ud800c"
    bob.chat.prompt(odd).write("odd.py", odd).bash(f"git commit -qm '{odd}'")
    bob.chat.bash(f"cd '{odd}' && git commit -qm Elsewhere").save()
    assert "skipped_records" not in bob.sync() | ann.sync()
    assert [hit["user"] for hit in ann.json("search", "ab")] == ["bob", "bob"]


def test_a_session_that_cannot_be_read_holds_up_no_other(team, bob):
    bob.claude("next").prompt("Go").write("next.py").save()
    bob.scan()
    with closing(sqlite3.connect(bob.store)) as db, db:
        db.execute("UPDATE record SET ended_at = 'never' WHERE commits IS NOT NULL")
    assert (bob.json("sync")["skipped_records"], team.held()) == (1, [("next", "next.py")])


def test_a_row_that_the_server_refuses_is_skipped_and_its_earlier_form_removed(team, bob, ann):
    team.configure(bob, "prompts")
    bob.chat.write("REFUSED.py", "SECRET\n").write("later.py").save()
    bob.claude("REFUSED").prompt("SECRET").write("other.py").save()
    bob.sync()
    for table, column in (("record", "body"), ("session", "head")):
        team.sql(f"ALTER TABLE touchlog.{table} ADD CHECK (strpos({column}::text, 'REFUSED') = 0) NOT VALID")
    team.configure(bob, "paths")
    bob.claude("next").prompt("Go").write("next.py").save()
    assert bob.sync()["skipped_records"] == 2
    ann.sync()
    assert [name for _, name in ann.held()] == ["cart.py", "later.py", "next.py"]
    assert team.holds("SECRET") == []
