"""What the journal saw a call do is listed beside what the call's record says."""

import pytest

from tests.journal.conftest import TEXT


@pytest.mark.parametrize("name", ["a.py", "new.py"])
def test_an_overwrite_that_the_record_spells_out_is_one_touch(desk, name):
    desk.begin(**{"a.py": TEXT})
    desk.watch().agent("one").run(f"cat > {name} <<'EOF'\n{TEXT}fee = 2\nEOF")
    desk.scan()
    assert [touch["relative_path"] for touch in desk.home.json("files", "one")] == [name]
    desk.do("undo", "one", "--yes")
    assert desk.git("status", "--porcelain") == ""


def test_a_seen_touch_has_counts_and_no_text_for_sync_or_export_to_carry_off(desk):
    desk.begin(**{"a.py": TEXT})
    desk.watch().save("a.py", f"{TEXT}a_persons_line = 1\n")
    desk.agent("one").run("python3 -c \"print('fee = 2', file=open('a.py', 'a'))\"")
    desk.scan()
    assert desk.home.sql("SELECT from_disk, added, diff FROM touch") == [(1, 1, None)]
    assert "a_persons_line" in desk.do("diff", "one").stdout
    assert "a_persons_line" not in desk.do("export", "one").stdout
