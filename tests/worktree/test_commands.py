"""dirty, stage, undo, redo and diff --patch, to the byte."""

import os
import re
import shlex
import subprocess

import pytest

from touchlog.cli import worktree
from touchlog.worktree import writing

TEXT = "".join(f"line_{n} = {n}\n" for n in range(1, 7))


def changed(*numbers, text=TEXT):
    for n in numbers:
        text = text.replace(f"line_{n} = {n}\n", f"line_{n} = {n * 11}\n")
    return text.encode()


def change(agent, n, name="a.py", **options):
    return agent.edit(name, f"line_{n} = {n}\n", f"line_{n} = {n * 11}\n", **options)


@pytest.fixture
def shared(desk):
    """Two turns of one session, another session and a person, on neighbouring lines of one file."""
    desk.begin(**{"a.py": TEXT})
    one, two = desk.agent("one"), desk.agent("two", "codex")
    change(one, 2)
    change(two, 3)
    desk.write("a.py", changed(2, 3, 1))
    change(one.turn(), 4, with_original=True)
    return desk


def test_dirty_names_the_turns_and_counts_the_rest(shared):
    shared.write("notes", "mine\n")
    marker = shared.booby_trap()
    assert shared.owners() == {
        "a.py": [("one", 1, 1, 1), ("two", 1, 1, 1), ("one", 2, 1, 1), (None, None, 1, 1)],
        "notes": [(None, None, 1, 0)],
    }
    assert "no known owner" in shared.do("dirty", "notes").stdout
    assert not marker.exists()


def test_stage_takes_one_sessions_lines_and_then_anothers(shared):
    shared.do("stage", "one")
    assert (shared.staged("a.py"), shared.read("a.py")) == (changed(2, 4), changed(1, 2, 3, 4))
    shared.commit_now()
    assert shared.owners() == {"a.py": [("two", 1, 1, 1), (None, None, 1, 1)]}
    assert "no change here" in shared.do("stage", "one").stderr
    shared.do("stage", "two")
    assert shared.staged("a.py") == changed(2, 3, 4)


def test_undo_takes_out_one_turn_and_redo_puts_it_back(shared):
    shown = shared.do("undo", "one:1", "--dry-run").stdout
    assert "-line_2 = 22\n+line_2 = 2\n" in shown
    assert shared.read("a.py") == changed(1, 2, 3, 4)
    said = shared.do("undo", "one:1", "--yes").stderr
    assert shared.read("a.py") == changed(1, 3, 4)
    assert ("one", 1, 1, 1) not in shared.owners()["a.py"]
    assert "no change here" in shared.do("undo", "one:1", "--yes").stderr
    shared.do("redo", "one:1", "--yes")
    assert shared.read("a.py") == changed(1, 2, 3, 4)
    assert ("one", 1, 1, 1) in shared.owners()["a.py"]
    shared.write("a.py", "")
    shared.do(*shlex.split(said.partition("So does: touchlog")[2]), "--yes")
    assert shared.read("a.py") == changed(1, 2, 3, 4)


def test_forget_tells_of_the_copies_that_earlier_releases_saved(shared):
    shared.agent("three").create("b.py", TEXT)
    assert "rm -r" not in shared.do("forget", "three").stderr
    shared.write(".git/touchlog/20260302-090000-x/a.py", TEXT)
    said = shared.do("forget", "two").stderr
    subprocess.run(said[said.index("rm -r") :], shell=True, check=True)
    assert not (shared.path / ".git/touchlog").exists()


def test_committed_work_can_be_undone(shared):
    shared.commit_now("-A")
    assert "takes out 1 committed line" in shared.do("undo", "two", "--yes").stderr
    assert shared.read("a.py") == changed(1, 2, 4)


@pytest.mark.parametrize("options", [[], ["--uncommitted"]])
def test_undoing_a_reset_takes_no_committed_work_out(desk, options):
    desk.begin(**{"a.py": TEXT})
    desk.watch().save("a.py", changed(2).decode())
    desk.agent("one").run("git reset --hard")
    assert "committed line" not in desk.do("undo", "one", "--yes", *options).stderr
    assert desk.read("a.py") == changed(2)


