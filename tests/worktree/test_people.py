"""A person works beside the agents, while the journal watches. No act may take or break their lines."""

import json
from datetime import timedelta

import pytest

from tests.worktree.test_commands import TEXT, change, changed

MINE = "mine = two()\n"


@pytest.fixture
def shop(desk):
    desk.begin(**{"a.py": TEXT})
    desk.watch().save("a.py", TEXT + MINE)
    return desk


def text_of(desk, name="a.py"):
    return desk.read(name).decode()


@pytest.mark.parametrize(
    "commands",
    [
        ["cp a.py ~/a.bak", "git checkout a.py", "cp ~/a.bak a.py"],
        ["git diff > ~/a.patch && git checkout -- .", "git apply ~/a.patch"],
        ["cp a.py ~/a.bak", "rm a.py", "cp ~/a.bak a.py"],
    ],
)
def test_lines_that_an_agent_sets_aside_and_brings_back_stay_a_persons(shop, commands):
    agent = shop.agent("one")
    for command in commands:
        agent.run(command)
    change(agent, 2)
    assert shop.owners()["a.py"][-1] == (None, None, 1, 0)
    shop.do("stage", "one")
    assert shop.staged("a.py").decode() == TEXT.replace("= 2\n", "= 22\n")
    shop.do("undo", "one", "--yes")
    assert (text_of(shop), shop.staged("a.py").decode()) == (TEXT + MINE, TEXT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = a + b * c\n", "x = (a + b) * c\n"),
        ("ok = a or b and c\n", "ok = (a or b) and c\n"),
        ('say("hello world")\n', 'say("hello, world")\n'),
        ('say("{name}")\n', 'say(f"{name}")\n'),
        ("one = (1)\n", "one = (1,)\n"),
        ("for x in xs:\n    save(x)\n    flush()\n", "for x in xs:\n    save(x)\nflush()\n"),
    ],
)
def test_a_change_of_meaning_is_no_formatters(desk, old, new):
    desk.begin(**{"a.py": old + TEXT})
    agent = desk.watch().agent("one")
    agent.run("ruff() { true; }; ruff format a.py", meanwhile=lambda: desk.write("a.py", new + TEXT))
    change(agent, 2)
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == new + TEXT


def test_a_persons_punctuation_is_no_hooks_while_an_edit_waits(desk):
    desk.begin(**{"notes.md": "# Shop\n\nLets eat grandma\n"})
    agent = desk.watch().agent("one")
    fixed, began = "# Shop\n\nLets eat, grandma\n", desk.clock
    for seconds, text in ((1.1, fixed), (1.6, fixed.replace("Shop", "Store"))):
        desk.clock = began + timedelta(seconds=seconds)
        desk.write("notes.md", text)
        desk.look()
    desk.clock = began
    agent.record(lambda chat: chat.edit("notes.md", "Shop", "Store"))
    desk.do("undo", "one", "--yes")
    assert text_of(desk, "notes.md") == fixed


@pytest.mark.parametrize("session", ["one", "two"])
def test_commas_fit_the_neighbours_that_are_chosen(desk, session):
    desk.begin(**{"p.json": '{\n  "a": 1\n}\n'})
    desk.watch().agent("one").edit("p.json", '"a": 1\n', '"a": 1,\n  "one": 2\n')
    desk.agent("two").edit("p.json", '"one": 2\n', '"one": 2,\n  "two": 3\n')
    desk.do("stage", session)
    assert list(json.loads(desk.staged("p.json"))) == ["a", session]
    desk.do("undo", session, "--yes")
    assert set(json.loads(desk.read("p.json"))) == {"a", "one", "two"} - {session}
    assert list(json.loads(desk.staged("p.json"))) == ["a"]
    desk.do("redo", session, "--yes")
    assert list(json.loads(desk.read("p.json"))) == ["a", "one", "two"]


def test_undo_takes_its_lines_out_of_a_new_file_that_a_person_has_renamed(shop):
    shop.agent("one").create("n.py", "def price(cart):\n    return compute(cart)\n")
    shop.sh("mv n.py m.py; echo 'mine = 1' >> m.py")
    shop.do("undo", "one", "--yes")
    assert (shop.read("n.py"), text_of(shop, "m.py")) == (None, "mine = 1\n")


