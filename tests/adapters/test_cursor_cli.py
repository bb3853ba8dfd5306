import json
from hashlib import sha256

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.adapters.cursor_files import TRANSCRIPTS, CliChat, execute, line, query, rows_read_at_once, use
from touchlog_adapters.agents.cursor.cli_store import CliStore
from touchlog_adapters.agents.cursor.protobuf import listed_ids

TIMES = ("at", "updated_at", "ended_at", "position")
PROMPTS_AND_PATHS = (
    "SELECT m.text, t.path FROM touches t JOIN messages m ON m.seq = t.prompt_seq ORDER BY t.seq"
)


def write(chat, name):
    chat.call(name, "Write", {"path": name, "contents": "a\n"}, f"Wrote contents to {name}")


def test_a_chat_with_its_facts_thinking_and_touches(home):
    chat = CliChat(home, name="Limits", lastUsedModel="gpt-5")
    chat.ask("Raise it")
    chat.add("assistant", [{"type": "reasoning", "text": "Easy."}, {"type": "text", "text": "Sure."}])
    write(chat, "a.py")
    home.scan()
    assert home.sql("SELECT agent_session_id, cwd, title, model, started_at FROM sessions") == [
        ("cli", "/work/app", "Limits", "gpt-5", "2025-10-09T08:53:20.000Z")
    ]
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Raise it"),
        ("thinking", "Easy."),
        ("reply", "Sure."),
    ]
    assert home.sql("SELECT path, confidence, diff FROM touches") == [
        ("/work/app/a.py", "confirmed", "@@ -0,0 +1,1 @@\n+a\n")
    ]


def test_the_result_decides_whether_a_call_touched(home):
    calls = [
        ("StrReplace", "The file a has been updated.", {}, "ok", "confirmed"),
        ("StrReplace", "Error: no match", {}, "failed", None),
        ("StrReplace", "No match", {"isError": True}, "failed", None),
        ("StrReplace", "Rejected by the user", {}, "denied", None),
        ("StrReplace", "Words of a later release", {}, "unknown", "likely"),
        ("StrReplace", None, {}, "pending", None),
        ("Shell", "Finished with exit code 0.\n", {}, "ok", "confirmed"),
        ("Shell", "Exit code: 1\n\nrm: cannot remove 'a': No such file or directory", {}, "failed", None),
        ("Shell", "Command rejected", {}, "denied", None),
    ]
    chat, arguments = CliChat(home), {"path": "a", "old_string": "1", "new_string": "2", "command": "rm a"}
    for n, (tool, result, fields, _, _) in enumerate(calls):
        chat.call(f"call\n{n}", tool, arguments, result, **fields)
    home.scan()
    sql = "SELECT status, confidence FROM tool_calls LEFT JOIN touches USING (seq) ORDER BY seq"
    assert home.sql(sql) == [call[3:] for call in calls]


def test_injected_context_gives_the_folder_and_no_prompt(home):
    chat = CliChat(home, context="")
    chat.add("user", "<user_info>\nWorkspace Path: /work/b\n</user_info>\nFollow the rules.")
    chat.ask("Hello")
    home.scan()
    assert home.sql("SELECT cwd, title FROM sessions") == [("/work/b", "Hello")]
    assert home.texts("prompt") == ["Hello"]


def test_a_side_file_that_comes_later_places_the_touches(home):
    chat = CliChat(home, folder=".cursor/acp-sessions", context="")
    write(chat, "a.py")
    home.scan()
    assert home.touches() == []
    home.write(chat.path.with_name("meta.json"), {"cwd": "/work/c", "title": "Named"})
    home.scan()
    assert home.touches() == [("write", "/work/c/a.py")]
    assert home.sql("SELECT title FROM sessions") == ["Named"]


def test_a_subagent_names_its_parent(home):
    CliChat(home, "main").ask("Delegate")
    CliChat(home, "sub", subagentInfo={"parentAgentId": "main", "toolCallId": "t1"}).ask("Do it")
    home.scan()
    sql = "SELECT s.agent_session_id, p.agent_session_id, s.parent_call_id FROM sessions s JOIN sessions p"
    assert home.sql(f"{sql} ON p.id = s.parent_id") == [("sub", "main", "t1")]


