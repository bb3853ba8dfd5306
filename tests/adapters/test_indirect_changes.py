"""Changes that are made through a server, in the background, or in a shell that stays open."""

import json

import pytest

from tests.adapters import copilot_files as copilot
from tests.adapters import cursor_files as cursor
from tests.adapters import gemini_files as gemini
from tests.adapters import opencode_builder as opencode
from tests.support.parsing import events_of, exact_texts
from tests.support.transcripts import Claude, Codex, structured_patch
from touchlog_adapters import Registry, terminals
from touchlog_adapters.events import Edit, ExactText, ToolResult

SHOP = "/work/shop"
CONDITIONAL = "grep -q a b && echo 1 > c"


def touched(agent, path):
    results = {result.key: result for result in events_of(agent, path, ToolResult)}
    return [(t.op, t.path.removeprefix(f"{SHOP}/")) for result in results.values() for t in result.touches]


def statuses(home):
    home.scan()
    return home.sql("SELECT status FROM tool_calls ORDER BY seq")


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "expected"),
    [
        ("acp__Edit", {"file_path": "a", "old_string": "1", "new_string": "2"}, "", "modify"),
        ("filesystem__write_file", {"path": "a", "content": ""}, "", "write"),
        ("filesystem__edit_file", {"path": "a", "edits": [{"oldText": "1", "newText": "2"}]}, "", "modify"),
        ("filesystem__edit_file", {"path": "a", "dryRun": True}, "", None),
        ("filesystem__move_file", {"source": "b", "destination": "a"}, "", "rename"),
        ("filesystem__read_file", {"path": "a"}, "", None),
        ("plugin_serena_serena__insert_after_symbol", {"relative_path": "a", "body": "x"}, "OK", "modify"),
        ("serena__replace_content", {"relative_path": "a"}, "Error executing tool: no match", None),
        ("drive__write_file", {"path": "a", "content": ""}, "", None),
    ],
)
def test_the_edit_tools_of_known_servers(home, tool, arguments, output, expected):
    chat = Claude(home).prompt("Go")
    chat.cwd = f"{SHOP}/src"  # the shell has moved, and the server has not
    chat.call(f"mcp__{tool}", **arguments).result(output).save()
    assert touched("claude-code", chat.path) == ([(expected, "a")] if expected else [])


@pytest.mark.parametrize(
    ("agent", "tool"),
    [
        ("gemini", "mcp_filesystem_write_file"),
        ("copilot", "filesystem-write_file"),
        ("opencode", "serena_delete_lines"),
    ],
)
def test_each_agent_names_a_servers_tools_in_its_own_way(agent, tool):
    assert Registry().get(agent).tool(tool).modifies


def test_codex_calls_a_server_directly_or_from_a_script(home):
    chat = Codex(home).call("mcp__filesystem__write_file", {"path": "a", "content": ""}).output("Wrote it")
    for name, failed in (("b", False), ("c", True)):
        asked = {"server": "filesystem", "tool": "write_file", "arguments": {"path": name, "content": ""}}
        item = {"type": "McpToolCall", "id": f"exec-{name}", "result": {"isError": failed}} | asked
        chat.event("item_completed", item=item)
    assert touched("codex", chat.save().path) == [("write", "a"), ("write", "b")]


def seen(**files):
    listed = [
        {"filePath": f"{SHOP}/{name}", "hunks": structured_patch("1\n", "2\n")} | f
        for name, f in files.items()
    ]
    return {"bashEditDiff": {"files": listed, "changedFiles": [f"{SHOP}/{name}" for name in [*files, "big"]]}}


def test_what_claude_code_saw_change_is_likely_unless_the_command_names_it(home):
    chat = Claude(home).call("Bash", command="./gen > a").result("", seen(a={}, b={"created": True}))
    for command in ("cat a", "git checkout main"):
        chat.call("Bash", command=command).result("", seen(c={}))
    chat.save()
    home.scan()
    assert home.sql("SELECT op, substr(path, 12), confidence, added FROM touches ORDER BY path") == [
        ("modify", "a", "confirmed", 1),
        ("create", "b", "likely", 1),
        ("write", "big", "likely", None),
    ]
    assert exact_texts("claude-code", chat.path) == [
        ExactText(edits=(Edit("1\n", "2\n", "lines", 1),)),
        None,
        None,
    ]