def test_a_command_that_failed_does_not_own_what_a_person_saved_meanwhile(shop):
    agent, began = shop.agent("one"), shop.clock
    shop.clock = began + timedelta(seconds=1.2)
    shop.write("a.py", TEXT + MINE + "more = 1\n")
    shop.look()
    shop.clock = began
    agent.record(lambda chat: chat.bash("make && generate > a.py", exit_code=2))
    assert shop.owners()["a.py"][-1] == (None, None, 2, 0)


def test_a_claim_first_takes_only_what_changed_during_the_turns_commands(shop):
    shop.home.write("generate.py", "print(6 * 7, file=open('yp.a'[::-1], 'a'))\n")
    shop.agent("one").run("python3 ~/generate.py")
    shop.sh("echo 'after = 1' >> a.py")
    assert shop.owners()["a.py"] == [(None, None, 3, 0)]
    shop.do("claim", "one", "a.py", "--yes")
    shop.do("undo", "one", "--yes")
    assert text_of(shop) == TEXT + MINE + "after = 1\n"


def test_redo_does_not_remove_again_what_a_person_had_put_back(shop):
    change(shop.agent("one").edit("a.py", "line_2 = 2\n", ""), 5)
    shop.sh("sed -i '1a line_2 = 2' a.py")
    before = shop.files()
    shop.do("undo", "one", "--yes")
    shop.do("redo", "one", "--yes")
    assert shop.files() == before


def test_a_name_that_is_only_meant_to_be_added_is_not_in_the_index(shop):
    shop.agent("one").create("new.py", "new = 1\n")
    shop.save("own.py", MINE)
    shop.git("add", "-N", "new.py", "own.py")
    shop.agent("two").edit("own.py", MINE, MINE + "theirs = 1\n")
    assert "already staged" not in shop.do("stage", "one").stderr
    assert "not created by this work" in shop.refused("stage", "two")


def test_undo_does_not_bring_conflict_markers_back(shop):
    shop.save("a.py", "<<<<<<< HEAD\nours = 1\n=======\ntheirs = 1\n>>>>>>> topic\n")
    shop.agent("one").overwrite("a.py", "theirs = 1\n")
    assert "conflict markers" in shop.refused("undo", "one", "--yes")


def test_restore_reaches_back_before_a_commit(shop):
    shop.save("b.py", "first = 1\n")
    shop.commit_now("b.py")
    shop.by_hand(lambda: None)
    then = shop.clock.isoformat()
    shop.sh("echo 'later = 1' >> b.py; git commit -qm Later b.py")
    shop.do("restore", "--at", then, "--yes")
    assert text_of(shop, "b.py") == "first = 1\n"


def test_undo_says_what_nothing_kept(desk):
    desk.begin(**{"d/a.py": TEXT})
    desk.agent("one").run("git checkout .")
    assert "the journal was not watching" in desk.do("undo", "one", "--yes").stderr
    desk.watch().agent("two").run("rm -rf d")
    assert "that git ignores were never kept" in desk.do("undo", "two", "--yes").stderr


@pytest.mark.parametrize("new", ["", "line_2 = twenty\n"])
@pytest.mark.parametrize("move", ["mv a.py m.py", "git mv a.py m.py", "git commit -qam All; mv a.py m.py"])
@pytest.mark.parametrize("is_watched", [False, True])
def test_acts_follow_a_file_that_a_person_has_renamed(desk, is_watched, move, new):
    desk.begin(**{"a.py": TEXT})
    (desk.watch() if is_watched else desk).agent("one").edit("a.py", "line_2 = 2\n", new, with_original=True)
    desk.sh(move)
    desk.sh("echo 'own = 1' >> m.py")
    before = desk.files()
    desk.do("undo", "one", "--yes")
    assert desk.files() == {"m.py": ((TEXT + "own = 1\n").encode(), False)}
    desk.do("redo", "one", "--yes")
    assert desk.files() == before


