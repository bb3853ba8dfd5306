"""Everyday situations around a work tree: other tools, commits, clocks and odd names."""

import os
import subprocess
from datetime import timedelta

import pytest

from tests.worktree.test_commands import TEXT, change, changed


def round_trip(desk, before, session="one"):
    """All that differs from the files `before` is this session's, and every command knows it."""
    after = desk.files()
    assert [name for name, owners in desk.owners().items() if not owners or not owners[-1][0]] == []
    patch = desk.do("diff", session, "--patch").stdout
    desk.do("stage", session)
    assert desk.git("diff", "--stat") == desk.git("ls-files", "--others") == ""
    desk.git("reset", "-q")
    desk.do("undo", session, "--yes", "--json")
    assert desk.files() == before
    desk.do("redo", session, "--yes", "--json")
    assert desk.files() == after
    desk.git("reset", "--hard")
    desk.git("clean", "-fd")
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=desk.path, check=True)
    assert desk.files() == after


@pytest.mark.parametrize("hours", [-9000, 9000], ids=["older", "younger"])
def test_the_clocks_of_git_and_of_the_transcript_need_not_agree(desk, hours):
    desk.begin(README="A shop\n")
    for text in ("draft\n", TEXT):
        for name in ("a.py", "b.py", "c.py", "d.py"):
            desk.write(name, text + name + "\n")
        desk.commit(-50)
    before = desk.files()
    desk.clock += timedelta(hours=hours)
    agent = change(change(desk.agent("one"), 2), 3, "b.py", with_original=True)
    agent.run("echo last >> d.py")
    round_trip(desk, before)


def test_a_patch_of_codex_with_every_kind_of_section(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT, "c.py": "c = 1\n", "d.py": "d = 1"})
    before, agent = desk.watch().files(), desk.agent("one", "codex")
    desk.write("a.py", changed(1, 6))
    desk.write("new/b.py", changed(3))
    desk.write("d.py", "d = 1\ne = 2\n")
    desk.write("e.py", "e = 1\n")
    (desk.path / "b.py").unlink()
    (desk.path / "c.py").unlink()
    patch = (
        "*** Update File: a.py\n@@\n-line_1 = 1\n+line_1 = 11\n@@\n line_5 = 5\n-line_6 = 6\n+line_6 = 66\n"
        "*** Update File: b.py\n*** Move to: new/b.py\n@@\n-line_3 = 3\n+line_3 = 33\n"
        "*** Update File: d.py\n@@\n d = 1\n+e = 2\n*** Delete File: c.py\n*** Add File: e.py\n+e = 1"
    )
    agent.record(lambda transcript: transcript.patch(patch))
    round_trip(desk, before)


def test_several_edits_in_one_call(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT, "c.py": "no newline"})
    before = desk.files()
    desk.write("a.py", changed(1, 6))
    desk.write("b.py", TEXT.replace("line", "row"))
    edits = [{"old_string": f"= {n}", "new_string": f"= {n}{n}"} for n in (1, 6)]
    everywhere = {"old_string": "line", "new_string": "row", "replace_all": True}
    agent = desk.agent("one").run("echo more >> c.py")
    agent.record(lambda t: t.call("MultiEdit", file_path=t.full("a.py"), edits=edits).result())
    agent.record(lambda t: t.call("Edit", file_path=t.full("b.py"), **everywhere).result())
    round_trip(desk, before)


@pytest.mark.parametrize("order", ["12", "21"])
def test_turns_are_undone_and_redone_in_any_order_around_a_persons_edit(desk, order):
    desk.begin(**{"a.py": TEXT})
    change(change(desk.agent("one"), 2).turn(), 3)
    desk.do("undo", "one:1", "--yes")
    desk.do("undo", "one:2", "--yes")
    desk.write("a.py", b"top\n" + changed(4))
    for turn in order:
        desk.do("redo", f"one:{turn}", "--yes")
    assert desk.read("a.py") == b"top\n" + changed(2, 3, 4)


def test_turns_that_build_on_each_other_are_undone_backwards_and_redone_forwards(desk):
    desk.begin(**{"a.py": TEXT})
    agent = change(desk.agent("one"), 2).create("b.py", TEXT)
    change(agent.turn().edit("a.py", "= 22", "= 23"), 1, "b.py")
    after = desk.files()
    desk.refused("undo", "one:1", "--yes")
    desk.do("undo", "one:2", "--yes")
    desk.do("undo", "one:1", "--yes")
    assert desk.git("status", "--porcelain") == ""
    desk.refused("redo", "one:2", "--yes")
    desk.do("redo", "one:1", "--yes")
    desk.do("redo", "one:2", "--yes")
    assert desk.files() == after


