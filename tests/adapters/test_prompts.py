"""A prompt is what the person, or whoever stands in for them, asked for: no more and no less."""

import json

import pytest

from tests.adapters import copilot_files as copilot
from tests.adapters import cursor_files as cursor
from tests.adapters import gemini_files as gemini
from tests.adapters import opencode_builder as opencode
from tests.adapters import test_kimi as kimi
from tests.adapters import test_pi as pi
from tests.adapters import test_qwen as qwen
from tests.adapters import test_vscode_copilot as vscode
from tests.support.parsing import events_of
from tests.support.transcripts import Claude, Codex
from touchlog.settings import locations
from touchlog_adapters import Registry
from touchlog_adapters.events import Message

CHAT = f"{cursor.TRANSCRIPTS}/chat/chat.jsonl"
MONDAY = "Monday, Mar 2, 2026, 9:05 AM (UTC)"
LEAD = '<teammate-message teammate_id="team-lead" summary="a > b">\n{}\n</teammate-message>'


def prompts(agent, path):
    return [message.text for message in events_of(agent, path, Message) if message.kind == "prompt"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<task-notification><status>completed</status></task-notification>\nRead it at /tmp/a", None),
        ("Operation stopped by hook: busy", None),
        ("<<autonomous-loop-dynamic>>", None),
        ('<teammate-message teammate_id="fixer">Done</teammate-message>\nThis came from a peer.', None),
        (LEAD.format('{"type":"shutdown_request"}'), None),
        (LEAD.format("Fix it"), "Fix it"),
        ("<fork-boilerplate>\nRules\n</fork-boilerplate>\n\nYour directive: Fix it", "Fix it"),
        ("[Workflow harness — computed task] It follows:\n  Fix\n    it", "Fix\n  it"),
        ('Why?\n<pasted_content id="7c">\nlog\n</pasted_content id="7c">\n', "Why?\nlog"),
        ("Plan\n\nIf you need specific details from before exiting plan mode (all), read /a.jsonl", "Plan"),
        ("What is a <task-notification>?", "What is a <task-notification>?"),
    ],
)
def test_claude_code_keeps_only_the_words_of_whoever_gave_it_work(home, text, expected):
    assert prompts("claude-code", Claude(home).prompt(text).save().path) == ([expected] if expected else [])


def test_what_is_marked_as_typed_is_a_prompt_whatever_it_begins_with(home):
    chat = Claude(home).prompt("Operation stopped by hook: why?", promptSource="typed").save()
    assert prompts("claude-code", chat.path) == ["Operation stopped by hook: why?"]


def test_a_prompt_that_the_model_scheduled_is_a_notice(home):
    chat = Claude(home).prompt("Watch it").call("ScheduleWakeup", prompt="Check CI").result()
    chat.prompt("Check CI").write("a").prompt("Check CI", promptSource="typed").save()
    home.scan()
    assert (home.texts("prompt"), home.texts("notice")) == (["Watch it", "Check CI"], ["Scheduled: Check CI"])
    assert home.sql("SELECT m.text FROM touches t JOIN messages m ON m.seq = t.prompt_seq") == ["Watch it"]


def test_what_a_host_program_injects_is_removed_for_every_agent():
    text = "<system_instruction>In an app.</system_instruction>Go<ci-monitor-event>red</ci-monitor-event>"
    assert {adapter.typed_text(text) for adapter in Registry()} == {"Go"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nGo\n", "Go"),
        ("\n# Review findings:\n\n## Finding 1\nLeak\n\n## My request for Codex:\nCommit\n", "Commit"),
        ("\n# Review findings:\n\nLeak\n\n## My request for Codex:\n\n", "# Review findings:\n\nLeak"),
    ],
)
def test_codex_keeps_what_was_attached_only_if_it_is_all_that_was_sent(home, text, expected):
    assert prompts("codex", Codex(home).prompt(text).save().path) == [expected]


def test_a_goal_is_a_prompt_when_the_person_sets_it(home):
    chat = Codex(home).event("thread_goal_updated", goal={"objective": "Inherited", "tokensUsed": 5})
    for used in (0, 10):
        chat.event("thread_goal_updated", goal={"objective": "Ship", "tokensUsed": used})
    chat.event("thread_goal_updated", turnId="t1", goal={"objective": "The model's own", "tokensUsed": 0})
    assert prompts("codex", chat.save().path) == ["Ship"]


def test_a_reviews_request_is_one_prompt(home):
    chat = Codex(home).event("entered_review_mode").prompt("Look").prompt("Look").event("exited_review_mode")
    assert prompts("codex", chat.prompt("Go").prompt("Go").save().path) == ["Look", "Go", "Go"]


def test_a_prompt_sent_again_in_a_new_file_is_a_second_prompt(home):
    first = Codex(home).prompt("Go").save()
    base = {"thread_id": first.session, "end_ordinal_exclusive": 1}
    second = Codex(home, start=first.clock, history_base=base).prompt("Go")
    home.write(first.path.with_stem(f"{first.path.stem}_2"), second.records)
    home.scan()
    assert home.texts("prompt") == ["Go", "Go"]


def test_turns_that_codex_imported_are_another_agents_work(home):
    chat = Codex(home).event("task_started", turn_id="external-import-turn-1").prompt("Old").reply("Done")
    chat.event("task_started", turn_id="t2").prompt("New").save()
    assert [message.text for message in events_of("codex", chat.path, Message)] == ["New"]


def test_a_plug_ins_wake_up_is_no_prompt(home):
    writer = opencode.Writer()
    session = writer.session()
    writer.turn(session, "Go <!-- NOTE -->")
    writer.turn(session, "Tasks remain.\n<!-- MY_INTERNAL_INITIATOR -->")
    assert prompts("opencode", home.write("exports/a.json", writer.export(session))) == ["Go <!-- NOTE -->"]


