import os

import pytest

from touchlog.history import blame

A, B = "claude-1", "codex-1"
CART = "def total(items):\n    net = sum(items)\n    return net\n"


def authors(project, name="cart.py", text=None):
    if text is not None:
        project.write(name, text)
    project.home.scan()
    return [line["agent_session_id"] for line in project.home.json("blame", project.path / name)]


def test_each_line_names_its_session_and_prompt(project, hide_git):
    hide_git()
    project.claude().prompt("Add a cart").write("cart.py", CART).save()
    project.codex(1).prompt("Round it").edit("cart.py", "    return net", "    return round(net)").save()
    assert authors(project, text="import os\n" + CART.replace("return net", "return round(net)")) == [
        None,
        A,
        A,
        B,
    ]
    mine, first, _, last = project.home.json("blame", "cart.py")
    assert {name for name, value in mine.items() if value is not None} == {"line", "text"}
    assert mine.keys() == first.keys()
    assert (first["line"], first["agent"], first["prompt"]) == (2, "claude-code", "Add a cart")
    sql = "SELECT text FROM messages WHERE session_id = ? AND seq = ?"
    assert project.home.sql(sql, last["prompt_session_id"], last["prompt_seq"]) == ["Round it"]


def test_context_is_not_credited(project):
    project.claude().prompt("go").edit("cart.py", "sum(items)", "sum(items, 0)", before=CART).save()
    assert authors(project, text=CART.replace("sum(items)", "sum(items, 0)")) == [None, A, None]


@pytest.mark.parametrize("now", ["x = 25", "x = 2  # checked"])
def test_a_line_that_a_person_changed_afterwards_is_theirs(project, now):
    project.codex().prompt("go").write("cart.py", "first = 0\nx = 1\n").save()
    project.claude(1).prompt("go").edit("cart.py", "x = 1", "x = 2").save()
    assert authors(project, text=f"first = 0\n{now}\n") == [B, None]


def test_a_replacement_within_a_line_credits_the_line(project):
    project.claude().prompt("go").edit("cart.py", "libary", "library").save()
    assert authors(project, text="# Shop\nA tiny library.\n") == [None, A]
    assert project.home.json("blame", "cart.py")[1]["confidence"] == "likely"


def test_an_empty_line_that_is_gone_does_not_claim_the_next(project):
    project.claude().prompt("go").edit("cart.py", "pass\n", "total = 0\n\n").save()
    assert authors(project, text="total = 0\nmine = 1\n") == [A, None]


def test_a_replacement_that_fits_two_places_credits_neither(project):
    project.claude().prompt("go").edit("cart.py", "return 1", "return None").save()
    assert authors(project, text="def a():\n    return None\ndef b():\n    return None\n") == [None] * 4


def test_a_persons_twin_of_a_line_that_they_took_back_is_theirs(project):
    before = "def a():\n    work()\n    rest()\n" + "".join(f"n{n} = {n}\n" for n in range(30))
    before += "def b():\n    return None\n"
    project.claude().prompt("go").edit("cart.py", "    rest()", "    rest()\n    return None", before).save()
    assert set(authors(project, text=before)) == {None}


def test_lines_are_found_around_what_a_person_put_between_them(project):
    added = "def fee(order):\n    rate = lookup(order.country)\n    return order.net * rate\n"
    project.claude().prompt("go").edit("cart.py", "    return net\n", f"    return net\n{added}", CART).save()
    now = CART + added.replace("    return", "    assert rate\n    return")
    assert authors(project, text=now) == [None, None, None, A, A, None, A]


def test_a_block_that_a_person_moved_keeps_its_author(project):
    other = "def fee(order):\n    return 1\n"
    project.claude().prompt("go").write("cart.py", CART + other).save()
    assert authors(project, text=other + "mine = 1\n" + CART) == [A, A, None, A, A, A]


def test_a_replaced_function_keeps_only_the_brace_that_did_not_change(project):
    project.claude().prompt("go").write("a.c", "int a() {\n\n  one();\n}\nint b() {\n  two();\n}\n").save()
    now = "int a() {\n\n  one();\n}\nint mine() {\n\n  three();\n}\n"
    assert authors(project, "a.c", now) == [A] * 4 + [None] * 3 + [A]