@pytest.mark.parametrize("is_recorded", [True, False])
def test_two_sessions_come_back_without_the_persons_lost_line(desk, is_recorded):
    desk.begin(**{"a.py": TEXT})
    one = change(desk.agent("one"), 2, with_original=True).create("b.py", TEXT)
    desk.write("a.py", changed(1, 2))
    change(change(desk.agent("two", "codex"), 3), 3, "b.py")
    change(one, 5, with_original=True)
    if is_recorded:
        desk.agent("three").run("git reset --hard && git clean -fd")
    else:
        desk.git("stash", "-u")
    desk.do("redo", "one", "--yes")
    assert (desk.read("a.py"), desk.read("b.py")) == (changed(2, 5), changed())
    desk.do("redo", "two", "--yes")
    assert (desk.read("a.py"), desk.read("b.py")) == (changed(2, 3, 5), changed(3))
    assert desk.owners()["a.py"] == [("one", 1, 2, 2), ("two", 1, 1, 1)]


def test_a_session_that_commits_midway_beside_a_persons_staged_line(desk):
    desk.begin(**{"a.py": TEXT})
    agent = change(desk.agent("one"), 2).create("b.py", TEXT)
    desk.commit_now("-A")
    desk.write("a.py", changed(2, 3))
    desk.git("add", "a.py")
    desk.write("a.py", changed(2, 3, 6))
    change(change(agent, 4), 4, "b.py")
    desk.do("stage", "one")
    assert (desk.staged("a.py"), desk.staged("b.py")) == (changed(2, 3, 4), changed(4))
    desk.do("undo", "one", "--yes")
    assert (desk.read("a.py"), desk.read("b.py")) == (changed(3, 6), None)


