import json
from datetime import timedelta

import pytest
import zstandard

from tests.support.home import jsonl
from tests.support.transcripts import START, Codex

SHOP = "/work/shop"
UPDATE = {"type": "update", "unified_diff": "@@ -1 +1 @@\n-a\n+b\n"}


def uuid7(n):
    return f"019f0000-{n:04x}-7000-8000-000000000000"


def tokens(chat, total, last):
    def usage(n):
        return {"input_tokens": n * 10, "cached_input_tokens": n * 4, "output_tokens": n}

    return chat.event(
        "token_count", info={"total_token_usage": usage(total), "last_token_usage": usage(last)}
    )


def completed(chat, kind, /, turn=None, started=None, **item):
    return chat.event("item_completed", turn_id=turn, started_at_ms=started, item={"type": kind, **item})


def script(chat, code, *printed, verdict="completed"):
    texts = [f"Script {verdict}\nOutput:\n", *(p if isinstance(p, str) else json.dumps(p) for p in printed)]
    return chat.call("exec", code).output([{"type": "input_text", "text": text} for text in texts])


def test_a_patch_gives_each_kind_of_touch(home):
    Codex(home).prompt("Go").patch(
        "*** Add File: new.py\n+x\n*** Delete File: old.py\n"
        "*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n-1\n+2\n*** Update File: /etc/c\n-3\n+4"
    ).reply("Done").save()
    home.scan()
    assert home.sql("SELECT op, path, from_path, diff FROM touches ORDER BY path") == [
        ("modify", "/etc/c", None, "@@\n-3\n+4\n"),
        ("rename", f"{SHOP}/b.py", f"{SHOP}/a.py", "@@\n-1\n+2\n"),
        ("create", f"{SHOP}/new.py", None, "@@ -0,0 +1,1 @@\n+x\n"),
        ("delete", f"{SHOP}/old.py", None, None),
    ]
    assert home.sql("SELECT cwd, branch, model, title FROM sessions") == [(SHOP, "main", "gpt-test", "Go")]
    assert (home.texts("prompt"), home.texts("reply")) == (["Go"], ["Done"])


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("apply_patch verification failed: no match", "failed"),
        ("patch rejected: read-only sandbox", "denied"),
        ("aborted by user after 2s", "denied"),
        ('{"output":"no","metadata":{"exit_code":1}}', "failed"),
        ("something never seen before", "failed"),
    ],
)
def test_a_patch_that_did_not_apply_is_no_touch(home, output, status):
    chat = Codex(home).prompt("Go").call("apply_patch", "*** Begin Patch\n*** Add File: a\n+1\n*** End Patch")
    chat.output(output).save()
    home.scan()
    assert (home.sql("SELECT status FROM tool_calls"), home.touches()) == ([status], [])


def test_an_event_and_an_output_for_one_call_give_one_touch_with_the_better_diff(home):
    chat = (
        Codex(home)
        .prompt("Go")
        .call("apply_patch", "*** Begin Patch\n*** Update File: a\n-a\n+b\n*** End Patch")
    )
    chat.event("patch_apply_end", call_id=chat.last_call, success=True, changes={f"{SHOP}/a": UPDATE})
    chat.output("Success. Updated the following files:\nM a\n").save()
    home.scan()
    assert home.sql("SELECT diff FROM touches") == [UPDATE["unified_diff"]]


@pytest.mark.parametrize(
    "output",
    [
        '{"output":"Success. Updated the following files:","metadata":{"exit_code":0}}',
        'Wall time: 0 seconds\nOutput:\n{"output":"Success.","metadata":{"exit_code":0}}',
    ],
)
def test_a_patch_sent_through_the_shell(home, output):
    command = "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+1\n*** End Patch\nEOF"
    Codex(home).prompt("Go").call("exec_command", {"cmd": command}).output(output).save()
    home.scan()
    assert home.sql("SELECT op, path, via FROM touches") == [("create", f"{SHOP}/src/a", "tool")]


def test_the_end_of_a_slow_command_comes_with_a_later_poll(home):
    chat = Codex(home).prompt("Go").call("exec_command", {"cmd": "sleep 9 && touch a", "workdir": "sub"})
    chat.output("Chunk ID: 1\nProcess running with session ID 77\nOutput:\n").save()
    home.scan()
    assert home.touches() == []
    chat.call("write_stdin", {"session_id": 77}).output(
        "Chunk ID: 2\nProcess exited with code 0\nOutput:\n"
    ).save()
    home.scan()
    assert home.touches() == [("write", f"{SHOP}/sub/a")]