def test_a_revert_gives_the_line_back_to_its_first_author(project):
    project.codex().prompt("go").write("cart.py", CART).save()
    project.claude(1).prompt("go").edit("cart.py", "sum(items)", "max(items)", before=CART).save()
    assert authors(project, text=CART) == [B, B, B]


def test_a_line_that_an_agent_changed_and_changed_back_stays_with_its_author(project):
    project.claude().prompt("go").write("cart.py", "a = 0\nx = 1\n").save()
    project.codex(1).prompt("go").edit("cart.py", "x = 1", "x = 2").edit("cart.py", "x = 2", "x = 1").save()
    assert authors(project, text="a = 0\nx = 1\n") == [A, A]


@pytest.mark.parametrize("how", ["heredoc", "add file", "delete and add", "remove and add each line"])
def test_an_overwrite_leaves_unchanged_lines_to_their_author(project, how):
    project.claude().prompt("go").write("cart.py", CART).save()
    now, codex = CART + "print(total([]))\n", project.codex(1).prompt("go")
    if how == "heredoc":
        codex.bash(f"cat > cart.py <<'EOF'\n{now}EOF")
    elif how == "remove and add each line":
        codex.edit("cart.py", CART, now)
    else:
        if how == "delete and add":
            codex.patch("*** Delete File: cart.py")
        codex.write("cart.py", now)
    codex.save()
    assert authors(project, text=now) == [A, A, A, B]


def test_a_file_made_anew_owes_nothing_to_the_one_that_was_removed(project):
    project.claude().prompt("go").write("cart.py", CART).bash("rm cart.py").save()
    project.codex(1).prompt("go").write("cart.py", CART).save()
    assert authors(project, text=CART) == [B, B, B]


def test_an_overwrite_does_not_take_the_lines_that_its_session_had_read(project):
    now, claude = CART + "print(total([]))\n", project.claude().prompt("go")
    numbered = "".join(f"{n:6}\t{line}\n" for n, line in enumerate(CART.splitlines(), 1))
    claude.call("Read", file_path=claude.full("cart.py")).result(numbered)
    claude.bash(f"cat > cart.py <<'EOF'\n{now}EOF").save()
    assert authors(project, text=now) == [None, None, None, A]


def test_an_overwrite_does_not_take_the_lines_that_were_committed(repository):
    repository.write("cart.py", CART)
    repository.commit(0)
    now = CART + "print(total([]))\n"
    repository.claude(1).prompt("go").bash(f"cat > cart.py <<'EOF'\n{now}EOF").save()
    repository.write("cart.py", now)
    repository.commit(2)
    marker = repository.booby_trap()
    assert authors(repository) == [None, None, None, A]
    assert not marker.exists()


def test_an_overwrite_of_text_that_is_nowhere_recorded_gets_no_credit(project):
    claude = project.claude().prompt("go")
    claude.call("Write", file_path=claude.full("cart.py"), content=CART).result("The file has been updated.")
    claude.save()
    assert authors(project, text=CART) == [None] * 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import cart\ncart.total()", ['"source": "import cart\\ncart.total()"']),
        (["import cart\n", "cart.total()"], ['"cart.total()"']),
    ],
)
def test_a_notebooks_cell_is_found_in_its_json(project, source, expected):
    claude = project.claude().prompt("go")
    claude.call("NotebookEdit", notebook_path=claude.full("a.ipynb"), new_source="import cart\ncart.total()")
    claude.result("Updated cell", {"old_source": "import cart\nprint()"}).save()
    authors(project, "a.ipynb", {"cells": [{"cell_type": "code", "source": source}]})
    assert [
        line["text"].strip() for line in project.home.json("blame", "a.ipynb") if line["agent"]
    ] == expected


def test_an_append_is_the_last_of_equal_lines(project):
    project.claude().prompt("go").bash("echo build >> .gitignore").save()
    assert authors(project, ".gitignore", "build\ndist\nbuild\n") == [None, None, A]


def test_it_follows_renames_of_the_file_and_of_its_folder(project):
    project.claude().prompt("go").write("old/a.py", CART).bash("mv old/a.py old/b.py").bash(
        "mv old new"
    ).save()
    project.codex(1).prompt("go").write("old/a.py", CART).save()
    assert authors(project, "new/b.py", CART) == [A, A, A]
    assert authors(project, "old/a.py", CART) == [B, B, B]