def test_repeated_rewound_and_summarized_turns_are_each_kept_once(home):
    chat = CliChat(home)
    for words, name in (("continue", "a"), ("continue", "b"), ("oops", "c")):
        chat.ask(words)
        write(chat, name)
        home.scan()
    del chat.ids[-3:]
    chat.publish()
    home.scan()
    chat.ask("better")
    write(chat, "d")
    home.scan()
    summary = chat.put(json.dumps({"role": "user", "content": "[Previous conversation summary]: x"}).encode())
    chat.ids[1:-3] = [summary]
    chat.publish()
    home.scan()
    chat.ask("last")
    write(chat, "e")
    home.scan()
    prompts = ["continue", "continue", "oops", "better", "last"]
    assert home.texts("prompt") == prompts
    assert home.sql(PROMPTS_AND_PATHS) == [
        (p, f"/work/app/{n}") for p, n in zip(prompts, "abcde", strict=True)
    ]
    assert home.texts("notice") == ["[Previous conversation summary]: x"]
    assert home.public_rows(TIMES) == rows_read_at_once(home, TIMES)


def test_a_root_waits_for_its_message(home):
    chat = CliChat(home)
    late = json.dumps({"role": "user", "content": "Late"}).encode()
    chat.ids.append(sha256(late).digest())
    chat.publish()
    home.scan()
    chat.put(late)
    home.scan()
    assert home.texts("prompt") == ["Late"]
    assert home.sql("SELECT skipped FROM source") == [0]


def test_only_new_messages_are_read_even_when_every_row_is_rewritten(home, monkeypatch):
    chat = CliChat(home)
    chat.ask("Secret words")
    chat.call("c", "Write", {"path": "a", "contents": ""})
    home.scan()
    execute(chat.path, "INSERT OR REPLACE INTO blobs SELECT id, data FROM blobs ORDER BY rowid")
    chat.answer("c", "Wrote contents to a")
    taken, take = [], CliStore._take
    monkeypatch.setattr(CliStore, "_take", lambda self, *blob: (taken.append(blob), take(self, *blob)))
    home.scan()
    assert taken == [(chat.ids[3].hex(), 3)]
    assert home.touches() == [("write", "/work/app/a")]
    assert b"Secret" not in home.sql("SELECT state FROM source")[0]


def test_bad_lost_and_unknown_messages_are_counted_and_passed(home):
    chat = CliChat(home)
    chat.ids += [chat.put(b'{"role": "us'), bytes(32)]
    chat.add("oracle", "?")
    chat.ask("Still here")
    home.scan()
    assert home.sql("SELECT skipped, json(unknown) FROM source") == [(2, '{"? oracle":1}')]
    assert home.texts("prompt") == ["Still here"]


def test_the_store_outranks_the_transcript(home):
    arguments = {"path": "/work/app/a", "contents": ""}
    home.write(
        f"{TRANSCRIPTS}/cli.jsonl", [line("user", query("Go")), line("assistant", use("Write", arguments))]
    )
    home.scan()
    chat = CliChat(home)
    chat.ask("Go")
    chat.call("c", "Write", arguments, "Error: read-only")
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["Go"], [])


def test_an_unknown_schema_is_reported(home):
    execute(home.path / ".cursor/chats/0f/x/store.db", "CREATE TABLE blobs (hash, bytes)")
    home.scan()
    assert home.sql("SELECT fault FROM source") == ["unknown schema: no table blobs(data, id)"]


def test_a_store_is_recognized_anywhere(home):
    chat = CliChat(home, folder="saved")
    chat.ask("Found")
    home.scan(chat.path.rename(chat.path.with_name("copy")))
    assert home.texts("prompt", "cli") == ["Found"]


OTHER_FIELDS = [
    b"\x10\xff\x01",
    b"\x12\x22\x0a\x20" + bytes(32),
    b"\x19" + bytes(8),
    b"\xad\x01abcd",
    b"\x0a\x00",
]


@settings(max_examples=60)
@given(st.lists(st.binary(min_size=32, max_size=32) | st.sampled_from(OTHER_FIELDS)), st.binary())
def test_ids_are_found_among_other_fields_and_before_any_damage(fields, damage):
    ids = [field for field in fields if len(field) == 32]
    data = b"".join(b"\x0a\x20" + field if len(field) == 32 else field for field in fields)
    assert listed_ids(data) == ids
    found = listed_ids(data + damage)
    assert found[: len(ids)] == ids
    assert len(found) <= len(ids) + len(damage) // 34


def test_an_endless_number_ends_the_reading():
    assert listed_ids(b"\x0a" + b"\xff" * 1_000_000) == []
