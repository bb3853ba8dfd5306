"""All or nothing: under kill -9, on a full disk, and when a file changes meanwhile."""

import os
import resource
import subprocess
import sys

import pytest

from touchlog.errors import TouchlogError
from touchlog.worktree import swap, work

DIE_AT_A_RENAME = """
import os, runpy, signal, sys
rename, left = os.rename, [int(sys.argv.pop())]
def dying(*names):
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    left[0] -= 1
    rename(*names)
os.rename = dying
runpy.run_module("touchlog.worktree.swap", run_name="__main__")
"""


@pytest.fixture
def three(desk):
    desk.begin(a="a = 1\n", b="b = 1\n", c="c = 1\n" * 50_000)
    desk.agent("one").edit("a", "1", "2").run("rm b").create("new/d", "d = 1\n").run("echo end >> c")
    desk.home.scan()
    return desk


@pytest.mark.parametrize("renames", range(6))
@pytest.mark.parametrize("with_parent", [False, True])
def test_a_kill_between_any_two_renames_changes_nothing(three, monkeypatch, renames, with_parent):
    """If the command dies too, as when the power fails, the next one takes the renames back."""
    before, run = three.files(), subprocess.run

    def dying(command, **options):
        if command[-2:-1] != [swap.__name__]:
            return run(command, **options)
        done = run([sys.executable, "-c", DIE_AT_A_RENAME, command[-1], str(renames)], **options)
        assert done.returncode == -9
        if with_parent:
            raise KeyboardInterrupt
        return done

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", dying)
        assert three.run("undo", "one", "--yes").returncode
    if with_parent:
        three.do("undo", "one", "--dry-run")
    assert three.files() == before


def test_a_file_that_changes_after_the_plan_stops_it(three, monkeypatch):
    rewrite = work.rewrite

    def late(*arguments):
        three.home.append(three.path / "c", "typed just now\n")
        expected.update(three.files())
        return rewrite(*arguments)

    expected = {}
    monkeypatch.setattr(work, "rewrite", late)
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
    assert os.listdir(three.path / ".git/touchlog") == []


def test_a_plan_that_came_with_a_checkout_cannot_reach_outside(three):
    three.write(".touchlog-pending/plan", '[["../victim", null, null]]')
    three.write(".touchlog-pending/0.old", "x")
    with (
        pytest.raises(TouchlogError, match="leads out"),
        swap.locked(str(three.path), str(three.path / ".git")),
    ):
        pass
    assert not (three.home.path / "victim").exists()