def test_a_paginated_rollout_takes_changes_from_its_items_and_never_from_the_script(home):
    chat = Codex(home, history_mode="paginated").event("task_started", turn_id="t1")
    chat.item("message", role="user", content=[{"text": "<environment_context>x</environment_context>"}])
    completed(chat, "UserMessage", content=[{"type": "text", "text": "First"}])
    started = int(chat.clock.timestamp() * 1000) + 1
    script(chat, 'await tools.exec_command({cmd: "rm blocked"})', "Read-only file system")
    completed(chat, "FileChange", "t1", id="exec-1", status="completed", changes={f"{SHOP}/a": UPDATE})
    completed(chat.event("task_started", turn_id="t2"), "UserMessage", content=[{"text": "Second"}])
    slow = {"command": ["bash", "-lc", "touch late"], "cwd": "file:///work/my%20shop", "exit_code": 0}
    completed(chat, "CommandExecution", "t1", started, id="exec-2", **slow)
    completed(
        chat, "CommandExecution", id="u", source="user_shell", command=["sh", "-c", "rm x"], exit_code=0
    )
    completed(chat, "AgentMessage", content=[{"type": "Text", "text": "Done"}]).save()
    home.scan()
    assert {(t["path"], t["prompt"]) for t in home.json("files", "codex-1")} == {
        (f"{SHOP}/a", "First"),
        ("/work/my shop/late", "First"),
    }
    assert (home.texts("command"), home.texts("reply")) == (["!rm x"], ["Done"])


@pytest.mark.parametrize(
    ("code", "printed", "expected"),
    [
        ('text(await tools.exec_command({cmd: "rm a"}))', [{"exit_code": 0, "output": ""}], ["a confirmed"]),
        ('text(await tools.exec_command({cmd: "rm a"}))', [{"exit_code": 1, "output": "no"}], []),
        (
            "const r = await tools.exec_command({'cmd': 'rm a', workdir: `d`}); text(r.output)",
            [""],
            ["d/a likely"],
        ),
        ('if (x) await tools.exec_command({cmd: "rm a"})', [], []),
        ("await tools.exec_command({cmd: `rm ${name}`})", [], []),
        ('await tools.exec_command({cmd: "rm " + name})', [], []),
        ('await tools.exec_command({cmd: "rm a", workdir})', [], []),
        ('// tools.exec_command({cmd: "rm a"})\ntext(\'tools.exec_command({cmd: "rm b"})\')', [], []),
    ],
)
def test_commands_that_exist_only_in_a_legacy_rollouts_script(home, code, printed, expected):
    script(Codex(home).prompt("Go"), code, *printed).save()
    home.scan()
    assert home.sql("SELECT substr(path, 12) || ' ' || confidence FROM touches") == expected


