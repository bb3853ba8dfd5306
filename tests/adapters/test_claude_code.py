import copy
import json
from datetime import timedelta

import pytest

from tests.support.transcripts import START, Claude

SHOP = "/work/shop"


def fork_of(origin, session, mark=lambda record: {}, upto=None):
    fork = Claude(origin.home, session, start=origin.clock + timedelta(minutes=5))
    fork.records = [r | {"sessionId": session} | mark(r) for r in copy.deepcopy(origin.records[:upto])]
    return fork


def test_a_session_with_its_facts_diffs_and_prompts(home):
    chat = Claude(home).prompt("Add the cart").write("cart.py", "a\nb\n").reply("Added.")
    chat.prompt("Rename b").edit("cart.py", "b", "c", before="a\nb\n")
    chat.records.append({"type": "ai-title", "aiTitle": "Cart work", "sessionId": "claude-1"})
    chat.save()
    home.scan()
    assert home.sql(
        "SELECT agent, agent_session_id, cwd, branch, model, title, transcript FROM sessions"
    ) == [("claude-code", "claude-1", SHOP, "main", "claude-test", "Cart work", str(chat.path))]
    assert home.sql("SELECT started_at, updated_at FROM sessions") == [
        ("2026-03-02T09:00:01.000Z", "2026-03-02T09:00:07.000Z")
    ]
    assert home.sql(
        "SELECT op, diff, added, removed, m.text FROM touches t JOIN messages m"
        " ON m.session_id = t.session_id AND m.seq = t.prompt_seq ORDER BY t.seq"
    ) == [
        ("create", "@@ -0,0 +1,2 @@\n+a\n+b\n", 2, 0, "Add the cart"),
        ("modify", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", 1, 1, "Rename b"),
    ]


def test_failed_refused_and_unanswered_edits_are_calls_and_no_touches(home):
    chat = Claude(home).prompt("Try")
    chat.call("Edit", file_path="/work/shop/a").result(
        "<tool_use_error>No match</tool_use_error>", error=True
    )
    chat.call("Write", file_path="/work/shop/b", content="").result("No", error=True, toolDenialKind="rule")
    chat.call("Bash", command="rm c").result("The user doesn't want to proceed", error=True)
    chat.call("Write", file_path="/work/shop/d", content="").save()
    home.scan()
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["failed", "denied", "denied", "pending"]
    assert home.touches() == []


def test_a_write_before_the_step_that_failed_counts(home):
    Claude(home).prompt("Go").bash("echo a > a.txt && ./check.sh", "check failed", exit_code=1).save()
    home.scan()
    assert home.sql("SELECT path, via FROM touches") == [(f"{SHOP}/a.txt", "shell")]


def test_every_modifying_tool_even_without_details(home):
    chat = Claude(home).prompt("Go")
    chat.call("Write", file_path="/work/shop/a", content="1\n").result("The file a has been updated.")
    edits = [{"old_string": "p", "new_string": "q"}, {"old_string": "r", "new_string": "s"}]
    chat.call("MultiEdit", file_path="sub/../b", edits=edits).result()
    chat.call("NotebookEdit", notebook_path="/work/shop/c.ipynb", new_source="n").result(
        "", {"old_source": "o"}
    )
    chat.call("Read", file_path="/work/shop/d").result().save()
    home.scan()
    assert home.sql("SELECT op, path, diff FROM touches ORDER BY seq") == [
        ("modify", f"{SHOP}/a", "@@ -0,0 +1,1 @@\n+1\n"),
        ("modify", f"{SHOP}/b", "@@ excerpt @@\n-p\n+q\n@@ excerpt @@\n-r\n+s\n"),
        ("modify", f"{SHOP}/c.ipynb", "@@ excerpt @@\n-o\n+n\n"),
    ]


def test_tabs_that_the_patch_shows_as_spaces_are_restored(home):
    hunk = {
        "oldStart": 1,
        "oldLines": 2,
        "newStart": 1,
        "newLines": 2,
        "lines": ["   if x {", "-    a", "+    b"],
    }
    chat = Claude(home).prompt("Go").call("Edit", file_path="/m.go", old_string="\t\ta", new_string="\t\tb")
    chat.result("ok", {"structuredPatch": [hunk]}).save()
    home.scan()
    assert home.sql("SELECT diff FROM touches") == ["@@ -1,2 +1,2 @@\n \tif x {\n-\t\ta\n+\t\tb\n"]


def test_an_edit_that_the_person_changed_has_no_diff_to_credit(home):
    chat = Claude(home).prompt("Go").call("Edit", file_path="/a", old_string="1", new_string="2")
    chat.result("ok", {"structuredPatch": [], "userModified": True}).save()
    home.scan()
    assert home.sql("SELECT path, diff FROM touches") == [("/a", None)]


def test_a_result_may_stand_before_its_call_and_in_another_read(home):
    chat = Claude(home).prompt("Go").write("a.py")
    home.append(chat.path, [chat.records[0], chat.records[2]])
    home.scan()
    home.append(chat.path, [chat.records[1]])
    home.scan()
    assert home.touches() == [("create", f"{SHOP}/a.py")]


def test_a_background_command_is_judged_again_when_its_end_is_told(home):
    chat = Claude(home).prompt("Go").call("Bash", command="cp a.txt b.txt", run_in_background=True)
    chat.result("Command running in background", {"backgroundTaskId": "b1"}).save()
    home.scan()
    assert home.sql("SELECT confidence FROM touches") == ["likely"]
    chat.prompt(
        f"<task-notification><tool-use-id>{chat.last_call}</tool-use-id><status>failed</status>"
        "<summary>failed with exit code 1</summary></task-notification>",
        origin={"kind": "task-notification"},
    ).save()
    home.scan()
    assert (home.touches(), home.sql("SELECT status FROM tool_calls")) == ([], ["failed"])


def test_only_what_the_person_typed_is_a_prompt(home):
    chat = Claude(home).prompt("<system-reminder>x</system-reminder>Keep <div>this</div>")
    chat.prompt("An expanded skill", isMeta=True).prompt("<local-command-stdout>ok</local-command-stdout>")
    chat.prompt("<command-name>/model</command-name><command-args>big</command-args>")
    chat.prompt("<bash-input>rm mine.txt</bash-input>").prompt("[Request interrupted by user]")
    chat.prompt("So far…", isCompactSummary=True)
    chat.record(
        "attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Also"}
    )
    chat.records.append({"type": "queue-operation", "content": "Also", "sessionId": "claude-1"})
    chat.record("user", message={"role": "narrator", "content": "dropped"}).save()
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Keep <div>this</div>"),
        ("command", "/model big"),
        ("command", "!rm mine.txt"),
        ("notice", "[Request interrupted by user]"),
        ("notice", "So far…"),
        ("prompt", "Also"),
    ]
    assert home.touches() == []


