"""A person's text that passes through an agent's hands stays theirs, and an agent's stays the agent's."""

import sqlite3
from contextlib import closing

import pytest

from tests.history.test_blame import A, B, authors
from touchlog_adapters import diffs

PAY = "def charge(card, amount):\n    fee = amount * RATE\n    return gateway.send(card, amount + fee)\n"
REFUND = "def refund(card, amount):\n    return gateway.send(card, -amount)\n"
THEIRS = [None] * 3 + [A] * 2


def heredoc(name, text):
    return f"cat > {name} <<'EOF'\n{text}EOF"


def read(claude, name, text):
    numbered = "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1))
    return claude.call("Read", file_path=claude.full(name)).result(numbered)


def committed_lines(repository):
    rows = repository.home.json("commit")
    return {file["path"]: file["ranges"] for row in rows for file in row["files"] if file["ranges"]}


@pytest.fixture(params=["committed", "read"])
def known(request, repository):
    """A person's a.py, and a session to which either git or its own reading shows that text."""
    repository.write("a.py", PAY)
    claude = repository.claude(1).prompt("go")
    if request.param == "committed":
        repository.commit(0)
    else:
        read(claude, "a.py", PAY)
    return claude


@pytest.mark.parametrize("how", ["rename and overwrite", "write and remove", "remove and write"])
def test_text_that_an_agent_carries_to_a_new_name_stays_the_persons(repository, known, how):
    if how == "rename and overwrite":
        known.bash("git mv a.py b.py").bash(heredoc("b.py", PAY + REFUND))
    elif how == "write and remove":
        known.write("b.py", PAY + REFUND).bash("rm a.py")
    else:
        known.bash("rm a.py").write("b.py", PAY + REFUND)
    known.save()
    (repository.path / "a.py").unlink()
    assert authors(repository, "b.py", PAY + REFUND) == THEIRS
    repository.commit(5)
    assert authors(repository, "b.py") == THEIRS
    assert committed_lines(repository) == {"b.py": [[4, 5]]}


def test_a_new_file_that_is_moved_over_the_old_one_takes_only_its_new_lines(repository, known):
    known.write("a.new", PAY + REFUND).bash("mv a.new a.py").save()
    assert authors(repository, "a.py", PAY + REFUND) == THEIRS
    repository.commit(5)
    assert committed_lines(repository) == {"a.py": [[4, 5]]}


def test_a_long_file_is_the_persons_though_only_the_ends_of_its_reading_are_stored(project):
    long = "".join(f"setting_{n} = compute({n})\n" for n in range(300))
    read(project.claude().prompt("go"), "a.py", long).write("b.py", long + REFUND).bash("rm a.py").save()
    assert authors(project, "b.py", long + REFUND) == [None] * 300 + [A] * 2


def test_an_overwrite_after_a_rename_gets_nothing_if_the_old_text_is_unknown(project):
    project.claude().prompt("go").bash("mv a.py b.py").bash(heredoc("b.py", PAY + REFUND)).save()
    assert set(authors(project, "b.py", PAY + REFUND)) == {None}


def test_another_agents_text_keeps_its_author_when_it_is_carried(project):
    project.codex().prompt("go").write("a.py", PAY).save()
    project.claude(1).prompt("go").write("b.py", PAY + REFUND).bash("rm a.py").save()
    assert authors(project, "b.py", PAY + REFUND) == [B] * 3 + [A] * 2


def test_reading_a_namesake_in_another_project_costs_no_credit(project):
    read(project.claude().prompt("go"), "/work/other/a.py", PAY).write("a.py", PAY).save()
    assert authors(project, "a.py", PAY) == [A] * 3


@pytest.mark.parametrize("session", [A, "claude-2"])
@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("git checkout -- a.py", True),
        ("git restore .", True),
        ("git reset --hard", True),
        ("git add a.py && git reset --hard", True),
        ("git checkout -- README", False),
        ("git clean -fd", False),
        ("git stash", False),
        ("git checkout -b topic", False),
    ],
)
def test_lines_that_were_thrown_away_are_the_persons_when_they_type_them(
    repository, command, is_lost, session
):
    repository.write("a.py", PAY)
    repository.commit(0)
    claude = repository.claude(1).prompt("go").bash(f"cat >> a.py <<'EOF'\n{REFUND}EOF").save()
    (claude if session == A else repository.claude(2, session).prompt("undo")).bash(command).save()
    assert authors(repository, "a.py", PAY + REFUND) == ([None] * 5 if is_lost else THEIRS)
    repository.commit(5)
    assert committed_lines(repository) == ({} if is_lost else {"a.py": [[4, 5]]})


