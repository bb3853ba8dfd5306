"""Run git on a work tree with every kind of uncommitted work, and compare what is lost with the answer."""

import os
import shutil
import subprocess

import pytest

from touchlog.store.reading.calls import DISCARDING
from touchlog_adapters.shell import Outcome, discarding, discards, pretest

SETUP = """git init -qb main . && mkdir lib new && echo '*.log' > .gitignore
for f in a.py staged.py lib/b.py lib/c.md; do echo old > $f; done
git add . && git commit -qm first && git branch other
for f in a.py staged.py lib/b.py lib/c.md u.py lib/u.txt new/u.py x.log; do echo work > $f; done
git add staged.py"""
KINDS = {
    **dict.fromkeys(["a.py", "lib/b.py", "lib/c.md"], "unstaged"),
    **dict.fromkeys(["u.py", "lib/u.txt", "new/u.py"], "untracked"),
    "staged.py": "staged",
    "x.log": "ignored",
}


def bash(script, folder):
    names = {f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **names}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout + done.stderr)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    assert bash(SETUP, folder).exit_code == 0
    return folder


@pytest.mark.parametrize(
    "command",
    [
        *["git checkout -- a.py staged.py", "git checkout .", "git checkout HEAD .", "git checkout a.py"],
        *["git checkout -f other", "git checkout -b next -f", "git checkout other", "git checkout -b next"],
        *["git checkout -- '*.py'", "git checkout -- lib/*.py", "cd lib && git checkout -- ."],
        *["git switch --discard-changes other", "git switch other", "git restore --staged ."],
        *["git restore a*", "git -C lib restore :/", "git restore -SW . ':!lib'", "git restore -s other ."],
        *["env X=1 git reset -q --hard HEAD", "git reset --soft HEAD", "bash -c 'cd lib; git reset --hard'"],
        *["git stash", "git stash -u", "git stash push -am note", "git stash -k", "git stash -u -- lib"],
        *["git stash save some words", "git stash list", "echo git reset --hard", "true || git stash"],
        *["git clean -f", "git clean -fd", "git clean -fdx -e '*.py'", "git clean -fX", "git clean -nfd"],
        *["cd lib; git clean -f", "git clean -f new", "git reset --hard && git clean -fd"],
    ],
)
def test_the_answer_before_a_command_is_what_git_then_discards(command, template, tmp_path):
    root = shutil.copytree(template, tmp_path / "work")

    found = discards(command, str(root))
    bash(command, root)

    lost = {name for name in KINDS if not (root / name).exists() or (root / name).read_text() != "work\n"}
    assert lost == {
        name
        for name, kind in KINDS.items()
        for discard in found
        if getattr(discard, kind)
        and discard.covers(str(root / name), str(root))
        and not (discard.spares_new_folders and name.startswith("new/"))
    }
    assert all(discard.certain and discard.recoverable == ("stash" in command) for discard in found)


def test_a_stash_that_is_popped_comes_back():
    first, second = discards("git stash; git stash -u && make; git stash pop", "/p")

    assert (first.comes_back, second.comes_back) == (False, True)


@pytest.mark.parametrize("command", ["test -f x && git reset --hard; ls", "git checkout -- $(cat list)"])
def test_a_condition_or_an_unknown_path_is_not_certain(command):
    [discard] = discards(command, "/p")

    assert (discard.certain, discard.pathspecs) == (False, ())


def test_the_outcome_decides_for_a_stored_command():
    refused = Outcome(1, "error: pathspec 'a.py' did not match any file(s) known to git")

    assert discards("git checkout -- a.py", "/p", refused) == []
    assert discards("git stash", "/p", Outcome(0, "No local changes to save")) == []
    assert discards("git checkout docs", "/p", Outcome(0, "Updated 2 paths from the index"))[0].pathspecs == (
        "docs",
    )


@pytest.mark.parametrize("command", ["git status", "git stash pop", "git checkout -b x", "git reset HEAD~"])
def test_everyday_commands_are_spared_the_parser(command):
    assert not pretest.may_discard(command)


def test_the_store_looks_for_every_subcommand_that_has_a_rule():
    assert set(DISCARDING) == set(discarding._RULES)
