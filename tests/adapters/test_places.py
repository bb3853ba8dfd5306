"""Where sessions are found, where they belong, and which of their records are no cause for alarm."""

import json

import pytest

from tests.adapters import copilot_files as copilot
from tests.adapters import cursor_files as cursor
from tests.adapters import gemini_files as gemini
from tests.adapters import test_pi as pi
from tests.support.transcripts import Claude
from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.places import Places
from touchlog.ingest.problems import Problems

PARENTS = """SELECT child.agent_session_id, parent.agent_session_id
    FROM sessions child JOIN sessions parent ON parent.id = child.parent_id ORDER BY 1"""


def test_a_cowork_task_is_read_and_the_files_around_it_are_not(home):
    task = "Library/Application Support/Claude/local-agent-mode-sessions/a/b/local_c"
    for name, session in ((".claude/projects/-p/s", "task"), ("audit", "audit"), ("outputs/data", "data")):
        home.write(f"{task}/{name}.jsonl", Claude(home, session).prompt(session).records)
    home.scan()
    assert home.texts("prompt") == ["task"]


def test_gemini_under_the_macos_sandbox(home):
    home.write(f".cache/{gemini.LOG}", [gemini.header(), gemini.user(1, "Go")])
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_cursor_notes_the_folder_that_was_trusted(home):
    home.write(".cursor/projects/p/.workspace-trusted", {"workspacePath": "/work/my app"})
    removal = cursor.line("assistant", cursor.use("Shell", {"command": "rm a"}))
    home.write(".cursor/projects/p/agent-transcripts/chat.jsonl", [removal])
    home.scan()
    assert home.touches() == [("delete", "/work/my app/a")]


def test_an_export_of_opencode_2(home):
    state = {"status": "completed", "input": {"command": "rm a"}, "metadata": {"exit": 0}}
    messages = [
        {"id": "msg_1", "type": "user", "time": {"created": 6}, "text": "Go"},
        {"id": "msg_2", "type": "assistant", "time": {"created": 7, "completed": 8}}
        | {"content": [{"type": "tool", "id": "c", "name": "shell", "state": state}]},
        {"id": "msg_3", "type": "idle", "time": {"created": 9}},
    ]
    info = {"id": "ses_a", "time": {"created": 5}, "location": {"directory": "/work"}}
    home.scan(home.write("saved.json", {"info": info, "messages": messages}))
    assert (home.texts("prompt"), home.touches()) == (["Go"], [("delete", "/work/a")])


@pytest.mark.parametrize("named_in", ["side file", "result"])
def test_a_subagents_subagent_belongs_to_the_one_that_started_it(home, named_in):
    Claude(home).prompt("Go").save()
    middle = Claude(home, agent_id="a1").prompt("Part").call("Agent", prompt="Detail")
    middle.result(details={"agentId": "a2"} if named_in == "result" else None).save()
    if named_in == "side file":
        home.write(middle.path.with_name("agent-a2.meta.json"), {"parentAgentId": "a1"})
    home.scan()
    Claude(home, agent_id="a2", start=middle.clock).prompt("Detail").save()
    home.scan()
    assert home.sql(PARENTS) == [("a1", "claude-1"), ("a2", "a1")]


def test_bookkeeping_is_neither_unknown_nor_a_file_that_yields_nothing(home):
    kinds = (
        "call-started",
        "api-request-route",
        "declined-call",
        "relocated",
        "fork-context-ref",
        "frame-link",
    )
    chat = Claude(home)
    for kind in (*kinds, "summary", "attachment", "system") * 30:
        chat.record(kind)
    chat.save()
    home.write(copilot.LOG, copilot.start() + copilot.stamped([copilot.event("hook.start")] * 30))
    home.scan()
    findings = [finding["message"] for finding in home.json("doctor")]
    assert not [message for message in findings if "unknown type" in message or "yields nothing" in message]


@pytest.mark.parametrize(
    "editor",
    [
        ".config/VSCodium",
        "Library/Application Support/Code - Insiders",
        ".cursor-server/data",
        ".config/Kiro",
    ],
)
def test_extensions_are_read_in_every_editor_that_is_built_on_vs_code(home, editor):
    task = json.dumps([{"role": "user", "content": "<task>\nCline\n</task>"}])
    home.write(
        f"{editor}/User/globalStorage/saoudrizwan.claude-dev/tasks/1/api_conversation_history.json", task
    )
    for name, folder in (
        ("In", "workspaceStorage/a/chatSessions"),
        ("Out", "globalStorage/emptyWindowChatSessions"),
    ):
        home.write(
            f"{editor}/User/{folder}/{name}.json",
            {"requests": [{"requestId": name, "message": {"text": name}}]},
        )
    home.scan()
    assert sorted(home.texts("prompt")) == ["Cline", "In", "Out"]


def test_doctor_does_not_list_every_editor(home):
    (missing,) = [one["message"] for one in home.json("doctor") if one["area"] == "cline"]
    assert missing.count("saoudrizwan") == 1 and "in other editors" in missing


@pytest.mark.parametrize(("setting", "folder"), [("~/chats", "chats"), (".pi/chats", "shop/.pi/chats")])
def test_pi_is_read_where_its_settings_say(home, monkeypatch, setting, folder):
    home.write(".pi/agent/settings.json", b"\xef\xbb\xbf" + json.dumps({"sessionDir": setting}).encode())
    home.write(f"{folder}/t_s1.jsonl", [pi.header(), pi.message("user", 1, "Go")])
    monkeypatch.chdir(home.write("shop/a.py", "").parent)
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_a_change_to_pis_settings_is_noticed_and_a_projects_own_is_left_to_the_user(home):
    home.write(".pi/agent/settings.json", "{ broken")
    (home.path / "chats").mkdir()
    places = Places(load_catalog(), Problems(lambda *_: None))
    places.find()
    home.write(".pi/agent/settings.json", {"sessionDir": str(home.path / "chats")})
    places.find_if_changed()
    assert list(places.roots) == [str(home.path / "chats")]
    home.write(".pi/settings.json", {"sessionDir": "mine"})
    home.scan()
    assert "transcripts to ~/mine, which is not read" in home.cli("doctor").stdout


def test_a_cursor_subagent_works_in_its_parents_folder_whichever_comes_first(home):
    removal = cursor.line("assistant", cursor.use("Shell", {"command": "rm a"}))
    home.write(f"{cursor.TRANSCRIPTS}/chat/subagents/child.jsonl", [removal])
    home.scan()
    reading = cursor.line("assistant", cursor.use("Read", {"path": "/work/my_app/src/b"}))
    home.write(f"{cursor.TRANSCRIPTS}/chat/chat.jsonl", [reading])
    home.scan()
    assert (home.touches(), home.sql("SELECT DISTINCT cwd FROM sessions")) == (
        [("delete", "/work/my_app/a")],
        ["/work/my_app"],
    )


def test_gits_own_state_is_no_changed_file(home):
    state = "index.lock ORIG_HEAD refs/heads/a.lock worktrees/w/index.lock modules/a/b/HEAD.lock rebase-merge"
    work = [".git/hooks/pre-commit", ".git/info/exclude", ".github/uv.lock", "uv.lock"]
    names = [*(f".git/{name}" for name in state.split()), *work]
    Claude(home).prompt("Go").bash(f"rm -r {' '.join(names)}").save()
    home.scan()
    assert home.touches() == [("delete", f"/work/shop/{name}") for name in work]
