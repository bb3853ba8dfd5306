"""`last`, `SESSION:N` and `FILE:LINE`, and prompts that say little by themselves."""

import pytest

from tests.support.mcp import Tools, tools
from tests.support.transcripts import Claude, Codex

QUESTION = "Shall I round the total too?"


@pytest.fixture
def shop(home, monkeypatch):
    folder = home.write("shop/cart.py", "total = round(net)\nfee = 2\n").parent
    claude = (
        Claude(home, cwd=folder).prompt("Add a cart with a total, please").write("cart.py", "total = net\n")
    )
    claude.reply(f"The cart is there.\n\n{QUESTION}").prompt("yes").edit(
        "cart.py", "total = net", "total = round(net)"
    )
    claude.call("Task", description="fee")
    helper = Claude(home, cwd=folder, start=claude.clock, agent_id="a1").prompt("Add the fee, which is two")
    helper.bash("echo 'fee = 2' >> cart.py").save()
    claude.clock = helper.clock
    claude.result().prompt("Now write some notes on the cart").write("NOTES").save()
    Codex(home, cwd="/work/other", start=claude.clock).prompt("Later, and elsewhere").write("a.py").save()
    home.scan()
    monkeypatch.chdir(folder)
    return home


def test_last_is_the_latest_session_of_this_folder(shop, monkeypatch):
    assert shop.json("show", "last")["agent_session_id"] == "claude-1"
    monkeypatch.chdir(shop.write("empty/file", "").parent)
    done = shop.cli("show", "last")
    assert (done.returncode, "no session has worked in" in done.stderr) == (1, True)


@pytest.mark.parametrize(("name", "turns"), [("last", 3), ("last:2", 1)])
def test_show_prints_the_same_however_a_session_is_cut_into_pieces(shop, monkeypatch, name, turns):
    whole = shop.cli("show", name, "--full").stdout
    assert whole.count("  turn ") == turns
    for records in (1, 2, 3):
        monkeypatch.setattr("touchlog.queries.paging.ROWS_AT_ONCE", records)
        assert shop.cli("show", name, "--full").stdout == whole


def test_a_turn_holds_its_subagents_work(shop):
    assert [touch["added"] for touch in shop.json("diff", "last:2")] == [1, 1]
    assert [(touch["turn"], touch["op"]) for touch in shop.json("files", "last:2")] == [(2, "modify")]
    assert [touch["turn"] for touch in shop.json("files", "last:last", "--subagents")] == [3]
    shown = shop.json("show", "last:2")
    assert ([message["text"] for message in shown["messages"]], len(shown["subagents"])) == (["yes"], 1)
    assert [file["changes"] for file in tools.session("last:2")["files"]] == [2]
    assert "Now write" not in shop.cli("export", "last:2").stdout


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("show last:4", 1, "has 3 turns"),
        ("show last:0", 1, "has 3 turns"),
        ("resume last:1", 2, "whole session"),
        ("forget last:1", 2, "whole session"),
    ],
)
def test_a_wrong_turn_is_explained(shop, command, code, words):
    done = shop.cli(*command.split())
    assert (done.returncode, words in done.stderr) == (code, True)


def test_a_line_leads_to_its_change(shop):
    for name in ("cart.py:1", "cart.py:1:7:"):
        assert [(line["line"], line["turn"]) for line in shop.json("blame", name)] == [(1, 2)]
    assert [touch["prompt"] for touch in shop.json("who", "cart.py:1")] == ["yes"]
    assert len(shop.json("who", "cart.py:1-2")) == 2
    assert [change["prompt"] for change in tools.who("cart.py:1")["changes"]] == ["yes"]
    assert shop.cli("blame", "cart.py:9").returncode == 2
    shop.write("shop/odd:1", "a\nb\n")
    assert len(shop.json("blame", "odd:1")) == 2


def test_a_short_prompt_comes_with_what_it_answers(shop):
    assert [touch["in_reply_to"] for touch in shop.json("files", "last")] == [None, QUESTION, None]
    for command in ("who cart.py", "blame cart.py", "diff last", "files last", "prompt why cart.py"):
        assert QUESTION in shop.cli(*command.split()).stdout, command
    assert tools.blame("cart.py")["ranges"][0]["in_reply_to"] == QUESTION


def test_mcp_gives_each_run_of_lines_its_own_confidence_and_hides_temporary_files(home):
    path = home.write("shop/a.py", "first = 1\nname = 'x' + rest\n")
    claude = (
        Claude(home, cwd=path.parent)
        .prompt("go")
        .edit("a.py", "first = 0\nname = 'w'", "first = 1\nname = 'x'")
    )
    claude.write("/var/tmp/scratch.py").save()
    home.scan()
    confidences = [line["confidence"] for line in home.json("blame", path)]
    tools = Tools(all_projects=True)
    ranges = tools.blame(str(path))["ranges"]
    assert [r["confidence"] for r in ranges for _ in range(r["start_line"], r["end_line"] + 1)] == confidences
    assert [file["path"] for file in tools.session("claude-1")["files"]] == [str(path)]
