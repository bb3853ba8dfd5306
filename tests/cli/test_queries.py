import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from datetime import timedelta

import pytest
from rich.cells import cell_len

from tests.support.home import TOUCHLOG
from tests.support.transcripts import START, Claude, Codex
from touchlog.store.reading import touches

NEXT_DAY = START + timedelta(days=1)


@pytest.fixture
def work(home):
    chat = (
        Claude(home)
        .prompt("Add the cart")
        .reply("Please wait")
        .write("src/cart.py")
        .write("/tmp/scratch.py")
        .write("src2/x")
    )
    chat.reply("Added `cart.py` in C++ style, 100% 购物车login完成了").save()
    Codex(home, start=NEXT_DAY).prompt("Move the cart").reply("Please wait").bash(
        "mv src/cart.py src/basket.py"
    ).save()
    Codex(home, "codex-2", "/work/blog", NEXT_DAY + timedelta(days=1)).prompt("Größe, please").write(
        "p.md"
    ).save()
    home.scan()
    return home


def changes(home, *arguments):
    return [(touch["op"], touch["path"].rpartition("/")[2]) for touch in home.json(*arguments)]


def test_who_gives_the_newest_first_with_session_and_prompt(work):
    found = work.json("who", "/work/shop/src/cart.py")
    assert [(t["agent"], t["agent_session_id"], t["op"], t["prompt"]) for t in found] == [
        ("codex", "codex-1", "rename", "Move the cart"),
        ("claude-code", "claude-1", "create", "Add the cart"),
    ]
    assert work.json("who", "/work/shop/src/basket.py") == found
    assert work.json("who", "/work/shop/src/") == found
    assert "Move the cart" in work.cli("who", "/work/shop").stdout


def test_a_large_folder_gives_the_same_answer_by_the_other_index(work, monkeypatch):
    usual = work.json("who", "/work")
    monkeypatch.setattr(touches, "_MANY", 1)
    assert (len(usual), work.json("who", "/work")) == (4, usual)


def test_a_file_is_found_under_a_folder_that_was_moved_or_removed(home):
    chat = Claude(home).prompt("Go").write("old/a.py").bash("git mv old new").bash("rm -r new")
    chat.write("old/a.py").save()
    home.scan()
    assert changes(home, "who", "/work/shop/new/a.py") == [
        ("delete", "new"),
        ("rename", "new"),
        ("create", "a.py"),
    ]


def test_who_matches_relative_paths_symlinks_and_worktrees_even_once_they_are_gone(home, monkeypatch):
    main, tree, link = home.path / "main", home.path / "main/.trees/one", home.path / "link"
    subprocess.run(["git", "init", "-q", main], check=True)
    home.append("main/.git/config", '[remote "origin"]\n\turl = https://name:word@host.invalid/r.git\n')
    home.write("main/.git/worktrees/one/HEAD", "ref: refs/heads/one\n")
    home.write("main/.git/worktrees/one/commondir", "../..\n")
    pointer = home.write(tree / ".git", f"gitdir: {main}/.git/worktrees/one\n")
    link.symlink_to(main)
    for folder in (main, tree, link):
        Claude(home, folder.name, folder).prompt("Go").write("a.py").write("b.py").save()
    home.scan()
    pointer.unlink()
    tree.rmdir()
    monkeypatch.chdir(main)
    for path in ("a.py", link / "a.py", tree / "a.py"):
        assert sorted(touch["agent_session_id"] for touch in home.json("who", path)) == [
            "link",
            "main",
            "one",
        ]
    assert {(s["repo"], s["remote"]) for s in home.json("sessions")} == {
        (str(main), "https://host.invalid/r.git")
    }
    assert len(home.json("sessions", "--repo", ".")) == 3


def test_temporary_files_are_hidden_unless_asked_for(work):
    assert changes(work, "files", "claude-1") == [("create", "cart.py"), ("create", "x")]
    assert ("create", "scratch.py") in changes(work, "files", "claude-1", "--all")
    assert changes(work, "who", "/tmp/scratch.py") == [("create", "scratch.py")]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ((), ["codex-2", "codex-1", "claude-1"]),
        (("--agent", "claude-code"), ["claude-1"]),
        (("--agent", "gemini"), []),
        (("--repo", "/work/blog"), ["codex-2"]),
        (("--repo", "shop"), ["codex-1", "claude-1"]),
        (("--since", "2026-03-03"), ["codex-2", "codex-1"]),
        (("--since", "2026-03-03", "--until", "2026-03-03"), ["codex-1"]),
        (("--until", "2026-03-03T00:00Z"), ["claude-1"]),
        (("--since", "1m"), []),
        (("--limit", "1"), ["codex-2"]),
    ],
)
def test_filters_mean_the_same_in_every_list(work, filters, expected):
    for command in (("sessions",), ("who", "/"), ("search", "please")):
        found = list(dict.fromkeys(row["agent_session_id"] for row in work.json(*command, *filters)))
        assert found == expected, command