@pytest.mark.parametrize(
    "text",
    [
        "<user_query>Perform any necessary follow-up actions now.</user_query>",
        "<user_query>\n\n<user_query>The above subagent result is visible.</user_query>\n</user_query>",
        "Your previous response was interrupted. Continue from where you left off.",
    ],
)
def test_cursors_wake_ups_are_no_prompts(home, text):
    assert prompts("cursor", home.write(CHAT, [cursor.line("user", text)])) == []


def test_cursor_repeats_the_running_prompt_after_a_compaction(home):
    asked, working = (
        cursor.line("user", cursor.query("Go", MONDAY)),
        cursor.line("assistant", cursor.use("LS", {})),
    )
    path = home.write(CHAT, [asked, working, asked, working, cursor.line("assistant", "Done"), asked])
    assert prompts("cursor", path) == ["Go", "Go"]


def test_a_forked_subagents_task_is_the_last_prompt_before_it_answers(home):
    lines = [cursor.line("user", cursor.query(text)) for text in ("Parent's", "Task")]
    for line in [*lines, cursor.line("assistant", "Done"), cursor.line("user", cursor.query("More"))]:
        home.append(f"{cursor.TRANSCRIPTS}/chat/subagents/child.jsonl", [line])
        home.scan()
    assert home.texts("prompt") == ["Task", "More"]


@pytest.mark.parametrize(
    ("words", "stored"), [("", "[Image]"), ("Look", "Look\n[Image]"), ("See [Image #1]", "See [Image #1]")]
)
def test_a_picture_leaves_a_mark_for_every_agent(home, words, stored):
    blocks = [{"type": "text", "text": words}, {"type": "image", "source": {}}]
    Claude(home).prompt(blocks).save()
    Codex(home).event("user_message", message=words, local_images=["/a.png"]).save()
    pasted = copilot.prompt(words, attachments=[{"type": "blob", "mimeType": "image/png"}])
    home.write(copilot.LOG, copilot.start() + copilot.stamped([pasted]))
    parts = [*([{"text": words}] if words else []), {"inlineData": {"mimeType": "image/png", "data": "AA=="}}]
    home.write(gemini.LOG, [gemini.header(), gemini.message("user", 1, parts)])
    home.write(qwen.LOG, [qwen.record("user", 1, *parts, systemPayload={"displayText": words})])
    home.write(pi.LOG, [pi.header(), pi.message("user", 1, blocks)])
    kimi.save(home, {"type": "context.append_message", "message": {"role": "user", "content": blocks}})
    vscode.save(home, vscode.request(1, words, variableData={"variables": [{"kind": "image"}]}))
    task = [{"role": "user", "content": [{"type": "text", "text": f"<task>\n{words}\n</task>"}, blocks[1]]}]
    home.write(".cline/data/tasks/s1/api_conversation_history.json", json.dumps(task))
    cursor.Ide(home).save("ide", [cursor.prompt(1, words, images=[{"uuid": "1"}])])
    agent = opencode.DatabaseV2(home)
    agent.session()
    agent.add("user", text=words, files=[{"mime": "image/png"}])
    agent.db.close()
    home.scan()
    assert home.texts("prompt") == [stored] * 11


def test_cursors_transcripts_list_a_picture_as_context_beside_the_prompt(home):
    home.write(
        CHAT,
        [cursor.line("user", f"<image_files>/a.png</image_files>{cursor.query(w)}") for w in ("", "Look")],
    )
    home.scan()
    assert (home.texts("prompt"), home.texts("notice")) == (["[Image]", "Look"], ["[Image]"])


def test_a_prompt_that_turns_out_to_be_injected_stops_being_the_reason_for_changes(home):
    Claude(home).prompt("Go").prompt("BOT: go on").write("a").save()
    Codex(home).prompt("Go").prompt("BOT: go on").write("b").save()
    home.scan()
    rule = "{injected_messages: [{regex: 'BOT:'}]}"
    home.write(locations.agents_file(), f"claude-code: {rule}\ncodex: {rule}")
    Claude(home, "new").prompt("BOT: only").save()
    home.scan()
    assert home.texts("notice") == ["BOT: go on"] * 2
    assert [touch["prompt"] for name in ("claude-1", "codex-1") for touch in home.json("files", name)] == [
        "Go"
    ] * 2
    assert [session["title"] for session in home.json("sessions")] == ["Go"] * 2


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<in-app-browser-context>\nA tab\n</in-app-browser-context>\n\n## My request:\nGo", "Go"),
        ("# Chrome tabs:\n- One\n\n# Selected text:\nx\n\n## My request for Codex:\nGo", "Go"),
        ("# Diff comments:\nRename it\n\n## My request:\n", "# Diff comments:\nRename it"),
        ("Use this heading:\n## My request:\nGo", "Use this heading:\n## My request:\nGo"),
    ],
)
def test_codexs_request_is_what_follows_its_heading(home, sent, typed):
    assert prompts("codex", Codex(home).prompt(sent).save().path) == [typed]


def test_a_queued_message_of_cursors_is_unwrapped_under_the_key_that_stores_hold(home):
    wake_up = f"<timestamp>{MONDAY}</timestamp>\n<user_query>A subagent has completed.</user_query>"
    texts = [cursor.query(wake_up), cursor.query(cursor.query(cursor.query("Go", MONDAY)))]
    said = events_of("cursor", home.write(CHAT, [cursor.line("user", text) for text in texts]), Message)
    assert [(one.kind, one.text) for one in said] == [
        ("notice", "A subagent has completed."),
        ("prompt", "Go"),
    ]
    assert [one.key for one in said] == ["7c56bd0aaac5.1", "4815700f4e8a.1"]
