"""What the pages hold, as the server sends them."""

import html
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.transcripts import START, Claude
from touchlog.store.opening import reading
from touchlog.web.diffview import DiffLine, read_diff
from touchlog.web.timeline import timeline


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def crawl(site):
    """Fetch every page that links lead to, but each address with only one choice of parameters."""
    pages, waiting, seen = {}, ["/"], set()
    for target in waiting:
        pages[target] = site.page(target)
        for link in map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', pages[target])):
            if (kind := re.sub(r"(at|repo|line)=[^&]*", "", link)) not in seen:
                seen.add(kind)
                waiting.append(link)
    return pages


def test_an_empty_store_says_what_to_do(site):
    for target in ("/", "/sessions", "/sessions?q=cart", "/files"):
        assert "Nothing is recorded yet" in site.page(target)


def test_every_link_works_without_text_diffs_or_times(home, site):
    home.configure("store_text: false\nstore_diffs: false\n")
    session = (
        Claude(home, cwd=home.path / "shop").prompt("Private words").write("a.py").bash("ls").reply("Hi")
    )
    for record in session.records:
        del record["timestamp"]
    session.save()
    home.write("shop/a.py", "by_hand = 1\n")
    home.scan()
    pages = crawl(site)
    assert {"/sessions", "/files", "/file", "/blame"} <= {target.partition("?")[0] for target in pages}
    assert "Text not stored" in site.page("/sessions/claude-1")
    assert [target for target, page in pages.items() if re.search(r"Private words|\bNone\b", page)] == []


def test_every_agents_subagent_case_can_be_shown(home, site, cases):
    for case in (*cases.glob("*/subagent/home"), cases / "cursor/cli-store-db/home"):
        for path in filter(Path.is_file, case.rglob("*")):  # not copytree, which keeps folders read-only
            home.write(path.relative_to(case), path.read_bytes())
    home.scan()
    sessions = site.json("/api/sessions")
    assert len({session["agent"] for session in sessions}) == 6
    for session in sessions:
        assert 'class="step call' in site.page(f"/sessions/{session['id']}")
        if session["parent_id"]:
            assert f'href="/sessions/{session["id"]}"' in site.page(f"/sessions/{session['parent_id']}")


def test_sessions_are_filtered_summed_and_paged(home, site):
    for n in range(52):
        Claude(home, f"s-{n}", start=START + timedelta(hours=n)).prompt(f"Task {n}.").reply("Done").save()
    home.scan()
    first, second = (words(site.page("/sessions", page=n)) for n in (1, 2))
    assert re.findall(r"Task (\d+)", first + second) == [str(n) for n in reversed(range(52))]
    assert "Sessions 52 Prompts 52 Files changed 0 Tokens in / out 156 / 364 Cached 6.2k" in first
    assert re.findall(r"(2026-\d\d-\d\d): \d+ · Claude Code (\d+)", first)[1] == ("2026-03-03", "24")
    assert "Sessions 24 " in words(site.page("/sessions", since="2026-03-03", until="2026-03-03"))
    assert "No sessions match" in site.page("/sessions", agent="codex")


def test_files_are_paged_by_their_last_change_and_summed_over_all(home, site):
    session = Claude(home).prompt("Go")
    for n in (*range(27), 0, 0):
        session.write(f"f{n}.py")
    session.save()
    home.scan()
    first, second = (words(site.page("/files", page=n)) for n in (1, 2))
    listed = [re.findall(r"f(\d+)\.py .*? (\d+) change", page) for page in (first, second)]
    assert listed == [[("0", "3"), *((str(n), "1") for n in range(26, 2, -1))], [("2", "1"), ("1", "1")]]
    assert "There is no page 3" in site.page("/files", page=3)
    assert "No changed file matches" in site.page("/files", agent="codex")


def test_search_marks_matches_and_no_markup(home, site):
    Claude(home).prompt("Is <b>AMP</b> & ample?").save()
    home.scan()
    expected = "Is &lt;b&gt;<mark>AMP</mark>&lt;/b&gt; &amp; <mark>amp</mark>le?"
    assert expected in site.page("/sessions", q="amp")


def test_a_long_session_comes_a_page_at_a_time(home, site):
    session = Claude(home)
    for n in range(400):
        session.prompt(f"Question {n}.").reply(f"Answer {n}.")
    session.save()
    home.scan()
    seq = home.sql("SELECT seq FROM messages WHERE text = 'Answer 234.'")[0]
    for query, first in (({}, 0), ({"at": seq}, 200), ({"page": 999}, 300)):
        found = re.findall(r"<p>Answer (\d+)", site.page("/sessions/claude-1", **query))
        assert found == [str(n) for n in range(first, first + 100)]


