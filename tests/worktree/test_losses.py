"""One session destroys another's uncommitted work, and the command that is offered restores it."""

import shlex

import pytest

from tests.support import wait_for
from tests.worktree.test_commands import TEXT, change, changed


def losses(desk):
    desk.scan()
    return {c["path"].rpartition("/")[2]: c["losses"] for c in desk.home.json("conflicts") if c["losses"]}


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("git reset --hard && git clean -fd", ["a.py", "new.py"]),
        ("git checkout -- a.py", ["a.py"]),
        ("git clean -f", ["new.py"]),
        ("rm a.py", ["a.py"]),
        ("rm new.py", ["new.py"]),
        (f"cat > a.py <<'EOF'\n{TEXT}EOF", ["a.py"]),
        ("git stash && git stash pop", []),
        ("git checkout -b topic", []),
        ("test -f nothing && git checkout -- a.py; true", []),
    ],
)
def test_conflicts_gives_the_command_that_restores_it(desk, command, names):
    desk.git("config", "user.name", "test")
    desk.git("config", "user.email", "test@example.invalid")
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).create("new.py", "fresh = True\n")
    before = desk.files()
    desk.agent("two", "codex").run(command)
    found = losses(desk)
    assert sorted(found) == names
    for (loss,) in found.values():
        assert loss["restore"] in desk.do("conflicts").stdout
        desk.do(*shlex.split(loss["restore"])[1:], "--yes")
    assert (desk.files(), losses(desk)) == (before, {})


def test_a_session_may_throw_away_its_own_work_and_committed_work_is_safe(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    one = change(desk.agent("one"), 2)
    desk.commit_now("a.py")
    change(one, 2, "b.py").run("git checkout -- b.py")
    desk.agent("two").run("git reset --hard")
    assert (desk.do("conflicts", "--json").stdout.strip(), desk.read("a.py")) == ("[]", changed(2))


def test_undoing_one_side_ends_a_conflict(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    change(desk.agent("two"), 5)
    assert "a.py" in desk.do("conflicts").stdout
    desk.do("undo", "two", "--yes")
    assert desk.home.json("conflicts") == []


def test_the_daemon_logs_it_at_once(desk):
    desk.begin(**{"a.py": TEXT})
    desk.clock = desk.time(30)
    desk.home.daemon()
    change(desk.agent("one"), 2)
    desk.agent("two").run("git reset --hard")
    wait_for(lambda: "work destroyed" in desk.home.daemon_output())
    assert "touchlog redo " in desk.home.daemon_output()
