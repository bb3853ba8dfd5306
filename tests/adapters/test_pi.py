"""pi's sessions, in the shapes that it writes, through the real store."""

from tests.support.home import jsonl
from tests.support.parsing import events_of, exact_texts
from touchlog_adapters.events import Edit, ExactText, Usage

FOLDER = ".pi/agent/sessions/--work-shop--"
LOG = f"{FOLDER}/2026-03-01T10-00-00-000Z_s1.jsonl"
PATCH = "--- a.py\n+++ a.py\n@@ -1,1 +1,1 @@\n-x = “1”\n\\ No newline at end of file\n+x = 2\n"


def entry(kind, second, **fields):
    return {"type": kind, "id": f"e{second}", "timestamp": f"2026-03-01T10:00:{second:02}.000Z"} | fields


def header(session="s1", second=0, **fields):
    return entry("session", second, version=3, cwd="/work/shop", **fields) | {"id": session}


def message(role, second, content, **fields):
    return entry("message", second, message={"role": role, "content": content} | fields)


def call(second, tool, stop="toolUse", **arguments):
    block = {"type": "toolCall", "id": "c", "name": tool, "arguments": arguments}
    return message("assistant", second, [block], model="m", stopReason=stop)


def result(second, text="", **fields):
    return message("toolResult", second, [{"type": "text", "text": text}], toolCallId="c", **fields)


def test_a_session_that_was_saved_with_carriage_returns_and_decimal_points_is_read(home):
    records = [header(), message("user", 1, "Go"), message("assistant", 2, [], usage={"output": 7.0})]
    home.write(LOG, jsonl(records).replace(b"\n", b"\r"))
    home.scan()
    assert (home.texts("prompt"), home.sql("SELECT output_tokens FROM usage")) == (["Go"], [7])


def test_only_what_the_person_typed_is_a_prompt(home):
    skill = '<skill name="tidy" location="/s/SKILL.md">\nFollow the style.\n</skill>\n\nthe cart'
    home.write(LOG, [
        header(),
        message("system", 1, "You are a coding assistant."),
        message("user", 2, '<file name="/work/shop/a.py">\nx = 1\n</file>\nExplain <file> tags'),
        entry("custom_message", 3, customType="hook", content="Injected"),
        message("user", 4, skill),
        message("bashExecution", 5, None, command="touch mine"),
        entry("compaction", 6, summary="So far"),
        entry("session_info", 7, name="Tags"),
    ])  # fmt: skip
    home.scan()
    assert home.texts("prompt") == ["Explain <file> tags"]
    assert home.texts("command") == ["/skill:tidy the cart", "!touch mine"]
    assert home.texts("notice") == ["So far"]
    assert home.sql("SELECT agent, agent_session_id, cwd, title FROM sessions") == [
        ("pi", "s1", "/work/shop", "Tags")
    ]
    assert home.touches() == []


def test_an_edit_is_exact_only_by_its_patch_because_pi_matches_loosely(home):
    edit = {"path": "@a.py", "edits": [{"oldText": 'x = "1"', "newText": "x = 2\n"}]}
    path = home.write(LOG, [
        header(),
        *(call(1, "edit", **edit), result(2, details={"patch": PATCH})),
        *(call(3, "edit", **edit), result(4)),
        *(call(5, "edit", **edit), result(6, "Could not find the exact text", isError=True)),
        *(call(7, "write", path="b.py", content="a\r\nb"), result(8)),
        call(9, "write", "aborted", path="never.py", content=""),
    ])  # fmt: skip
    home.scan()
    assert home.touches() == [*[("modify", "/work/shop/a.py")] * 2, ("write", "/work/shop/b.py")]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "ok", "failed", "ok", "failed"]
    by_patch = ExactText(edits=(Edit("x = “1”", "x = 2\n", "lines", 1),))
    assert exact_texts("pi", path) == [by_patch, None, ExactText(after="a\r\nb")]


def test_commands_count_as_far_as_they_ran_also_inside_a_script(home):
    nested = [
        {"id": "n1", "name": "bash", "arguments": {"command": "rm old"}, "status": "ok"},
        {"id": "n2", "name": "write", "arguments": {"path": "no", "content": ""}, "status": "error"},
    ]
    home.write(LOG, [
        header(),
        call(1, "bash", command="echo 1 > ran; exit 3"),
        result(2, "(no output)\n\nCommand exited with code 3", isError=True),
        *(call(3, "bash", command="echo 1 > blocked"), result(4, "Blocked by an extension", isError=True)),
        *(call(5, "codemode", code="…"), result(6, nestedCalls={"calls": nested})),
    ])  # fmt: skip
    home.scan()
    assert home.touches() == [("write", "/work/shop/ran"), ("delete", "/work/shop/old")]


def test_a_fork_is_credited_only_with_its_own_work(home):
    history = [message("user", 1, "First"), call(2, "write", path="a", content=""), result(3)]
    home.write(LOG, [header(), *history])
    fork = header("s2", 10, parentSession=f"/home/dev/{LOG}")
    home.write(f"{FOLDER}/later_s2.jsonl", [fork, *history, message("user", 11, "Second")])
    home.scan()
    assert (home.texts("prompt", "s2"), home.touches("s2")) == (["Second"], [])
    assert home.touches("s1") == [("write", "/work/shop/a")]


def test_migrating_the_first_format_repeats_nothing(home):
    entries = [message("user", 1, "One"), message("user", 1, "Two")]
    home.write(LOG, [header(), *({k: v for k, v in e.items() if k != "id"} for e in entries)])
    home.scan()
    home.write(LOG, [header(), *entries])
    home.scan()
    assert home.texts("prompt") == ["One", "Two"]


def test_tokens_and_the_stated_cost(home):
    used = {
        "input": 5,
        "output": 7,
        "cacheRead": 11,
        "cacheWrite": 13,
        "cacheWrite1h": 3,
        "cost": {"total": 0.5},
    }
    path = home.write(LOG, [header(), message("assistant", 1, [{"text": "Hi"}], model="m", usage=used)])
    [usage] = events_of("pi", path, Usage)
    assert (usage.model, usage.cache_write_1h_tokens, usage.cost) == ("m", 3, 0.5)
    home.scan()
    assert home.sql("SELECT input_tokens, output_tokens, cache_read_tokens FROM usage") == [(5, 7, 11)]