def notice(summary, status="completed"):
    told = f"<status>{status}</status>" if status else ""
    return f"<task-notification><task-id>b1</task-id>{told}<summary>{summary}</summary></task-notification>"


@pytest.mark.parametrize("tool", ["Bash", "Monitor"])
@pytest.mark.parametrize(
    ("ending", "status", "touches"),
    [
        (lambda chat: chat.prompt(notice("failed with exit code 1", "failed")), "failed", 0),
        (lambda chat: chat.prompt(notice('"exit code 1" completed (exit code 0)')), "ok", 1),
        (lambda chat: chat.prompt(notice("An event", None)), "unknown", 1),
        (lambda chat: chat.call("TaskOutput", task_id="b1").result("<exit_code>1</exit_code>"), "failed", 0),
        (lambda chat: chat.call("TaskStop", task_id="b1").result(), "failed", 0),
    ],
)
def test_a_background_command_is_judged_by_its_end(home, tool, ending, status, touches):
    started = (
        "Command running in background with ID: b1." if tool == "Bash" else "Monitor started (task b1, …)"
    )
    ending(Claude(home).call(tool, command=CONDITIONAL).result(started)).save()
    assert (statuses(home)[0], len(home.touches())) == (status, touches)


@pytest.mark.parametrize(("code", "status"), [(0, "ok"), (1, "failed")])
def test_opencode_2_tells_the_end_of_a_background_command_later(home, code, status):
    agent = opencode.DatabaseV2(home)
    agent.session()
    agent.step(
        agent.tool("shell", {"command": CONDITIONAL}, metadata={"status": "running", "shellID": "sh_1"})
    )
    assert statuses(home) == ["unknown"]
    agent.add("synthetic", text="", metadata={"shellID": "sh_1", "exit": code})
    agent.db.close()
    assert (statuses(home), len(home.touches())) == ([status], 1 - code)


@pytest.mark.parametrize(("rival", "expected"), [(None, ["out"]), ("other", []), ("background", [])])
def test_opencode_2s_snapshot_gives_what_a_script_wrote_if_nothing_else_can_have(home, rival, expected):
    home.configure("observe: true")
    agent = opencode.DatabaseV2(home)
    agent.session()
    agent.session("ses_other")
    if rival == "background":
        agent.step(
            agent.tool("shell", {"command": "./watch"}, metadata={"status": "running", "shellID": "s"})
        )
    agent.step(agent.tool("shell", {"command": "./gen"}, metadata={"exit": 0}), snapshot={"files": ["out"]})
    if rival == "other":
        agent.now -= 20
        agent.step(agent.tool("shell", {"command": "./build"}, metadata={"exit": 0}), session="ses_other")
    agent.db.close()
    home.scan()
    assert [path for _, path in home.touches()] == [f"{opencode.CWD}/{name}" for name in expected]


def test_calls_of_one_response_run_where_the_one_before_left_the_shell(home):
    chat = Claude(home)
    calls = [chat.call("Bash", command=command).last_call for command in ("rm a", "cd src", "rm b")]
    chat.cwd = f"{SHOP}/src"  # the results are written together, when the shell has moved
    for call in calls:
        chat.result(call=call)
    assert touched("claude-code", chat.save().path) == [("delete", "a"), ("delete", "src/b")]


def test_the_same_in_cursors_command_line(home):
    chat = cursor.CliChat(home)
    for name, command in (("1", "cd src"), ("2", "rm b")):
        chat.call(name, "Shell", {"command": command})
    for name in "12":
        chat.answer(name, "Finished with exit code 0.")
    assert touched("cursor", chat.path) == [("delete", "/work/app/src/b")]


