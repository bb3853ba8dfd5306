"""The async service in the test's own event loop, with signals that the test sends it."""

import json
import signal
import subprocess
from contextlib import asynccontextmanager, closing

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream

from tests.support.transcripts import Claude
from touchlog.ingest import engine
from touchlog.ingest.catalog import load_catalog
from touchlog.service import client, doctor, server
from touchlog.service.daemon import Daemon, LogOverrides
from touchlog.service.logs import configure_logs
from touchlog.service.messages import Status
from touchlog.service.notify import Notifier
from touchlog.settings import locations
from touchlog.store.erasing import scrub
from touchlog.store.opening import open_for_writing

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def until(condition):
    while not (value := condition()):
        await anyio.sleep(0.02)
    return value


@asynccontextmanager
async def serving():
    """Yield a function that sends the daemon a signal."""
    catalog = load_catalog()
    configure_logs(catalog.config.log)
    sender, signals = anyio.create_memory_object_stream(10)
    with sender, signals, anyio.fail_after(60):
        async with anyio.create_task_group() as group:
            group.start_soon(Daemon(catalog, LogOverrides(), Notifier()).serve, signals)
            try:
                await until(client.is_running)
                await ask("scan")
                yield sender.send_nowait
            finally:
                sender.send_nowait(signal.SIGTERM)


async def ask(method):
    async with await anyio.connect_unix(locations.socket_file()) as stream:
        await stream.send(json.dumps({"method": method}).encode() + b"\n")
        return json.loads(await BufferedByteReceiveStream(stream).receive_until(b"\n", 2**20))


def logged(event):
    return [line for line in locations.log_file().read_text().splitlines() if f"] {event} " in line]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.yaml", "retention_days: 2026-13-45", "config.yaml:1: wrong value for 'retention_days'"),
        ("config.yaml", "exclude: [", "not valid YAML"),
        ("agents.yaml", "mine: {format: nothing}", "agents.yaml:1: unknown format"),
    ],
)
async def test_a_wrong_config_on_sighup_is_logged_each_time_and_the_old_one_stays(home, name, text, cause):
    config = home.configure("exclude: [/work/secret]")
    async with serving() as send:
        home.write(config.with_name(name), text)
        for _ in range(2):
            send(signal.SIGHUP)
        await until(lambda: len(logged("config not reloaded")) == 2)
        Claude(home, "hidden", cwd="/work/secret").prompt("No").save()
        Claude(home, "shown").prompt("Yes").save()
        await ask("scan")
    assert home.texts("prompt") == ["Yes"]
    assert all(cause in line and "earlier settings" in line for line in logged("config not reloaded"))


async def test_the_daemon_applies_retention_and_erases_what_teammates_withdrew(home, monkeypatch):
    monkeypatch.setattr("touchlog.service.daemon._CHECKS_EVERY", 0.05)
    Claude(home, "old").prompt("zanzibar").save()
    config = home.configure("")
    async with serving() as send:
        home.write(config, "retention_days: 30")
        send(signal.SIGHUP)
        await until(lambda: logged("sessions forgotten"))
    assert (home.texts("prompt"), b"zanzibar" in home.store.read_bytes()) == ([], False)
    with closing(open_for_writing(home.store)) as db:
        scrub.mark_withdrawn(db)
    async with serving():
        await until(lambda: not home.sql("SELECT place FROM erasure_due"))


async def test_status_says_why_it_is_stuck_with_cause_and_remedy_apart(home, monkeypatch):
    async with serving():
        monkeypatch.setattr(engine, "HUNG_AFTER", -1)
        # The engine does not count as hung during a job, such as tidying up after the scan.
        while (answer := await ask("status"))["healthy"]:
            await anyio.sleep(0.02)
        monkeypatch.setattr(engine.Engine, "is_hung", True)
        findings = await anyio.to_thread.run_sync(doctor.examine)
    stuck = Status.from_json(answer).stuck
    assert (answer["healthy"], answer["stuck"]) == (False, f"{stuck.cause}; {stuck.remedy}")
    assert doctor.Finding("daemon", "error", stuck.cause, stuck.remedy) in findings


async def test_a_tail_that_was_paused_and_dropped_says_so_and_misses_no_change(home, monkeypatch):
    monkeypatch.setattr(server, "_SUBSCRIBER_BUFFER", 5)
    chat = Claude(home).prompt("Go").save()
    async with serving():
        with open(home.path / "out", "w") as out:
            tail = home.start("tail", "--json", stdout=out, stderr=subprocess.PIPE, text=True)
        assert "Following" in await anyio.to_thread.run_sync(tail.stderr.readline)
        tail.send_signal(signal.SIGSTOP)
        for n in range(300):
            chat.write(f"{n}", "x" * 5000)
        chat.save()
        await ask("scan")
        tail.send_signal(signal.SIGCONT)
        assert "fell behind" in await anyio.to_thread.run_sync(tail.stderr.readline)
        await until(lambda: (home.path / "out").read_text().count("\n") == 300)
    assert (tail.wait(30), "the daemon stopped" in tail.stderr.read()) == (1, True)
