"""stage --commit: one commit for each session, through the user's own git."""

import json
import os
import pty
import shlex
import signal
import subprocess

import pytest

from tests.support.home import TOUCHLOG
from tests.support.transcripts import Claude
from tests.worktree.test_commands import TEXT, change, changed

# As pre-commit and lint-staged do: hide what is not being committed, work, and bring it back.
STASHING = (
    "git diff --binary >.git/hidden; git checkout -q -- .; {}; git apply -C0 --unidiff-zero .git/hidden"
)


@pytest.fixture
def desk(desk):
    desk.git("config", "user.name", "test")
    desk.git("config", "user.email", "test@example.invalid")
    return desk


@pytest.fixture
def shared(desk):
    """Two sessions and a person, on neighbouring lines of one file."""
    desk.begin(**{"a.py": TEXT, "b.py": "b = 1\n"})
    change(desk.agent("one"), 2).create("new.py", "new = 1\n")
    change(desk.agent("two", "codex"), 3)
    desk.write("a.py", changed(1, 2, 3))
    return desk


def hook(desk, script, name="pre-commit"):
    desk.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (desk.path / ".git/hooks" / name).chmod(0o755)


def at(desk, commit, name="a.py"):
    return desk.bash(f"git show {commit}:{name}").encode()


def authors(desk, name="a.py"):
    return [line["agent_session_id"] for line in desk.home.json("blame", name)]


def count(desk):
    return int(desk.git("rev-list", "--count", "HEAD"))


def test_each_session_gets_a_commit_and_keeps_its_lines(shared):
    files = shared.files()
    made = json.loads(shared.do("stage", "one", "two", "--commit", "--json").stdout)
    assert [one["commit"] for one in made] == shared.git("rev-parse", "HEAD~", "HEAD").split()
    assert (at(shared, "HEAD~"), at(shared, "HEAD")) == (changed(2), changed(2, 3))
    assert shared.git("log", "-1", "--format=%B") == "Do the next thing"
    assert (shared.files(), shared.bash("git status -s")) == (files, " M a.py\n")
    assert authors(shared) == [None, "one", "two", None, None, None]
    told = shared.do("commit", "HEAD").stdout
    assert "codex" in told and "claude-code" not in told
    assert "no change here" in shared.do("stage", "one", "--commit").stderr


def test_what_else_was_staged_stays_staged(shared):
    shared.write("a.py", changed(1))
    shared.write("b.py", "b = 2\n")
    shared.git("add", "a.py", "b.py")
    shared.write("a.py", changed(1, 2, 3))
    shared.do("stage", "one", "--commit", "-m", "Mine")
    assert (at(shared, "HEAD"), at(shared, "HEAD", "b.py")) == (changed(2), b"b = 1\n")
    assert (shared.staged("a.py"), shared.bash("git status -s")) == (changed(1, 2), "MM a.py\nM  b.py\n")
    shared.git("add", "-A")
    shared.do("stage", "two", "--commit")
    assert (at(shared, "HEAD"), shared.staged("a.py")) == (changed(2, 3), changed(1, 2, 3))