def test_redo_does_not_stash_again_what_was_popped(shop):
    change(shop.agent("one").run("git stash -q").run("git stash pop -q"), 2)
    before = shop.files()
    shop.do("undo", "one", "--yes")
    shop.do("redo", "one", "--yes")
    assert shop.files() == before


def test_redo_takes_back_only_the_last_undo(shop):
    agent = change(shop.agent("one"), 2)
    shop.do("undo", "one", "--yes")
    change(agent.turn(), 5)
    before = shop.files()
    shop.do("undo", "one", "--yes")
    assert "undone on purpose" in shop.do("redo", "one", "--yes").stderr
    assert shop.files() == before


@pytest.mark.parametrize(
    ("name", "committed", "added", "now"),
    [
        ("b.py", "def z():\n    pass\n", "def new():\n    pass\n", "@cache\n{added}{committed}"),
        ("b.toml", "[last]\nx = 1\n", "[new]\ny = 2\n", "{added}mine = 3\n{committed}"),
    ],
)
def test_a_persons_decorator_or_key_is_not_left_to_a_neighbour(desk, name, committed, added, now):
    desk.begin(**{name: committed})
    desk.watch().agent("one").edit(name, committed, added + committed)
    desk.save(name, now.format(added=added, committed=committed))
    assert "what another line belongs to" in desk.refused("undo", "one", "--yes")


def test_a_formatter_that_respells_marks_and_numbers_takes_no_line(desk):
    desk.begin(**{"b.md": "Text\n"})
    agent = desk.watch().agent("one").edit("b.md", "Text\n", "Text\n\n* one *two*\n* costs 1.50\n")
    desk.home.write("formatted", "Text\n\n- one _two_\n- costs 1.5\n")
    tool = desk.home.write("bin/prettier", '#!/bin/sh\ncat ~/formatted > "$2"\n')
    tool.chmod(0o755)
    desk.agent("two").run(f"{tool} --write b.md")
    assert [owner[0] for owner in desk.owners()["b.md"]] == ["one"]
    desk.do("undo", agent.transcript.session, "--yes")
    assert text_of(desk, "b.md") == "Text\n"


def test_a_replacement_does_not_own_a_line_that_a_person_removed_meanwhile(shop):
    shorter = (TEXT + MINE).replace("line_4 = 4\n", "")
    shop.agent("one").run("sed -i -E 's/x+y/z/' *.py", meanwhile=lambda: shop.write("a.py", shorter))
    assert [owner[0] for owner in shop.owners()["a.py"]] == [None]


def test_an_overwrite_does_not_take_the_line_that_a_person_saved_a_moment_before(desk):
    desk.begin(**{"a.py": TEXT})
    agent, saved = desk.watch().agent("one"), TEXT.replace("line_3 = 3\n", MINE)
    desk.write("a.py", saved)
    desk.look()
    agent.run(f"cat > a.py <<'EOF'\n{saved}theirs = 1\nEOF")
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == saved


@pytest.mark.parametrize(
    "texts",
    [
        ("[\n  1\n]\n", "[\n  1,\n  22\n]\n", "[\n  1,\n  333,\n  22\n]\n", "[\n  1,\n  333\n]\n"),
        ("x\n  .a();\n", "x\n  .a()\n  .b();\n", "x\n  .a()\n  .b()\n  .me();\n", "x\n  .a()\n  .me();\n"),
        ("RUN a\nCMD\n", "RUN a \\\n b\nCMD\n", "RUN a \\\n b \\\n me\nCMD\n", "RUN a \\\n me\nCMD\n"),
        ("a -- x\n)\n", "a, -- x\nb -- y\n)\n", "a, -- x\nb, -- y\nme\n)\n", "a, -- x\nme\n)\n"),
    ],
)
def test_the_ends_of_lines_fit_their_new_neighbours(desk, texts):
    committed, theirs, both, mine = texts
    desk.begin(a=committed)
    desk.watch().agent("one").overwrite("a", theirs)
    desk.save("a", both)
    desk.do("stage", "one")
    assert desk.staged("a").decode() == theirs
    desk.do("undo", "one", "--yes")
    assert text_of(desk, "a") == mine