@pytest.mark.parametrize(
    ("text", "output", "paths", "cwd"),
    [
        ("cd src\nrm a\n", "\x1b[?2004hbash$ ", ["/w/src/a"], "/w/src"),
        ("rm a", "", [], None),
        ("rm a\nssh far\nrm b\n", "$ ", ["/w/a"], None),
        ("python3\n1 > b\n", "", [], None),
        ("./repl\n", ">>> ", [], None),
        ("", "", [], "/w"),
    ],
)
def test_typed_text_counts_while_the_shell_itself_reads_it(text, output, paths, cwd):
    typed = terminals.typed_into("/w", text, output)
    assert ([touch.path for touch in typed.touches], typed.cwd) == (paths, cwd)


@pytest.mark.parametrize(("program", "expected"), [("bash --norc", [("delete", "a")]), ("cat", [])])
def test_typing_into_an_open_shell(home, program, expected):
    running = "Chunk ID: a\nProcess running with session ID 7\nOutput:\n"
    direct = Codex(home).call("exec_command", {"cmd": program}).output(running)
    direct.call("write_stdin", {"session_id": 7, "chars": "rm a\n"}).output(running).save()
    printed = [{"text": "Script completed\n"}, {"text": json.dumps({"session_id": 7, "output": "$ "})}]
    scripted = Codex(home, "codex-2", history_mode="paginated")
    scripted.call("exec", f'text(await tools.exec_command({{cmd: "{program}"}}))').output(printed)
    scripted.call("exec", r'text(await tools.write_stdin({session_id: job, chars: "rm a\n"}))').output(
        printed
    )
    events = copilot.bash("1", program, "<command started in background with shellId: 7>", shellId="7")
    events += [copilot.begin("2", "write_bash", {"shellId": "7", "input": "rm a{enter}"}), copilot.end("2")]
    log = home.write(copilot.LOG, copilot.start() + copilot.stamped(events))
    assert touched("codex", direct.path) == touched("codex", scripted.save().path) == expected
    assert touched("copilot", log) == expected


def test_a_call_stops_being_pending_when_the_agent_moves_on_and_a_late_result_still_counts(home):
    chat = Claude(home).prompt("Go").call("Bash", command="rm a").save()
    assert statuses(home) == ["pending"]
    chat.prompt("Again").save()
    assert (statuses(home), home.touches()) == (["unknown"], [])
    chat.result().save()
    assert (statuses(home), home.touches()) == (["ok"], [("delete", f"{SHOP}/a")])


def test_every_agent_gives_up_its_calls(home):
    codex = Codex(home).call("exec_command", {"cmd": "serve > log"})
    codex.output("Chunk ID: a\nProcess running with session ID 7\nOutput:\n").call("wait", {})
    codex.event("task_complete").save()
    events = [copilot.begin("1", "bash", {"command": "rm a"}), copilot.event("session.resume")]
    home.write(copilot.LOG, copilot.start() + copilot.stamped(events))
    waiting = gemini.gemini(1, "", gemini.run("rm a", "", "scheduled"))
    home.write(gemini.LOG, [gemini.header(), waiting, gemini.user(2, "Again"), gemini.gemini(3, "Well")])
    chat = cursor.CliChat(home)
    chat.call("1", "Shell", {"command": "rm a"})
    chat.ask("Again")
    ide, bubbles = cursor.Ide(home), [cursor.prompt(1, "Go"), cursor.edit(2, "a", status="loading")]
    ide.save("ide", bubbles)
    agent = opencode.Database(home)
    session = agent.session()
    agent.begin(agent.step(session), "bash", {"command": "rm a"})
    assert sorted(statuses(home)) == ["pending"] * 2 + ["unknown"] * 5
    later = cursor.prompt(3, "Again")
    ide.put(cursor.bubble_rows("ide", [later]) | cursor.composer_row("ide", [*bubbles, later]))
    agent.now += 60_000
    agent.turn(session, "Again")
    agent.db.close()
    assert statuses(home) == ["unknown"] * 7
    assert home.touches() == [("write", f"{SHOP}/log")]