def test_a_custom_command_is_the_prompt_behind_what_it_caused(home):
    chat = Claude(home).prompt("Unrelated").prompt("<command-name>/cost</command-name>").write("a")
    chat.prompt("<command-message>fix</command-message><command-name>/fix</command-name>").write("b").save()
    home.scan()
    assert [touch["prompt"] for touch in home.json("files", "claude-1")] == ["Unrelated", "/fix"]


def test_a_chat_of_built_in_commands_alone_is_no_session(home):
    Claude(home).prompt("<command-name>/clear</command-name>").save()
    home.scan()
    assert not any(home.public_rows().values())


def test_usage_is_counted_once_per_response(home):
    chat = Claude(home).prompt("Go").reply("a", message_id="m1", output_tokens=1).save()
    home.scan()
    chat.reply("b", message_id="m1", output_tokens=9).reply("c", message_id="m2").save()
    home.scan()
    assert home.sql(
        "SELECT input_tokens, output_tokens, cache_read_tokens, cache_write_tokens FROM usage ORDER BY at"
    ) == [(3, 9, 100, 20), (3, 7, 100, 20)]


def test_records_appended_again_by_a_resume_count_once(home):
    chat = Claude(home).prompt("Go").write("a").reply("Done").save()
    home.scan()
    before = home.public_rows(without=["branch"])
    home.append(chat.path, [record | {"gitBranch": "other", "version": "2.2"} for record in chat.records])
    home.scan()
    assert home.public_rows(without=["branch"]) == before


def test_call_ids_that_another_provider_repeats_are_distinct_calls(home):
    chat = Claude(home).prompt("Go")
    for name in "ab":
        use = {
            "type": "tool_use",
            "id": "call_0",
            "name": "Write",
            "input": {"file_path": name, "content": ""},
        }
        chat.block(use).result("File created successfully", call="call_0")
    chat.save()
    home.scan()
    assert home.touches() == [("create", f"{SHOP}/a"), ("create", f"{SHOP}/b")]