def test_redo_puts_back_into_the_index_only_what_is_not_committed(desk):
    desk.begin(**{"a.py": TEXT})
    agent = desk.watch().agent("one").edit("a.py", "line_6 = 6", "other = 1").edit("a.py", "other = 1\n", "")
    desk.sh("git commit -qam All")
    change(agent, 1)
    desk.do("stage", "one")
    before = desk.files(), desk.staged("a.py")
    desk.do("undo", "one", "--yes")
    desk.do("redo", "one", "--yes")
    assert (desk.files(), desk.staged("a.py")) == before


def test_undo_names_a_commands_change_that_got_no_owner_and_was_committed(shop):
    more = TEXT + MINE + "more = 1\n"
    shop.agent("one").run("sed -i '/^line_4 /d' a.py", meanwhile=lambda: shop.write("a.py", more))
    shop.sh("git commit -qam All")
    assert "Left out a.py" in shop.do("undo", "one", "--yes").stderr


@pytest.mark.parametrize("has_own_line", [False, True])
def test_a_line_that_a_person_removes_and_types_again_is_theirs(desk, has_own_line):
    desk.begin(**{"a.py": TEXT})
    desk.watch().save("a.py", mine := TEXT + MINE * has_own_line)
    desk.agent("one").edit("a.py", "line_2 = 2\n", "line_2 = 2\nfee = 3\n")
    typed = text_of(desk)
    desk.sh("git stash -q"), desk.sh("git stash pop -q")
    assert desk.owners()["a.py"][0] == ("one", 1, 1, 0)
    desk.agent("two").edit("a.py", "line_1 = 1\n", "line_1 = 1\ntax = 2\n")
    both = text_of(desk)
    desk.save("a.py", mine), desk.save("a.py", both)
    assert "not here any more" in desk.do("undo", "two", "--yes").stderr
    assert text_of(desk) == both != typed


@pytest.mark.parametrize(
    "command",
    [
        "cp a.py c.py; cp c.py b.py",
        "mv a.py b.py",
        "tail -n 6 a.py >> b.py",
    ],
)
def test_lines_that_an_agent_copies_to_another_file_keep_their_owners(desk, command):
    desk.begin(**{"a.py": TEXT, "b.py": "other = 1\n"})
    desk.watch().save("a.py", TEXT + MINE)
    change(desk.agent("two"), 2)
    before = desk.files()
    desk.agent("one").run(command)
    assert ("two", 1, 1, 0) in desk.owners()["b.py"]
    owners = {line["text"]: line["agent_session_id"] for line in desk.home.json("blame", "b.py")}
    assert (owners[MINE.strip()], owners["line_2 = 22"]) == (None, "two")
    assert "somebody else's uncommitted line" in desk.refused("stage", "one")
    assert "somebody else's uncommitted line" in desk.refused("diff", "one", "--patch")
    desk.do("undo", "one", "--yes")
    assert desk.files() == before


def test_a_session_may_stage_a_copy_of_its_own_lines(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.watch().agent("one"), 2).run("cp a.py b.py")
    desk.do("stage", "one")
    assert desk.staged("b.py") == desk.read("a.py")


def test_an_overwrite_is_refused_if_the_journal_may_have_missed_a_save_before_it(shop):
    shop.keeper.awake_at = 0
    shop.agent("one").run(f"cat > a.py <<'EOF'\n{TEXT}{MINE}unseen = 1\nEOF")
    assert "exact text before that is not known" in shop.refused("undo", "one", "--yes")


def test_a_persons_punctuation_just_after_an_edit_is_no_hooks(desk):
    desk.begin(**{"a.js": "if (x);\n  run(1);\n"})
    desk.watch().agent("one").edit("a.js", "run(1)", "run(2)")
    desk.clock -= timedelta(seconds=0.5)
    desk.write("a.js", "if (x)\n  run(2);\n")
    desk.look()
    desk.do("stage", "one")
    assert desk.staged("a.js") == b"if (x);\n  run(2);\n"
    desk.do("undo", "one", "--yes")
    assert text_of(desk, "a.js") == "if (x)\n  run(1);\n"


