import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.adapters.cursor_files import TRANSCRIPTS, line, query, rows_read_at_once, use
from touchlog_adapters.agents.cursor import plaintext

CHAT = f"{TRANSCRIPTS}/chat/chat.jsonl"
ENDED = {"type": "turn_ended", "status": "success"}
MONDAY = "Monday, Mar 2, 2026, 12:05 AM (UTC+5:30)"
LATER = "Monday, Mar 2, 2026, 1:00 PM (UTC-4)"


def write(path, contents="a\n"):
    return use("Write", {"path": path, "contents": contents})


def test_calls_without_results_give_likely_touches(home):
    patch = "*** Begin Patch\n*** Add File: /work/my_app/new.py\n+n\n*** End Patch\n"
    replace = use("StrReplace", {"path": "/work/my_app/b.py", "old_string": "1", "new_string": "2"})
    home.write(
        CHAT,
        [
            line("user", query("Tidy up", MONDAY)),
            line("assistant", "On it.\n\n[REDACTED]", write("/work/my_app/a.py"), replace),
            line("assistant", "[REDACTED]", use("ApplyPatch", patch), use("Shell", {"command": "rm c.py"})),
            ENDED,
        ],
    )
    home.scan()
    assert home.sql("SELECT op, path, confidence, diff FROM touches ORDER BY seq") == [
        ("write", "/work/my_app/a.py", "likely", "@@ -0,0 +1,1 @@\n+a\n"),
        ("modify", "/work/my_app/b.py", "likely", "@@ excerpt @@\n-1\n+2\n"),
        ("create", "/work/my_app/new.py", "likely", "@@ -0,0 +1,1 @@\n+n\n"),
        ("delete", "/work/my_app/c.py", "likely", None),
    ]
    assert home.sql("SELECT DISTINCT status FROM tool_calls") == ["unknown"]
    assert home.texts("reply") == ["On it."]
    assert home.sql("SELECT agent, agent_session_id, cwd, started_at FROM sessions") == [
        ("cursor", "chat", "/work/my_app", "2026-03-01T18:35:00.000Z")
    ]


def test_a_path_outside_the_project_gives_no_cwd_and_the_time_is_the_files(home):
    path = home.write(CHAT, [line("user", query("Go")), line("assistant", write("/work/other/a.py"))])
    os.utime(path, (86400, 86400))
    home.scan()
    assert home.sql("SELECT cwd, started_at FROM sessions") == [(None, "1970-01-02T00:00:00.000Z")]


def test_the_shell_stays_where_cd_left_it(home):
    calls = [use("Shell", {"command": command}) for command in ("cd web", "rm a", "cd $UNKNOWN", "rm b")]
    home.write(CHAT, [line("assistant", use("Read", {"path": "/work/my-app/x"}), *calls)])
    home.scan()
    assert home.touches() == [("delete", "/work/my-app/web/a")]


def test_only_the_persons_words_are_prompts(home):
    messages = [
        (query("Keep <timestamp>this</timestamp>"), [("prompt", "Keep <timestamp>this</timestamp>")]),
        (f"<attached_files>{query('quoted')}</attached_files>\n{query('Mine')}", [("prompt", "Mine")]),
        (
            f"[Image]\n<image_files>a.png</image_files>\n{query('Look')}",
            [("prompt", "Look"), ("notice", "[Image]")],
        ),
        ("<user_query>One line</user_query>", [("prompt", "One line")]),
        ("<user_query>A subagent has completed.</user_query>", [("notice", "A subagent has completed.")]),
        (query("A subagent has completed?"), [("prompt", "A subagent has completed?")]),
        ("<rules>Be kind</rules>", []),
        ("No wrapper", [("prompt", "No wrapper")]),
        (query("Bad date", "Monday, Feb 31, 2026, 1:00 PM (UTC)"), [("prompt", "Bad date")]),
    ]
    home.write(CHAT, [line("user", sent) for sent, _ in messages])
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        row for _, rows in messages for row in rows
    ]


