"""Syncing a team's stores through a PostgreSQL server of the benchmark's own."""

import json
import os
import random
import shutil
import time
from contextlib import closing, contextmanager

import psycopg

from tests.bench import measure
from tests.bench.corpus import homes
from tests.bench.corpus.claude import Claude
from tests.bench.corpus.text import Text
from tests.bench.measure import BenchError, percentile, wait_until
from tests.bench.report import Result, duration
from tests.bench.rows.probe import NEVER, PATIENCE, append, sample, summary
from tests.bench.trackers import Touchlog
from tests.support import postgres

_SERVER = "TOUCHLOG_BENCH_POSTGRES"
_STORES, _TOUCHES, _RATE = 20, 1_000_000, 20_000
_REMOTE = "example.invalid/acme/project"


@contextmanager
def server():
    """It starts outside the benchmark's namespace, in which everybody seems to be root."""
    if _SERVER in os.environ or not postgres.programs():
        yield
        return
    with closing(postgres.Postgres()) as started:
        started.prepared("postgres")
        os.environ[_SERVER] = json.dumps([started.url(role="ROLE"), started.process.pid])
        yield


def team(space):
    if _SERVER not in os.environ:
        yield Result("Syncing a team", ["PostgreSQL is not installed"], "", None)
        return
    url, pid = json.loads(os.environ[_SERVER])
    with psycopg.connect(url.replace("ROLE", "admin"), autocommit=True) as admin:
        yield from _rows(space, _Team(space, url, admin, pid))


class _Team:
    def __init__(self, space, url, admin, pid):
        self._space, self._url, self._admin, self._pid = space, url, admin, pid

    def value(self, query):
        return self._admin.execute(query).fetchone()[0]

    def server_cpu(self):
        return measure.cpu_seconds(measure.family(self._pid))

    def member(self, role, touches=0):
        """A store that has read its transcripts, which are then removed to save room."""
        self._admin.execute(f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA touchlog TO {role}")
        tracker = self._space.tracker(Touchlog)
        tracker.role = role
        if touches:
            homes.many_touches(tracker.home, touches, f"{self._space.seed} {role}")
            (tracker.home / "project/.git/config").write_text(f'[remote "origin"]\nurl = https://{_REMOTE}\n')
            tracker.run("scan")
            shutil.rmtree(tracker.home / ".codex")
        self.configure(tracker)
        return tracker

    def configure(self, tracker, share="paths"):
        sync = {"url": self._url.replace("ROLE", tracker.role), "repos": [_REMOTE], "share": share}
        tracker.environment["TOUCHLOG_CONFIG"] = str(config := tracker.home / "config.yaml")
        config.write_text(json.dumps({"sync": sync}))

    def keep_apart(self):
        """Only `newcomer` sees the others' stores, so that a member's `sync` measures a push alone."""
        self._admin.execute("ALTER POLICY anyone_reads ON touchlog.store USING (current_user = 'newcomer')")


def _rows(space, team):
    seconds = cpu = pushed = 0
    team.keep_apart()
    for number in range(_STORES):
        sender = team.member(f"dev{number}", space.scaled(_TOUCHES / _STORES))
        run, used = _synced(sender)
        seconds, cpu = seconds + run.seconds, cpu + used
        pushed += sender.count("touches")
        if number < _STORES - 1:
            sender.remove()
    if (stored := team.value("SELECT count(*) FROM touchlog.touches")) != pushed:
        raise BenchError(f"the server has {stored:,} touches of {pushed:,}")
    records = team.value("SELECT count(*) FROM touchlog.record")
    size = team.value("SELECT pg_total_relation_size('touchlog.record')")
    remark = f"The {pushed:,} touches are {records:,} records, of {size / 1e6:,.0f} MB on the server."
    yield _rate(f"First push of {_STORES} stores, one after another", pushed, seconds, cpu, remark)

    receiver = team.member("newcomer")
    run, cpu = _synced(receiver)
    if receiver.count("touches") != pushed:
        raise BenchError(f"the new store has {receiver.count('touches'):,} touches of {pushed:,}")
    size, peak = receiver.store.stat().st_size / 1e6, run.peak_bytes / 1e6
    remark = f"They take {size:,.0f} MB in a store, and the pull took {peak:.0f} MB of memory."
    yield _rate("First pull of them all", pushed, run.seconds, cpu, remark)

    path = receiver.value("SELECT path FROM touches")
    seconds = min(receiver.run("who", path).seconds for _ in range(3))
    yield Result("`who FILE` in that store", [duration(seconds)], "1 s", seconds <= 1)

    team.configure(sender, "prompts")
    run, cpu = _synced(sender)
    yield _rate(
        "Raising one store to `prompts`, which masks its text", sender.count("touches"), run.seconds, cpu
    )
    receiver.run("sync")
    yield _delay(space, team, sender, receiver)


def _synced(tracker):
    """The run, and the seconds of CPU that it took apart from the server's."""
    before = sum(os.times()[2:4])
    return tracker.run("sync", watch_memory=True), sum(os.times()[2:4]) - before


def _rate(title, touches, seconds, cpu, remark=""):
    spent = f"{touches:,} in {duration(seconds)}, with {duration(cpu)} of the client's CPU"
    cell = f"{touches / seconds:,.0f} touches a second ({spent})"
    return Result(title, [cell], f"{_RATE:,} touches a second", touches / seconds >= _RATE, remark)


def _delay(space, team, sender, receiver):
    session = Claude(Text("team", pool_size=200_000), sender.home / "project", time.time(), pace=0.01)
    path = sender.home / session.name
    path.parent.mkdir(parents=True)

    def delay():
        time.sleep(random.uniform(0, 0.3))
        session.clock = time.time()
        session.prompt(session.text.words(20))
        session.edit(os.path.basename(session.text.path()), session.text.code(100), session.text.code(200))
        began = time.perf_counter()
        append(path, b"".join(session.take()))
        count = len(session.touches)
        came = wait_until(
            lambda: receiver.value(receiver.SESSION_EDITS, session.id) == count, PATIENCE, 0.005
        )
        return time.perf_counter() - began if came else NEVER

    with sender.serving(), receiver.serving():
        delay()
        before = team.server_cpu(), measure.cpu_seconds(measure.family(receiver.daemon.pid))
        delays = sample(delay, space.scaled(20, least=5))
        after = team.server_cpu(), measure.cpu_seconds(measure.family(receiver.daemon.pid))
    on_server, on_receiver = (duration((b - a) / len(delays)) for a, b in zip(before, after, strict=True))
    remark = f"Each change took {on_server} of the server's CPU, and {on_receiver} of the receiver's."
    title = "Append on one machine to queryable row on another"
    return Result(title, [summary(delays)], "1 s", percentile(delays, 99) <= 1, remark)
