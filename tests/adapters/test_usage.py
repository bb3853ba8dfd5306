"""Each request is counted once, with what its price depends on."""

import pytest

from tests.adapters import copilot_files as copilot
from tests.adapters import opencode_builder as opencode
from tests.adapters.cursor_files import execute
from tests.support.parsing import events_of
from tests.support.transcripts import Claude, Codex
from touchlog_adapters.events import Usage


def respond(chat, message_id="m", **usage):
    message = {
        "id": message_id,
        "model": "small",
        "content": [{"type": "text", "text": "Hm"}],
        "usage": usage,
    }
    return chat.record("assistant", message=message)


@pytest.mark.parametrize(
    ("stated", "tier"),
    [({"service_tier": "standard"}, None), ({"service_tier": "batch"}, "batch"), ({"speed": "fast"}, "fast")],
)
def test_claude_code_tells_one_hour_writes_and_its_tier(home, stated, tier):
    writes = {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 7}}
    [used] = events_of("claude-code", respond(Claude(home), **writes, **stated).save().path, Usage)
    assert (used.cache_write_tokens, used.cache_write_1h_tokens, used.service_tier) == (9, 7, tier)


def test_an_advisor_is_counted_under_its_own_model(home):
    parts = [
        {"type": "message", "input_tokens": 4},
        {"type": "advisor_message", "model": "big", "input_tokens": 50},
    ]
    chat = Claude(home)
    for _ in range(2):
        respond(chat, input_tokens=4, iterations=parts)
    chat.save()
    home.scan()
    assert home.sql("SELECT model, input_tokens FROM usage ORDER BY 1") == [("big", 50), ("small", 4)]


def test_responses_that_share_an_id_are_told_apart_by_their_input(home):
    chat = Claude(home)
    for size in (10, 10, 20, 20):
        respond(chat, "relay", input_tokens=size).result(call="toolu_1").save()
        home.scan()
    assert home.sql("SELECT input_tokens FROM usage ORDER BY 1") == [10, 20]


def test_codex_has_the_tier_that_was_set_at_the_time(home):
    chat = Codex(home)
    for n, tier in enumerate(("priority", None)):
        chat.event("thread_settings_applied", thread_settings={"service_tier": tier})
        chat.record("token_usage_record", response_id=f"r{n}", usage={"output_tokens": 1})
    assert [used.service_tier for used in events_of("codex", chat.save().path, Usage)] == ["priority", None]


def test_copilots_stored_requests_count_until_its_totals_come(home):
    columns = "id, session_id, agent_id, model, input_tokens, output_tokens, cache_read_tokens"
    execute(
        home.path / ".copilot/session-store.db",
        f"CREATE TABLE assistant_usage_events ({columns}, cache_write_tokens, created_at);"
        " INSERT INTO assistant_usage_events VALUES"
        f" (1, '{copilot.FIRST}', NULL, 'sonnet', 100, 5, 60, 0, '{copilot.at(1)}'),"
        f" (2, 'other', NULL, 'sonnet', 900, 9, 0, 0, '{copilot.at(1)}')",
    )
    copilot.scan(home, copilot.event("assistant.message", content="Hm", outputTokens=5))
    assert home.sql(copilot.TOKENS) == [(40, 5, 60, 0)]
    home.append(copilot.LOG, copilot.stamped([copilot.shutdown(110, 5, 60)], 9))
    home.scan()
    assert home.sql(copilot.TOKENS) == [(50, 5, 60, 0)]


@pytest.mark.parametrize(("total", "expected"), [(130, [(30, 0.25), (100, 0.5)]), (900, [(100, 0.5)])])
def test_opencode_2s_title_is_what_its_messages_leave_of_the_totals(home, total, expected):
    agent = opencode.DatabaseV2(home)
    agent.session()
    used = {"tokens": {"input": 100}, "cost": 0.5}
    agent.add("assistant", content=[], **used)
    agent.add("idle")
    totals = dict.fromkeys(("output", "reasoning", "cache_read", "cache_write"), 0) | {"input": total}
    for column, value in [("cost", 0.75), *((f"tokens_{name}", count) for name, count in totals.items())]:
        agent.db.execute(f"ALTER TABLE session_v2 ADD {column} DEFAULT {value}")
    [(path,)] = agent.db.execute("SELECT file FROM pragma_database_list")
    agent.db.close()
    info = {"id": "ses_a", "time": {"created": 5}, "location": {}, "tokens": {"input": total}, "cost": 0.75}
    step = {"id": "msg_a", "type": "assistant", "time": {"created": 6}} | used
    for source in (path, home.write("exports/a.json", {"info": info, "messages": [step]})):
        assert sorted((u.input_tokens, u.cost) for u in events_of("opencode", source, Usage)) == expected


@pytest.mark.parametrize(("saved", "count", "skips"), [("120", 120, 0), (" 120.0 ", 120, 0), ("many", 0, 3)])
def test_counts_that_were_saved_as_text_are_read_or_counted_as_skipped(home, saved, count, skips):
    respond(Claude(home), input_tokens=saved, output_tokens=1).save()
    used = {"input_tokens": saved, "output_tokens": 1}
    Codex(home).prompt("Go").record("token_usage_record", response_id="r", usage=used).save()
    agent = opencode.DatabaseV2(home)
    agent.session()
    agent.add("assistant", content=[{"type": "text", "text": "Hm"}], tokens={"input": saved, "output": 1})
    agent.db.close()
    assert home.scan()["skipped"] == skips
    assert home.sql("SELECT input_tokens, output_tokens FROM usage") == [(count, 1)] * 3


def test_codex_names_its_provider_and_follows_git_to_another_branch(home):
    chat = Codex(home, model_provider="ollama").prompt("Go")
    switches = {
        "git checkout -b cart": "Switched to a new branch 'cart'",
        "git -C ../other switch tax": "Switched to branch 'tax'",
        "cd /work/other && git switch tax": "Switched to branch 'tax'",
        "cat log.txt": "Switched to branch 'tax'",
        "git switch main && git pull": "Switched to branch 'main'\nAlready up to date.",
    }
    for n, (command, output) in enumerate(switches.items()):
        chat.bash(command, output).record(
            "token_usage_record", response_id=f"r{n}", usage={"output_tokens": 1}
        )
        chat.save()
        home.scan()
    assert home.sql("SELECT branch FROM usage ORDER BY seq") == ["cart"] * 4 + ["main"]
    assert home.sql("SELECT DISTINCT provider FROM usage") == ["ollama"]
