"""git as people have it: other ways to keep refs and hashes, other front ends, other file systems."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.worktree.test_everyday import TEXT, change, round_trip


def git_version():
    words = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.split()
    return tuple(map(int, words[2].split(".")[:2]))


def begin_anew(desk, *options):
    shutil.rmtree(desk.path / ".git")
    desk.git("init", "-q", *options)
    desk.begin(**{"a.py": TEXT})


@pytest.mark.parametrize(("option", "since"), [("--object-format=sha256", 29), ("--ref-format=reftable", 45)])
def test_any_format_of_repository_gives_the_same_answers(desk, option, since):
    if git_version() < (2, since):
        pytest.skip("this git is too old")
    begin_anew(desk, option)
    before = desk.files()
    agent = change(desk.agent("one"), 2)
    round_trip(desk, before)
    desk.git("commit", "-qam", "Two", at=desk.clock)
    change(agent, 3)
    assert [row[2:] for row in desk.owners()["a.py"]] == [(1, 1)]
    assert [row["lines"] for row in desk.home.json("commit", "HEAD")] == [1]


def test_no_hook_runs_that_the_configuration_names(desk):
    desk.begin(**{"a.py": TEXT})
    marker = desk.home.path / "ran"
    desk.git("config", "hook.mine.command", f"touch {marker}")
    desk.git("config", "hook.mine.event", "post-index-change")
    change(desk.agent("one"), 2)
    for command in (["dirty"], ["stage", "one"], ["undo", "one", "--yes"]):
        desk.do(*command)
    assert not marker.exists()


def test_where_case_is_ignored_another_spelling_is_the_same_file(desk):
    """The disk keeps one spelling, which is all that touchlog can see of such a file system."""
    desk.begin(**{"README.md": "Ours\n", "src/a.py": TEXT})
    desk.git("config", "core.ignorecase", "true")
    before = desk.files()
    desk.write("README.md", "Theirs\n")
    desk.write("src/new.py", "new = 1\n")
    agent = desk.agent("one")
    agent.record(lambda chat: chat.write("readme.md", "Theirs\n", before="Ours\n"))
    agent.record(lambda chat: chat.write("Src/new.py", "new = 1\n"))
    desk.do("stage", "one")
    assert desk.git("diff", "--cached", "--name-status").split() == ["M", "README.md", "A", "src/new.py"]
    desk.do("undo", "one", "--yes")
    assert desk.files() == before


@pytest.mark.parametrize("is_watched", [False, True])
def test_undo_of_a_folders_move_leaves_a_later_file_and_takes_an_ignored_one_along(desk, is_watched):
    desk.begin(**{"d/a.py": TEXT, ".gitignore": "*.log\n"})
    desk.write("d/old.log", "old\n")
    agent = (desk.watch() if is_watched else desk).agent("one")
    desk.clock = datetime.now(UTC) - timedelta(seconds=0.9)  # the call is recorded a second later
    agent.run("sleep 0.2; mv d e")
    desk.save("e/later.py", "later = 1\n")
    said = desk.do("undo", "one", "--yes").stderr
    there = {os.path.relpath(path, desk.path) for path in desk.path.glob("[de]/*")}
    assert there >= {"d/a.py", "e/later.py"}
    assert "d/old.log" in there or "e/old.log" in said