def test_undo_can_leave_committed_lines_alone(desk):
    desk.begin(**{"a.py": TEXT})
    agent = change(desk.agent("one"), 2).create("b.py", TEXT)
    desk.commit_now("-A")
    change(change(agent, 3), 3, "b.py")
    assert "committed" not in desk.do("undo", "one", "--uncommitted", "--yes").stderr.replace(
        "--uncommitted", ""
    )
    assert desk.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("answer", "code", "lines"), [("y\n", 0, (1, 2, 4)), ("n\n", 1, (1, 2, 3, 4)), ("", 2, (1, 2, 3, 4))]
)
def test_undo_asks(shared, answer, code, lines):
    shared.scan()
    done = shared.home.run("undo", "two", input=answer)
    assert (done.returncode, shared.read("a.py")) == (code, changed(*lines))


def test_a_turns_patch_applies_after_the_turn_before(shared):
    patches = [shared.do("diff", name, "--patch").stdout for name in ("one:1", "one:2", "two")]
    for applied, expected in ((patches[:2], changed(2, 4)), (patches[2:], changed(3))):
        shared.git("checkout", ".")
        for patch in applied:
            subprocess.run(["git", "apply"], input=patch.encode(), check=True)
        assert shared.read("a.py") == expected


@pytest.fixture
def varied(desk):
    """One session does everything that can be done to a file. Return the files before and after."""
    odd = 'sp ace/-ü "q"\t*.txt'
    desk.begin(
        **{
            "tabs.go": "\tif a {\n\t\tb()\n\t}",
            "dos.txt": "\ufeffone\r\ntwo\r\n",
            "gone.bin": b"\0\xff\n",
            odd: TEXT,
        },
        **{
            "old.py": TEXT.upper(),
            "tool.sh": "true\n",
            "pkg/a.py": "a = 1\n",
            "pkg/b.py": "b = 1\n",
            "junk/x": "x\n",
        },
    )
    before = desk.watch().files()
    agent = desk.agent("one").edit("tabs.go", "\t\tb()\n\t}", "\t\tc()\n\t}\n")
    change(agent.edit("dos.txt", "two\n", "two\nthree\n", with_original=True), 1, odd)
    agent.run("rm gone.bin; rm -r junk").run("mv old.py new.py").edit("new.py", "LINE_2 = 2", "LINE_2 = 0")
    agent.create("deep/er/run.sh", "echo hi").create("empty", "").run("chmod +x deep/er/run.sh tool.sh")
    agent.run("mv pkg lib").run("cat > here.txt <<'EOF'\n\tdoc\nEOF").run("sed -i 's/a = 1/a = 2/' lib/a.py")
    agent.record(lambda transcript: transcript.call("Task", description="more"))
    desk.agent("one", agent_id="a1").create("sub.py", "by = 'a subagent'\n")
    return before, desk.files()


def test_every_kind_of_change_is_undone_and_redone(desk, varied):
    assert all(owners and owners[-1][0] for owners in desk.owners().values())
    desk.do("undo", "one", "--yes")
    assert (desk.files(), desk.git("status", "--porcelain")) == (varied[0], "")
    assert not (desk.path / "deep").exists()
    desk.do("redo", "one", "--yes")
    assert desk.files() == varied[1]


def test_work_that_came_back_unknown_to_the_store_is_undone_whole(desk, varied):
    """As after an editor has saved its old buffers, or after an `undo` that was killed."""
    desk.do("stage", "one")
    desk.sh("git stash -q; git stash apply -q --index; git reset -q")
    desk.do("undo", "one", "--yes")
    desk.sh("git stash pop -q; git reset -q")
    assert "no change here" in desk.do("redo", "one", "--yes").stderr
    desk.do("undo", "one", "--yes")
    assert desk.files() == varied[0]


def test_every_kind_of_change_is_staged(desk, varied):
    desk.do("stage", "one")
    staged = desk.git("write-tree")
    desk.git("add", "-A")
    assert desk.git("diff", "--cached", staged) == ""


