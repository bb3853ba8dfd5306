"""The viewer in Chromium. The `tab` fixture fails a test on any console error or request to another site."""

import json
import re
import shlex
import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from tests.support import wait_for
from tests.support.home import TOUCHLOG
from tests.support.transcripts import Claude, Codex
from tests.web.conftest import serving
from tests.web.test_review import CART, git, repository
from touchlog.web import live

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

HOSTILE = (
    '"><img src=//a.invalid/1 onerror=alert(1)></title></svg></pre><script>alert(2)</script>\n\n'
    "![pixel](https://a.invalid/2) [run](javascript:alert(3)) [data](data:text/html,x) [near](//a.invalid/3)"
    " [own](/api/status) <link rel=prefetch href=//a.invalid/4> &#x202e; \u202e {{ 7 * 7 }}"
)
HURRY = "const every = setInterval; setInterval = (job, pause) => every(job, pause / 10)"
INSPECTION = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  for (const step of all("details")) step.open = true;
  return [
    all("main")[0].innerText,
    all("main :is(img, script, link, [onerror], [style])").length,
    all(".prose a").map((link) => link.href),
    document.documentElement.scrollWidth,
  ];
}"""


@pytest.fixture
def site(viewer, site_at):
    return site_at(viewer.url)


def test_no_other_server_on_this_machine_gets_the_cookie(browser, site):
    browser.clear_cookies()
    with browser.new_page() as tab:
        tab.goto(site.url)
        assert re.fullmatch(rf"http://touchlog-\w+\.localhost:{site.port}/", tab.url)
        assert tab.reload().status == 200
        tab.get_by_role("link", name="Sessions").first.click()
        assert tab.reload().status == 200
        assert browser.cookies([tab.url])
        assert browser.cookies(["http://127.0.0.1:3000/", "http://localhost:3000/"]) == []
    browser.clear_cookies()


def test_a_browser_that_stays_at_127_0_0_1_works_without_a_cookie(browser, shop, site):
    browser.clear_cookies()
    with browser.new_page() as tab:
        safari = {"userAgent": "Mozilla/5.0 (Macintosh) Version/18.0 Safari/605.1.15"}
        browser.new_cdp_session(tab).send("Network.setUserAgentOverride", safari)
        tab.goto(site.url)
        expect(tab.get_by_role("status")).to_have_text("Daemon down")
        tab.goto(f"{site.origin}/sessions/claude-1#export")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Markdown").click()
        assert "The cart is in." in download.value.path().read_text()
        assert (tab.url, browser.cookies()) == (f"{site.origin}/sessions/claude-1#export", [])
        tab.evaluate("localStorage.token = 'of an earlier run'")
        tab.reload()
        expect(tab.get_by_text("the token is missing or wrong")).to_be_visible()
        tab.evaluate("localStorage.clear()")


def test_now_follows_the_daemon_and_says_when_it_is_down(home, shop, site, viewer, tab):
    tab.visit("/")
    expect(tab.get_by_text("The daemon is not running")).to_be_visible()
    expect(tab.get_by_text("Nothing is being recorded")).to_be_visible()
    expect(tab.locator(".conflict .path")).to_have_text(["cart.py"])
    expect(tab.locator(".lane:has(.contested) .agent")).to_have_text(["Claude Code", "Codex"])
    focused = tab.locator(".stream .why").first.element_handle()
    focused.focus()
    home.daemon()
    expect(tab.get_by_role("status")).to_have_text("Recording")
    expect(tab.get_by_text("The daemon is not running")).to_be_hidden()
    shop.codex.write("tax.py").save()
    shop.claude.edit("tax.py").save()
    expect(tab.locator(".stream .path")).to_have_text(["tax.py", "cart.py", "tax.py", "cart.py"])
    expect(tab.locator(".conflict")).to_have_count(2)
    assert focused.evaluate("link => link === document.activeElement")
    tab.expected.append("net::ERR_")  # the browser logs each attempt to reach the stopped viewer
    viewer.stop()
    expect(tab.get_by_text("This page has lost the viewer")).to_be_visible()
    expect(tab.get_by_text("Nothing is being recorded")).to_be_hidden()


@pytest.fixture
def scanned(home):
    """The viewer takes its name from the store."""
    home.scan()


def test_now_claims_only_what_it_knows_and_finds_a_restarted_viewer(scanned, home, site, viewer, tab):
    Claude(home, start=datetime.now(UTC)).prompt("Go").write("a.py").save()
    home.scan()
    tab.add_init_script(HURRY)
    tab.expected += [f".localhost:{site.port}/"]
    tab.goto(site.url)
    expect(tab.get_by_role("status")).to_have_text("Daemon down")
    expect(tab.get_by_text("No conflicts")).to_be_hidden()
    home.daemon()
    expect(tab.get_by_text("No conflicts")).to_be_visible()
    tab.expected += ["net::ERR_", "401"]
    viewer.stop()
    expect(tab.get_by_text("This page is no longer updated")).to_be_visible()
    expect(tab.get_by_text("No conflicts")).to_be_hidden()
    wait_for(lambda: viewer._listeners[-1].fileno() < 0)
    with serving(site.port) as second:
        with tab.expect_response(lambda answer: answer.status == 401):
            tab.evaluate(
                "document.dispatchEvent(new Event('visibilitychange'))"
            )  # spares waiting for a retry
        tab.context.new_page().goto(second.url)
        expect(tab.get_by_role("heading", name="Live sessions")).to_be_visible()


def test_a_live_session_grows_and_keeps_its_calls_unfolded(home, shop, tab):
    tab.visit("/sessions/claude-1")
    expect(tab.locator(".prompt .typed")).to_have_text("Add a **cart**")
    added = tab.locator(".diff .add").first
    expect(added).to_be_hidden()
    tab.locator(".call summary").first.click()
    shop.claude.prompt("One more thing").save()
    home.scan()
    expect(tab.locator(".prompt .typed")).to_have_text(["Add a **cart**", "One more thing"])
    expect(added).to_be_visible()
    expect(added).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    tab.get_by_label("Copy the command").click()
    expect(tab.locator("[data-said=Copied]")).to_be_visible()
    assert tab.evaluate("navigator.clipboard.readText()").endswith("--resume claude-1")


def test_the_keyboard_leads_from_a_file_to_a_prompt_and_on_to_search(shop, tab):
    def press(keys, until):
        with tab.expect_navigation(url=until):
            for key in keys:
                tab.keyboard.press(key)

    tab.visit("/")
    press("gf", "**/files")
    press(["j", "Enter"], "**/file?**/cart.py")
    tab.visit(f"/blame?path={quote(shop.cart)}")
    expect(tab.locator(".run .author")).to_contain_text(["Add a", "Count in cents", ""])
    press(["j", "j", "Enter"], re.compile("/sessions/"))
    expect(tab.locator(":target .typed")).to_have_text("Count in cents")
    tab.get_by_role("link", name="Back to cart.py:2").click()
    expect(tab.locator(".chosen")).to_contain_text("cents = 0")
    press([*"/cents", "Enter"], "**/sessions?q=cents")
    expect(tab.locator("mark")).to_have_text(["cents"])


def test_the_theme_follows_the_system_until_it_is_chosen(tab):
    tab.emulate_media(color_scheme="dark")
    tab.visit("/")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(17, 19, 24)")
    tab.keyboard.press("t")
    tab.reload()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(246, 246, 244)")


def test_hostile_text_stays_text_and_fits_a_narrow_window(home, tab):
    name = '"><img src=x onerror=alert(4)>#?&' + "w" * 120
    path = quote(str(home.write(f"<i>shop/{name}", HOSTILE)))
    session = Claude(home, cwd=home.path / "<i>shop").prompt(HOSTILE).reply(HOSTILE).write(name, HOSTILE)
    session.bash(HOSTILE, HOSTILE).call(HOSTILE, **{HOSTILE: HOSTILE}).result(HOSTILE)
    session.call("Task", prompt=HOSTILE).result().call("TodoWrite", todos=[{"content": HOSTILE}]).result()
    session.call("AskUserQuestion", questions=[{"question": HOSTILE, "options": [HOSTILE]}]).result()
    session.reply("| a |\n|--:|\n| [docs](https://docs.invalid/) |").save()
    home.scan()
    tab.set_viewport_size({"width": 375, "height": 700})

    def check(where):
        text, intruders, links, width = tab.evaluate(INSPECTION)
        assert "<img src=" in text and "\u202e" not in text, where
        assert set(links) <= {"https://docs.invalid/"}, where
        assert (intruders, width) == (0, 375), where

    lists = ("/", "/sessions", "/sessions?q=onerror", "/files", "/touches/1", "/sessions/claude-1/changes")
    lists += ("/report?by=session",)
    for target in (*lists, f"/file?path={path}", f"/blame?path={path}", "/sessions/claude-1"):
        tab.visit(target)
        check(target)
    expect(tab.get_by_role("link", name="docs")).to_have_attribute("rel", "noopener noreferrer nofollow")

    tab.goto("about:blank")
    tab.set_content(home.cli("export", "claude-1", "--format", "html").stdout)
    check("the export")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(246, 246, 244)")
    assert tab.locator("script, link, [src], a[href^='/']").count() == 0


def test_a_session_grows_beyond_its_page_and_keeps_the_readers_place(home, tab):
    session = Claude(home)
    for n in range(99):
        session.prompt(f"Question {n}").reply("Done")
    session.save()
    home.scan()
    tab.visit("/sessions/claude-1")
    session.prompt("One").write("a.py", "x = 1\n" * 60).reply("Two").prompt("# _Three_ <b>\n  1. more")
    session.reply("A long end.\n\n" * 60).save()
    home.scan()
    expect(tab.locator(".message")).to_have_count(202)
    last = tab.locator(".typed").last
    assert last.inner_text() == "# _Three_ <b>\n  1. more"
    tab.locator(".call summary").click()
    tab.wait_for_function("() => Object.values(history.state?.folds ?? {}).includes(true)")
    last.evaluate("text => text.scrollIntoView({block: 'center'})")
    place = last.bounding_box()["y"]
    for leave_and_return in (tab.reload, lambda: (tab.visit("/files"), tab.go_back())):
        leave_and_return()
        expect(last).to_be_in_viewport()
        assert last.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_a_live_edit_leaves_folds_and_the_text_in_view_alone(home, tab):
    session = Claude(home).prompt("Go").write("a.py").write("b.py")
    session.write("c.py", "".join(f"line_{n} = 1\n\n" for n in range(100))).save()
    home.scan()
    tab.visit("/sessions/claude-1/changes")
    tab.locator(".net summary .op").first.click()
    line = tab.get_by_text("line_50 = 1")
    line.evaluate("cell => cell.scrollIntoView({block: 'center'})")
    place = line.bounding_box()["y"]
    session.prompt("More").edit("a.py").edit("b.py", "x = 1", "x = 2\n" * 9).write("aa.py")
    session.edit("c.py", "line_0 = 1", "above = 1\n\n" * 7).save()
    home.scan()
    expect(tab.get_by_text("above = 1")).to_have_count(7)
    assert tab.locator(".net").evaluate_all("all => all.map(file => file.open)") == [False, True, True, True]
    assert line.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_a_hit_opens_with_its_match_on_the_screen(home, tab):
    filler = "Some other words.\n\n" * 80
    session = Claude(home).prompt("Go").reply(f"A zebra. {filler}The **zebra** of AT&amp;T. {filler}")
    session.bash("echo " + "filler\n" * 150 + "giraffe\n" + "filler\n" * 150).save()
    home.scan()
    for words, snippet in (("zebra AT&T", "The zebra of AT&T."), ("giraffe", "filler giraffe filler")):
        tab.visit(f"/sessions?q={quote(words)}")
        expect(tab.locator(".snippet")).to_contain_text(snippet)
        tab.locator(".hit").click()
        tab.wait_for_load_state()
        expect(tab.locator(".chosen mark").last).to_be_in_viewport()


def test_a_turn_is_exported_alone_with_its_subagents_and_every_time_has_its_hour(home, tab):
    main = Claude(home, start=datetime(2024, 3, 2, 9, 30, tzinfo=UTC)).prompt("One").write("first.py")
    main.prompt("Two").call("Task", prompt="Fix").result("ok", {"agentId": "a"}).save()
    Claude(home, agent_id="a", start=main.clock).prompt("Fix").write("helped.py").reply("Helped").save()
    home.scan()
    for page in ("/sessions/claude-1:2", "/sessions/claude-1:2/changes"):
        tab.visit(page)
        expect(tab.locator(".facts time").first).to_have_text("Mar 2, 2024, 09:30")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="JSON").click()
        assert download.value.suggested_filename.endswith("-turn-2.json")
        turn = json.loads(download.value.path().read_text())
        assert [message["text"] for message in turn["messages"]] == ["Two"]
        assert [file["path"] for file in turn["files"]] == ["/work/shop/helped.py"]
        assert [message["text"] for message in turn["subagents"][0]["messages"]] == ["Fix", "Helped"]
    for form, conversation in (("markdown", "## Conversation"), ("html", 'class="entries')):
        assert (
            "helped.py" in home.cli("export", "claude-1", "--format", form).stdout.partition(conversation)[0]
        )


def test_a_review_leads_from_a_hit_to_the_net_changes_and_the_subagents_call(home, tab):
    main = Claude(home).prompt("Add a cart").write("cart.py", "a = 1\n").bash("rm old.py")
    main.reply("It isn\u2019t `slow` now").prompt("yes").call("Task", prompt="Fix").result(
        "ok", {"agentId": "a"}
    )
    Claude(home, agent_id="a", start=main.save().clock).prompt("Fix").edit("cart.py", "a = 1", "a = 2").save()
    home.scan()
    tab.visit("/sessions?q=slow+unicorn")
    expect(tab.get_by_role("note")).to_contain_text("Nothing holds every word")
    tab.visit("/sessions?q=" + quote('"isn\'t slow"'))
    tab.locator(".hit").click()
    expect(tab.locator(".chosen mark")).to_have_text(["isn\u2019t", "slow"])
    expect(tab.locator(".answered")).to_contain_text("now")
    expect(tab.locator("#files li")).to_contain_text(["+1", "deleted"])
    tab.locator("#files a").first.click()
    expect(tab.locator(".net .diff tr:not(.hunk) td:last-child")).to_have_text(["a = 2"])
    expect(tab.locator(".chosen .steps .badge")).to_have_text(["turn 1", "turn 2"])
    tab.get_by_role("link", name="subagent's call").click()
    expect(tab.locator(":target .diff .del")).to_be_visible()
    tab.locator(".page-head").get_by_role("link", name="Add a cart").click()
    expect(tab.locator(":target .tool-name")).to_have_text("Task")


def test_filters_match_their_list_and_the_charts_agree_with_it(home, tab):
    home.configure("prices: {claude-test: {input: 0, output: 100000}}")
    for name, year in (("a", 2024), ("b", 2026)):
        Claude(home, name, f"/{name}/shop", datetime(year, 3, 2, tzinfo=UTC)).prompt("Go").reply("Hi").save()
    home.scan()
    tab.visit("/report")
    expect(tab.locator(".activity .legend")).to_have_text(["Claude Code $1.40", "Claude Code 2"])
    expect(tab.locator(".activity h2")).to_have_text(["Cost by week", "Prompts by week"])
    expect(tab.locator(".share")).to_have_text(["$0.70", "$0.70"])
    tab.visit("/sessions")
    tab.get_by_label("Project").select_option(label="a/shop")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator("a.sessions")).to_have_count(1)
    tab.go_back()
    expect(tab.locator("a.sessions")).to_have_count(2)
    expect(tab.get_by_label("Project")).to_have_value("")
    tab.expected.append("400")
    tab.get_by_label("Until").fill("2026-02-30")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("until is '2026-02-30'")
    expect(tab.get_by_label("Until")).to_be_focused()


def test_uncommitted_work_has_owners_and_commands_that_work(home, tab):
    shop = repository(home, "my shop")
    Claude(home, cwd=shop, start=datetime.now(UTC)).prompt("Add a cart").write("cart.py").save()
    home.write("my shop/cart.py", "x = 1\n")
    home.write("my shop/mine.txt", "by hand\n")
    home.scan()
    files = {path: path.stat().st_mtime_ns for path in shop.rglob("*")}
    tab.visit("/dirty")
    expect(tab.locator(".row.dirty")).to_contain_text(["Add a cart", "No known owner"])
    assert {path: path.stat().st_mtime_ns for path in shop.rglob("*")} == files
    command = tab.locator(".copy code").first.inner_text().replace("touchlog", shlex.join(TOUCHLOG))
    staged = subprocess.run(f"{command} && git diff --cached --name-only", shell=True, capture_output=True)
    assert staged.stdout.endswith(b"cart.py\n")


def test_uncommitted_opens_where_it_was_started_and_undoes_what_its_card_shows(home, tab, monkeypatch):
    shop, other = repository(home, "shop"), repository(home, "other", "Other\n")
    start = datetime.now(UTC) - timedelta(minutes=1)
    session = Claude(home, cwd=shop, start=start).prompt("Add a cart").write("cart.py", CART)
    git(shop, "add", home.write("shop/cart.py", CART))
    git(shop, "commit", "-m", "Cart")
    session.clock = datetime.now(UTC) + timedelta(seconds=1)
    session.prompt("Add tax").write("tax.py").prompt("Make it run").bash("chmod +x README").save()
    Claude(home, "later", other, session.clock).prompt("Elsewhere").write("a.py").save()
    home.write("shop/tax.py", "x = 1\n")
    home.write("shop/mine.txt", "by hand\n")
    (shop / "README").chmod(0o755)
    home.scan()
    monkeypatch.chdir(shop)
    tab.visit("/dirty")
    expect(tab.locator(".row.dirty")).to_contain_text(["Make it run", "No known owner", "Add tax"])
    expect(tab.locator(".copy code").last).to_contain_text("touchlog undo --uncommitted ")
    tab.get_by_role("link", name="2 files +1").click()
    expect(tab.locator("#chosen .changed")).to_have_text("2 files +1")
    expect(tab.locator(".row.dirty .end")).to_have_text(["mode", "+1"])
    tab.get_by_role("link", name="Make it run").click()
    expect(tab.locator(":target .typed")).to_have_text("Make it run")


def test_files_know_a_fresh_clone_and_follow_a_persons_rename(home, tab, monkeypatch):
    shop, start = repository(home, "shop"), datetime.now(UTC) - timedelta(minutes=1)
    remote = "https://git.invalid/us/shop"
    for name, line in (("one", "total = 1"), ("two", "total = 2")):
        session = Codex(home, name, f"/gone/{name}", start + timedelta(seconds=20 * (name == "two")))
        session.records[0]["payload"]["git"]["repository_url"] = remote
        session.prompt(f"Task {name}").write("src/cart.py", f"{CART}{line}\n").save()
    git(shop, "remote", "add", "origin", remote)
    git(shop, "add", home.write("shop/src/cart.py", f"{CART}total = 2\n"))
    git(shop, "commit", "-m", "Cart")
    home.scan()
    monkeypatch.chdir(shop)
    tab.visit("/files")
    expect(tab.locator(".files .count")).to_have_text(["2 changes, 2 sessions"])
    tab.locator(".files .path").click()
    first_page = tab.url
    expect(tab.locator(".page-head p").first).to_have_text("~/shop/src/cart.py")
    git(shop, "mv", "src/cart.py", "src/basket.py")
    git(shop, "commit", "-m", "Rename")
    git(shop, "mv", "src", "lib")
    for typed in ("~/shop/src/cart.py", "/gone/one/src/cart.py", "./lib/basket.py:2"):
        tab.visit(f"/files?q={quote(typed)}")
        expect(tab.locator(".files .path")).to_have_text(["lib/basket.py"])
    tab.goto(first_page)
    tab.get_by_role("link", name="lib/basket.py").click()
    expect(tab.locator(".asked")).to_have_text(["Task two", "Task one"])
    tab.get_by_role("link", name="Blame").click()
    expect(tab.locator(".run .author").last).to_contain_text("Task two")
    assert [touch["prompt"] for touch in home.json("who", "lib/basket.py")] == ["Task two", "Task one"]


def test_a_daemon_that_hangs_or_cannot_write_is_not_shown_as_recording(home, shop, site, tab, monkeypatch):
    monkeypatch.setattr(live, "PATIENCE", 0.2)
    tab.add_init_script(HURRY)
    tab.expected.append("503")  # the answer to asking a daemon that hangs how it is
    daemon = home.daemon()
    tab.visit("/")
    expect(tab.get_by_role("heading", name="Live sessions")).to_be_visible()
    daemon.send_signal(signal.SIGSTOP)
    tab.reload()
    expect(tab.get_by_role("status")).to_have_text("Daemon stuck")
    expect(tab.get_by_role("heading", name="Live sessions")).to_be_hidden()
    daemon.send_signal(signal.SIGCONT)
    expect(tab.get_by_role("status")).to_have_text("Recording")
    with closing(sqlite3.connect(home.store, isolation_level=None, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        shop.codex.write("tax.py").save()
        expect(tab.get_by_text("The daemon is stuck")).to_be_visible()
        assert wait_for(lambda: site.get("/api/status").json.get("stuck_cause")).startswith("cannot write")
    daemon.kill()
    daemon.wait()
    assert "Live sessions" not in site.page("/")