def test_imports_that_a_fixer_has_merged_are_no_obstacle(desk):
    desk.begin(**{"a.py": "from x import a\n" + TEXT})
    desk.watch().agent("one").edit("a.py", "import a\n", "import a\nfrom x import b\n")
    desk.save("a.py", "from x import a\nfrom x import b\nfrom x import c\n" + TEXT)
    desk.save("a.py", "from x import a, b, c\n" + TEXT)
    desk.do("stage", "one")
    assert desk.staged("a.py").decode() == "from x import a\nfrom x import b\n" + TEXT
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == "from x import a\nfrom x import c\n" + TEXT


def test_a_persons_save_does_not_pass_for_the_deletion_that_an_agent_makes_a_second_later(desk):
    desk.begin(**{"a.py": TEXT})
    agent, saved = desk.watch().agent("one"), TEXT.replace("line_3 = 3\n", MINE)
    desk.write("a.py", saved)
    desk.look()
    agent.run("sed -i 's/line_3 = 3//' a.py")
    assert desk.owners()["a.py"] == [(None, None, 1, 1)]
    desk.write("a.py", saved := saved + "more = 1\n")
    desk.look()
    agent.edit("a.py", "line_1 = 1\n", "line_1 = 1\nfirst = 1\nsecond = 2\n", with_original=True)
    desk.clock -= timedelta(seconds=2.9)
    agent.edit("a.py", "second = 2\n", "", with_original=True)
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == saved


@pytest.mark.parametrize("move", ["reset -q HEAD~", "reset -q --soft HEAD~2"])
def test_a_move_of_head_changes_no_text_that_the_journal_knows(desk, move):
    desk.begin(**{"a.py": TEXT})
    desk.begin(**{"a.py": TEXT + "old = 1\n"})
    desk.watch().save("a.py", TEXT.replace("line_4 = 4\n", MINE))
    desk.sh(f"git commit -qam All; git {move}")
    before = text_of(desk)
    desk.agent("one").run(f"cat > a.py <<'EOF'\nfee = 2\n{before}EOF")
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == before


def test_what_a_commit_left_uncommitted_is_not_the_next_overwrites(shop):
    change(shop.agent("two"), 2)
    shop.do("stage", "two")
    shop.sh("git commit -qm Part")
    before = text_of(shop)
    shop.agent("one").run(f"cat > a.py <<'EOF'\nfee = 2\n{before}EOF")
    shop.do("undo", "one", "--yes")
    assert text_of(shop) == before


def test_a_file_that_a_person_has_renamed_twice_is_followed_from_its_last_name(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.watch().agent("one"), 1)
    desk.sh("git mv a.py m.py; git commit -qam Move")
    change(desk.agent("two"), 3, "m.py")
    desk.sh("mv m.py n.py")
    change(desk.agent("three"), 5, "n.py")
    desk.do("stage", "three")
    assert desk.staged("m.py") == changed(1, 5)


def test_a_popped_stash_of_a_persons_deletion_is_no_change_of_the_agents(desk):
    desk.begin(**{"a.py": TEXT})
    desk.watch().save("a.py", TEXT.replace("line_5 = 5\n", ""))
    change(desk.agent("one").run("git stash -q").run("git stash pop -q"), 2)
    before = desk.files()
    desk.do("undo", "one", "--yes")
    desk.do("redo", "one", "--yes")
    assert desk.files() == before