MARKS = {
    "none": lambda record: {},
    "background": lambda record: {"sessionKind": "bg"},
    "branch": lambda record: {"forkedFrom": {"sessionId": "z-origin", "messageUuid": record["uuid"]}},
    "request": lambda record: {"requestSessionId": "z-origin"} if record["type"] == "assistant" else {},
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("fork_first", [False, True])
def test_a_fork_is_credited_with_its_own_work_alone(home, mark, fork_first):
    origin = Claude(home, "z-origin").prompt("First").write("a").reply("One")
    fork = fork_of(origin, "a-fork", MARKS[mark]).prompt("Second").write("b")
    for chat in (fork, origin) if fork_first else (origin, fork):
        chat.save()
        home.scan()
    assert (home.texts("prompt", "z-origin"), home.touches("z-origin")) == (
        ["First"],
        [("create", f"{SHOP}/a")],
    )
    assert (home.texts("prompt", "a-fork"), home.touches("a-fork")) == (["Second"], [("create", f"{SHOP}/b")])
    assert home.sql("SELECT count(*) FROM usage") == [3]
    assert home.sql(
        "SELECT f.agent_session_id, o.agent_session_id"
        " FROM sessions f JOIN sessions o ON o.id = f.forked_from_id"
    ) == [("a-fork", "z-origin")]


def test_a_branch_that_writes_its_history_with_and_without_marks(home):
    origin = Claude(home, "z-origin").prompt("First").write("a")
    fork = fork_of(origin, "a-fork").save()
    home.scan()
    fork.records += fork_of(origin, "a-fork", MARKS["branch"]).records
    fork.prompt("Second").save()
    origin.prompt("Third").save()
    home.scan()
    assert (home.texts("prompt", "a-fork"), home.texts("prompt", "z-origin")) == (
        ["Second"],
        ["First", "Third"],
    )


def test_a_transcript_moved_to_a_worktrees_folder_stays_one_session(home):
    chat = Claude(home).prompt("Go").write("a").save()
    home.scan()
    moved = home.write(".claude/projects/-work-tree/claude-1.jsonl", chat.path.read_bytes())
    chat.path.unlink()
    chat.path, chat.cwd = moved, "/work/tree"
    chat.bash("touch b").save()
    home.scan()
    assert home.sql("SELECT cwd, transcript FROM sessions") == [(SHOP, str(moved))]
    assert home.touches() == [("create", f"{SHOP}/a"), ("write", "/work/tree/b")]


def test_a_subagent_is_its_own_session_and_a_warmup_is_none(home):
    parent = Claude(home).prompt("Delegate").call("Agent", description="Docs", prompt="Write docs").save()
    child = (
        Claude(home, agent_id="a1", start=START + timedelta(seconds=2))
        .prompt("Write docs")
        .write("d.md")
        .save()
    )
    home.write(child.path.with_suffix(".meta.json"), {"description": "Docs", "toolUseId": parent.last_call})
    Claude(home, agent_id="a2").prompt("Warmup").reply("Ready.").save()
    home.scan()
    assert home.sql(
        "SELECT c.agent_session_id, c.title, c.parent_call_id, p.agent_session_id"
        " FROM sessions c LEFT JOIN sessions p ON p.id = c.parent_id ORDER BY 1"
    ) == [("a1", "Docs", parent.last_call, "claude-1"), ("claude-1", "Delegate", None, None)]
    assert (home.touches("claude-1"), home.touches("a1")) == ([], [("create", f"{SHOP}/d.md")])


def test_the_persons_title_beats_a_later_generated_one(home):
    chat = Claude(home).prompt("Go")
    chat.records.append({"type": "ai-title", "aiTitle": "Generated", "sessionId": "claude-1"})
    chat.save()
    home.write(chat.path.with_suffix("") / "custom-title.json", {"customTitle": "Mine"})
    home.scan()
    assert home.sql("SELECT title FROM sessions") == ["Mine"]


def test_the_input_and_both_ends_of_the_output_are_kept(home):
    home.configure("max_output_chars: 10\n")
    Claude(home).prompt("Go").bash("git commit -m x", "[main abc1234] x" + "." * 50 + "end!!").save()
    home.scan()
    ((arguments, output, commits),) = home.sql("SELECT input, output, commits FROM tool_calls")
    assert json.loads(arguments) == {"command": "git commit -m x"}
    assert (output, commits) == ("[main\n[… 61 characters left out …]\nend!!", "abc1234")


@pytest.mark.parametrize("read_between", [False, True])
def test_a_built_in_command_that_gives_the_model_a_task_is_the_prompt_behind_it(home, read_between):
    chat = (
        Claude(home).prompt("<command-name>/goal</command-name><command-args>tidy up</command-args>").save()
    )
    if read_between:
        home.scan()
    chat.prompt("Work until the goal is met.", isMeta=True).write("a").save()
    home.scan()
    assert [touch["prompt"] for touch in home.json("files", "claude-1")] == ["/goal tidy up"]


def test_a_warmup_inside_the_main_file_hides_nothing_else(home):
    chat = Claude(home).prompt("Warmup", isSidechain=True).prompt("Go").reply("Ready.", isSidechain=True)
    chat.write("a").prompt("A task", isSidechain=True).save()
    home.scan()
    assert (home.sql("SELECT text FROM messages ORDER BY seq"), len(home.touches())) == (["Go", "A task"], 1)