def test_a_file_with_a_merge_conflict_is_refused(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    for branch, value in (("topic", "7"), ("other", "8")):
        desk.git("checkout", "-qb", branch, "main")
        desk.write("a.py", TEXT.replace("= 1", f"= {value}"))
        desk.commit(-50)
    with pytest.raises(AssertionError):
        desk.git("merge", "topic")
    change(change(desk.agent("one"), 5), 5, "b.py")
    assert desk.owners()["a.py"][0] == ("one", 1, 1, 1)
    assert "merge conflict" in desk.refused("stage", "one")
    desk.do("stage", "one", "b.py")
    desk.do("undo", "one", "--yes")
    assert b"= 55" not in desk.read("a.py")


@pytest.mark.parametrize("way", ["linked work tree", "symbolic link"])
def test_other_ways_to_a_project(desk, way, monkeypatch):
    desk.begin(**{"a.py": TEXT, "sub/b.py": TEXT})
    if way == "symbolic link":
        (desk.home.path / "other").symlink_to(desk.path)
    else:
        desk.worktree("other")
    desk.path = desk.home.path / "other"
    monkeypatch.chdir(desk.path / "sub")
    monkeypatch.setenv("PWD", str(desk.path / "sub"))
    before = desk.files()
    change(desk.agent("one"), 2)
    assert " ../a.py" in desk.do("dirty").stdout
    round_trip(desk, before)


def test_odd_names(desk):
    names = ["new\nline", "-rf", ":(top)x", "A.py"]
    desk.begin(**{"a.py": TEXT}, **{f"old/{name}": ascii(name) for name in (*names, os.fsdecode(b"caf\xe9"))})
    before = desk.files()
    agent = desk.agent("one").run("mv old new")
    for name in names:
        agent.create(name, "x = 1\n")
    desk.do("dirty")
    round_trip(desk, before)


def test_a_file_becomes_a_folder_and_a_folder_a_file(desk):
    desk.begin(**{"a": TEXT, "d/e": "e = 1\n"})
    before = desk.watch().files()
    desk.agent("one").run("rm a").run("mkdir a; echo x > a/b").run("rm -r d").run("echo x > d")
    round_trip(desk, before)


@pytest.mark.parametrize("command", ["rm link.py", "mv link.py c.py", "ln -sf b.py link.py"])
def test_a_symbolic_link_is_never_taken_for_the_file_behind_it(desk, command):
    (desk.path / "link.py").symlink_to("a.py")
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    desk.agent("one").run(command)
    desk.write("a.py", changed(1))
    assert desk.owners()["a.py"] == [(None, None, 1, 1)]
    assert all(owners[0][0] == "one" for name, owners in desk.owners().items() if name != "a.py")
    for action in ("undo", "redo"):
        desk.run(action, "one", "--yes")
        assert (desk.read("a.py"), desk.read("b.py")) == (changed(1), changed())


def test_an_edit_through_a_link_is_the_files(desk):
    (desk.path / "link.py").symlink_to("a.py")
    desk.begin(**{"a.py": TEXT})
    before = desk.files()
    change(desk.agent("one"), 2, "link.py")
    round_trip(desk, before)


def test_a_file_that_was_only_made_executable_has_an_owner(desk):
    desk.begin(**{"a.sh": "true\n"})
    desk.agent("one").run("chmod +x a.sh")
    assert desk.owners() == {"a.sh": [("one", 1, 0, 0)]}
    desk.do("undo", "one", "--yes")
    assert desk.git("status", "--porcelain") == ""


def test_undo_keeps_a_mode_that_the_session_did_not_change(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).run("chmod 644 a.py")
    os.chmod(desk.path / "a.py", 0o755)
    desk.do("undo", "one", "--yes")
    assert desk.files() == {"a.py": (changed(), True)}


def function(name):
    return f"@Test\nvoid {name}() {{\n}}\n\n"


@pytest.mark.parametrize("is_above", [True, False])
def test_equal_lines_stay_with_their_author(desk, is_above):
    first, ours, theirs, last = map(function, ("first", "ours", "theirs", "last"))
    desk.begin(**{"a.java": first + last})
    desk.agent("one").edit("a.java", first, first + ours)
    desk.write("a.java", "// top\n" + first + (theirs + ours if is_above else ours + theirs) + last)
    desk.do("stage", "one")
    assert desk.staged("a.java").decode() == first + ours + last
    desk.do("undo", "one", "--yes")
    assert desk.read("a.java").decode() == "// top\n" + first + theirs + last


def test_a_removed_line_does_not_bring_back_a_file_that_was_deleted_since(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").edit("a.py", "line_2 = 2\nline_3", "line_3")
    desk.agent("two").run("rm a.py")
    assert "is not there any more" in desk.refused("undo", "one", "--yes")


def test_an_overwrite_is_not_undone_to_a_text_that_its_diff_contradicts(desk):
    desk.begin(**{"a.py": TEXT})
    desk.write("a.py", changed(1))
    desk.agent("one").overwrite("a.py", "new = 1\n")
    assert "before that is not known" in desk.refused("undo", "one", "--yes")


def test_redo_keeps_the_line_endings_that_an_overwrite_gave(desk):
    desk.begin(**{"a.txt": "old\r\ntext\r\n"})
    desk.agent("one").run("echo new > a.txt")
    desk.git("reset", "--hard")
    desk.do("redo", "one", "--yes")
    assert desk.read("a.txt") == b"new\n"


def test_a_line_that_a_command_only_laid_out_anew_keeps_its_owner(desk):
    desk.begin(**{"a.py": "old=1\n" + TEXT})
    desk.agent("one").edit("a.py", "line_3 = 3", "new=call(a,b)")
    desk.agent("two").run("sed -i 's/new=call(a,b)/new = call(a, b)/; s/old=1/old = 1/' a.py")
    assert desk.owners() == {"a.py": [("one", 1, 1, 1), ("two", 1, 0, 0)]}
    assert "~1" in desk.do("dirty").stdout


def test_a_session_that_is_older_than_the_repository(desk):
    desk.write("a.py", TEXT)
    agent = desk.agent("one").create("b.py", TEXT).run("echo more >> a.py")
    desk.commit_now("-A")
    change(agent.turn(), 2, "b.py")
    assert desk.owners() == {"b.py": [("one", 2, 1, 1)]}
    desk.do("undo", "one", "b.py", "--yes")
    desk.run("undo", "one", "a.py", "--yes")
    assert desk.read("b.py") is None
    assert desk.read("a.py").startswith(changed())


def test_a_removed_line_that_another_session_wrote_again_is_not_doubled(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").edit("a.py", "line_2 = 2\nline_3", "line_3")
    desk.agent("two").edit("a.py", "line_3", "line_2 = 2\nline_3")
    desk.do("undo", "one", "--yes")
    assert desk.read("a.py") == changed()


def test_a_folder_that_has_taken_a_deleted_files_place_stays(desk):
    desk.begin(a=TEXT)
    desk.watch().agent("one").run("rm a")
    desk.write("a/mine", TEXT)
    assert "a/mine stands in its way" in desk.refused("undo", "one", "--yes")


def test_work_that_was_stashed_for_a_while_is_still_the_sessions(desk):
    desk.begin(**{"a.py": TEXT})
    before = desk.files()
    agent = change(desk.agent("one"), 2)
    desk.write("a.py", TEXT)
    change(agent, 5, with_original=True)
    desk.write("a.py", changed(2, 5))
    round_trip(desk, before)


def test_what_a_session_took_back_itself_is_no_part_of_its_work(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    before = desk.files()
    agent = change(change(desk.agent("one"), 2), 2, "b.py").run("git checkout a.py b.py")
    for n in (2, 3):
        change(agent, n)
    round_trip(desk, before)


def test_a_session_gets_back_what_it_threw_away_itself(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).run("git reset --hard")
    desk.do("redo", "one", "--yes")
    assert desk.read("a.py") == changed(2)


def test_empty_files_and_passing_files(desk):
    desk.begin(**{"a.py": TEXT})
    before = desk.files()
    agent = desk.agent("one").run("mkdir p && touch p/__init__.py a.py").run("cp a.py a.py.bak")
    change(agent, 2).run("rm a.py.bak")
    round_trip(desk, before)


def test_removing_a_file_that_git_never_had_hinders_only_undo(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).run("rm -f notes.txt")
    assert "notes.txt" not in desk.do("diff", "one", "--patch").stdout
    assert "notes.txt" in desk.refused("undo", "one", "--yes")
    desk.git("reset", "--hard")
    desk.do("redo", "one", "--yes")
    assert desk.read("a.py") == changed(2)


def test_a_line_that_the_session_removed_and_wrote_again_stays(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").edit("a.py", "line_2 = 2\nline_3", "line_3").edit(
        "a.py", "line_3", "line_2 = 2\nline_3"
    )
    desk.do("undo", "one", "--yes")
    assert desk.read("a.py") == changed()


def test_no_patch_is_made_of_a_presumed_text(desk):
    desk.write("a.py", TEXT)
    desk.agent("one").overwrite("a.py", changed(2).decode())
    desk.commit_now("-A")
    assert "before that is not known" in desk.refused("diff", "one", "--patch")
    desk.do("claim", "one", "a.py", "--yes")
    assert "+line_2 = 22" in desk.do("diff", "one", "--patch").stdout


@pytest.mark.parametrize("commits_before", [0, 1])
def test_an_overwrite_by_an_agent_that_records_no_earlier_text_is_no_creation(desk, commits_before):
    """Not even if the file's first commit is younger than the session, and much like the new text."""
    if commits_before:
        desk.begin(README="A shop\n")
    desk.write("a.py", TEXT)
    desk.commit(10)
    desk.agent("one").run(f"cat > a.py <<'EOF'\n{changed(2).decode()}EOF")
    desk.write("a.py", changed(2) + b"mine\n")
    for command in (["undo", "one", "--yes"], ["stage", "one"]):
        assert "before that is not known" in desk.refused(*command)


def test_without_the_journal_an_act_names_what_changed_while_a_command_ran(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    agent = change(desk.agent("one"), 2)
    during = (desk.clock + timedelta(seconds=1.4)).timestamp()
    desk.home.write("generate.py", "open('made' + '.txt', 'w').write('made')\n")
    agent.run("python3 ~/generate.py")
    os.utime(desk.path / "made.txt", (during, during))
    desk.write("b.py", TEXT + "mine = 1\n")
    os.utime(desk.path / "b.py", (1, 1))
    desk.write("again.txt", "a stash or an editor may have written it again since\n")
    change(desk.agent("two"), 4).run("mkdir empty; ls")
    for action in (["stage"], ["undo", "--yes"]):
        said = desk.do(*action, "one").stderr
        assert "made.txt: it changed while" in said and "b.py" not in said
        assert "again.txt: a change to it has no owner, and may come from a command" in said
        assert "Left out" not in desk.do(*action, "two").stderr


def test_redo_takes_back_the_undo_and_not_what_a_person_threw_away(desk):
    desk.begin(**{"a.py": TEXT, "b.py": TEXT})
    change(change(desk.agent("one"), 2), 3, "b.py")
    desk.git("checkout", "b.py")
    before = desk.files()
    desk.do("undo", "one", "--yes")
    desk.do("redo", "one", "--yes")
    assert desk.files() == before


def test_a_file_keeps_its_history_when_a_person_takes_a_move_back(desk):
    desk.begin(**{"old/a.py": TEXT})
    change(desk.agent("one"), 2, "old/a.py")
    desk.commit_now("old")
    desk.agent("two").run("mv old new")
    desk.sh("mv new old")
    change(desk.agent("three"), 5, "old/a.py")
    desk.commit_now("old")
    desk.scan()
    lines = desk.home.json("blame", "old/a.py")
    assert [line["agent_session_id"] for line in lines if line["agent"]] == ["one", "three"]
    assert [row["agent_session_id"] for row in desk.home.json("commit", "HEAD")] == ["three"]