@pytest.mark.parametrize("is_recorded", [True, False])
def test_redo_brings_everything_back_after_a_reset(desk, varied, is_recorded):
    if is_recorded:
        desk.agent("two").run("git reset --hard && git clean -fd")
    else:
        desk.git("reset", "--hard")
        desk.git("clean", "-fd")
    desk.do("redo", "one", "--yes")
    assert desk.files() == varied[1]
    assert desk.owners()["tabs.go"] == [("one", 1, 2, 2)]


def test_every_kind_of_change_is_in_the_patch(desk, varied):
    desk.scan()
    patch = desk.home.run("diff", "one", "--patch", text=False).stdout
    desk.git("reset", "--hard")
    desk.git("clean", "-fd")
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert desk.files() == varied[1]


def test_a_path_narrows_it(desk, varied, monkeypatch):
    monkeypatch.chdir(desk.path / "lib")
    desk.do("undo", "one", "../tabs.go", "--yes")
    assert desk.files() == varied[1] | {"tabs.go": varied[0]["tabs.go"]}


def test_an_edit_is_followed_into_a_file_that_another_session_renamed(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    change(desk.agent("two").run("mv a.py b.py"), 5, "b.py")
    desk.do("stage", "one")
    assert (desk.staged("a.py"), desk.staged("b.py")) == (changed(2), None)
    desk.do("undo", "two", "--yes")
    assert (desk.read("a.py"), desk.read("b.py")) == (changed(2), None)


@pytest.mark.parametrize("who", ["two", "person"])
@pytest.mark.parametrize("command", [("undo", "one", "--yes"), ("stage", "one")])
def test_later_work_on_the_same_line_is_refused_whole(desk, who, command):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    change(change(desk.agent("one"), 2), 2, "b.py")
    if who == "two":
        desk.agent("two").edit("a.py", "line_2 = 22", "line_2 = 23")
    else:
        desk.write("a.py", TEXT.replace("= 2", "= 23"))
    said = desk.refused(*command)
    assert "a.py:2: later work changed the same lines (`line_2 = 22`" in said
    assert ("claude-code" in said) == (who == "two")
    assert "Left out a.py:2" in desk.do(*command, "--skip-refused").stderr
    assert (desk.read("a.py").count(b"= 23"), desk.read("b.py") == desk.staged("b.py")) == (1, True)


def test_work_that_builds_on_unstaged_work_is_staged_after_it(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").create("b.py", TEXT)
    change(desk.agent("two"), 2, "b.py")
    assert re.search("b.py:2: it builds on .* Stage that first", desk.refused("stage", "two"))
    desk.do("undo", "two", "--yes")
    desk.do("stage", "one")
    desk.do("redo", "two", "--yes")
    desk.do("stage", "two")
    assert desk.staged("b.py") == changed(2)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sed -i -E 's/[0-9]+$/0/' a.py", "exact text of a change to it is not known"),
        ("echo new > a.py", "exact text before that is not known"),
        ("sed -i 's/= 2/= 7/' a.py", "exact text before that is not known"),
        ("cat > untracked.txt <<'EOF'\nmine\nmore\nEOF", "exact text before that is not known"),
        ("rm untracked.txt", "exact text before that is not known"),
        ("rm a.py", "exact text before that is not known"),
    ],
)
def test_text_that_is_not_known_is_never_guessed(desk, command, reason):
    desk.begin(**{"a.py": TEXT})
    desk.write("untracked.txt", "mine\n")
    desk.agent("one").run(command)
    assert reason in desk.refused("undo", "one", "--yes")


def test_a_command_that_changed_nothing_does_not_stand_in_the_way(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).run("sed -i -E 's/[ ]+$//' a.py")
    desk.do("undo", "one", "--yes")
    assert desk.read("a.py") == changed()


def test_without_stored_text_nothing_is_written(desk):
    desk.home.configure("store_diffs: false")
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    assert "not known" in desk.refused("undo", "one", "--yes")
    assert desk.owners()["a.py"] == [("one", 1, 0, 0), (None, None, 1, 1)]


@pytest.mark.parametrize("linked", ["pkg", "pkg/a.py"])
def test_a_link_out_of_the_work_tree_is_not_followed(desk, linked):
    desk.begin(**{"pkg/a.py": TEXT})
    change(desk.agent("one"), 2, "pkg/a.py")
    desk.scan()
    outside = desk.home.path / "outside"
    (desk.path / linked).rename(outside)
    (desk.path / linked).symlink_to(outside)
    desk.refused("undo", "one", "--yes")
    assert desk.read("pkg/a.py") == changed(2)


