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
