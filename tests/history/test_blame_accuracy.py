"""Blame against the truth of the real agents' recordings."""

import difflib
import json
import os
import shutil
from collections import Counter

from tests.history.conftest import lay_empty_store
from touchlog.history.blame import blame_lines
from touchlog.history.files import Histories
from touchlog.history.folders import Folders
from touchlog.ingest.once import scan_once
from touchlog.lines.text import File
from touchlog.repos.checkout import Checkout
from touchlog.store.opening import reading
from touchlog_adapters import diffs


def authors_of(db, path, text):
    """The recorded folder is gone, so the file's last text is given."""
    root = next(cwd for (cwd,) in db.execute("SELECT cwd FROM sessions ORDER BY length(cwd)") if cwd)
    checkout, name = Checkout(root, is_git=False), os.path.relpath(path, root)
    checkout.on_disk = lambda asked: File(name, text) if asked == name else None
    histories = Histories(db, checkout, Folders(db, checkout), [name])
    file = histories.at(name)
    lines = blame_lines(db, histories.woven(file, lambda _: True)) if file else []
    return [line.touch and line.touch.agent_session_id for line in lines] or [None] * (text.count("\n") + 1)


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
        authors = authors_of(db, path, text)
        by_tool = own and all(touch["via"] == "tool" for touch in own)
        for n, line in enumerate(lines):
            author = authors[n]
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
