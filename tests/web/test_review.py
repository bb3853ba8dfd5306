"""Reviewing work: net diffs, files of repositories, and the pages that lead from one to the other."""

import difflib
import html
import random
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.transcripts import Claude, Codex
from tests.web.test_pages import crawl, words
from touchlog.model import Conflict, Filters
from touchlog.queries.review import by_file, net_files
from touchlog.queries.sessions import find_work
from touchlog.queries.touches import changes_in
from touchlog.store.opening import reading
from touchlog.store.reading import file_list
from touchlog.text.describe import describe_conflict

CART = "def add_to_cart(item):\n    return [item]\n"


def git(folder, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@t.invalid")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(home, name, text="Begin\n"):
    folder = home.write(f"{name}/README", text).parent
    for arguments in (["init"], ["add", "."], ["commit", "-m", text]):
        git(folder, *arguments)
    return folder


def net(name):
    with reading() as db:
        work = find_work(db, name)
        files = by_file(work, changes_in(db, work, Filters(), subagents=True).items)
        return {net.file.last.path.rpartition("/")[2]: net for net in net_files(db, work, files)}


def patched(lines, diff):
    """Apply a diff by its line numbers, and check its context."""
    result, done = [], 0
    for start, count, body in re.findall(r"@@ -(\d+),(\d+) .*\n((?:[-+ ].*\n)*)", diff):
        first, marked = int(start) - (count != "0"), body.splitlines()
        assert lines[first : first + int(count)] == [line[1:] for line in marked if line[0] != "+"]
        result += lines[done:first] + [line[1:] for line in marked if line[0] != "-"]
        done = first + int(count)
    return result + lines[done:]


def test_the_net_diff_leads_from_the_first_version_to_the_last(home):
    dice, session, versions = random.Random(1), Claude(home).prompt("Go"), {}
    for n in range(25):
        first = lines = [f"original line number {k}" for k in range(60)]
        for step in range(dice.randrange(1, 9)):
            at = dice.randrange(len(lines))
            new = [f"step {step} wrote line {k}" for k in range(dice.randrange(4))]
            before, lines = lines, lines[:at] + new + lines[at + dice.randrange(not new, 5) :]
            session.write(f"f{n}", "\n".join(lines) + "\n", before="\n".join(before) + "\n")
            session.records[-2]["message"]["content"][0]["input"].pop("content")  # so only hunks are known
        versions[f"f{n}"] = first, lines
    session.save()
    home.scan()
    for name, file in net("claude-1").items():
        first, last = versions.pop(name)
        (diff,) = file.diffs
        assert patched(first, diff) == last
        marks = [line[0] for line in difflib.ndiff(first, last)]
        assert (file.added, file.removed) == (marks.count("+"), marks.count("-"))
    assert not versions


def test_files_are_net_and_hold_nobody_elses_lines(home):
    session = Codex(home).prompt("Go").write("new.py", "a = 1\nb = 1\n").edit("new.py", "b = 1", "b = 2")
    session.write("scratch.py").bash("rm scratch.py").bash("rm old.py")
    session.edit("back.py", "price = first", "price = second").edit(
        "back.py", "price = second", "price = first"
    )
    session.edit("from.py", "name = first", "name = second").bash("mv from.py to.py")
    session.edit("to.py", "name = second", "name = third").save()
    other = Claude(home).prompt("Go").edit("a.py", "one", "two", before="total = one\n")
    other.edit("a.py", "hand", "four", before="total = hand\n").save()
    home.scan()
    assert {name: (f.file.op, f.diffs, f.left_nothing) for name, f in net("codex-1").items()} == {
        "new.py": ("create", ["@@ -0,0 +1,2 @@\n+a = 1\n+b = 2\n"], False),
        "scratch.py": ("delete", [], True),
        "old.py": ("delete", [], False),
        "back.py": ("modify", [], True),
        "to.py": ("rename", ["@@\n-name = first\n+name = third\n"], False),
    }
    assert [diff.splitlines()[1:] for diff in net("claude-1")["a.py"].diffs] == [
        ["-total = one", "+total = two"],
        ["-total = hand", "+total = four"],
    ]


def test_a_file_that_only_git_still_has_gives_its_changes_their_place(home):
    shop, now = (
        repository(home, "shop", "one\nprice = first\nthree\n"),
        datetime.now(UTC) + timedelta(seconds=2),
    )
    session = Codex(home, cwd=shop, start=now).prompt("Go")
    session.edit("README", "price = first", "price = second").edit("lost.py", "a = 1", "a = 2").save()
    (shop / "README").unlink()
    home.scan()
    assert {name: file.diffs for name, file in net("codex-1").items()} == {
        "README": ["@@ -1,3 +1,3 @@\n one\n-price = first\n+price = second\n three\n"],
        "lost.py": ["@@\n-a = 1\n+a = 2\n"],
    }


def test_a_file_is_one_row_and_its_link_finds_its_project(home, site, monkeypatch):
    shop, now = repository(home, "shop"), datetime.now(UTC) + timedelta(seconds=2)
    git(shop, "worktree", "add", home.path / "topic")
    Claude(home, cwd=shop, start=now).prompt("Add a cart").write("Über.py", CART).save()
    Codex(home, cwd=home.path / "topic", start=now).prompt("Again").write("Über.py").save()
    Claude(home, "windows", "C:\\lab").prompt("Go").call("Write", file_path="C:\\lab\\a.py").result().save()
    home.write("shop/Über.py", CART)
    home.scan()
    for few in (10**6, 0):
        monkeypatch.setattr(file_list, "_FEW", few)
        assert "Über.py shop Claude Code Codex 2 changes, 2 sessions" in words(site.page("/files")).replace(
            "Über .py", "Über.py"
        )
        assert site.page("/files", q="üBER").count("<mark>Über</mark>") == 1
    shutil.move(shop, home.path / "moved")
    shutil.rmtree(home.path / "topic")
    repository(home, "shop", "Another project\n")
    home.write("shop/Über.py", "stranger = True\n")
    session = site.json("/api/sessions/claude-1")["id"]
    assert "Add a cart" in site.page("/file", path=shop / "Über.py", of=session)
    assert "not on this machine" in site.page("/blame", path=shop / "Über.py", of=session)
    monkeypatch.chdir(home.path / "moved")
    lines = site.json("/api/blame", path=shop / "Über.py", of=session)
    assert (lines[0]["text"], lines[0]["prompt"]) == ("def add_to_cart(item):", "Add a cart")
    assert not [target for target, page in crawl(site).items() if "stranger" in page]


def test_a_renamed_file_is_one_row_also_when_its_project_is_not_here(home, site):
    shop = repository(home, "shop")
    session = Claude(home, cwd=shop, start=datetime.now(UTC) + timedelta(seconds=2)).prompt("Go")
    session.write("a.py").bash("mv a.py b.py").edit("b.py").bash("mv b.py c.py").save()
    home.scan()
    for _ in ("here", "gone"):
        rows = re.findall(r'count" href="([^"]*)"[^>]*>([^<]*)', site.page("/files"))
        assert [(link[-4:], count) for link, count in rows] == [("c.py", "4 changes")]
        assert "4 changes" in site.page(html.unescape(rows[0][0]))
        assert "It was renamed to c.py" in words(site.page("/file", path=shop / "a.py"))
        shutil.rmtree(shop, ignore_errors=True)


def test_a_file_that_was_moved_into_or_with_a_folder_is_found_there(home, site):
    shop = repository(home, "shop")
    session = Claude(home, cwd=shop, start=datetime.now(UTC) + timedelta(seconds=2)).prompt("Go")
    session.write("a.py").bash("mv a.py lib").write("old/b.py").bash("mv old new").save()
    for name in ("lib/a.py", "new/b.py"):
        home.write(f"shop/{name}", "x = 1\n")
    home.scan()
    for old, new in (("a.py", "lib/a.py"), ("old/b.py", "new/b.py")):
        assert f"It was renamed to {new}" in words(site.page("/file", path=shop / old))
        (link,) = re.findall(r'count" href="([^"]*)"', site.page("/files", q=shop / old))
        assert link.endswith(new) and "2 changes" in site.page(html.unescape(link))


def test_blame_serves_what_the_command_line_can_blame(home, site):
    shop = repository(home, "shop")
    Claude(home, cwd=shop).prompt("Add a cart").write("old/cart.py", CART).bash("mv old new").save()
    path = home.write("shop/new/cart.py", CART)
    home.scan()
    assert site.json("/api/blame", path=f"{path}:2") == home.json("blame", f"{path}:2") != []
    assert site.json("/api/touches", path=f"{path}:1")[0]["op"] == "create"
    assert "/blame?" in site.page("/file", path=path)
    for route in ("/api/blame", "/blame"):
        assert site.get(route, path=shop / "README").status == 404


def test_reports_commits_repositories_and_dirty_equal_the_command_lines(home, site, monkeypatch):
    shop = repository(home, "shop")
    session = Claude(home, cwd=shop, start=datetime.now(UTC) - timedelta(minutes=1))
    session.prompt("Add a cart").write("cart.py", CART).prompt("And tax").write("tax.py").save()
    git(shop, "add", home.write("shop/cart.py", CART))
    git(shop, "commit", "-m", "Cart")
    home.write("shop/tax.py", "x = 1\n")
    home.scan()
    monkeypatch.chdir(shop)
    for answer, arguments in (
        (site.json("/api/report", by="model"), ["report", "--by", "model"]),
        (site.json("/api/report", range="HEAD~..HEAD", repo=shop), ["report", "HEAD~..HEAD"]),
        (site.json("/api/commit", repo=shop), ["commit", "HEAD"]),
        (site.json("/api/repos"), ["repos"]),
        (site.json("/api/dirty", path=shop), ["dirty"]),
        (site.json("/api/search", q="tax unicorn", any=1), ["search", "tax unicorn", "--any"]),
    ):
        assert answer and answer == home.json(*arguments)
    assert "1. Add a cart" in site.page("/report", range="HEAD~..HEAD", repo=shop)
    monkeypatch.chdir(home.write("elsewhere/a", "").parent)
    assert "tax.py" in site.page("/sessions/last:2/changes")
    assert "cart.py" not in site.page("/sessions/last:2/changes")
    assert site.get("/api/dirty", path=repository(home, "private", "Private\n")).status == 404


def test_a_persons_command_has_its_output_and_a_subagents_report_is_whole(home, site):
    session = Claude(home).prompt("<bash-input>git status</bash-input>")
    session.prompt("<bash-stdout>all clean</bash-stdout><bash-stderr>a warning</bash-stderr>").prompt("Go")
    session.call("Task", prompt="Look").result("start " * 500 + "the middle" + " end" * 500).save()
    Codex(home).prompt("Go").event(
        "exec_command_end", call_id="c", command=["date"], source="user_shell", aggregated_output="Monday"
    ).save()
    Claude(home, "gone", agent_id="a1").prompt("An orphan's task").save()
    home.scan()
    page = words(site.page("/sessions/claude-1"))
    assert "!git status all clean a warning" in page and "the middle" in page
    assert "!date Monday" in words(site.page("/sessions/codex-1"))
    (orphan,) = home.sql("SELECT id FROM sessions WHERE parent_id IS NOT NULL")
    assert re.search(
        r"Subagent of session \w+ , which is not in the store", words(site.page(f"/sessions/{orphan}"))
    )


def test_recorded_agents_commands_have_their_output(home, cases):
    for case in cases.glob("*/*/home"):
        files = list(filter(Path.is_file, case.rglob("*.jsonl")))
        if any(
            mark in path.read_bytes() for path in files for mark in (b"isUserRequested", b"I ran the foll")
        ):
            for path in files:
                home.write(path.relative_to(case), path.read_bytes())
    home.scan()
    sql = "SELECT DISTINCT agent FROM record JOIN session s ON s.id = session WHERE kind = 'command' AND "
    assert {"copilot", "gemini"} <= set(home.sql(sql + "text LIKE '!git%' AND output LIKE '%M s%'"))


def test_a_crowd_of_sessions_or_turns_is_folded_away(home, site):
    def unfolded(page):
        return words(re.sub(r"(?s)(<details class=.rest.>.*?</summary>).*?</details>", r"\1", page))

    shop, start = repository(home, "shop"), datetime.now(UTC)
    long = Claude(home, "long", shop, start)
    for n in range(10):
        long.prompt(f"Step {n}.").write("steps.py", f"step = {n}\n")
        one = Claude(home, f"s{n}", shop, start + timedelta(minutes=n + 1)).prompt(f"Task {n}.")
        one.write(f"own{n}.py").bash(f"echo Begin {n} >> README").save()
        home.write(f"shop/own{n}.py", "x = 1\n")
    long.save()
    home.write("shop/README", "Begin\n" + "".join(f"Begin {n}\n" for n in range(10)))
    home.scan()
    changes = site.page("/sessions/long/changes")
    assert "Step 9." in changes and "Step 7. call 2 more turns" in unfolded(changes)
    cards = unfolded(site.page("/dirty")).partition("4 more sessions")[0]
    assert re.findall(r"Task (\d)", cards) == list("987654")
    assert "4 more sessions" in unfolded(site.page("/"))
    (conflict,) = map(Conflict.from_json, home.json("conflicts"))
    assert describe_conflict(conflict).endswith(" and 5 more sessions (no overlap)")


def test_a_session_that_cannot_be_resumed_says_why(home, site):
    Claude(home).prompt("Go").save()
    home.scan()
    page = words(site.page("/sessions/claude-1"))
    assert "its folder /work/shop is gone" in page and "touchlog launch /handoff" in page