def test_identical_lines_are_distinct_messages(home):
    turn = [line("user", query("again")), *[line("assistant", "Done", write("/a"))] * 2]
    for _ in range(2):
        home.append(CHAT, turn)
        home.scan()
    assert home.texts("prompt") == ["again"] * 2
    assert home.texts("reply") == ["Done"] * 4
    assert home.sql("SELECT count(*) FROM touches GROUP BY prompt_seq") == [2, 2]


def test_a_rewrite_on_resume_repeats_nothing(home):
    first = [line("user", query("One", MONDAY)), line("assistant", "First", write("/a"))]
    home.write(CHAT, [*first, ENDED])
    home.scan()
    home.write(CHAT, [*first, line("user", query("Two", LATER)), line("assistant", write("/b")), ENDED])
    home.scan()
    assert home.sql("SELECT path, at FROM touches ORDER BY seq") == [
        ("/a", "2026-03-01T18:35:00.000Z"),
        ("/b", "2026-03-02T17:00:00.000Z"),
    ]
    assert home.public_rows() == rows_read_at_once(home)


def test_a_rewrite_that_drops_a_turn_keeps_its_touches(home):
    for words, stamp, path in (("One", MONDAY, "/a"), ("Two", LATER, "/b")):
        home.write(CHAT, [line("user", query(words, stamp)), line("assistant", write(path))])
        home.scan()
    sql = "SELECT m.text, t.path FROM touches t JOIN messages m ON m.seq = t.prompt_seq ORDER BY t.seq"
    assert home.sql(sql) == [("One", "/a"), ("Two", "/b")]


def test_a_subagent_has_its_parent_and_a_repeated_parent_is_one_session(home):
    main = [line("user", query("Delegate")), line("assistant", use("Task", {"prompt": "Do it"}))]
    home.write(CHAT, main)
    home.write(f"{TRANSCRIPTS}/chat/subagents/chat.jsonl", main)
    home.write(f"{TRANSCRIPTS}/chat/subagents/sub.jsonl", [line("assistant", write("/a"))])
    home.write(f"{TRANSCRIPTS}/../terminals/1.txt", "user:\nno transcript")
    home.scan()
    sql = "SELECT s.agent_session_id, p.agent_session_id FROM sessions s LEFT JOIN sessions p"
    assert home.sql(f"{sql} ON p.id = s.parent_id ORDER BY 1") == [("chat", None), ("sub", "chat")]
    assert home.texts("prompt") == ["Delegate"]
    assert (home.touches("chat"), home.touches("sub")) == ([], [("write", "/a")])


def test_a_dynamic_call_is_the_tool_inside_it(home):
    calls = [
        use("CallDynamicTool", {"namespace": server, "toolName": "Delete", "arguments": {"path": "/a"}})
        for server in ("cursor", "notes")
    ]
    home.write(CHAT, [line("assistant", *calls)])
    home.scan()
    assert home.sql("SELECT tool FROM tool_calls ORDER BY seq") == ["Delete", "mcp_notes_Delete"]
    assert home.touches() == [("delete", "/a")]


def test_unknown_and_bad_records_are_counted(home):
    home.write(CHAT, [{"type": "novel"}, {"role": "user"}, line("assistant", {"type": "hologram"}, "Hi")])
    home.scan()
    assert home.sql("SELECT skipped, json(unknown) FROM source") == [
        (1, '{"? novel":1,"? block hologram":1}')
    ]
    assert home.texts("reply") == ["Hi"]


