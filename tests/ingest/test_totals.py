"""What a scan says that it has added."""

import os

from tests.support.transcripts import Claude


def test_copies_that_are_read_before_their_original_do_not_count_as_new(home):
    original = Claude(home, "original").prompt("Go").write("a.py")
    for _ in range(3):  # so long that the two are written in different transactions
        original.reply("Hm " * 500_000)
    copy = [record | {"sessionId": "copy", "sessionKind": "bg"} for record in original.records]
    home.write(original.path.with_name("copy.jsonl"), copy[:4])
    original.records.insert(1, original.records.pop())
    original.records.insert(1, original.records.pop())
    os.utime(original.save().path, (1e9, 1e9))
    found = home.scan()
    assert (
        (found["sessions"], found["touches"]) == (1, 1) == (len(home.json("sessions")), len(home.touches()))
    )
