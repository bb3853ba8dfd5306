"""Blame against the truth: of the real agents' recordings, and of generated histories."""

import difflib
import json
import os
import shutil
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.provenance.conftest import lay_empty_store
from touchlog.ingest.once import scan_once
from touchlog.provenance.blame import claims_to
from touchlog.provenance.committed import Committed
from touchlog.provenance.history import history_of
from touchlog.provenance.unwinding import unwind
from touchlog.store.changes import Change
from touchlog.store.connection import reading
from touchlog.store.touches import touches_by_id
from touchlog_adapters import diffs


def new_lines(before, after):
    blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return set(range(len(after))) - {block.b + n for block in blocks for n in range(block.size)}


def judge(db, expected, counts, faults):
    touches = [t | {"session": s["agent_session_id"]} for s in expected["sessions"] for t in s["touches"]]
    for path, text in expected["files_after"].items():
        own = [touch for touch in touches if touch["path"] == path]
        source = next((touch["from"] for touch in own if "from" in touch), path)
        lines = diffs.lines_of(text)
        new = new_lines(diffs.lines_of(expected["files_before"].get(source, "")), lines)
        writers = {touch["session"] for touch in touches if touch["path"] in (path, source)}
        history = history_of(db, path)
        claims = claims_to(db, lines, history, Committed(path, lines, history), history)
        authors = {t.id: t for t in touches_by_id(db, {claim.change.id for claim in claims.values()})}
        by_tool = own and all(touch["via"] == "tool" for touch in own)
        for n, line in enumerate(lines):
            author = authors[claims[n].change.id].agent_session_id if n in claims else None
            is_right = n in new and author in writers
            is_wanted = bool(by_tool and n in new)
            counts.update(wanted=is_wanted, found=is_wanted and is_right)
            counts.update(credited=author is not None, wrong=author is not None and not is_right)
            if (is_wanted or author) and not is_right:
                faults.append(f"{expected['agent']} {path}:{n + 1} {line!r} credited to {author}")


def test_the_recordings(cases, home, monkeypatch):
    """At least 95% of the lines that edit tools wrote are found, and at most 1% of the credits are wrong."""
    counts, faults = Counter(), []
    for number, file in enumerate(sorted(cases.glob("*/*/expected.json"))):
        expected = json.loads(file.read_text())
        if expected.get("files_after"):
            copy = shutil.copytree(
                file.parent / "home", home.path / str(number), copy_function=shutil.copyfile
            )
            for folder, _, _ in os.walk(copy):  # the originals may be read-only
                os.chmod(folder, 0o700)
            monkeypatch.setenv("HOME", str(copy))
            lay_empty_store(home)
            scan_once(home.store, [])
            with reading() as db:
                judge(db, expected, counts, faults)
    print(dict(counts), *faults, sep="\n")
    assert counts["found"] >= 0.95 * counts["wanted"] > 0
    assert counts["wrong"] <= 0.01 * counts["credited"]


STEP = st.tuples(
    st.sampled_from(["person", "diff", "excerpt"]), st.integers(0, 60), st.integers(0, 3), st.integers(0, 4)
)


@settings(max_examples=100)
@given(st.lists(STEP, max_size=12))
def test_no_history_credits_a_line_to_anyone_but_its_author(steps):
    """And without a person's edits, which can leave too little of a change, every line is found."""
    lines = [(f"original_{n} = {n}", None) for n in range(20)]
    changes = []
    for number, (editor, place, removed, added) in enumerate(steps):
        start, before = place % (len(lines) + 1), [text for text, _ in lines]
        author = None if editor == "person" else number
        lines[start : start + removed] = [(f"value_{number}_{n} = 0", author) for n in range(added)]
        after = [text for text, _ in lines]
        if editor == "diff":
            changes.append({"id": number, "diff": diffs.between("\n".join(before), "\n".join(after))})
        elif editor == "excerpt":
            first = max(start - 1, 0)
            old, new = before[first : start + removed + 1], after[first : start + added + 1]
            changes.append({"id": number, "diff": diffs.replacement("\n".join(old), "\n".join(new))})
    changes = [
        Change(c["id"], 0, "/a.py", "modify", None, "confirmed", "s", 0, 0, 0, diff=c["diff"])
        for c in changes
    ]
    claims = unwind([text for text, _ in lines], changes[::-1], Committed("/a.py", [], []))
    found = {n: claim.change.id for n, claim in claims.items()}
    truth = {n: author for n, (_, author) in enumerate(lines) if author is not None}
    assert found.items() <= truth.items()
    assert found == truth or any(editor == "person" for editor, *_ in steps)