def test_renderers_follow_the_adapters_config(home, site):
    session = Claude(home).prompt("Go")
    todos = [{"content": "Plan", "status": "completed"}, {"content": "Build", "status": "in_progress"}]
    session.call("TodoWrite", todos=todos).result()
    session.call("AskUserQuestion", questions=[{"question": "Which?", "options": [{"label": "A"}, "B"]}])
    session.result("A").call("Task", description="Look", prompt="Find *it*", subagent_type="scout").result()
    session.call("Planner", todos=todos).result().call("AskUserQuestion", questions=7).result().save()
    home.scan()
    page = site.page("/sessions/claude-1")
    assert "TodoWrite Build 1 of 2 done Plan (completed) Build (in_progress)" in words(page)
    assert "Which? A B Answer A" in words(page)
    assert "Task for scout" in page and "Find <em>it</em>" in page
    assert page.count('class="todos"') == 1
    home.write(".config/touchlog/agents.yaml", "claude-code: {tools: {Planner: {icon: web, renderer: todo}}}")
    page = site.page("/sessions/claude-1")
    assert page.count('class="todos"') == 2 and 'href="#i-web"' in page


def test_doubtful_touches_are_marked_everywhere(home, shop, site):
    for column, value in (("confidence", "likely"), ("via", "observed")):
        with closing(sqlite3.connect(home.store)) as db, db:
            db.execute(f"UPDATE touch SET {column} = ?", (value,))
        session = "/sessions/codex-1"
        targets = ["/", "/files", "/touches/1", session, f"{session}/changes", f"{session}/export"]
        if value == "likely":  # blame credits no line to an observed touch
            targets.append(f"/blame?path={shop.cart}")
        for target in (*targets, f"/file?path={shop.cart}"):
            assert f">{value}</span>" in site.page(target), target


def test_temporary_files_are_hidden_unless_asked_for(shop, site):
    for target in ("/", "/files", "/sessions/claude-1/changes"):
        assert "notes.txt" not in site.page(target)
        assert "notes.txt" in site.page(target, all=1)


def test_only_files_that_the_store_names_are_read(home, shop, site):
    secret = home.write("private/key", "top secret\n")
    shop.claude.write("link").write("linked/key").bash(f"rm -rf {secret.parent}").write("pipe").save()
    home.scan()
    folder = home.path / "shop"
    (folder / "link").symlink_to(secret)
    (folder / "linked").symlink_to(secret.parent)
    os.mkfifo(folder / "pipe")
    for path in (secret, folder / "link", folder / "linked/key", f"{shop.cart}/../../private/key", folder):
        assert site.get("/blame", path=path).status == 404
        assert "top secret" not in site.get("/file", path=path).text
    assert "not a regular file" in site.page("/blame", path=folder / "pipe")


def test_a_project_behind_a_symlink_has_blame(home, site):
    home.write("disk/shop/a.py", "x = 1\n")
    (home.path / "shop").symlink_to(home.path / "disk/shop")
    Claude(home, cwd=home.path / "shop").prompt("Set x").write("a.py").save()
    home.scan()
    assert "Claude Code Set x" in words(site.page("/blame", path="~/shop/a.py"))


def test_a_faulty_config_costs_now_only_its_conflicts(home, shop, site):
    home.configure("conflicts: 3\n")
    page = site.page("/")
    assert "Conflicts cannot be shown" in page and "Count in cents" in page


def test_the_timeline_places_changes_by_time_and_joins_close_ones(home):
    session = Claude(home).prompt("Go").write("a.py").write("b.py")
    session.clock = START + timedelta(minutes=30, seconds=-2)
    session.write("c.py").save()
    home.scan()
    with reading() as db:
        (lane,) = timeline(db, int(START.timestamp() + 3600) * 1000, "1h", [], False).lanes
        fitted = timeline(db, int(datetime(2027, 1, 1, tzinfo=UTC).timestamp()) * 1000, "", [], False)
    assert [(round(mark.x), mark.label) for mark in lane.marks] == [(0, "a.py and 1 more"), (50, "c.py")]
    assert fitted.ended_at.startswith("2026-03-02T09:3") and len(fitted.lanes) == 1


def test_diff_lines_are_numbered_only_where_the_numbers_are_known():
    diff = "@@ -3,2 +7,2 @@\n a\n-b\n+@@ c\n@@\n+d\n+e\n"
    lines, left_out = read_diff(diff, 6)
    assert [line for line in lines if line.kind != "hunk"] == [
        DiffLine("same", "a", 3, 7),
        DiffLine("del", "b", 4, None),
        DiffLine("add", "@@ c", None, 8),
        DiffLine("add", "d", None, None),
    ]
    assert left_out == 1


def test_now_says_how_to_restore_work_that_was_destroyed(home, site):
    subprocess.run(["git", "init", "-q", home.path / "shop"], check=True)
    start = datetime.now(UTC) - timedelta(minutes=5)
    first = Claude(home, cwd=home.path / "shop", start=start).prompt("go").write("a.py").save()
    Claude(home, "claude-2", first.cwd, first.clock).prompt("go").bash("rm a.py").save()
    home.scan()
    assert "<code>touchlog redo " in site.page("/")
