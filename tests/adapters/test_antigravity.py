"""Antigravity's conversations, in the shapes of public transcripts, through the real store."""

import json
import sqlite3
from contextlib import closing
from itertools import permutations

from tests.support.parsing import exact_texts
from touchlog_adapters.events import Edit, ExactText

ROOT = ".gemini/antigravity-cli"
METADATA = "<ADDITIONAL_METADATA>\nIt is noon.\n</ADDITIONAL_METADATA>"
TIMES = "Created At: 2026-03-01T10:00:00Z\nCompleted At: 2026-03-01T10:00:00Z\n"


def save(home, *steps, session="s1", name="transcript_full.jsonl", mode="wb", second=0):
    common = {"status": "DONE", "source": "MODEL", "created_at": f"2026-03-01T10:00:{second:02}Z"}
    numbered = [common | {"step_index": n} | step for n, step in enumerate(steps)]
    return home.write(f"{ROOT}/brain/{session}/.system_generated/logs/{name}", numbered, mode)


def user(text, before=""):
    content = f"{before}<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{METADATA}"
    return {"type": "USER_INPUT", "source": "USER_EXPLICIT", "content": content}


def calls(*made):
    return {"type": "PLANNER_RESPONSE", "tool_calls": [{"name": name, "args": args} for name, args in made]}


def write(name, text="x", **more):
    return "write_to_file", {"TargetFile": f"/work/{name}", "CodeContent": text} | more


def run(command):
    return "run_command", {"CommandLine": command, "Cwd": "/work"}


def result(kind, text, **fields):
    return {"type": kind, "content": TIMES + text} | fields


def test_prompts_are_kept_when_going_back_reuses_their_numbers(home):
    reminder = {"type": "EPHEMERAL_MESSAGE", "source": "SYSTEM", "content": "Mind your tools."}
    own_edit = result("CODE_ACTION", "Changes were made by the USER", source="USER_EXPLICIT")
    save(home, user("First"), reminder, own_edit, user("", before="The user has approved this document.\n"))
    save(home, user("Instead"), mode="ab", second=9)
    home.scan()
    assert home.texts("prompt") == ["First", "Instead"]
    assert home.texts("command") == ["The user has approved this document."]


def test_results_find_their_calls_although_steps_are_missing(home):
    save(
        home,
        calls(("view_file", {"AbsolutePath": "/work/a"}), write("made")),
        result("CODE_ACTION", "Created file"),
        calls(write("invalid")),
        result("ERROR_MESSAGE", "Error invalid tool call: not an artifact", source="SYSTEM"),
        calls(write("untold", Overwrite=True)),
        user("Next"),
    )
    home.scan()
    assert home.sql("SELECT op, path, confidence FROM touches ORDER BY seq") == [
        ("create", "/work/made", "confirmed"),
        ("write", "/work/untold", "likely"),
    ]


def test_a_write_gains_a_last_newline_and_an_edit_is_exact_by_its_diff(home):
    diff = "[diff_block_start]\n@@ -1,2 +1,2 @@\n-x\r\n+y\r\n \n[diff_block_end]\n\nPlease note"
    edit = (
        "replace_file_content",
        {"TargetFile": "/work/a", "TargetContent": "x", "ReplacementContent": "y"},
    )
    path = save(home, calls(write("a"), edit), result("CODE_ACTION", "Created"), result("CODE_ACTION", diff))
    by_diff = ExactText(edits=(Edit("x\r\n", "y\r\n", "lines", 1),))
    assert exact_texts("antigravity", path) == [ExactText(after="x\n"), by_diff]


def test_the_short_log_counts_only_without_the_full_one_and_never_for_text_that_it_cut(home):
    short = [
        calls(
            ("write_to_file", {"TargetFile": json.dumps("/work/a"), "CodeContent": '"x\n<truncated 9 bytes>'})
        ),
        result("CODE_ACTION", "Created file"),
    ]
    save(home, *short, session="old", name="transcript.jsonl")
    save(home, calls(write("a")), short[1])
    save(home, *short, name="transcript.jsonl")
    home.scan()
    assert home.sql(
        "SELECT agent_session_id, path, diff FROM touches JOIN sessions s ON s.id = session_id ORDER BY 1"
    ) == [("old", "/work/a", None), ("s1", "/work/a", "@@ -0,0 +1,1 @@\n+x\n")]


def test_a_background_command_is_judged_when_it_ends(home):
    ended = 'content=Task id "s1/task-3" finished with result:\n\n\tThe command failed with exit code: 1\n'
    save(
        home,
        *(
            calls(run("rm old")),
            result("RUN_COMMAND", "\n\t\tThe command exited with code 0.\n\t\tOutput:\n"),
        ),
        calls(run("false && rm kept")),
        result(
            "RUN_COMMAND", "Tool is running as a background task with task id: s1/task-3", status="RUNNING"
        ),
        {"type": "SYSTEM_MESSAGE", "source": "SYSTEM", "content": ended},
    )
    home.scan()
    assert home.touches() == [("delete", "/work/old")]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "failed"]


