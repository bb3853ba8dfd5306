"""The viewer in Chromium. The `tab` fixture fails a test on any console error or request to another site."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.support.transcripts import Claude

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

HOSTILE = (
    '"><img src=//a.invalid/1 onerror=alert(1)></title></svg></pre><script>alert(2)</script>\n\n'
    "![pixel](https://a.invalid/2) [run](javascript:alert(3)) [data](data:text/html,x) [near](//a.invalid/3)"
    " [own](/api/status) <link rel=prefetch href=//a.invalid/4> &#x202e; \u202e {{ 7 * 7 }}"
)


@pytest.fixture
def site(viewer, site_at):
    return site_at(viewer.url)


def test_now_follows_the_daemon_and_says_when_it_is_down(home, shop, site, viewer, tab):
    tab.context.clear_cookies()
    tab.goto(site.url)
    assert tab.url == f"{site.origin}/"
    expect(tab.get_by_text("The daemon is not running")).to_be_visible()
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
    viewer.stop()
    expect(tab.get_by_text("This page has lost the viewer")).to_be_visible()
    tab.close()
    # The browser logs each attempt to reach the stopped viewer.
    tab.faults[:] = [fault for fault in tab.faults if "net::ERR_" not in str(fault)]


def test_a_live_session_grows_and_keeps_its_calls_unfolded(home, shop, tab):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto("/sessions/claude-1")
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

    tab.goto("/")
    press("gf", "**/files")
    press(["j", "Enter"], "**/file?**/cart.py")
    tab.goto(f"/blame?path={quote(shop.cart)}")
    expect(tab.locator(".run .author")).to_contain_text(["Add a", "Count in cents", ""])
    press(["j", "j", "Enter"], "**/sessions/*")
    expect(tab.locator(":target .typed")).to_have_text("Count in cents")
    press([*"/cents", "Enter"], "**/sessions?q=cents")
    expect(tab.locator("mark")).to_have_text(["cents"])


def test_the_theme_follows_the_system_until_it_is_chosen(tab):
    tab.emulate_media(color_scheme="dark")
    tab.goto("/")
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
        tab.evaluate("document.querySelectorAll('details').forEach((step) => (step.open = true))")
        text = tab.locator("main").inner_text()
        assert "<img src=" in text and "\u202e" not in text, where
        assert tab.locator("main :is(img, script, link, [onerror], [style])").count() == 0, where
        links = tab.locator(".prose a").evaluate_all("(links) => links.map((link) => link.href)")
        assert set(links) <= {"https://docs.invalid/"}, where
        assert tab.evaluate("document.documentElement.scrollWidth") == 375, where

    lists = ("/", "/sessions", "/sessions?q=onerror", "/files", "/touches/1", "/sessions/claude-1/changes")
    for target in (*lists, f"/file?path={path}", f"/blame?path={path}", "/sessions/claude-1"):
        tab.goto(target)
        check(target)
    expect(tab.get_by_role("link", name="docs")).to_have_attribute("rel", "noopener noreferrer nofollow")

    tab.goto("about:blank")
    tab.set_content(home.cli("export", "claude-1", "--format", "html").stdout)
    check("the export")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(246, 246, 244)")
    assert tab.locator("script, link, [src], a[href^='/']").count() == 0


def test_a_daemon_that_cannot_write_is_not_shown_as_recording(home, shop, site, tab):
    home.daemon()
    tab.goto(site.url)
    expect(tab.get_by_role("status")).to_have_text("Recording")
    with closing(sqlite3.connect(home.store, isolation_level=None, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        shop.codex.write("tax.py").save()
        expect(tab.get_by_text("The daemon is stuck")).to_be_visible(timeout=30_000)