@pytest.mark.parametrize(
    ("query", "kinds"),
    [
        ("move CART", ["prompt"]),
        ("bask", ["call"]),
        ("src/basket.py", ["call"]),
        ("c++", ["reply"]),
        ("100%", ["reply"]),
        ("%", ["reply"]),
        ("物车", ["reply"]),
        ("login style", ["reply"]),
        ("größe", ["prompt"]),
        ('"the cart"', ["prompt", "prompt"]),
        ('"cart the"', []),
        ('AND OR NOT "( * ; DROP', []),
    ],
)
def test_search_takes_any_text_as_text(work, query, kinds):
    assert [hit["kind"] for hit in work.json("search", query)] == kinds


def test_a_session_is_named_by_a_prefix_of_either_id(work):
    (session,) = work.json("sessions", "--agent", "claude-code")
    for name in (session["id"][:6], "clau"):
        shown = work.json("show", name)
        assert shown | session == shown
    assert [len(shown[part]) for part in ("messages", "tool_calls", "touches")] == [3, 3, 2]
    assert "create src/cart.py +1" in work.cli("show", "clau").stdout


def test_a_full_id_that_several_sessions_share_gives_the_newest(work):
    Codex(work, "claude-1", start=NEXT_DAY).prompt("Newer").save()
    work.scan()
    assert work.json("show", "claude-1")["title"] == "Newer"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("show", "codex"), 1, "fits several sessions"),
        (("files", "zzz"), 1, "`touchlog sessions` lists them"),
        (("show", ""), 1, "no session"),
        (("show", "\udcff"), 1, "no session"),
        (("sessions", "--since", "someday"), 2, "is not a time; use 30m"),
        (("sessions", "--agent", "claude"), 2, "claude-code, cline"),
        (("sessions", "--limit", "-1"), 2, "--limit"),
        (("sesions",), 2, "did you mean 'sessions'"),
        (("tail",), 1, "`touchlog run`"),
        (("status",), 3, "`touchlog run`"),
    ],
)
def test_an_error_is_one_line_with_its_remedy(work, arguments, code, message):
    done = work.cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize("command", [("sessions",), ("who", "."), ("search", "x")])
def test_before_the_first_scan_a_list_is_empty_and_says_what_to_do(home, command):
    done = home.cli(*command, "--json")
    assert (done.returncode, done.stdout, "touchlog scan" in done.stderr) == (0, "[]\n", True)
    assert not home.store.exists()


def in_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"} | {"NO_COLOR": "1"}
    with subprocess.Popen([*TOUCHLOG, *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("columns", [40, 80])
def test_tables_fit_the_terminal(home, columns):
    Claude(home, cwd="/work/" + "deep/" * 30).prompt("购物车 " * 80).write("a").save()
    home.scan()
    for command in (("sessions",), ("who", "/work")):
        lines = in_terminal(columns, *command).splitlines()
        assert (len(lines), max(map(cell_len, lines)) <= columns) == (2, True)


def test_control_characters_never_reach_the_terminal(home):
    hostile = "evil\x1b]0;title\x07\x9b2J\u202e\rx"
    Claude(home, cwd=f"/w/{hostile}").prompt(hostile).bash(hostile, hostile).write(hostile).save()
    home.scan()
    for command in (
        ("sessions",),
        ("show", "clau", "--full"),
        ("files", "clau"),
        ("who", "/w"),
        ("search", "evil"),
    ):
        for output in (home.cli(*command).stdout, home.cli(*command, "--json").stdout):
            assert "evil" in output
            assert not set(output) & set("\x1b\x07\x9b\u202e\r")
    assert json.loads(home.cli("show", "clau", "--json").stdout)["messages"][0]["text"] == hostile


def test_shell_completion_offers_commands_and_sessions(work):
    def complete(line):
        words = {
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
            "_TOUCHLOG_COMPLETE": "bash_complete",
        }
        return work.run(env=os.environ | words).stdout.split()

    assert complete("touchlog wh") == ["plain,who"]
    assert complete("touchlog show codex-") == ["plain,codex-2", "plain,codex-1"]


def test_quick_commands_load_none_of_the_daemons_stack(work):
    for command in (("sessions",), ("who", "/work"), ("status",)):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *TOUCHLOG[1:], *command], capture_output=True
        )
        imported = {line.split(b"|")[-1].strip().decode() for line in done.stderr.splitlines()}
        assert "sqlite3" in imported
        assert not imported & {"touchlog_adapters.adapter", "msgspec", "yaml", "rich", "anyio", "structlog"}
