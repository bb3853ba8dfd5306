"""The engine through its interface: the order of reading, what counts as live, and jobs that fail."""

import os
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import wait_for
from tests.support.transcripts import Claude
from touchlog.errors import StoreError
from touchlog.ingest import pipeline, pool
from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.listener import Listener
from touchlog.store.opening import open_for_writing


class Recorder(Listener):
    def __init__(self):
        self.commits, self.problems = [], []

    def committed(self, commit):
        self.commits.append(commit)

    def problem(self, problem, is_over):
        self.problems.append((problem, is_over))

    def live_since(self, path):
        """Of each transaction that took something from this file."""
        return [c.live_since for c in self.commits for b in c.batches if b.path == str(path) and b.consumed]


@contextmanager
def following(home):
    heard = Recorder()
    with closing(Engine(open_for_writing(home.store), load_catalog(), heard, follow=True)) as engine:
        thread = threading.Thread(target=engine.run)
        thread.start()
        try:
            engine.scan().result(30)
            time.sleep(0.02)  # a file's times come from a coarser clock than the engine's start does
            yield engine, heard
        finally:
            engine.stop()
            thread.join()


def test_a_first_scan_reads_the_newest_sessions_first(home, monkeypatch):
    monkeypatch.setattr(pipeline, "_SWEEP_STEP", 3)
    monkeypatch.setattr(pipeline, "_LIVE_STRETCH", 10_000)
    for n in (3, 9, 1, 7, 5, 0, 8, 2, 6, 4):
        os.utime(Claude(home, f"s{n}").prompt("Go").save().path, (n + 1, n + 1))
    with following(home) as (_, heard):
        read = [os.path.basename(batch.path) for commit in heard.commits for batch in commit.batches]
    assert read == [f"s{n}.jsonl" for n in reversed(range(10))]


def test_an_append_is_live_to_its_end_whatever_time_its_file_is_given(home, monkeypatch):
    monkeypatch.setattr(pipeline, "_LIVE_STRETCH", 2000)
    chat = Claude(home).prompt("Go").save()
    os.utime(chat.path, (1, 1))
    with following(home) as (engine, heard):
        for n in range(10):
            chat.write(f"{n}")
        engine.write(lambda _: os.utime(chat.save().path, (1, 1))).result(30)
        engine.scan().result(30)
    history, *appended = heard.live_since(chat.path)
    assert (history, set(appended), len(appended) > 3, len(home.touches())) == (None, {0}, True, 10)


@pytest.mark.parametrize(("age", "is_live"), [(timedelta(0), True), (timedelta(days=1), False)])
def test_in_a_new_file_with_an_old_time_the_records_say_what_is_live(home, age, is_live):
    with following(home) as (engine, heard):
        chat = Claude(home, start=datetime.now(UTC) - age).prompt("Go").write("a")
        engine.write(lambda _: os.utime(chat.save().path, (1, 1))).result(30)
        engine.scan().result(30)
    assert [bool(since) for since in heard.live_since(chat.path)] == [is_live]


def test_a_job_that_nobody_waits_for_is_a_problem_until_it_succeeds(home):
    def fail(_):
        raise KeyError("with the secret text")

    with following(home) as (engine, heard):
        for job in (fail, fail):
            engine.post("tidying", job)
        engine.scan().result(30)
        (problem,) = engine.progress().problems
        assert (problem.area, problem.subject, problem.cause) == ("job", "tidying", "an unexpected KeyError")
        engine.post("tidying", lambda _: None)
        assert engine.scan().result(30).problems == []
    assert heard.problems == [(problem, False), (problem, True)]


def test_a_job_that_is_waited_for_raises_to_its_caller(home):
    with following(home) as (engine, _), pytest.raises(StoreError, match="no such table") as caught:
        engine.write(lambda writer: writer.db.execute("SELECT * FROM missing")).result(30)
    assert caught.value.remedy


def test_if_no_worker_can_start_that_is_told_and_the_history_is_still_read(home, monkeypatch):
    def refuse(_):
        raise OSError("no more processes")

    monkeypatch.setattr(pool, "_WORTH_A_WORKER", 0)
    monkeypatch.setattr(pool, "Worker", refuse)
    os.utime(Claude(home).prompt("Go").save().path, (1, 1))
    with following(home) as (_, heard):
        assert home.texts("prompt") == ["Go"]
    assert ["no more processes" in problem.cause for problem, _ in heard.problems] == [True]


def test_a_file_that_vanishes_while_it_waits_is_gone_and_no_problem(home):
    chat = Claude(home).prompt("Go").save()
    with following(home) as (engine, heard):
        hold = threading.Event()
        engine.write(lambda _: hold.wait(30))
        engine.hint([str(chat.prompt("Lost").save().path)])
        engine.write(lambda _: chat.path.unlink())
        hold.set()
        wait_for(lambda: home.sql("SELECT transcript_gone FROM sessions") == [1])
    assert heard.problems == []
