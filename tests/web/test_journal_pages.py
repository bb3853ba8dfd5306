"""What the viewer shows of the journal, and that none of it is exported."""

import html
import re
import shlex

import pytest

from tests.worktree.conftest import desk  # noqa: F401

GENERATED = "made_by_the_script"


@pytest.fixture
def watched(desk):  # noqa: F811
    desk.begin(**{"cart.py": "a = 1\n", "table.txt": "old\n", "gen.sh": f"echo {GENERATED}_$((6 * 7))\n"})
    return desk.watch()


def commands_in(page):
    return [
        shlex.split(html.unescape(text)) for text in re.findall(r"<code>(touchlog [^<]*)</code>\s*<b", page)
    ]


def test_each_version_has_its_diff_and_a_command_that_brings_it_back(watched, site):
    name = "it's <b>.txt"
    for text in ("first <script>\n", "second\n"):
        watched.save(name, text)
    watched.agent("one")
    watched.scan()
    path = str(watched.path / name)
    assert site.get("/file", path=path).headers["location"].startswith("/versions?")
    page = site.page("/versions", path=path)
    rows = re.findall(r'<tr class="(add|del)"><td>\d*<td>\d*<td>([^<]*)', page)
    assert rows == [("del", "first &lt;script&gt;"), ("add", "second"), ("add", "first &lt;script&gt;")]
    watched.do(*commands_in(page)[-1][1:], "--yes")
    assert watched.read(name) == b"first <script>\n"
    assert site.get("/versions", path=str(watched.path / "gen.sh")).status == 404


def test_what_a_command_wrote_is_shown_but_never_exported(watched, site):
    watched.agent("one").run("sh gen.sh > table.txt")
    watched.scan()
    [touch] = watched.home.sql("SELECT id FROM touches")
    path, text = str(watched.path / "table.txt"), f"{GENERATED}_42"
    for target in ("/sessions/one", "/sessions/one/changes", f"/touches/{touch}"):
        assert text in site.page(target), target
    assert all(word in site.page("/file", path=path) for word in (text, ">Versions<"))
    for form in ("html", "markdown", "json"):
        assert text not in site.page("/sessions/one/export", format=form)
    assert text not in site.page("/api/sessions/one") + site.page("/api/touches")


def test_now_shows_destroyed_work_until_it_is_back(watched, site):
    watched.save("cart.py", "a = 1\nwritten_by_hand = 2\n")
    watched.agent("one").run("git reset --hard")
    watched.scan()
    page = site.page("/")
    assert "Work destroyed" in page
    watched.do(*commands_in(page)[0][1:], "--yes")
    assert b"written_by_hand" in watched.read("cart.py") and "Work destroyed" not in site.page("/")


def test_uncommitted_offers_the_candidates(watched, site):
    watched.agent("one").run(
        "sleep 0; make || true", meanwhile=lambda: watched.write("cart.py", "a = 1\nb = 2\n")
    )
    watched.save("table.txt", "by hand\n")
    watched.scan()
    page = site.page("/dirty", path=str(watched.path))
    assert "It changed while" in page and "no agent was at work" in page
    watched.do(*commands_in(page)[0][1:], "--yes")
    assert watched.owners()["cart.py"] == [("one", 1, 1, 0)]