def test_git_keeps_converting_line_endings(desk):
    desk.git("config", "core.autocrlf", "true")
    desk.begin(**{"a.py": TEXT.replace("\n", "\r\n")})
    change(change(desk.agent("one"), 2).turn(), 3)
    desk.do("stage", "one:2")
    assert desk.staged("a.py") == changed(3)
    desk.do("undo", "one:1", "--yes")
    assert desk.read("a.py") == changed(3).replace(b"\n", b"\r\n")


def test_a_file_behind_a_filter_is_refused_and_the_filter_never_runs(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    marker = desk.booby_trap()
    assert "through a filter" in desk.run("stage", "one").stderr
    assert not marker.exists()


def test_permissions_and_bytes_that_are_not_utf8_stay(desk):
    desk.begin(**{"a.py": b"caf\xe9\n" + TEXT.encode()})
    desk.watch().agent("one").run("sed -i 's/line_2 = 2/line_2 = 22/' a.py")
    os.chmod(desk.path / "a.py", 0o640)
    desk.do("undo", "one", "--yes")
    assert (desk.read("a.py"), (desk.path / "a.py").stat().st_mode & 0o777) == (
        b"caf\xe9\n" + changed(),
        0o640,
    )


def test_it_acts_only_on_the_work_tree_that_the_session_worked_in(desk, monkeypatch):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    monkeypatch.chdir(desk.worktree("topic").path)
    assert "another work tree" in desk.refused("undo", "one", "--yes")
    assert desk.owners() == {}


def test_it_follows_a_renamed_work_tree(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    desk.scan()
    desk.path = desk.path.rename(desk.home.path / "renamed")
    desk.do("undo", "one", "--yes")
    assert desk.read("a.py") == changed()


def test_the_first_commit_can_be_staged_and_ignored_files_are_left_out(desk):
    desk.write(".git/info/exclude", ".env\n")
    desk.agent("one").create("a.py", TEXT).create(".env", "KEY=1\n")
    assert "Left out .env: git ignores it" in desk.do("stage", "one").stderr
    assert desk.git("ls-files") == "a.py"


def test_what_someone_stages_meanwhile_is_not_overwritten(shared, monkeypatch):

    def late(*arguments):
        shared.git("add", "a.py")
        writing.carry_out(*arguments)

    monkeypatch.setattr(worktree, "carry_out", late)
    assert "index changed meanwhile for a.py" in shared.run("stage", "one").stderr
    assert shared.staged("a.py") == changed(1, 2, 3, 4)


def test_gits_own_folder_and_a_repository_within_are_left_alone(desk):
    desk.begin(**{"a.py": TEXT})
    desk.git("init", "-q", "--template=", "inner")
    change(desk.agent("one"), 2).create(".git/hooks/pre-push", "true\n").create("inner/b.py", TEXT)
    said = desk.do("undo", "one", "--yes").stderr
    assert "Left out inner/b.py: it belongs to the repository in inner" in said
    assert (desk.read("a.py"), desk.read("inner/b.py")) == (changed(), changed())
    assert desk.read(".git/hooks/pre-push") == b"true\n"


def test_a_subagents_work_has_one_name_in_every_command(desk):
    desk.begin(**{"a.py": "total = 1\n"})
    desk.agent("one").turn("Delegate it")
    desk.agent("one", agent_id="helper").edit("a.py", "total = 1", "total = 2")
    said = [
        desk.do(*words).stdout for words in (["dirty"], ["blame", "a.py"], ["who", "a.py"], ["diff", "one"])
    ]
    desk.commit_now("a.py")
    said.append(desk.do("commit").stdout)
    (main,) = (one["id"][:8] for one in desk.home.json("sessions") if not one["parent_id"])
    assert [set(re.findall(r"\b[0-9a-f]{8}:\d+", text)) for text in said] == [{f"{main}:2"}] * 5


def test_a_second_session_is_not_taken_for_a_path(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2)
    assert "add --commit" in desk.run("stage", "one", "3fa9c2d1:2").stderr
