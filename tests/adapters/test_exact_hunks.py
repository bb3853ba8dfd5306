"""Unified diffs and patches, read to the byte."""

import random
import subprocess

import pytest

from touchlog_adapters import diffs
from touchlog_adapters.events import Edit, ExactText
from touchlog_adapters.patches import patch_touches


def applied(text, exact):
    for edit in exact.edits:
        start = sum(len(line) + 1 for line in text.split("\n")[: edit.line - 1])
        assert text.startswith(edit.old, start)
        text = text[:start] + edit.new + text[start + len(edit.old) :]
    return text


@pytest.mark.parametrize("context", [0, 3])
def test_the_hunks_of_gits_diffs_give_the_new_file(tmp_path, context):
    chance = random.Random(context)
    pieces = ["a\n", "b\r\n", "\n", "\tc \n", "-- d\n", "@@ -1 +1 @@\n", "\\ e\n", "f\u2028g\n"]
    for _ in range(25):
        before, after = ("".join(chance.choices(pieces, k=20)) + chance.choice(["", "z"]) for _ in "ab")
        (tmp_path / "a").write_bytes(before.encode())
        (tmp_path / "b").write_bytes(after.encode())
        argv = ["git", "diff", "--no-index", f"-U{context}", "a", "b"]
        diff = subprocess.run(argv, cwd=tmp_path, capture_output=True, check=False).stdout.decode()
        assert applied(before, diffs.exact_hunks(diff)) == after


@pytest.mark.parametrize(
    "diff", ["", "@@\n-a\n+b\n", "@@ -1,2 +1,2 @@\n-a\n+b\n", "@@ -1 +1 @@\n-a\n+b\n[cut]\n"]
)
def test_a_diff_that_was_cut_or_has_no_places_is_not_exact(diff):
    assert diffs.exact_hunks(diff) is None


@pytest.mark.parametrize(
    ("body", "exact"),
    [
        ("*** Add File: a\n+\tx \n+\n", ExactText(after="\tx \n\n")),
        (
            "*** Update File: a\n@@ class A\n@@ def f\n x\n\n-y\n+z\n@@\n+last\n*** End of File\n",
            ExactText(edits=(Edit("x\n\ny\n", "x\n\nz\n", "lines"), Edit("", "last\n", "end"))),
        ),
        ("*** Update File: a\n*** Move to: b\n-x\n+y\n", ExactText(edits=(Edit("x\n", "y\n", "lines"),))),
        ("*** Update File: a\n@@ def f\n+somewhere\n", None),
        ("*** Update File: a\r\n@@\r\n-x\r\n+y\r\n", None),
        ("*** Delete File: a\n", None),
    ],
)
def test_a_patch_is_exact_where_agents_agree_on_its_meaning(body, exact):
    [touch] = patch_touches(f"*** Begin Patch\n{body}*** End Patch", "/p")
    assert touch.exact == exact
