"""What the journal saw a call do is listed beside what the call's record says."""

from contextlib import suppress

import pytest

from tests.journal.conftest import TEXT
from touchlog.store.exact import unpacked
from touchlog.store.writing.policy import Policy


@pytest.mark.parametrize("name", ["a.py", "new.py"])
def test_an_overwrite_that_the_record_spells_out_is_one_touch(desk, name):
    desk.begin(**{"a.py": TEXT})
    desk.watch().agent("one").run(f"cat > {name} <<'EOF'\n{TEXT}fee = 2\nEOF")
    desk.scan()
    assert [touch["relative_path"] for touch in desk.home.json("files", "one")] == [name]
    desk.do("undo", "one", "--yes")
    assert desk.git("status", "--porcelain") == ""


def test_no_text_of_the_journal_gets_into_a_touch_or_any_other_table(shop, program):
    """Sync and export carry those off. There is a call here for each way in which a version meets a touch."""
    program("silent", 'echo "$1" >> b.py'), program("black", "sed -i 's/(item)/( item )/' a.py")
    shop.policy = Policy(observe=True)
    for name in ("a.py", "b.py"):
        shop.save(name, f"{TEXT}a_persons_line(item)\n")
    agent = shop.agent("one").run("python3 -c \"print('fee = 2', file=open('a.py', 'a'))\"")
    agent.run("black .").run("rev a.py | rev > c.py").run("silent 1").run("git checkout -- a.py")
    shop.do("claim", "one", "b.py", "--yes")
    assert shop.home.sql("SELECT from_disk, diff FROM touch") == [(1, None)] * 5
    assert "a_persons_line" in shop.do("diff", "one").stdout
    assert "a_persons_line" not in shop.do("export", "one").stdout
    for table in shop.home.sql("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        values = [value for row in shop.keeper._db.execute(f"SELECT * FROM {table}") for value in row]
        assert any("a_persons_line" in text_in(value) for value in values) == (table == "version_text")


def text_in(value):
    with suppress(Exception):
        return str(unpacked(value))
    return str(value)
