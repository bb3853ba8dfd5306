import json
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from genai_prices import Usage, calc_price
from markdown_it import MarkdownIt

from tests.adapters import test_pi as pi
from tests.support.machines import Machine
from tests.support.transcripts import START, Claude, Codex
from touchlog.store.opening import reading
from touchlog.store.writing.tallies import save_tallies

OWN_PRICE = "prices: {'claude-t*': {input: 1000, output: 10000, cache_read: 100}}"
REQUEST = (3 * 1000 + 7 * 10000 + 100 * 100 + 20 * 1000) / 1e6
"""What one request of the test transcripts costs at that price."""


def request(session, model, fresh=0, output=0, read=0, written=0, hour=0, **more):
    message = session.reply("Done").records[-1]["message"]
    message["model"] = model
    message["usage"] = more | {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
    }


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_costs_equal_the_librarys_for_each_request_at_its_date_size_and_speed(home):
    dice, expected = random.Random(1), {}
    models = ("claude-opus-4-6", "claude-sonnet-4.5", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat")
    for n in range(12):  # around a day on which a price changed
        session = Claude(home, f"s{n}", start=datetime(2026, 3, 12, tzinfo=UTC) + timedelta(hours=5 * n))
        session.prompt("Go")
        for model in dice.choices(models, k=20):
            fresh, output, read, written = (dice.randrange(most) for most in (9000, 900, 400_000, 9000))
            hour, speed = dice.randrange(written + 1), dice.choice(["standard", "fast"])
            session.clock += timedelta(minutes=10)
            request(session, model, fresh, output, read, written, hour, speed=speed)
            used = Usage(
                input_tokens=fresh + read + written,
                output_tokens=output,
                cache_read_tokens=read,
                cache_write_tokens=written,
                cache_write_1h_tokens=hour,
            )
            context = {"speed": speed, "service_tier": speed}
            price = calc_price(used, model, genai_request_timestamp=session.clock, price_context=context)
            expected[model] = expected.get(model, 0) + float(price.total_price)
        session.save()
    home.scan()
    assert dict(picked(home.json("report", "--by", "model"), "model", "cost")) == pytest.approx(expected)


def test_a_prompt_belongs_to_the_model_that_answers_it(home):
    session = Claude(home)
    for model in ("one", "two", "two", "one", "three"):
        request(session.prompt("Go"), model, output=1)
    session.prompt("Not answered").save()
    home.scan()
    prompts = dict(picked(home.json("report", "--by", "model"), "model", "prompts"))
    assert prompts == {"one": 2, "two": 2, "three": 2}


def test_an_unknown_price_is_never_zero(home):
    session = Claude(home).prompt("Go").reply("Hi").save()
    Codex(home).prompt("Go").reply("No tokens are recorded").save()
    home.scan()
    names = ("agent", "cost", "cost_is_partial", "unpriced_models")
    assert picked(home.json("report", "--by", "agent"), *names) == [
        ("claude-code", None, True, ["claude-test"]),
        ("codex", None, True, []),
    ]
    assert home.cli("report").stdout.split()[-1] == "unknown"
    request(session, "anthropic/claude-haiku-4-5", output=1_000_000)
    session.save()
    home.scan()
    done = home.cli("report")
    assert done.stdout.endswith("≥ $5.00\n")
    assert all(words in done.stderr for words in ("list prices", "claude-test", "missing for 1 session"))


def test_the_users_price_beats_the_agents_and_that_the_list(home):
    session = Claude(home).prompt("Go")
    request(session, "claude-haiku-4-5", output=1_000_000)
    session.save()
    home.scan()
    with closing(sqlite3.connect(home.store)) as db, db:
        db.executescript("UPDATE record SET cost = 1.5 WHERE kind = 'usage'; DELETE FROM tally")
    assert home.json("report")[0]["cost"] == 1.5
    home.configure("prices: {'*': {input: 0, output: 9}, Claude-Haiku-4-5: {like: claude-sonnet-4-6}}")
    assert home.json("report")[0]["cost"] == 15
    home.configure("prices:\n  mine: {input: 1}\n")
    assert "config.yaml:2: the price of 'mine' is not clear" in home.cli("report").stderr


def test_every_grouping_adds_up_and_subagents_belong_to_their_session(home):
    home.configure(OWN_PRICE)
    main = Claude(home, cwd="/a/shop").prompt("Cart").write("cart.py").write("/tmp/scratch").save()
    Claude(home, cwd="/a/shop", agent_id="a1", start=main.clock).prompt("Help").edit("cart.py").save()
    Claude(home, "later", "/b/shop", START + timedelta(days=2)).prompt("Tax").write("cart.py").save()
    home.scan()
    for by in ("day", "repo", "branch", "agent", "model", "session"):
        rows = home.json("report", "--by", by)
        assert all(row[by] for row in rows)
        totals = [sum(row[name] for row in rows) for name in ("prompts", "files", "touches", "cost")]
        assert totals == pytest.approx([2, 2, 3, 4 * REQUEST])
    assert picked(home.json("report", "--by", "repo"), "repo", "touches") == [("a/shop", 2), ("b/shop", 1)]
    assert picked(home.json("report", "--by", "session", "--all", "-n", 1), "title", "files") == [("Cart", 2)]


def test_a_time_cuts_through_a_session_and_new_records_count_at_once(home):
    session = Claude(home).prompt("One").write("a.py").prompt("Two").write("b.py").save()
    home.scan()
    cut = (START + timedelta(seconds=4)).isoformat()
    for option in ("--since", "--until"):
        assert picked(home.json("report", option, cut), "prompts", "files", "requests") == [(1, 1, 1)]
    with reading() as db:
        save_tallies(db)
    session.prompt("Three").write("a.py").save()
    home.scan()
    assert picked(home.json("report"), "prompts", "files", "touches") == [(3, 2, 3)]
    with reading() as db:
        save_tallies(db)
    assert picked(home.json("report", "--until", cut), "prompts", "files", "requests") == [(1, 1, 1)]
    home.cli("forget", "claude-1", "--yes")
    assert home.json("report") == [] == home.sql("SELECT * FROM tally")


def test_linked_folders_are_one_repository_with_the_same_files(home):
    for name in ("old", "older"):
        Claude(home, name, f"/gone/{name}").prompt("Go").write("cart.py").save()
    home.scan()
    assert home.json("report")[0]["files"] == 2
    with reading() as db:
        save_tallies(db)
    for name in ("old", "older"):
        home.cli("link", f"/gone/{name}", home.write("shop/cart.py", "").parent)
    assert picked(home.json("report", "--by", "repo"), "repo", "sessions", "files") == [("shop", 2, 1)]


def test_a_range_gives_the_turns_behind_its_commits_as_markdown(home):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", *arguments], check=True)

    home.configure(OWN_PRICE)
    git("init", "-qb", "main")
    git("commit", "-qm", "Begin", "--allow-empty")
    git("switch", "-qc", "cart")
    cart, tax = "def add_to_cart(item):\n    return [item]\n", "def tax_of(price):\n    return price / 5\n"
    session = Claude(home, cwd=home.path, start=datetime.now(UTC) - timedelta(minutes=1))
    session.prompt(f"# Add <b>a cart</b>, @octo, with ghp_{'a1B2' * 10}").write("cart.py", cart)
    session.prompt("Take notes").write("notes.md").reply("Shall I add tax?").prompt("yes")
    session.call("Task", prompt="Do the tax").result("Done", {"agentId": "a1"}).save()
    Claude(home, cwd=home.path, agent_id="a1", start=session.clock).prompt("Do it").write(
        "tax.py", tax
    ).save()
    for name, text in (("cart.py", cart), ("tax.py", tax)):
        git("add", home.write(name, text))
        git("commit", "-qm", name)
    home.scan()
    assert picked(home.json("report", "main..HEAD"), "prompts", "files", "cost") == [
        (2, 2, pytest.approx(3 * REQUEST))
    ]
    text = home.cli("report", "main..HEAD", "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert (
        "100% of the lines that <code>main..HEAD</code> adds: 4 of 4, in 2 of 2 files, over 2 commits."
        in page
    )
    assert text.endswith("|\n\nCost: $0.31 at list prices.\n")
    assert "<li># Add &lt;b&gt;a cart&lt;/b&gt;, <code>@octo</code>, with [masked]" in page
    assert "<li>yes <em>(in reply to “Shall I add tax?”)</em>" in page
    assert "| `cart.py` | 2 | 2 | 1 |\n| `tax.py` | 2 | 2 | 2 |" in text
    assert "notes" not in text and "a1B2" not in text
    assert "git knows no revision" in home.cli("report", "nothing..HEAD").stderr


def test_the_daemon_does_not_load_the_prices():
    code = "import sys, touchlog.service.daemon; sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_days_follow_the_time_zone_after_their_sums_were_saved(home, monkeypatch):
    session = Claude(home).prompt("Morning")
    session.clock += timedelta(hours=8)
    session.prompt("Evening").save()
    home.scan()
    with reading() as db:
        save_tallies(db)
    monkeypatch.setenv("TZ", "JST-9")
    rows = json.loads(home.run("report", "--json").stdout)
    assert picked(rows, "day", "prompts") == [("2026-03-03", 1), ("2026-03-02", 1)]


def test_work_counts_for_the_branch_that_it_was_done_on(home):
    session = Claude(home)
    for branch, files in (("cart", "ab"), ("main", "c"), ("cart", "d")):
        first = len(session.records)
        session.prompt("Go")
        for name in files:
            session.write(name)
        for record in session.records[first:]:
            record["gitBranch"] = branch
        session.save()
        home.scan()
    session.records += [record | {"gitBranch": "resumed"} for record in session.records]
    session.save()
    home.scan()
    rows = home.json("report", "--by", "branch")
    assert picked(rows, "branch", "prompts", "files", "requests") == [("cart", 2, 3, 3), ("main", 1, 1, 1)]
    other = Machine(home, "other")
    home.cli("backup", backup := home.path / "backup.db")
    other.cli("import", backup)
    assert other.json("report", "--by", "branch") == rows


@pytest.mark.parametrize(
    ("provider", "model", "stated", "cost"),
    [
        ("ollama", "deepseek-r1:8b", 0, 0),
        ("LM Studio", "deepseek-r1", None, 0),
        (None, "ollama/deepseek-r1", None, 0),
        ("openrouter", "deepseek/deepseek-r1:free", 0, 0),
        ("opencode", "kimi-k2.5-free", 0, 0),
        ("anthropic", "claude-haiku-4-5", 0, 5),  # a subscription
        ("github-copilot", "claude-opus-4.5", 0, 25),
        ("openai-compatible", "deepseek-r1", 0, None),
        ("gateway", "claude-haiku-4-5", 0, None),
        ("gateway", "claude-haiku-4-5", None, 5),
        ("gateway", "claude-haiku-4-5", "0.25", 0.25),
        ("own", "claude-haiku-4-5", 0.25, 7),
        (None, "claude-haiku-4-5-20251001[1m]", None, 5),
        (None, "global.anthropic.claude-haiku-4-5-20251001-v1:0", None, 5),
        (None, "claude-haiku-4-50", None, None),
        (None, "claude-haiku-4-5-distilled", None, None),
        (None, "deepseek-r1:8b", None, None),
    ],
)
def test_a_price_depends_on_the_provider_and_on_all_of_the_models_name(home, provider, model, stated, cost):
    home.configure("prices: {'own/*': {input: 0, output: 7}}")
    used = {"output": 10**6, "cost": {"total": stated}}
    answer = pi.message("assistant", 2, [], provider=provider, model=model, usage=used)
    home.write(pi.LOG, [pi.header(), pi.message("user", 1, "Go"), answer])
    home.scan()
    assert picked(home.json("report", "--by", "model"), "model", "cost") == [(model, cost)]


def test_a_branchs_name_means_its_own_commits_before_and_after_it_is_merged(home):
    box = Machine(home, "box")
    box.repository()
    chat = box.claude("one")

    def work(name):
        text = f"def {name}(items):\n    return sum({name}_of(item) for item in items)\n"
        chat.prompt(name).write(box.write(f"shop/{name}.py", text), text).save()
        box.git("add", ".")
        box.git("commit", "-qm", name, minute=(chat.clock - box.zero).seconds / 60 + 0.02)
        chat.clock += timedelta(minutes=1)

    def prompts(name):
        return re.findall(r"(?m)^\d+\. (\w+)", box.cli("report", name, "--format", "markdown").stdout)

    for step in (
        "base",
        "switch -qc cart",
        "add",
        "remove",
        "switch -q main",
        "other",
        "switch -qc tax",
        "rate",
    ):
        box.git(*step.split()) if " " in step else work(step)
    box.git("update-ref", "refs/remotes/origin/cart", "cart")
    box.scan()
    assert (prompts("main"), prompts("cart~"), prompts("HEAD")) == (["base", "other"], ["add"], ["rate"])
    for command in ("switch -q main", "merge -q tax", "merge -q --no-edit cart"):
        box.git(*command.split(), minute=10)
        assert prompts("cart") == prompts("origin/cart") == ["add", "remove"]
        assert prompts("tax") == ["rate"]
    box.git("reflog", "expire", "--expire=all", "--all")
    assert "give a range" in box.cli("report", "tax").stderr