def test_it_finds_the_order_and_commits_replaced_lines_as_they_were_written(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    desk.agent("two").edit("a.py", "line_2 = 22\n", "line_2 = 'again'\n")
    assert "--commit" in desk.refused("stage", "one", "--commit")
    assert "one after the other" in desk.refused("stage", "two", "--commit")
    assert "-line_2 = 22" in desk.do("stage", "two", "one", "--commit", "--dry-run").stdout
    assert count(desk) == 1
    assert "later work takes out (`line_2 = 22`" in desk.do("stage", "two", "one", "--commit").stderr
    assert (at(desk, "HEAD~"), at(desk, "HEAD")) == (changed(2), desk.read("a.py"))
    assert not desk.git("status", "-s")
    assert "1 line in 1 file" in desk.do("commit", "HEAD~").stdout
    assert authors(desk)[1] == "two"


def test_a_secret_that_a_later_session_replaced_is_not_committed(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").edit("a.py", "line_2 = 2", 'API_KEY = "q7Zp3xLw9Vt2Rk8s"')
    desk.agent("two").edit("a.py", '"q7Zp3xLw9Vt2Rk8s"', 'os.environ["API_KEY"]')
    said = desk.refused("stage", "one", "two", "--commit")
    assert ("would hold a secret" in said, "q7Zp" in said, count(desk)) == (True, False, 1)


@pytest.mark.parametrize("rest", ["other = 1\n", TEXT.replace("line_2 = 2\n", ""), None])
def test_lines_that_a_later_session_removed_are_committed_where_they_are_needed(desk, rest):
    desk.begin(**{"a.py": TEXT})
    desk.watch()
    change(desk.agent("one"), 2).create("scratch", "try = 1\n")
    two = desk.agent("two").run("rm scratch")
    two.overwrite("a.py", rest) if rest else two.run("rm a.py")
    desk.do("stage", "two", "one", "--commit")
    assert (at(desk, "HEAD~"), desk.git("ls-tree", "--name-only", "HEAD~")) == (changed(2), "a.py")
    assert (count(desk), desk.git("status", "-s")) == (3, "")


def test_a_line_that_a_session_took_out_again_with_its_neighbour_is_no_obstacle(desk):
    desk.begin(**{"a.py": TEXT})
    one = desk.agent("one").edit("a.py", "line_2 = 2\n", "line_2 = 2\nmine = 1\n")
    one.edit("a.py", "mine = 1\nline_3 = 3\n", "")
    desk.do("stage", "one", "--commit")
    assert at(desk, "HEAD") == desk.read("a.py")


def test_sessions_that_build_on_each_other_are_committed_by_turns(desk):
    desk.begin(**{"a.py": TEXT})
    one = change(desk.agent("one"), 2)
    desk.agent("two").edit("a.py", "= 22\n", "= 'b'\n")
    one.turn().edit("a.py", "= 'b'\n", "= 'c'\n")
    assert "Name their turns" in desk.refused("stage", "one", "two", "--commit")
    desk.do("stage", "one:2", "two", "one:1", "--commit")
    assert (count(desk), at(desk, "HEAD~2"), desk.git("status", "-s")) == (4, changed(2), "")


def test_one_refusal_keeps_all_from_being_committed(shared):
    shared.write("a.py", changed(2, 3).replace(b"= 33", b"= 'mine'"))
    assert "a.py:3" in shared.refused("stage", "one", "two", "--commit")
    assert count(shared) == 1
    shared.do("stage", "one", "two", "--commit", "--skip-refused")
    assert (count(shared), at(shared, "HEAD")) == (2, changed(2))


def test_paths_follow_the_sessions(shared):
    assert "no session" in shared.run("stage", "one", "tow", "--commit").stderr
    assert "add --commit" in shared.do("stage", "one", "two").stderr
    shared.write("two", "")
    assert "./two" in shared.run("stage", "one", "two", "--commit").stderr
    assert "--commit" in shared.run("stage", "one", "-m", "Words").stderr
    shared.do("stage", "one", "new.py", "--commit")
    assert shared.git("show", "--format=", "--name-only") == "new.py"


def test_the_first_commit(desk):
    desk.agent("one").create("a.py", TEXT)
    change(desk.agent("two"), 2)
    desk.write("mine", "mine\n")
    desk.git("add", "mine")
    desk.do("stage", "two", "one", "--commit")
    assert (at(desk, "HEAD~"), at(desk, "HEAD")) == (TEXT.encode(), changed(2))
    assert desk.git("status", "-s") == "A  mine"


def test_a_failing_hook_leaves_everything_as_it_was(shared):
    shared.git("add", "--intent-to-add", "new.py")
    hook(shared, "exit 1")
    status = shared.bash("git status -s")
    assert "git made no commit" in shared.refused("stage", "one", "two", "--commit")
    assert (count(shared), shared.bash("git status -s")) == (1, status)


def test_what_a_hook_destroys_can_be_restored(shared):
    files = shared.files()
    hook(shared, "git checkout -q -- .; exit 1")
    said = shared.run("stage", "one", "--commit").stderr
    assert shared.read("a.py") == changed(2)
    shared.do(*shlex.split(said.partition("To go back: touchlog ")[2].splitlines()[0]), "--yes")
    assert shared.files() == files
    assert authors(shared)[:3] == [None, "one", "two"]


def test_what_a_hook_reformats_does_not_look_reverted(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").edit("a.py", "line_1 = 1\n", "line_1=11\n")
    change(desk.agent("two"), 4)
    desk.write("a.py", changed(6))
    desk.git("add", "a.py")
    desk.write("a.py", changed(1, 4, 6).replace(b" = 11", b"=11"))
    hook(desk, STASHING.format("sed -i 's/1=11/1 = 11/' a.py; git add a.py"))
    assert "A hook changed that commit, in a.py" in desk.do("stage", "one", "two", "--commit").stderr
    assert (at(desk, "HEAD~"), at(desk, "HEAD")) == (changed(1), changed(1, 4))
    assert desk.staged("a.py") == desk.read("a.py") == changed(1, 4, 6)
    assert authors(desk) == ["one", None, None, "two", None, None]


@pytest.mark.parametrize("command", ["merge --no-ff --no-commit", "merge --squash", "rebase -x false main~"])
def test_it_does_not_conclude_what_git_has_begun(desk, command):
    desk.begin(**{"a.py": TEXT})
    desk.begin(b="b\n")
    desk.sh("git checkout -qb side; echo c >c; git add c; git commit -qm Side; git checkout -q main")
    desk.sh(f"git {command} side || true")
    change(desk.agent("one"), 2)
    assert "is in progress" in desk.refused("stage", "one", "--commit")


@pytest.mark.parametrize("moment", ["pre-commit", "post-commit"])
def test_when_it_is_killed_the_work_is_staged_or_committed(shared, moment):
    files = shared.files()
    shared.scan()
    hook(shared, "kill -9 0", moment)
    assert shared.home.start("stage", "one", "two", "--commit").wait() == -signal.SIGKILL
    assert (shared.files(), shared.staged("a.py")) == (files, changed(2))
    hook(shared, "true", moment)
    shared.do("stage", "one", "two", "--commit")
    assert (count(shared), at(shared, "HEAD~"), at(shared, "HEAD")) == (3, changed(2), changed(2, 3))


def test_a_kill_during_a_hooks_stash_is_told_with_the_way_back(shared):
    files = shared.files()
    shared.scan()
    hook(shared, STASHING.format("kill -9 0"))
    assert shared.home.start("stage", "one", "--commit").wait() == -signal.SIGKILL
    assert shared.files() != files
    assert "killed while its hooks ran" in shared.run("doctor").stdout
    command = shared.do("dirty").stderr.partition("`touchlog restore")[2].partition("`")[0]
    shared.do("restore", *shlex.split(command), "--yes")
    assert (shared.files(), "killed" in shared.do("dirty").stderr) == (files, False)


def in_terminal(editor, *arguments):
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "wb") as terminal:
        options = {"stdin": terminal, "stdout": terminal, "env": os.environ | {"GIT_EDITOR": editor}}
        return subprocess.run([*TOUCHLOG, *arguments], stderr=subprocess.DEVNULL, **options).returncode


def test_the_editor_shows_the_masked_title_the_template_and_the_prompts(desk):
    desk.begin(**{"a.py": TEXT})
    secret = "ghp_" + "a1B2" * 9
    agent = desk.agent("one").turn(f"#7 Log in with {secret} please\nand then wait")
    change(agent, 2)
    desk.scan()
    desk.write(".git/template", "Ticket:\n")
    for setting in ("commit.template .git/template", "core.commentChar auto", "commit.cleanup verbatim"):
        desk.git("config", *setting.split())
    assert in_terminal("cp /dev/null", "stage", "one:2", "--commit") == 1
    assert (count(desk), desk.staged("a.py")) == (1, TEXT.encode())
    assert in_terminal("tee .git/seen <", "stage", "one:2", "--commit") == 0
    seen, message = desk.read(".git/seen").decode(), desk.git("log", "-1", "--format=%B")
    assert "and then wait" in seen and secret not in seen
    assert message.startswith("#7 Log in with ") and message.endswith(" please\n\nTicket:")


def test_a_prompt_from_another_project_stays_out_of_the_message(desk):
    desk.begin(**{"a.py": TEXT})
    desk.write("b.py", "ported = 1\n")
    chat = Claude(desk.home, "other", desk.home.path / "merger", desk.clock)
    chat.prompt("Port what we wrote for the merger").write(f"{desk.path}/b.py", "ported = 1\n").save()
    desk.do("stage", "other", "--commit")
    assert desk.git("log", "-1", "--format=%B").startswith("Work of claude-code session")
