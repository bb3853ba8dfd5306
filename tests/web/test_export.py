import json
import re
from itertools import takewhile

import pytest
from markdown_it import MarkdownIt

from tests.history.conftest import Project
from tests.support.transcripts import Claude
from touchlog.model import Todo, as_json
from touchlog.queries import paging
from touchlog.queries.conversation import Conversation
from touchlog.queries.sessions import find_work
from touchlog.store.opening import reading
from touchlog.text.json_text import json_parts

NOISE = "a1B2" * 10


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
def test_exports_mask_unless_told_not_to(home, form):
    key = f"ghp_{NOISE}"
    session = Claude(home).prompt(f"Use {key}").write(f"{key}.env", f"{key}\n").bash(f"echo {key}", key)
    session.reply(f"\x1b]0;x\x07\x9b\u202e `{key}`").save()
    home.scan()
    safe, whole = (home.cli("export", "claude-1", "--format", form, *more) for more in ([], ["--no-mask"]))
    assert (safe.returncode, safe.stderr) == (0, "")
    assert NOISE[:8] not in safe.stdout and "masked" in safe.stdout
    assert whole.stdout.count(NOISE) >= 5
    assert not re.search("[\x1b\x07\x9b\u202e]", safe.stdout + whole.stdout)


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
def test_the_text_of_ignored_files_stays_out_even_once_the_project_has_moved(home, monkeypatch, form):
    shop = Project(home)
    shop.init()
    shop.write(".gitignore", "*.local\n")
    shop.write("a.local", "")
    chat = (
        shop.claude().prompt("Go").write("a.local", "private 1\n").edit("a.local", "private 1", "private 2")
    )
    chat.call("Read", file_path=f"{shop.path}/a.local").result("private 2")
    chat.call("Edit", file_path="a.local", old_string="private 3", new_string="").result("No", error=True)
    chat.bash("echo private 4 > b.local").write("a.py", "public\n").bash("make > make.local", "built")
    chat.call("Task", prompt="Look").result("Done", {"agentId": "a1"}).save()
    shop.claude(1, agent_id="a1").prompt("Look").write("c.local", "private 5\n").save()
    home.scan()
    monkeypatch.chdir(shop.path.rename(home.path / "moved"))
    home.cli("repos")
    safe, whole = (home.cli("export", "claude-1", "--format", form, *more) for more in ([], ["--no-mask"]))
    assert set(re.findall(r"private (\d)", whole.stdout)) == set("12345")
    assert not re.search(r"private \d", safe.stdout)
    assert all(word in safe.stdout for word in ("public", "built", "a.local", "git ignores"))


def test_a_command_that_prints_an_ignored_file_is_exported_without_its_output(home):
    shop = Project(home)
    shop.init()
    shop.write(".gitignore", "*.local\nbuild\n")
    for name in ("a.local", "my notes.local", "build/b.txt"):
        shop.write(name, "")
    chat = shop.claude().prompt("Go").bash("grep build a.py | grep -v x.local", "a.py:1:public")
    for files in ("a.local", "'my notes.local'", "gone.local", "build/*", '"$PWD/a.local"'):
        chat.bash(f"cat {files}", "private")
    chat.bash("cd build && head b.txt", "private").bash("grep -rn p .", "./build/b.txt:1:private")
    chat.call("Grep", pattern="p", path=f"{shop.path}/a.local").result("1:private")
    chat.call("Grep", pattern="p").result("build/b.txt:1:private").save()
    home.scan()
    text = home.cli("export", "claude-1").stdout
    assert ("cat a.local" in text, "public" in text, "private" in text) == (True, True, False)


def test_json_is_what_the_api_gives(home, shop, site):
    exported = home.cli("export", "codex-1", "--format", "json").stdout
    assert json.loads(exported) == site.json("/api/sessions/codex-1")
    download = site.get("/sessions/codex-1/export", format="json")
    assert download.text == exported and download.headers["Content-Disposition"].startswith("attachment")


def test_markdown_holds_the_conversation_and_its_diffs(home, shop):
    text = home.cli("export", "claude-1").stdout
    assert "\n> Add a **cart**\n" in text and "\n> The cart is in.\n" in text
    assert "create cart.py +2\n\n```diff\n@@ -0,0 +1,2 @@\n+items = []\n+total = 0\n```" in text


