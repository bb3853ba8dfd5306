"""Exact text, to-dos and usage details are stored, and the settings govern them like all other text."""

import json
from contextlib import closing

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.store.exact import Edit, exact_texts
from touchlog.store.opening import open_for_reading
from touchlog.text import handoff

TEXT = "zanzibar\r\n\tno last newline \x00"


def stored_texts(home):
    with closing(open_for_reading()) as db:
        return list(exact_texts(db, home.sql("SELECT id FROM touches")).values())


def work(home, session="claude-1", cwd="/work/shop"):
    chat = Claude(home, session, cwd).prompt("Go").write("a", TEXT).edit("a", "zanzibar", "pemba")
    return chat.call("TodoWrite", todos=[{"content": "Sail", "status": "pending"}]).result().save()


def test_they_are_stored_to_the_byte_and_equal_texts_once(home):
    work(home)
    work(home, "second")
    home.scan()
    texts = stored_texts(home)
    assert [text.after for text in texts if text.after] == [TEXT, TEXT]
    assert {edit[:2] for text in texts for edit in text.edits} == {
        Edit("zanzibar", "pemba", "once", None)[:2]
    }
    assert home.sql("SELECT count(*) FROM content") == [2]
    assert set(home.sql("SELECT tool, kind FROM tool_calls")) == {
        ("Write", "edit"),
        ("Edit", "edit"),
        ("TodoWrite", "todo"),
    }
    assert [
        json.loads(todos) for todos in home.sql("SELECT DISTINCT todos FROM record WHERE todos NOTNULL")
    ] == [{"items": [{"text": "Sail", "status": "pending"}], "replaces": True}]


@pytest.mark.parametrize(
    ("setting", "texts", "todos"),
    [("store_diffs: false", 0, 1), ("store_text: false", 2, 0), ("exclude: [/work]", 0, 0)],
)
def test_the_settings_withhold_them(home, setting, texts, todos):
    home.configure(setting)
    work(home)
    home.scan()
    assert home.sql("SELECT (SELECT count(*) FROM content), count(todos) FROM record") == [(texts, todos)]


def test_no_text_of_an_excluded_folder_comes_along_by_a_move_or_a_persons_command(home):
    home.configure("exclude: [/work/private]")
    move = "*** Update File: /work/private/keys\n*** Move to: keys\n@@\n zanzibar\n-one\n+two"
    Codex(home).prompt("Go").patch(move).save()
    chat = Claude(home).prompt("<bash-input>cat ../private/keys</bash-input>")
    chat.prompt("<bash-stdout>zanzibar</bash-stdout>").prompt("Go").save()
    home.scan()
    assert (home.touches(), stored_texts(home)) == ([("rename", "/work/shop/keys")], [])
    assert b"zanzibar" not in home.store.read_bytes()


def test_a_remote_is_stored_without_its_password(home):
    chat = Codex(home).prompt("Go")
    chat.records[0]["payload"]["git"] = {"repository_url": "https://dev:zanzibar@example.invalid/shop"}
    chat.save()
    home.scan()
    assert home.sql("SELECT remote FROM sessions") == ["https://example.invalid/shop"]


def test_a_setting_does_not_blank_what_was_stored_before(home):
    chat = work(home)
    home.scan()
    before = stored_texts(home), home.public_rows()
    home.configure("store_diffs: false\nstore_text: false")
    home.write(chat.path, chat.records)
    assert home.scan()["bytes"] == chat.path.stat().st_size
    assert (stored_texts(home), home.public_rows()) == before


def test_forgetting_drops_the_texts_that_no_other_session_needs(home):
    secret = work(home, "secret").write("b", "only here").save()
    work(home, "other")
    home.scan()
    assert home.sql("SELECT count(*) FROM content") == [3]
    home.cli("forget", "secret")
    fork = Claude(home, "fork", start=secret.clock)
    fork.records = [record | {"sessionId": "fork"} for record in secret.records]
    fork.prompt("Own").save()
    home.scan()
    assert (home.sql("SELECT count(*) FROM content"), len(stored_texts(home))) == ([2], 2)


def test_a_store_has_its_own_id_and_names_its_machine_and_user(home, monkeypatch):
    monkeypatch.setenv("LOGNAME", "dev")
    work(home)
    ids = set()
    for name in ("one.db", "two.db"):
        monkeypatch.setenv("TOUCHLOG_DB", name)
        home.scan()
        ids.update(home.sql("SELECT store FROM owner"))
    assert (len(ids), home.sql("SELECT user, machine != '' FROM sessions")) == (2, [("dev", 1)])


def test_a_hand_off_is_linked_to_its_source_and_named_for_the_first_of_a_chain(home):
    Claude(home, "first").prompt("Build the cart").save()
    home.scan()
    for source, name in (("first", "second"), ("second", "third")):
        prompt = home.cli("prompt", "/handoff", source).stdout
        assert prompt.startswith(handoff.OPENING)
        Claude(home, name).prompt(prompt).save()
        home.scan()
    sql = """SELECT s.agent_session_id, s.title, f.agent_session_id FROM sessions s
        JOIN sessions f ON f.id = s.handoff_from_id ORDER BY 1"""
    assert home.sql(sql) == [
        ("second", "Continues: Build the cart", "first"),
        ("third", "Continues: Build the cart", "second"),
    ]
