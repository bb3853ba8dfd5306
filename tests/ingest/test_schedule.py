"""The routine sweep, with no watcher and no pauses."""

import os
from contextlib import closing

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.ingest import schedule
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.listener import Listener
from touchlog.ingest.pipeline import Pipeline
from touchlog.settings.config import load_config
from touchlog.store.opening import open_for_writing
from touchlog_adapters import Registry


@pytest.fixture
def go_round(home, monkeypatch):
    """Call it with what changes on disk once the first, whole sweep is over."""
    for name, value in {"_SLICE": 2, "_ROUND_PER_SOURCE": 0, "_SHORTEST_PAUSE": 0}.items():
        monkeypatch.setattr(schedule, name, value)

    def run(change, turns=30):
        for path in home.path.rglob("*.jsonl"):
            os.utime(path, (1, 1))  # too old to be polled
        home.scan()
        catalog = Catalog(Registry(), load_config())
        with closing(open_for_writing(home.store)) as db:
            pipeline = Pipeline(db, catalog, Listener(), follow=False)
            due = schedule.Schedule(pipeline, Listener()).do_what_is_due
            for action in [due, due, change, *[due] * turns]:
                action()
                pipeline.step()

    return run


def test_it_reaches_every_source_slice_by_slice(home, go_round):
    chats = [Claude(home, f"s{n}").prompt("Go").save() for n in range(7)]
    go_round(lambda: [chat.write(f"{n}").save() for n, chat in enumerate(chats)])
    assert sorted(home.sql("SELECT path FROM touches")) == [f"/work/shop/{n}" for n in range(7)]


def test_a_new_source_does_not_hide_a_deleted_one(home, go_round):
    chats = [Claude(home, f"s{n}").prompt("Go").save() for n in range(7)]
    go_round(lambda: (chats[3].path.unlink(), Claude(home, "new").prompt("Go").save()))
    assert home.sql("SELECT agent_session_id FROM sessions WHERE transcript_gone") == ["s3"]
    assert home.sql("SELECT count(*) FROM sessions") == [8]


def test_a_single_file_inside_a_folder_does_not_hide_a_deleted_source(home, go_round, monkeypatch):
    monkeypatch.setattr(schedule, "_SLICE", 100)  # so that the file goes between two rounds
    home.configure("agents: {codex: {folders: [~/.codex]}}")
    home.write(".codex/session_index.jsonl", [{"id": "codex-1", "thread_name": "Title"}])
    chat = Codex(home).prompt("Go").save()
    go_round(chat.path.unlink)
    assert home.sql("SELECT title, transcript_gone FROM sessions") == [("Title", 1)]