def test_markdown_gives_a_careless_renderer_nothing_to_run_or_load(home):
    session = Claude(home)
    for text in ("<img src=//a.invalid>", "```\nopen", "![a](//a.invalid)", "[a](javascript:a//)", "![b]"):
        session.prompt(text).bash(text, f"```\n{text}").write(f"x{text.replace('/', '')}", f"```\n{text}")
    session.reply("[b]: //a.invalid").reply("The *end*").save()
    home.scan()
    renderer = MarkdownIt("commonmark")
    renderer.validateLink = lambda url: True
    page = renderer.render(home.cli("export", "claude-1").stdout)
    assert not re.search("<(img|a)", page) and "The <em>end</em>" in page


def test_an_unknown_session_is_one_line(home):
    done = home.cli("export", "nothing")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "touchlog: no session begins with 'nothing'; `touchlog sessions` lists them\n"


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
def test_shortened_titles_and_summaries_hold_no_password(home, form):
    command = f"psql postgres://app:{'Zq7' * 200}@db.invalid"
    Claude(home).prompt(command).bash(command, "done").save()
    home.scan()
    whole = home.cli("export", "claude-1", "--format", form, "--no-mask").stdout
    assert re.search(r"Zq7Z?q?(…|\\u2026)", whole)
    assert "Zq7" not in home.cli("export", "claude-1", "--format", form).stdout


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_an_export_holds_tool_input_to_dos_and_subagents(home, form):
    session = Claude(home).prompt("Go").call("Grep", pattern="total", glob="cart-files").result("cart.py")
    session.call("TodoWrite", todos=[{"content": "Plan it", "status": "in_progress"}]).result()
    session.call("Task", prompt="Look around").result("Done", {"agentId": "a1"}).save()
    helper = Claude(home, agent_id="a1", start=session.clock).prompt("Look around")
    helper.write("notes.md", f"found ghp_{NOISE}\n").save()
    home.scan()
    text = home.cli("export", "claude-1", "--format", form).stdout
    assert "cart-files" in text and "found [masked]" in text and "Subagent" in text
    assert ("- [ ] Plan it (in progress)" if form == "markdown" else "Plan it") in text


def long_session(home):
    session = Claude(home)
    for n in range(4):
        session.prompt(f"Step {n}").write(f"{n}.py", f"key = 'ghp_{NOISE}'\n").bash("ls").reply("Done")
    session.save()
    home.scan()
    return session


@pytest.mark.parametrize(
    "command",
    ["show --json", "diff", "files --json", "export", "export --format=html", "export --format=json"],
)
def test_it_does_not_matter_how_much_is_read_at_once(home, monkeypatch, command):
    long_session(home)
    whole = home.cli(*command.split(), "claude-1").stdout
    monkeypatch.setattr(paging, "ROWS_AT_ONCE", 3)
    assert "3.py" in whole and home.cli(*command.split(), "claude-1").stdout == whole


def test_a_slow_reader_holds_up_no_writer_and_gets_the_session_as_it_was(home, monkeypatch):
    session = long_session(home)
    whole = home.cli("show", "claude-1", "--json").stdout
    monkeypatch.setattr(paging, "ROWS_AT_ONCE", 3)
    with reading() as db:
        parts = json_parts(Conversation(db, find_work(db, "claude-1")).document())
    start = "".join(takewhile(lambda part: "Step 1" not in part, parts))
    session.prompt("Later").write("late.py").save()
    home.scan()
    assert home.sql("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
    rest = "".join(parts)
    assert "Step 3" in rest and whole.startswith(start) and whole.endswith(rest)


@pytest.mark.parametrize("indent", [None, 2])
def test_json_in_parts_is_what_the_library_writes(indent):
    def data(sequence):
        todos = sequence([Todo("a\nü", "pending"), Todo("", "")])
        return {"none": sequence([]), "empty": {}, "todos": todos, "deep": [{"a": [1, None]}]}

    assert "".join(json_parts(data(iter), indent)) == json.dumps(as_json(data(list)), indent=indent) + "\n"
