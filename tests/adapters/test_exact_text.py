"""Old and new text to the byte. The records are shaped as the real agents wrote them for such files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.adapters import copilot_files as copilot
from tests.adapters import cursor_files as cursor
from tests.adapters import gemini_files as gemini
from tests.adapters import opencode_builder as opencode
from tests.support.parsing import exact_texts
from tests.support.transcripts import Claude, Codex, structured_patch
from touchlog_adapters.applying import applied
from touchlog_adapters.events import Edit, ExactText

TABBED = "if x {\n\ty()\n\tz()\n}\n"


def edits(*made, before=None):
    return ExactText(before, None, made)


def claude_edit(home, before, after, old, new, has_file=True, matched=None, **arguments):
    chat = Claude(home).call("Edit", file_path="/work/shop/a", old_string=old, new_string=new, **arguments)
    hunks = structured_patch(before.replace("\t", "  "), after.replace("\t", "  "))
    details = {"oldString": matched or old, "originalFile": before if has_file else None}
    chat.result("The file has been updated.", details | {"structuredPatch": hunks}).save()
    [exact] = exact_texts("claude-code", chat.path)
    return exact


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "old", "new", "arguments"),
    [
        (TABBED, "if x {\n\ty()\n\tw()\n\t\tv()\n}\n", "\tz()", "\tw()\n\t\tv()", {}),
        (TABBED, "if x {\n\tz()\n}\n", "\ty()", "", {}),
        (TABBED, "if x {\n\t()\n\tz()\n}\n", "y", "", {}),
        (TABBED, "if x {\n\ty[]\n\tz[]\n}\n", "()", "[]", {"replace_all": True}),
        ("a\nb\na\n", "b\nb\nb\n", "a", "b", {"replace_all": True}),
    ],
)
def test_a_claude_code_edit_gives_the_file_that_it_left(home, before, after, old, new, arguments, has_file):
    exact = claude_edit(home, before, after, old, new, has_file, **arguments)
    assert exact.before == (before if has_file else None)
    assert applied(before, exact.edits) == after


def test_an_edit_of_a_large_file_says_where_it_was_made(home):
    exact = claude_edit(home, TABBED, TABBED.replace("z()", "y()"), "z()", "y()", has_file=False)
    assert exact == edits(Edit("z()", "y()", "once", 3))


@pytest.mark.parametrize("indent", ["", "\t"])
def test_quotes_that_claude_code_curled_are_taken_from_its_hunks_or_not_at_all(home, indent):
    before, after = f"{indent}“a”\n", f"{indent}“b”\n"
    exact = claude_edit(home, before, after, '"a"', '"b"', matched="“a”")
    assert exact == (None if indent else edits(Edit(before, after, "lines", 1), before=before))


def test_claude_codes_other_edits(home):
    chat = Claude(home).call("Write", file_path="/w/a", content="a\r\n\tb")
    chat.result("File created successfully")
    chat.call("Write", file_path="/w/b", content="2\n")
    chat.result(
        "", {"type": "update", "originalFile": "\ufeff1", "content": "\ufeff2\n", "structuredPatch": []}
    )
    chat.call("NotebookEdit", notebook_path="/w/n", new_source="x")
    chat.result("", {"original_file": "{}", "updated_file": "{x}"})
    chat.call("Edit", file_path="/w/c", old_string="a", new_string="b").result("", {"userModified": True})
    chat.call("Edit", file_path="/w/d", old_string="a", new_string="b").result()
    chat.call("Edit", file_path="/w/e", old_string="a", new_string="").result().save()
    assert exact_texts("claude-code", chat.path) == [
        ExactText(after="a\r\n\tb"),
        ExactText("\ufeff1", "\ufeff2\n"),
        ExactText("{}", "{x}"),
        None,
        edits(Edit("a", "b")),
        None,
    ]


def test_codex_gives_what_its_event_says_and_not_what_was_asked(home):
    changes = {
        "/w/a": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-a \r\n+b\n\\ No newline at end of file\n"},
        "/w/b": {"type": "add", "content": "\tb\n"},
        "/w/c": {"type": "delete", "content": "c"},
    }
    patch = "*** Begin Patch\n*** Delete File: /w/b\n*** Add File: /w/b\n+\tb\n*** End Patch"
    chat = Codex(home).call("apply_patch", patch)
    chat.event("patch_apply_end", call_id=chat.last_call, success=True, changes=changes).save()
    assert exact_texts("codex", chat.path) == [
        edits(Edit("a \r\n", "b", "lines", 1)),
        ExactText(after="\tb\n"),
        ExactText(before="c"),
    ]
    home.scan()
    assert home.touches() == [("modify", "/w/a"), ("modify", "/w/b"), ("delete", "/w/c")]


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        ("a\nb\n", "@@ -1,3 +1,3 @@\n a\n-b\n+c\n \n", "a\nc\n"),
        ("a\nb", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "a\nc"),
        ("a\nb", "@@ -1,2 +1,2 @@\n-a\n+c\n b\n", "c\nb"),
        ("a\nb", "@@ -1,2 +1,3 @@\n a\n b\n+\n", "a\nb\n"),
    ],
)
def test_copilots_diff_has_a_line_after_the_last_newline(home, before, hunks, after):
    details = f"\ndiff --git a/w/a b/w/a\n--- a/w/a\n+++ b/w/a\n{hunks}\n"
    asked = copilot.begin("c", "edit", {"path": "/w/a", "old_str": "loosely", "new_str": "matched"})
    path = home.write(copilot.LOG, copilot.start() + copilot.stamped([asked, copilot.end("c", "", details)]))
    [exact] = exact_texts("copilot", path)
    assert applied(before, exact.edits) == after


def test_gemini_gives_whole_files_unless_it_may_have_changed_their_line_endings(home):
    def shown(before, after):
        return {"fileDiff": "@@", "originalContent": before, "newContent": after}

    asked = {"file_path": "/w/a", "old_string": "a", "new_string": "b"}
    calls = [
        gemini.call("1", "replace", asked, resultDisplay=shown("\ta ", "\tb")),
        gemini.call("2", "write_file", {"file_path": "/w/a"}, resultDisplay=shown("a\r\n", "b\n")),
        gemini.call("3", "replace", asked | {"old_string": ""}, "Created new file"),
        gemini.call("4", "replace", asked, "Successfully modified"),
    ]
    path = home.write(gemini.LOG, [gemini.header(), gemini.gemini(1, "", *calls)])
    expected = [ExactText("\ta ", "\tb"), ExactText("a\r\n"), ExactText(after="b"), None]
    assert exact_texts("gemini", path) == expected


@pytest.mark.parametrize(
    ("old", "new", "hunks", "expected"),
    [
        ("a", "b", "@@ -4,1 +4,1 @@\n-a\n+b\n", Edit("a", "b")),
        (
            "a \n\tb",
            "c\n\td",
            "@@ -4,2 +4,2 @@\n-a\n-b\n+c\n+d\n",
            Edit("\ta\n\tb\n", "\tc\n\td\n", "lines", 4),
        ),
        ('"a"', "b", "@@ -4,1 +4,1 @@\n-“a”\n+b\n", None),
    ],
)
def test_opencodes_hunks_count_only_where_their_indentation_is_proven(home, old, new, hunks, expected):
    writer = opencode.Writer()
    session = writer.session()
    writer.turn(session, "Go", opencode.edit("a", old, new, hunks))
    path = home.write("exports/a.json", writer.export(session))
    assert exact_texts("opencode", path) == [expected and edits(expected)]


def test_cursors_ide_gives_whole_files(home):
    ide = cursor.Ide(home)
    ids = {"beforeContentId": ide.content("a\r\n"), "afterContentId": ide.content("\tb")}
    ide.save("chat", [cursor.prompt(1, "Go"), cursor.edit(2, "a", ids)])
    assert exact_texts("cursor", ide.path) == [ExactText("a\r\n", "\tb")]


def test_two_changes_of_one_file_in_one_call_are_kept_in_order(home):
    chat = Codex(home).patch("*** Update File: a\n@@\n-1\n+2\n*** Update File: a\n@@\n-2\n+3").save()
    [exact] = exact_texts("codex", chat.path)
    assert applied("1\n", exact.edits) == "3\n"


@pytest.mark.parametrize("edit", [Edit("a", "b"), Edit("c", "b", "everywhere"), Edit("a\n", "", "lines", 2)])
def test_an_edit_that_does_not_fit_as_it_says_is_not_made(edit):
    assert applied("a\nba\n", [edit]) is None


@settings(max_examples=50, derandomize=True)
@given(
    st.lists(st.text("a\t\r", max_size=2).map(lambda line: f"{line}\n"), min_size=1, max_size=5), st.data()
)
def test_an_edit_with_a_line_is_made_there_and_nowhere_else(lines, data):
    n = data.draw(st.integers(0, len(lines) - 1))
    after = applied("".join(lines), [Edit(lines[n], "new\n", "lines", n + 1)])
    assert after == "".join([*lines[:n], "new\n", *lines[n + 1 :]])
