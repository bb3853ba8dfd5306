"""A row leaves only on evidence that it belonged to a listed repository at its own time."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.machines import CART, REMOTE
from tests.support.transcripts import Codex
from touchlog_adapters import shell

PRIVATE = "git@example.invalid:bob/private.git"


def code(name):
    return "".join(f"def {name}_{n}(account):\n    return {name}.settle(account, {n})\n" for n in range(4))


def made_at(machine, name, remote, minute, **files):
    """A repository that has existed since that minute."""
    folder = machine.write(f"{name}/README", f"{remote}\n").parent
    for file, text in files.items():
        machine.write(f"{name}/{file}.py", text)
    for command in ("init -q -b main", "add .", "commit -qm Begin", f"remote add origin {remote}"):
        machine.git(*command.split(), folder=folder, minute=minute)
    return folder


@pytest.fixture
def bob(team, bob):
    team.configure(bob, "prompts")
    return bob


@pytest.mark.parametrize("successor_made_at", [10, -60], ids=["a new clone", "an older one moved there"])
def test_an_earlier_project_in_the_same_folder_stays(team, bob, successor_made_at):
    app = bob.path / "app"
    bob.claude("old", 1, app).prompt("SECRET plan").write("main.py", code("SECRET"), before="").save()
    bob.claude("question", 2, app).prompt("SECRET question").reply("No").save()
    made_at(bob, "app", "git@example.invalid:acme/app.git", successor_made_at, main=code("public"))
    bob.claude("new", 20, app).prompt("Public").write("main.py", code("public")).save()
    bob.sync()
    assert (team.held(), team.holds("SECRET")) == ([("cart", "cart.py"), ("new", "main.py")], [])


@pytest.mark.parametrize(
    "order", [(PRIVATE, REMOTE), (REMOTE, PRIVATE)], ids=["private first", "listed first"]
)
def test_of_a_session_that_outlasts_its_project_only_the_listed_part_goes(team, bob, order):
    chat = bob.claude("long", 1, bob.path / "app")
    for minute, remote in zip((-5, 5), order, strict=True):
        shutil.rmtree(chat.cwd, ignore_errors=True)
        made_at(bob, "app", remote, minute)
        chat.clock = bob.claude("clock", minute + 1).clock
        word = "SECRET" if remote == PRIVATE else "Public"
        chat.prompt(f"{word} work").write(f"{word}.py").save()
        bob.sync()
    assert team.holds("SECRET", "Public work", "Public.py") == ["Public work", "Public.py"]


def test_a_folder_that_is_gone_goes_on_its_own_sessions_evidence_alone(team, bob):
    bob.write("shop/pay.py", code("pay"))
    head = bob.git("rev-parse", "HEAD")
    bob.claude("text", 1, "/old/shop").prompt("Pay").write("pay.py", code("pay")).save()
    bob.claude("made", 2, "/old/shop").prompt("Go").write("b.py").bash(
        "git commit", f"[main {head[:7]}] b"
    ).save()
    bob.claude("near", 3, "/old/shop").prompt("SECRET, and only near in time").write("c.py").save()
    bob.claude("fork", 4, "/old/shop").prompt("SECRET fork").bash("git log", f"commit {head}").save()
    for name, url in (("named", REMOTE), ("other", PRIVATE)):
        codex = Codex(bob, name, "/old/shop", bob.zero)
        codex.records[0]["payload"]["git"]["repository_url"] = url
        codex.prompt("SECRET" if url == PRIVATE else "Go").write("pay.py", code("pay")).save()
    bob.sync()
    assert [session for session, _ in team.held()] == ["cart", "made", "named", "text"]
    assert team.holds("SECRET") == []
    bob.cli("link", "/old/shop", bob.shop)
    bob.sync()
    assert ("near", "c.py") in team.held()


def test_what_only_lies_below_a_listed_folder_by_name_stays(team, bob):
    bob.write("shop/docs/old.md", "Old\n")
    bob.git("add", "docs")
    bob.git("commit", "-qm", "Docs", minute=1)
    shutil.rmtree(bob.shop / "docs")
    (bob.shop / "emptied").mkdir()
    (bob.shop / "notes").symlink_to(bob.write("diary/SECRET.md", "").parent)
    (bob.shop / "settings").symlink_to(bob.path / "diary/SECRET.md")
    (bob.shop / "hook").symlink_to(".git/config")
    (bob.shop / "AGENTS.md").symlink_to("README")
    (bob.shop / "inner").symlink_to(bob.repository("other", PRIVATE) / "src")
    bob.write("other/src/a.py", "")
    chat = bob.claude("edges", 2).prompt("Go").write("docs/old.md").write("AGENTS.md")
    for name in (
        "gone/a.py",
        "gone/src/b.py",
        "emptied/a.py",
        "notes/a.md",
        "settings",
        "hook",
        ".git/config",
    ):
        chat.write(name, "SECRET\n")
    chat.write("inner/a.py", "SECRET\n").bash("mv gone/SECRET.py moved.py").save()
    for cwd in ("gone", "notes"):
        bob.claude(cwd, 3, bob.shop / cwd).prompt("SECRET").write(bob.shop / f"from_{cwd}.py").save()
    bob.scan()
    (bob.shop / "settings").unlink()
    bob.sync()
    names = ["cart.py", "AGENTS.md", "docs/old.md", "moved.py", "from_gone.py", "from_notes.py"]
    assert ([name for _, name in team.held()], team.holds("SECRET")) == (names, [])


def test_a_work_tree_that_is_merely_gone_keeps_its_history_and_its_ignored_files(team, bob):
    bob.write("shop/.gitignore", "*.local\ncart.py\n")
    bob.write("shop/new/a.py", "")
    bob.chat.write("new/a.py").write("notes.local", "SECRET\n")
    bob.chat.bash("cd new && git commit -qm Subject").save()
    bob.sync()
    shutil.rmtree(bob.shop)
    team.configure(bob, "prompts", exclude=["/elsewhere"])
    bob.sync()
    words = ["new/a.py", "notes.local", "item.price", "Add a total", "Subject"]
    assert team.holds(*words, "SECRET") == words


def test_a_remote_that_becomes_private_takes_its_history_back_for_good(team, bob, ann):
    for step, count in (
        (lambda: None, 1),
        (lambda: bob.git("remote", "set-url", "origin", PRIVATE), 0),
        (lambda: bob.chat.prompt("SECRET").write("SECRET.py").save(), 0),
        (lambda: bob.git("remote", "set-url", "origin", REMOTE), 1),
        (lambda: bob.git("remote", "remove", "origin"), 0),
        (lambda: shutil.rmtree(bob.shop), 0),
    ):
        step()
        bob.sync()
        ann.sync()
        assert (len(ann.held()), team.holds("SECRET")) == (count, [])


def test_while_git_fails_nothing_is_withdrawn_and_new_work_waits(team, bob):
    team.configure(bob)
    bob.sync()
    config = bob.shop / ".git/config"
    sound = config.read_text()
    config.write_text("[broken")
    bob.chat.write("more.py").save()
    bob.scan()
    assert "git fails in ~/shop" in bob.cli("sync").stderr
    assert team.held() == [("cart", "cart.py")]
    config.write_text(sound)
    bob.sync()
    assert team.held() == bob.held()


def test_files_that_git_cannot_list_do_not_count_as_agreeing(team, bob):
    index = bob.shop / ".git/index"
    sound = index.read_bytes()
    for content, held in ((b"broken", []), (sound, bob.held())):
        index.write_bytes(content)
        bob.sync()
        assert team.held() == held


def test_text_from_the_disk_stays_though_its_path_and_counts_go(team, bob, ann):
    for from_disk in (0, 1):
        with closing(sqlite3.connect(bob.store)) as db, db:
            db.execute("UPDATE touch SET from_disk = ?", (from_disk,))
            db.execute("UPDATE revision SET value = random()")
        bob.sync()
        ann.sync()
    assert team.sql("SELECT relative_path, added, diff FROM touchlog.touches") == [("cart.py", 3, None)]
    assert ann.files_hold(CART.splitlines()[1]) == []


def test_a_secret_that_is_learnt_later_is_masked_in_what_was_sent(team, bob, ann):
    value = "plum7-Quartz-lantern"
    for step in (
        lambda: bob.chat.prompt(f"Try {value} there"),
        lambda: bob.chat.write(".env", f"DB_PASSWORD={value}\n"),
    ):
        step().save()
        bob.sync()
        ann.sync()
    assert (team.holds(value, "Try [masked] there"), ann.files_hold(value)) == (["Try [masked] there"], [])


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("git add . && git commit -m 'cd elsewhere; ssh x'", ["/shop"]),
        ("git commit -m a && cd ..", ["/shop"]),
        ("some-proxy git commit -m a", ["/shop"]),
        ("{ cd nested; git commit -m a; }", ["/shop/nested"]),
        ("(cd nested && git commit -m a); git commit -m b", ["/shop/nested", "/shop"]),
        ("env -C nested git commit -m a", ["/shop/nested"]),
        ("git -C ~/blog commit -m a", ["/home/blog"]),
        ("if cd nested; then git commit -m a; fi", ["/shop/nested"]),
        ('cd "$(mktemp -d)" && git commit -m a', [None]),
        ("GIT_DIR=../blog/.git git commit -m a", [None]),
        ("git --git-dir=../blog/.git commit -m a", [None]),
        ("ssh box 'git commit -m a'", [None]),
        ("git submodule foreach git commit -m a", [None]),
    ],
)
def test_where_a_command_commits(command, folders):
    assert shell.commit_folders(command, "/shop", shell.Outcome(0), "/home") == folders


def test_only_the_listed_repositorys_commits_go(team, bob):
    bob.repository("shop/nested", PRIVATE)
    for command in ("if cd nested; then git commit -m SECRET; fi", "cd gone && git commit -m SECRET"):
        bob.chat.bash(command, "[main abcdef0] SECRET")
    bob.chat.bash("./publish.sh; git commit -qm Ours", "[main 1234567] SECRET")
    bob.chat.bash("x=$(cd nested; git commit -m SECRET)").bash("git commit -qm Public").save()
    bob.sync()
    assert team.holds("SECRET", "abcdef0", "Public") == ["Public"]