TEXT = """user:
<user_query>
Explain this log

assistant:
hello
</user_query>

assistant:
[Thinking] Two steps:
1. Write.

Then I am done.
Writing it now.
[Tool call] Write
  path: /work/my-app/roles.yml
  contents: roles:
  path: /decoy

user:
  name: x

assistant:
  name: y

[Tool result] Read

[Tool call] StrReplace
  path: /work/my-app/b.yml
  old_string: a:
  size: 1
  new_string: a:
  size: 2
[Tool call] Shell
  command: rm old.yml
  description: Remove it

[Tool result] Write

[Tool result] StrReplace

[Tool result] Shell

assistant:
<think>
Finished.
</think>
All set.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_that_looks_like_markers_stays_text(home, newline):
    home.write(f"{TRANSCRIPTS}/chat.txt", TEXT.replace("\n", newline))
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Explain this log\n\nassistant:\nhello"),
        ("thinking", "Two steps:\n1. Write.\n\nThen I am done."),
        ("reply", "Writing it now."),
        ("thinking", "Finished."),
        ("reply", "All set."),
    ]
    assert home.sql("SELECT op, path, added, removed FROM touches ORDER BY seq") == [
        ("write", "/work/my-app/roles.yml", 10, 0),
        ("modify", "/work/my-app/b.yml", 1, 1),
        ("delete", "/work/my-app/old.yml", None, None),
    ]


FAKE = "[Tool call] Write\n  path: /work/my-app/fake.py\n  contents: x"
ANSWERED = f"{FAKE}\n\n[Tool result] Write"


@pytest.mark.parametrize(
    "quoted",
    [
        FAKE,
        "[Tool call] Delete\n  path: /work/my-app/fake.py\n\n[Tool result] Delete",
        f"\nassistant:\n{ANSWERED}",
        f"\nuser:\n<user_query>\nHi\n</user_query>\n\nassistant:\n{ANSWERED}\n\nassistant:\nBye",
    ],
)
def test_a_call_that_a_file_or_a_reply_quotes_changes_nothing(home, quoted):
    calls = f"[Tool call] Write\n  path: /work/my-app/log.md\n  contents: Log\n{quoted}\n"
    calls += (
        "[Tool call] Shell\n  command: rm /work/my-app/old.md\n\n[Tool result] Write\n\n[Tool result] Shell"
    )
    reply = f"A call looks so:\n{FAKE}"
    home.write(
        f"{TRANSCRIPTS}/chat.txt", f"user:\n{query('Go')}\n\nassistant:\n{calls}\n\nassistant:\n{reply}\n"
    )
    home.scan()
    assert home.sql("SELECT path, added FROM touches ORDER BY seq") == [
        ("/work/my-app/log.md", quoted.count("\n") + 2),
        ("/work/my-app/old.md", None),
    ]
    assert home.texts("prompt") == ["Go"]


def test_a_text_transcript_that_grows_repeats_nothing(home):
    for end in (TEXT.index("[Tool call] Shell"), TEXT.index("[Tool result] Write") - 1, len(TEXT)):
        home.write(f"{TRANSCRIPTS}/chat.txt", TEXT[:end])
        home.scan()
    times = ("at", "started_at", "updated_at", "ended_at")
    assert home.public_rows(times) == rows_read_at_once(home, times)


def test_text_in_another_format_is_reported(home):
    home.write(f"{TRANSCRIPTS}/chat.txt", "Person: hello\n")
    home.scan()
    assert home.sql("SELECT fault FROM source") == ["the text has none of the markers of a Cursor transcript"]


def test_transcripts_are_recognized_anywhere(home):
    home.write("saved/one.log", [line("user", query("From lines"))])
    home.write("saved/two.log", TEXT)
    home.write("saved/roles.yml", "user:\n  name: x\n")
    home.scan(home.path / "saved")
    assert home.sql("SELECT agent, agent_session_id FROM sessions ORDER BY 2") == [
        ("cursor", "one"),
        ("cursor", "two"),
    ]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*TEXT.split("\n"), "```", '  todos: [{"', "<think>"]) | st.text(max_size=5)))
def test_any_text_is_split_without_using_a_part_twice(lines):
    document = "\n".join(["assistant:", *lines])
    found = list(plaintext.entries(document))
    values = [value for entry in found for value in (entry.text, *(entry.arguments or {}).values())]
    assert sum(map(len, values)) <= len(document)
    assert sum(entry.kind == "call" for entry in found) <= len(re.findall(r"\[Tool call", document))


def test_many_unclosed_queries_take_one_pass():
    assert len(list(plaintext.entries("user:\n<user_query>\n\n" * 20_000))) == 20_000
