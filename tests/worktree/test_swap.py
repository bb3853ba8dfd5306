"""All or nothing: under kill -9, on a full disk, and when a file changes meanwhile."""

import itertools
import os
import resource
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest

from tests.support import PROJECT
from touchlog.cli import worktree
from touchlog.errors import TouchlogError
from touchlog.worktree import swap, writing


@pytest.fixture
def three(desk):
    desk.begin(a="a = 1\n", b="b = 1\n", c="c" * 300_000 + "\n")
    desk.watch().agent("one").edit("a", "1", "2").run("rm b").create("new/d", "d = 1\n").run("echo end >> c")
    desk.scan()
    return desk


def before_a_rename(patch, number, act):
    """Act in the process that renames the files, when it has made so many renames."""
    rename, count = os.rename, itertools.count()

    def renaming(old, new):
        if os.getpid() != command and next(count) == number:
            act()
        rename(old, new)

    command = os.getpid()
    patch.setattr(os, "rename", renaming)


def test_a_kill_between_any_two_renames_changes_nothing(three, monkeypatch):
    """If the command dies too, as when the power fails, the next one takes the renames back."""
    before = three.files()
    for renames in range(6):
        with monkeypatch.context() as patch:
            before_a_rename(patch, renames, lambda: os.kill(os.getpid(), signal.SIGKILL))
            if renames == 5:
                assert "nothing was changed" in three.refused("undo", "one", "--yes")
            patch.setattr(swap, "_clean_up", Mock())
            assert three.run("undo", "one", "--yes").returncode
        assert three.files() != before
        assert "INTERRUPTED" in three.git("status", "--porcelain", "-uall")
        assert "was killed" in three.home.cli("dirty").stderr
        with swap.locked(str(three.path)):
            assert three.files() == before


def test_the_renames_go_on_if_the_command_is_killed(three):
    before = three.files()
    script = f"""
import os, runpy, signal
from unittest.mock import Mock
from {__name__} import before_a_rename
group = os.getpgid(0)
before_a_rename(Mock(setattr=setattr), 3, lambda: os.killpg(group, signal.SIGKILL))
runpy.run_module("touchlog", run_name="__main__")
"""
    command = [sys.executable, "-c", script, "undo", "one", "--yes"]
    options = {"env": os.environ | {"PYTHONPATH": str(PROJECT)}, "start_new_session": True}
    assert subprocess.run(command, capture_output=True, **options).returncode == -9
    assert three.git("status", "--porcelain", "--ignored") == ""
    three.do("redo", "one", "--yes")
    assert three.files() == before


def test_a_file_that_changes_after_the_plan_stops_it(three, monkeypatch):

    def late(*arguments):
        three.home.append(three.path / "c", "typed just now\n")
        expected.update(three.files())
        return writing.carry_out(*arguments)

    expected = {}
    monkeypatch.setattr(worktree, "carry_out", late)
    done = three.run("undo", "one", "--yes")
    assert (done.returncode, three.files()) == (1, expected)
    assert "c changed meanwhile" in done.stderr


def test_a_disk_that_cannot_take_a_file_changes_nothing(three):
    before = three.files()
    done = three.home.run(
        "undo",
        "one",
        "--yes",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert (done.returncode, three.files()) == (1, before)
    assert "nothing was changed" in done.stderr


def test_a_plan_that_came_with_a_checkout_cannot_reach_outside(three):
    three.write(".touchlog-pending/plan", '[["../victim", null, null]]')
    three.write(".touchlog-pending/0.old", "x")
    with (
        pytest.raises(TouchlogError, match="leads out"),
        swap.locked(str(three.path)),
    ):
        pass
    assert not (three.home.path / "victim").exists()