def test_work_that_was_committed_or_staged_outlives_a_checkout(repository):
    repository.claude(1).prompt("go").write("a.py", PAY).save()
    repository.write("a.py", PAY)
    repository.commit(2)
    codex = repository.codex(3).prompt("go").bash(f"cat >> a.py <<'EOF'\n{REFUND}EOF")
    codex.bash("git add a.py").bash("git checkout -- a.py").save()
    assert authors(repository, "a.py", PAY + REFUND) == [A] * 3 + [B] * 2


def test_a_move_into_a_folder_is_followed(repository):
    repository.claude().prompt("go").write("pay.py", PAY).bash("git mv pay.py lib").save()
    assert authors(repository, "lib/pay.py", PAY) == [A] * 3
    assert [touch["op"] for touch in repository.home.json("who", "lib/pay.py")] == ["rename", "create"]


def test_a_formatter_that_changes_the_indent_changes_no_author(repository):
    repository.write("a.py", PAY)
    repository.commit(0)
    repository.codex(1, A).prompt("go").bash(f"cat >> a.py <<'EOF'\n{REFUND}EOF").save()
    assert authors(repository, "a.py", (PAY + REFUND).replace("    ", "  ")) == THEIRS
    repository.commit(2)
    assert committed_lines(repository) == {"a.py": [[4, 5]]}
    repository.write("a.py", (PAY + REFUND).replace("    ", "\t\t\t"))
    repository.commit(3)
    assert authors(repository, "a.py") == THEIRS
    assert committed_lines(repository) == {}


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/amount/price/g' a.py",
        "python3 - <<'EOF'\nimport pathlib\np = pathlib.Path('a.py')\n"
        "p.write_text(p.read_text().replace('amount', 'price'))\nEOF",
    ],
)
def test_a_command_that_replaces_text_gets_the_lines_that_it_changed(repository, command):
    mine = "default_price = 1\n"
    repository.write("a.py", mine + PAY)
    repository.commit(0)
    repository.claude(1).prompt("go").bash(command).save()
    assert authors(repository, "a.py", mine + PAY.replace("amount", "price")) == [None, A, A, A]
    repository.commit(2)
    assert committed_lines(repository) == {"a.py": [[2, 4]]}


def test_a_replacement_that_found_nothing_gets_nothing(repository):
    repository.write("a.py", PAY)
    repository.commit(0)
    repository.claude(1).prompt("go").bash("sed -i 's/tax_rate/vat_rate/' a.py").save()
    assert set(authors(repository, "a.py", PAY + "vat_rate = 19\n")) == {None}


def test_a_formatter_that_was_seen_on_disk_is_the_author_of_nothing(project):
    mine, theirs = "def a():\n  return {'x':1}\n", "def b():\n  return call('first', 'second')\n"
    formatted = (
        'def a():\n    return {"x": 1}\ndef b():\n    return call(\n        "first", "second",\n    )\n'
    )
    project.claude().prompt("go").bash(f"cat >> a.py <<'EOF'\n{mine}EOF").save()
    project.codex(1).prompt("go").bash("ruff format a.py").save()
    project.home.scan()
    sql = "UPDATE touch SET diff = ?, confidence = 'likely' WHERE diff IS NULL"
    with closing(sqlite3.connect(project.home.store)) as db, db:
        db.execute(sql, (diffs.between(mine + theirs, formatted),))
    assert authors(project, "a.py", formatted) == [A, A, None, None, None, None]


def test_a_renamed_file_that_git_takes_for_a_new_one_keeps_a_persons_lines(repository):
    longer = "".join(f"limit_{n} = {n}\n" for n in range(30))
    repository.write("a.py", PAY)
    repository.commit(0)
    repository.claude(1).prompt("go").bash(heredoc("a.py", PAY + longer)).bash("git mv a.py b.py").save()
    (repository.path / "a.py").unlink()
    repository.write("b.py", PAY + longer)
    repository.commit(2)
    repository.home.scan()
    assert committed_lines(repository) == {"b.py": [[4, 33]]}
