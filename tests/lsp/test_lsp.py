"""The language server, asked as an editor asks it."""

import sys

import pytest
from markdown_it import MarkdownIt

from tests.support.editor import editor_with
from tests.support.home import TOUCHLOG, wait_for
from tests.worktree.test_commands import TEXT, change
from touchlog.lsp.authors import Author
from touchlog.lsp.buffers import Buffer, blamed_at, stamp_of

pytest.importorskip("pygls")
PROMPT = "See ![x](http://example.invalid/x.png) <b>now</b>\n```\n# [run](command:x)\n````\x1b]0;title\x07"


def test_it_follows_unsaved_text_and_new_touches(desk):
    name = "a b#é.py"
    desk.begin(**{name: TEXT})
    one = desk.agent("one").turn(PROMPT)
    one.edit(name, "line_2 = 2\n", "line_2 = '🍵'\nmore = 1\n")
    desk.scan()
    uri, text = (desk.path / name).as_uri(), desk.read(name).decode()
    label = f"claude-code {desk.home.json('sessions')[0]['id'][:8]}:2"
    with editor_with([*TOUCHLOG, "lsp", "--stdio"]) as editor:
        editor.open(uri, text)
        (block,) = MarkdownIt().parse(editor.hover(uri, 2))
        assert block.type == "fence" and block.content.startswith(f"{label} · 20")
        assert PROMPT.partition("\x1b")[0] in block.content and "\x1b" not in block.content
        assert (editor.hover(uri, 0), editor.hover(uri, 99)) == (None, None)
        assert (editor.hints(uri), editor.hints(uri, first=2)) == ([(1, 13, label)], [])

        editor.type(uri, "mine\f = 1\n" + text.replace("🍵", "mine"))
        assert editor.hints(uri) == [(3, 8, label)]

        change(desk.agent("two", "codex"), 5, name)
        editor.type(uri, desk.read(name).decode())
        desk.scan()
        wait_for(lambda: "codex" in (editor.hover(uri, 5) or ""))
        assert [message["method"] for message in editor.told][-1:] == ["workspace/inlayHint/refresh"]

        desk.write("binary", "\0")
        for other in ("untitled:1", (desk.path / "new").as_uri(), (desk.path / "binary").as_uri()):
            editor.open(other, "text")
            assert (editor.hover(other, 0), editor.hints(other)) == (None, [])

        desk.home.store.write_bytes(b"damaged" * 1000)
        wait_for(lambda: not editor.hover(uri, 5))
        assert str(desk.home.store.name) in str(editor.told)


def test_without_a_store_the_authors_come_from_notes(desk):
    desk.begin(**{"a.py": TEXT})
    change(desk.agent("one").turn("Double it"), 2)
    desk.commit_now("a.py")
    desk.git("config", "user.name", "test")
    desk.git("config", "user.email", "test@example.invalid")
    desk.do("notes", "write", "HEAD", "--prompts")
    desk.home.store.unlink()
    path = str(desk.path / "a.py")
    nobody, author, *_ = (author for _, author in blamed_at(path))
    assert (nobody, author.label) == (None, "claude-code one:2")
    assert author.details.endswith("from git notes\n\nDouble it")
    stamp = stamp_of(path)
    assert stamp_of(path) == stamp
    desk.git("update-ref", "refs/notes/ai-remote/origin", "refs/notes/ai")
    assert stamp_of(path) != stamp


@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        (["\ufeffone", "two"], "one\r\ntwo\r\n"),
        (["one", "caf\ufffd"], "one\ncafé"),
        (["one", "two", ""], "  one\n\ttwo\n\n"),
    ],
)
def test_an_editor_may_spell_the_lines_in_its_own_way(saved, shown):
    authors = [Author(str(n), "") for n in range(len(saved))]
    buffer = Buffer(shown, list(zip(saved, authors, strict=True)))
    assert [buffer.author_at(n) for n in range(len(saved) + 1)] == [*authors, None]


def test_without_the_extra_it_says_how_to_add_it(home, monkeypatch):
    monkeypatch.delitem(sys.modules, "touchlog.lsp.server", raising=False)
    monkeypatch.setitem(sys.modules, "lsprotocol", None)
    assert "'.[lsp]'" in home.cli("lsp").stderr