def test_it_follows_a_rename_that_another_session_took_back(project):
    project.claude().prompt("go").write("cart.py", CART).bash("mv cart.py basket.py").save()
    project.codex(1).prompt("go").bash("mv basket.py cart.py").save()
    assert authors(project, text=CART) == [A, A, A]


def test_it_follows_a_rename_by_hand_but_not_a_copy(project):
    project.claude().prompt("go").write("cart.py", CART).save()
    original = project.write("cart.py", CART)
    assert authors(project, "lib/basket.py", CART) == [None] * 3
    original.unlink()
    assert authors(project, "lib/basket.py") == [A] * 3
    assert authors(project, "other.py", "def total(items):\n    pass\n") == [None] * 2


def test_it_follows_symlinks_and_work_merged_from_another_work_tree(repository):
    other = repository.worktree("topic")
    other.claude().prompt("go").write("cart.py", CART).save()
    (repository.path / "link.py").symlink_to(repository.write("cart.py", CART))
    assert authors(repository) == authors(repository, "link.py") == [A, A, A]


def test_line_endings_and_tabs_do_not_matter(project):
    project.claude().prompt("go").edit("a.go", "old()", "new()", before="func a() {\n  old()\n}\n").save()
    assert authors(project, "a.go", "\ufefffunc a() {\r\n\tnew()\r\n}\r\n") == [None, A, None]


def test_a_subagent_without_a_prompt_shows_its_parents(project):
    project.claude().prompt("Delegate").call("Task", description="cart").save()
    project.claude(1, agent_id="a1").write("cart.py", CART).save()
    authors(project, text=CART)
    line = project.home.json("blame", "cart.py")[0]
    assert line["prompt"] == "Delegate"
    assert line["prompt_session_id"] != line["session_id"]


def test_a_long_file_of_repeated_lines_is_aligned(project):
    lines = [f"row = {n % 7}\n" for n in range(2000)]
    project.claude().prompt("go").write("cart.py", "".join(lines)).save()
    found = authors(project, text="".join(["top\n", *lines, "end\n"]))
    assert (found[0], found[-1]) == (None, None)
    assert found.count(A) > 1980


@pytest.mark.parametrize(
    ("span", "lines"),
    [("2", [2]), ("2,3", [2, 3]), ("1,+2", [1, 2]), ("2,", [2, 3]), (",1", [1]), ("3,9", [3])],
)
def test_a_range_picks_lines(project, span, lines):
    project.write("cart.py", CART)
    assert [line["line"] for line in project.home.json("blame", "cart.py", "-L", span)] == lines


@pytest.mark.parametrize("span", ["0", "3,2", "x", "9", ","])
def test_a_wrong_range_is_a_usage_error(project, span):
    project.write("cart.py", CART)
    assert project.home.cli("blame", "cart.py", "-L", span).returncode == 2


def test_a_file_that_no_agent_touched_gets_a_plain_answer(project):
    project.claude().prompt("go").write("other.py").save()
    authors(project, text=CART)
    done = project.home.cli("blame", "cart.py")
    assert (done.returncode, done.stdout) == (0, "")
    assert "No agent is known" in done.stderr


def test_what_is_not_a_text_file_is_refused_in_one_line(project):
    project.write("image", b"\x89PNG\0")
    project.write("huge", b"x" * (blame.MAX_BYTES + 1))
    os.mkfifo(project.path / "pipe")
    causes = {"image": "binary", "huge": "larger", "pipe": "regular", ".": "regular", "gone": "not exist"}
    for name, cause in causes.items():
        done = project.home.cli("blame", name)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cause in done.stderr


def test_the_listing_shows_prompts_and_no_control_characters(project):
    text = "title = '\x1b]0;x\x07'\n"
    project.claude().prompt("Set \x1b[2J the title").write("cart.py", text).save()
    authors(project, text=text)
    shown = project.home.cli("blame", "cart.py").stdout
    assert shown.startswith("[1] claude-code  1  title = ")
    assert "the title" in shown
    assert "\x1b" not in shown
