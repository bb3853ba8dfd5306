"""Wherever a number is a link, it leads to the same number. An empty page gives the true reason."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.transcripts import START, Claude, Codex
from tests.web.test_review import CART, git, repository

expect = pytest.importorskip("playwright.sync_api").expect

LINKS = """([selector, part]) => [...document.querySelectorAll(selector)].map((link) =>
  [link.getAttribute("href"), (link.querySelector(part) ?? link).textContent])"""
# Following a hundred links by clicks would take too long, so the tab fetches their targets.
TEXT_AT = """async ([target, selector]) => {
  const page = new DOMParser().parseFromString(await (await fetch(target)).text(), "text/html");
  return page.querySelector(selector)?.textContent ?? "";
}"""
PROMPTS, COST = ".totals div:nth-child(2) dd", ".totals div:nth-child(6) dd"
PERIOD = "since=2025-08-14T09:00:02&until=2026-03-04T09:00:03"


def numbers(text):
    return re.findall(r"\d+(?:\.\d+)?", re.sub(r"\d{4}-\d\d-\d\d| · .*", "", text))


def follow(tab, links, part, place):
    """Each of the `links` has numbers in its `part`, and the page that it leads to has them at `place`."""
    found = tab.evaluate(LINKS, [links, part])
    assert found, links
    for target, text in found:
        assert numbers(tab.evaluate(TEXT_AT, [target, place])) == numbers(text), (tab.url, target)


@pytest.fixture
def work(home):
    """Projects inside a plain folder, sessions that pause for days, a subagent elsewhere, and renames."""
    home.configure("prices: {claude-test: {input: 0, output: 100000}}")
    main = Claude(home, "main", "/code").prompt("Begin").write("a.py").write("gone.py").bash("rm gone.py")
    main.prompt("Go on").edit("a.py").bash("mv a.py b.py").write("/tmp/note")
    main.call("Task", prompt="Help").result("ok", {"agentId": "a"})
    Claude(home, "main", "/code/shop/lib", main.clock, "a").prompt("Help").write("/code/b.py").save()
    main.clock = START + timedelta(days=2)
    main.prompt("Later").edit("b.py").prompt("Back").edit("c.py").edit("c.py", "x = 2", "x = 1").save()
    Claude(home, "inner", "/code/shop", START + timedelta(days=1)).prompt("Inner").write("a.py").save()
    Codex(home, cwd="/code", start=START + timedelta(days=1)).prompt("Other").edit("b.py").save()
    Claude(home, "old", "/old/shop", START - timedelta(days=200)).prompt("Old").write("a.py").save()
    home.scan()


@pytest.mark.parametrize("filters", [PERIOD, "project=/code&agent=claude-code&all=1"])
def test_lists_and_charts_lead_to_their_own_numbers(work, tab, filters):
    tab.visit(f"/sessions?{filters}")
    totals = tab.locator(".totals dd").all_inner_texts()
    expect(tab.locator("a.sessions")).to_have_count(int(totals[0]))
    follow(tab, ".activity svg a", "title", PROMPTS)
    follow(tab, ".activity .legend a", ".muted", PROMPTS)
    for part in (".changed", ".cost"):
        follow(tab, "a.sessions", part, f"{'#period' if filters == PERIOD else '#about'} {part}")
    tab.visit(f"/report?{filters}")
    assert tab.locator(".totals dd").all_inner_texts() == totals
    follow(tab, ".summary svg a", "title", COST)
    follow(tab, ".summary .legend a", ".muted", COST)
    for by in ("repo", "day"):
        tab.visit(f"/report?{filters}&by={by}")
        for row in tab.locator(".report[data-row]").all():
            shown = row.locator("[data-unit], .share").all_inner_texts()
            there = tab.evaluate(TEXT_AT, [row.locator("a").get_attribute("href"), ".totals"])
            assert re.findall(r"(?:Sessions|Prompts|changed|prices)(.+)", there) == shown, by
    tab.visit(f"/files?{filters}")
    follow(tab, ".files .count", "a", "#activity .count")


def test_a_sessions_pages_lead_to_their_own_numbers(work, tab):
    tab.visit("/")
    follow(tab, "a.card", ".changed", "#about .changed")
    tab.visit("/sessions")
    row = tab.locator("a.sessions", has_text="Begin")
    expect(row.locator(".changed")).to_contain_text("3 files")
    row.click()
    expect(tab.locator(".tabs .badge").last).to_have_text("3 files")
    for page in ("/sessions/main", "/sessions/main?all=1"):
        tab.visit(page)
        follow(tab, ".message a.end", "a", ".tabs [aria-current] .badge")
    follow(tab, ".tabs a", ".badge", ".tabs [aria-current] .badge")
    tab.visit("/sessions/main:2/changes")
    follow(tab, ".tabs a", ".badge", ".tabs [aria-current] .badge")
    expect(tab.locator(".net")).to_have_count(1)
    tab.get_by_role("link", name="Show 1 change to temporary files").click()
    expect(tab.locator(".net")).to_have_count(2)


def test_a_project_is_itself_alone_and_has_one_name(work, tab):
    tab.visit("/sessions")
    tab.get_by_label("Project").select_option(label="code")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator("a.sessions .title")).to_have_text(["Begin", "Other"])
    for page, place in (
        ("/", "a.card:has-text('Inner')"),
        ("/sessions", "a.sessions:has-text('Inner')"),
        ("/sessions/inner", ".project"),
        ("/files?q=/code/shop/a.py", "[data-row]"),
        ("/report?project=/code/shop", "[data-row]"),
    ):
        tab.visit(page)
        expect(tab.locator(place)).to_contain_text("code/shop")


def test_charts_draw_no_day_that_was_filtered_out(home, work, tab):
    tab.visit("/sessions?since=2026-03-03")
    expect(tab.locator(".days text")).to_have_text(["Mar 3, 2026", "Mar 4"])
    shop = repository(home, "shop")
    Claude(home, "new", shop, datetime.now(UTC) - timedelta(days=2)).prompt("Go").write("a.py", CART).save()
    git(shop, "add", home.write("shop/a.py", CART))
    git(shop, "commit", "-m", "Cart")
    home.scan()
    tab.visit("/report")
    tab.get_by_label("Project").select_option(index=1)
    tab.get_by_label("Commits").fill("HEAD~..HEAD")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator(".summary .days text")).to_have_count(1)
    expect(tab.locator(".activity svg [href]")).to_have_count(0)
    follow(tab, ".summary .legend a", ".muted", COST)


def test_an_empty_page_gives_the_true_reason(home, work, tab):
    tab.expected += ["400", "503"]
    for page in ("/report?page=9", "/files?page=9", "/sessions?q=begin&page=9"):
        tab.visit(page)
        expect(tab.locator(".empty h2")).to_have_text("There is no page 9")
    tab.get_by_role("link", name="first page").click()
    expect(tab.locator(".hit")).to_have_count(1)
    tab.visit("/sessions?page=9")
    expect(tab.locator("a.sessions")).to_have_count(4)
    tab.visit("/sessions?since=2026-03-03&until=2026-03-02")
    expect(tab.get_by_role("alert")).to_contain_text("is not before until")
    assert "swap them" in home.cli("report", "--since=today", "--until=yesterday").stderr
    home.configure("prices: 3")
    for page in ("/sessions", "/sessions/main", "/report"):
        tab.visit(page)
        expect(tab.locator("main .banner")).to_contain_text("config.yaml:1")
        assert not re.search("No price is known|unknown", tab.locator("main").inner_html())