def test_a_rollout_without_an_envelope(home):
    def says(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    patch = ["apply_patch", "*** Begin Patch\n*** Delete File: a\n*** End Patch"]
    home.write(
        ".codex/sessions/rollout-old.jsonl",
        [
            {"id": "old", "timestamp": "2025-08-01T10:00:00Z"},
            {"record_type": "state"},
            says("user", f"<environment_context><cwd>{SHOP}</cwd></environment_context>"),
            says("user", "Go"),
            says("system", "dropped"),
            {
                "type": "function_call",
                "name": "shell",
                "call_id": "c",
                "arguments": json.dumps({"command": patch}),
            },
            {
                "type": "function_call_output",
                "call_id": "c",
                "output": '{"output":"","metadata":{"exit_code":0}}',
            },
            says("assistant", "Done"),
        ],
    )
    home.scan()
    assert home.sql("SELECT text FROM messages ORDER BY seq") == ["Go", "Done"]
    assert home.touches("old") == [("delete", f"{SHOP}/a")]


def test_a_legacy_fork_skips_the_turns_of_its_source(home):
    source = Codex(home, uuid7(1)).event("task_started", turn_id=uuid7(2)).prompt("First").write("a")
    tokens(source, 5, 5).save()
    fork = Codex(home, uuid7(3), start=START + timedelta(hours=1), forked_from_id=uuid7(1))
    fork.records[1:] = [record | {"timestamp": fork.tick()} for record in source.records]
    tokens(fork.event("task_started", turn_id=uuid7(4)), 5, 5).prompt("Second").write("b")
    tokens(fork, 7, 2).save()
    home.scan()
    assert (home.texts("prompt", uuid7(3)), home.touches(uuid7(3))) == (["Second"], [("create", f"{SHOP}/b")])
    assert home.sql("SELECT output_tokens FROM usage ORDER BY at") == [5, 2]
    assert home.sql("SELECT count(*) FROM sessions f JOIN sessions s ON s.id = f.forked_from_id") == [1]


def test_a_subagent_without_a_prompt_shows_the_one_behind_its_start(home):
    parent = Codex(home).prompt("Delegate").call("spawn_agent", {"message": "secret"})
    completed(parent, "SubAgentActivity", id=parent.last_call, kind="started", agent_thread_id="child")
    parent.prompt("Something later").save()
    child = Codex(home, "child", start=parent.clock, parent_thread_id="codex-1", forked_from_id="codex-1")
    child.records[0]["payload"]["subagent_history_start_ordinal"] = 4
    child.write("inherited").write("own")
    home.write(child.path, [record | {"ordinal": n} for n, record in enumerate(child.records)])
    home.scan()
    assert [(t["path"], t["prompt"]) for t in home.json("files", "child")] == [(f"{SHOP}/own", "Delegate")]


def test_usage_is_counted_once_whichever_way_it_is_told(home):
    chat = tokens(tokens(Codex(home).prompt("Go"), 5, 5), 5, 5)
    chat.record("token_usage_record", response_id="r", usage={"input_tokens": 30, "output_tokens": 3})
    tokens(chat, 8, 3).save()
    home.scan()
    assert home.sql("SELECT input_tokens, cache_read_tokens, output_tokens FROM usage ORDER BY at") == [
        (30, 20, 5),
        (30, 0, 3),
    ]


def test_identical_messages_are_distinct_and_a_migration_doubles_none(home):
    chat = Codex(home).prompt("Again").reply("Yes").prompt("Again").write("a").prompt("Again").save()
    home.scan()
    migrated = Codex(home, history_mode="paginated")
    for record in chat.records[2:]:
        payload = record["payload"]
        if kind := {"user_message": "UserMessage", "agent_message": "AgentMessage"}.get(payload["type"]):
            completed(migrated, kind, content=[{"text": payload["message"]}])
        else:
            migrated.records.append(record)
    chat.path.unlink()
    migrated.save()
    home.scan()
    assert (home.texts("prompt"), home.texts("reply"), len(home.touches())) == (["Again"] * 3, ["Yes"], 1)


def test_compressed_archived_and_plain_copies_are_one_session(home):
    chat = Codex(home).prompt("Go").write("a")
    stale = home.write(f"{chat.path}.zst", zstandard.compress(jsonl(chat.records[:-1])))
    archived = home.write(f".codex/archived_sessions/{chat.path.name}", chat.write("b").records)
    home.write(".codex/session_index.jsonl", [{"id": "codex-1", "thread_name": n} for n in ("Old", "New")])
    home.scan()
    assert home.sql("SELECT title, transcript FROM sessions") == [("New", str(archived))]
    archived.unlink()
    home.scan()
    assert (home.sql("SELECT transcript FROM sessions"), len(home.touches())) == ([str(stale)], 2)


def test_compaction_repeats_no_prompt_and_injected_context_is_cut(home):
    chat = Codex(home).prompt("# Files mentioned by the user:\n\n## a.png\n\n## My request for Codex:\nLook")
    chat.prompt("<subagent_notification>done</subagent_notification>")
    history = [{"type": "message", "role": "user", "content": [{"text": "Look"}]}]
    chat.record("compacted", replacement_history=history).event("novelty").save()
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Look"),
        ("notice", "Conversation compacted"),
    ]
    assert any("'event_msg/novelty' (version 0.128.0)" in f["message"] for f in home.json("doctor"))


def test_call_ids_that_another_provider_repeats_are_distinct_calls(home):
    chat = Codex(home).prompt("One").write("a").prompt("Two").write("b")
    for record in chat.records:
        if "call_id" in record["payload"]:
            record["payload"]["call_id"] = "call_0"
    chat.save()
    home.scan()
    assert [(t["path"][-1], t["prompt"]) for t in home.json("files", "codex-1")] == [
        ("a", "One"),
        ("b", "Two"),
    ]


def test_a_stale_copy_that_is_read_later_does_not_undo_a_result(home):
    chat = Codex(home).prompt("Go").write("a").save()
    home.scan()
    home.write(f"{chat.path}.zst", zstandard.compress(jsonl(chat.records[:-1])))
    home.scan()
    assert (home.sql("SELECT status FROM tool_calls"), len(home.touches())) == (["ok"], 1)