def test_a_command_whose_text_was_cut_gives_no_changes(home):
    ended = result("RUN_COMMAND", "The command exited with code 0.")
    save(home, calls(run("rm old.py; echo a\n<truncated 90 bytes>\necho b")), ended)
    home.scan()
    assert (home.sql("SELECT status FROM tool_calls"), home.touches()) == (["ok"], [])


def test_a_subagent_is_named_by_the_result_that_began_it(home):
    created = '{\n  "conversationId":  "s2",\n  "workspaceUris":  [\n    "file:///work/my%20app"\n  ]\n}'
    save(home, calls(("invoke_subagent", {})), result("INVOKE_SUBAGENT", created))
    save(home, user("Count the files"), session="s2")
    home.scan()
    assert home.sql("SELECT agent_session_id, cwd FROM sessions WHERE parent_id IS NOT NULL") == [
        ("s2", "/work/my app")
    ]


def field(number, value):
    """A field of protobuf, whose number and length must be small."""
    tag = number << 3 | (0 if isinstance(value, int) else 2)
    head = bytes([tag] if tag < 128 else [tag & 127 | 128, tag >> 7])
    return head + (bytes([value]) if isinstance(value, int) else bytes([len(value)]) + value)


def test_the_database_gives_the_folder_and_the_tokens_also_after_going_back(home):
    def request(name, output):
        return field(1, field(4, field(2, 9) + field(3, output) + field(11, name)) + field(19, b"gemini"))

    save(home, user("Go"), calls(run("ls")))
    with closing(sqlite3.connect(home.write(f"{ROOT}/conversations/s1.db", b""), isolation_level=None)) as db:
        db.executescript(
            "CREATE TABLE gen_metadata (idx PRIMARY KEY, data); CREATE TABLE trajectory_metadata_blob (data)"
        )
        db.execute("INSERT INTO trajectory_metadata_blob VALUES (?)", [field(1, field(1, b"file:///shop"))])
        odd = [(None, b""), ("x", b""), (1e308, b""), (2**63 - 1, b"")]
        db.executemany("INSERT INTO gen_metadata VALUES (?, ?)", odd)
        assert home.scan()["skipped"] == 3
        db.execute("DELETE FROM gen_metadata")
        for rows in ([(0, request(b"a", 1)), (1, request(b"b", 2))], [(0, request(b"c", 3)), (1, b"\xff")]):
            db.executemany("REPLACE INTO gen_metadata VALUES (?, ?)", rows)
            home.scan()
    assert home.sql("SELECT cwd FROM sessions") == ["/shop"]
    assert home.sql("SELECT model, input_tokens, output_tokens FROM usage ORDER BY 3") == [
        ("gemini", 9, output) for output in (1, 2, 3)
    ]


def test_results_find_their_calls_in_whatever_order_the_steps_were_written(home):
    steps = [
        calls(run("rm a"), run("rm b")),
        result("RUN_COMMAND", "The command completed successfully.\nOutput:\nfirst"),
        result("RUN_COMMAND", "The command failed with exit code: 1\nOutput:\nsecond"),
        calls(run("rm c")),
        result("RUN_COMMAND", "The command completed successfully.\nOutput:\nthird"),
    ]
    orders = [order for order in permutations(range(5)) if order.index(0) < order.index(3)]
    for order in orders:
        save(home, *(steps[n] | {"step_index": n} for n in order), session="".join(map(str, order)))
    home.scan()
    assert home.sql("SELECT summary, status, output, count(*) FROM tool_calls GROUP BY 1, 2, 3") == [
        ("rm a", "ok", "first", len(orders)),
        ("rm b", "failed", "second", len(orders)),
        ("rm c", "ok", "third", len(orders)),
    ]


def test_an_edit_whose_call_is_lost_counts_by_its_result_and_ends_no_other_call(home):
    changed = "The following changes were made by the replace_file_content tool to: /work/b.py. If relevant"
    steps = {
        0: calls(write("untold")),
        3: result("CODE_ACTION", f"{changed}\n[diff_block_start]\n@@ -1 +1 @@\n-x\n+y\n[diff_block_end]"),
        5: result("CODE_ACTION", "Created file file:///work/c%20d.py with requested content."),
        6: calls(),
    }
    for index, step in steps.items():
        save(home, step | {"step_index": index}, mode="ab")
        home.scan()
    assert home.sql("SELECT op, path, confidence, added FROM touches ORDER BY seq") == [
        ("create", "/work/untold", "likely", 1),
        ("modify", "/work/b.py", "confirmed", 1),
        ("write", "/work/c d.py", "confirmed", None),
    ]
