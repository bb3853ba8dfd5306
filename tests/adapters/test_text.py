"""The small parsers of text: tags, patches, diffs, paths and damaged JSON."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import PROJECT
from touchlog_adapters import Registry, diffs, jsontext
from touchlog_adapters.agents.codex.scripts import commands_in
from touchlog_adapters.applying import applied
from touchlog_adapters.patches import patch_touches
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import TagStripper

STRIPPER = TagStripper(["a", "b-c"])


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("x<a>1\n2</a>y", "xy"),
        ('<a k="v">1</a> y <b-c/>', "y"),
        ("<a>1<a>2</a>3<b-c>4</b-c></a>y", "y"),
        ("<a>never closed", "<a>never closed"),
        ("<ab>mine</ab></a>", "<ab>mine</ab></a>"),
        ("what is `<a>x</a>`?", "what is `<a>x</a>`?"),
        ("run `ls`<a>x</a>", "run `ls`"),
    ],
)
def test_tags(text, kept):
    assert STRIPPER.strip(text) == kept


@pytest.mark.parametrize(
    "piece", ["<system-reminder>", "<system-reminder ", "</x>", "# AGENTS.md instructions for ", " "]
)
def test_a_flood_of_openers_is_left_alone(piece):
    """At this size, quadratic matching would not finish."""
    text = "x" + piece * (400_000 // len(piece)) + "x"
    assert all(adapter.strip_tags(text) == text for adapter in Registry())


@given(soup("<a>", "</a>", "<b-c>", "</b-c>", "<a/>", "<a ", "`"))
def test_stripping_only_ever_removes(text):
    rest = iter(text)
    assert all(character in rest for character in STRIPPER.strip(text))


def test_a_header_among_a_patchs_context_names_no_file():
    patch = "*** Begin Patch\r\n*** Update File: doc.md\r\n@@\r\n *** Delete File: a\r\n+new\r\n*** End Patch"
    assert [(t.op, t.path) for t in patch_touches(patch, "/p")] == [("modify", "/p/doc.md")]


@given(
    soup("*** Add File: ", "*** Update File: ", "*** Move to: ", "*** End Patch", "\n", "@@", "+", "..", "/")
)
def test_any_patch_gives_absolute_paths_and_well_formed_diffs(patch):
    for touch in patch_touches(patch, "/p"):
        assert absolute(touch.path) == touch.path
        assert touch.diff is None or (touch.diff.startswith("@@") and touch.diff.endswith("\n"))


@given(soup("a\n", "b\n", "+\n", "\u2028"), soup("a\n", "b\n", "-\n"))
def test_a_replacement_holds_both_versions(old, new):
    lines = diffs.lines_of(diffs.replacement(old, new))[1:]
    assert [line[1:] for line in lines if line[0] != "+"] == diffs.lines_of(old)
    assert [line[1:] for line in lines if line[0] != "-"] == diffs.lines_of(new)


@pytest.mark.parametrize("length", [600, 12_000])
def test_one_changed_line_among_many_that_repeat_is_the_only_change(length):
    lines = [f"{n % 10}\n" for n in range(length)]
    before, after = "".join(lines), "".join([*lines[:303], "new\n", *lines[304:]])
    assert diffs.between(before, after) == "@@ -301,7 +301,7 @@\n 0\n 1\n 2\n-3\n+new\n 4\n 5\n 6\n"
    assert diffs.count(diffs.replacement(before, after)) == (1, 1)


@given(
    st.sampled_from([0, 250]), soup("a\n", "b\n", "@@ -1\n"), soup("a\n", "b\n"), st.sampled_from([0, 2, 250])
)
def test_the_diff_of_two_versions_turns_one_into_the_other(head, old, new, tail):
    before, after = ("a\n" * head + f"{middle}\n" + "b\n" * tail for middle in (old, new))
    exact = diffs.exact_hunks(diffs.between(before, after))
    assert applied(before, exact.edits if exact else ()) == after


@pytest.mark.parametrize(
    ("path", "cwd", "full"),
    [
        ("a/../b/./c/", "/p", "/p/b/c"),
        ("//a", None, "/a"),
        ("a", None, None),
        ("file:///a%20b", None, "/a b"),
        ("file://[", None, "/"),
        ("src\\a.py", "C:\\p", "C:/p/src/a.py"),
        ("a\0", "/p", None),
        (7, "/p", None),
    ],
)
def test_paths(path, cwd, full):
    assert absolute(path, cwd) == full


@pytest.mark.parametrize(
    ("line", "records", "lost"),
    [
        (b'\xef\xbb\xbf\0\0{"a":1}\0\r\n', [{"a": 1}], False),
        (b'{"a":1}{"a":2}\n', [{"a": 1}, {"a": 2}], False),
        (b'{"a":"\\ud83d \xff","b":NaN}\n', [{"a": "\ufffd \ufffd", "b": None}], False),
        (
            b'{"type":"x","d":{"type":"y"},"t":"cu{"type":"z","timestamp":1}\n',
            [{"type": "z", "timestamp": 1}],
            True,
        ),
        (b'{"type":"x","d":{"type":"inner"}\n', [], True),
        (b"\n", [], False),
        (b"[1]\n", [], True),
    ],
)
def test_salvage(line, records, lost):
    found, was_lost = jsontext.salvage(line)
    assert ([json.loads(record) for record in found], was_lost) == (records, lost)


@given(
    soup(
        "tools.exec_command(",
        "{cmd:",
        "}",
        ")",
        '"',
        "'",
        "`",
        "\\",
        "\\u12",
        "\\ud83d",
        "/*",
        ",",
        "\0",
        "rm a",
    )
)
def test_any_script_gives_only_storable_commands(script):
    for arguments, _ in commands_in(script, "Script completed", None):
        assert json.loads(json.dumps(arguments, ensure_ascii=False).encode()) == arguments


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 ships, matches `(?:…)*+` wrongly; `(?>(?:…)*)` is safe."""
    sources = [path for folder in ("adapters", "daemon") for path in (PROJECT / folder).rglob("*.py")]
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert sources
    assert [path.name for path in sources if possessive.search(path.read_text(encoding="utf-8"))] == []


@given(st.dictionaries(soup("{", "}", '"', "a"), st.lists(soup("]", "}", '"', "\\", "\n", "é")), min_size=1))
def test_a_value_in_many_lines_is_worth_decoding_only_at_its_last(value):
    text = re.sub(r"\\.", lambda escape: escape[0].replace("\\n", "\n"), json.dumps(value, indent=1))
    lines, nesting = f"{text}\n{{}}\n".encode().splitlines(keepends=True), jsontext.Nesting()
    assert [n for n, line in enumerate(lines) if nesting.ends_in(line)] == [len(lines) - 2]