def test_a_staged_line_that_the_work_replaced_and_then_removed_is_undone(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one"), 2).edit("a.py", "line_2 = 22\n", "")
    desk.do("undo", "one", "--yes"), desk.do("redo", "one", "--yes"), desk.do("stage", "one")
    assert desk.staged("a.py") == desk.read("a.py")
    desk.do("undo", "one", "--yes", "--uncommitted")
    assert (text_of(desk), desk.staged("a.py").decode()) == (TEXT, TEXT)


def test_an_overwrite_that_keeps_a_part_of_what_a_person_has_just_saved_owns_none_of_it(desk):
    desk.begin(**{"a.py": TEXT})
    agent, saved = desk.watch().agent("one"), f"{TEXT}{MINE}dropped = 1\n"
    desk.write("a.py", saved)
    desk.look()
    agent.run(f"cat > a.py <<'EOF'\n{TEXT}{MINE}EOF")
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == saved


def test_a_line_that_was_reformatted_and_changed_back_is_staged(shop):
    change(shop.agent("one"), 2)
    shop.sh("sed -i 's/ = /=/' a.py"), shop.sh("sed -i 's/=/ = /' a.py")
    shop.do("stage", "one")
    assert shop.staged("a.py") == changed(2)
    shop.agent("two").run("git stash -q").run("git stash pop -q")
    shop.sh("sed -i 's/ = /=/' a.py")
    shop.do("undo", "one", "--yes")
    assert "22" not in text_of(shop)


def test_a_file_that_a_person_and_then_an_agent_have_renamed_is_one_file(desk):
    desk.begin(**{"a.py": TEXT})
    agent = change(desk.watch().agent("one"), 1)
    desk.sh("git mv a.py m.py")
    change(agent, 3, "m.py")
    desk.agent("two").run("git mv m.py n.py")
    desk.do("stage", "one")
    assert desk.staged("n.py") == changed(1, 3)


def test_stage_names_a_deletion_in_a_file_that_git_does_not_have(shop):
    shop.save("new.py", TEXT)
    shop.agent("one").edit("new.py", "line_2 = 2\n", "")
    assert "Left out new.py: it is not in git's index" in shop.do("stage", "one").stderr


def test_a_replaced_line_comes_back_although_its_file_was_gone_for_a_while(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.watch().agent("one"), 2)
    for command in ("git stash -q", "rm a.py", "git checkout -q a.py", "git stash pop -q"):
        desk.sh(command)
    desk.do("undo", "one", "--yes")
    assert text_of(desk) == TEXT


def test_redo_brings_back_no_layout_that_a_person_has_taken_back(desk):
    narrow = "f {\n  one();\n  two();\n}\n"
    desk.begin(**{"a.js": narrow})
    desk.watch().save("a.js", narrow.replace("  ", "    "))
    desk.agent("one").edit("a.js", "    one();\n", "    one();\n    log();\n")
    desk.save("a.js", now := narrow.replace("  two", "  log();\n  two"))
    for command, text in [("undo", narrow), ("redo", now)] * 2:
        desk.do(command, "one", "--yes")
        assert text_of(desk, "a.js") == text


def test_a_copy_of_an_ignored_file_is_not_staged(desk):
    desk.begin(**{"a.py": TEXT, ".gitignore": ".env\n"})
    desk.watch().write(".env", "PASSWORD=of-our-database\n")
    desk.agent("one").run("cp .env .env.bak").run("cat .env > b.txt").run("sed 's/=.*/=/' .env > example")
    assert "of-our-database" not in desk.do("diff", "one", "--patch").stdout
    assert "a copy of .env, which git ignores" in desk.do("stage", "one").stderr
    assert desk.git("diff", "--cached", "--name-only") == "example"
    desk.agent("two").run("echo PORT=3000 > c.txt && cp c.txt .env")
    desk.do("stage", "two")
    assert desk.staged("c.txt") == b"PORT=3000\n"


@pytest.mark.parametrize("afterwards", ["rm .env", "echo OTHER=values-altogether > .env"])
@pytest.mark.parametrize("command", ["cp .env b.txt", "cat .env > b.txt"])
def test_a_copy_of_an_ignored_file_is_not_staged_once_that_is_gone(desk, command, afterwards):
    desk.begin(**{"a.py": TEXT, ".gitignore": ".env\n*.tmp\n"})
    desk.watch().write(".env", "PASSWORD=of-our-database\n")
    desk.agent("one").run(command).run("echo its own words > c.tmp && mv c.tmp c.txt")
    desk.agent("two").run(afterwards)
    assert "a copy of .env, which git ignores" in desk.do("stage", "one").stderr
    assert desk.git("diff", "--cached", "--name-only") == "c.txt"
