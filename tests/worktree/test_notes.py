import json
import os
import re
import shlex
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.history.conftest import Project
from tests.history.test_notes_format import note, record
from tests.support import PROJECT
from touchlog.errors import GitError
from touchlog.history.notes import Notes
from touchlog.worktree.notes import write_notes

CART = "def total(items):\n    net = sum(items)\n    return net\n"
TAX = "def tax_of(price):\n    return price / 5\n"
SECRET = "ghp_" + "a1B2" * 10


@pytest.fixture
def shop(desk):
    """A branch on which two agents and a person have made two commits."""
    desk.begin(README="A shop\n")
    desk.git("switch", "-qc", "topic")
    desk.agent("one").turn(f"Add a cart with {SECRET}").create("my cärt.py", CART)
    desk.save("my cärt.py", "import os\n" + CART)
    desk.commit_now("-A")
    desk.agent("two", "codex").turn("Round it").edit("my cärt.py", "    return net", "    return round(net)")
    desk.save("notes.txt", "by hand\n")
    desk.commit_now("-A")
    return desk


@pytest.fixture
def clone(shop, home, monkeypatch):
    """Go to a clone on a machine that has no store."""

    def make(*options):
        shop.git("clone", "-q", "--template=", *options, f"file://{shop.path}", home.path / "clone")
        other = Project(home, "clone")
        other.git("fetch", "-q", "origin", "+refs/notes/ai*:refs/notes/ai-remote/origin*")
        monkeypatch.chdir(other.path)
        monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "elsewhere/store.db"))
        return other

    yield make
    assert not (home.path / "elsewhere").exists()


def authors(home, name="my cärt.py"):
    return [(row["agent"], row["agent_session_id"], row["turn"]) for row in home.json("blame", name)]


def statuses(desk, *arguments):
    return [row["status"] for row in json.loads(desk.do("notes", "write", "--json", *arguments).stdout)]


def attach(project, text, revision="HEAD"):
    blob = project.git("hash-object", "-w", project.home.write("note", text))
    project.git("notes", "--ref=ai", "add", "-f", "-C", blob, revision)


def test_a_clone_without_a_store_answers_as_home_does(shop, home, clone):
    assert "Wrote 2 notes to refs/notes/ai, with 4 lines and no prompts" in shop.do("notes", "write").stdout
    at_home, files = authors(home), [row["files"] for row in home.json("commit", "main..topic")]
    assert at_home == [(None,) * 3, *[("claude-code", "one", 2)] * 2, ("codex", "two", 2)]
    assert not any(row["from_notes"] for row in home.json("blame", "my cärt.py") + home.json("commit"))
    assert "cart with" not in shop.git("log", "-p", "refs/notes/ai")
    other = clone()
    assert authors(home) == at_home
    rows = home.json("commit", "origin/main..topic")
    assert [(row["files"], row["from_notes"], row["session_id"]) for row in rows] == [
        (one, True, None) for one in files
    ]
    shown = home.cli("blame", "my cärt.py")
    assert re.search(r"codex +notes +two:2", shown.stdout) and "From git notes" in shown.stderr
    assert "touchlog://session/two" in home.cli("commit", "--format", "agent-trace").stdout
    other.git("mv", "my cärt.py", 'new "name".py')
    other.write('new "name".py', (other.path / 'new "name".py').read_text().replace("    net", "\tnet"))
    other.commit(5)
    other.write('new "name".py', "# new\n" + (other.path / 'new "name".py').read_text())
    other.git("config", "blame.ignoreRevsFile", "missing")
    marker = other.booby_trap()
    assert authors(home, 'new "name".py') == [(None,) * 3, *at_home]
    assert "Agents wrote" in home.cli("report", "origin/main..topic").stdout and not marker.exists()
    assert "no readable note" in home.cli("blame", other.write("untracked", "text\n")).stderr


def test_writing_again_changes_nothing_and_prompts_come_only_on_request(shop, home, clone):
    assert statuses(shop) == ["written"] * 2
    tip = shop.git("rev-parse", "refs/notes/ai")
    assert statuses(shop) == ["unchanged"] * 2 and shop.git("rev-parse", "refs/notes/ai") == tip
    assert statuses(shop, "--prompts") == ["written"] * 2
    assert statuses(shop, "--prompts") == statuses(shop) == ["unchanged"] * 2
    assert "a1B2" not in shop.git("log", "-p", "refs/notes/ai")
    clone()
    prompts = [row["prompt"] for row in home.json("blame", "my cärt.py")]
    assert prompts == [None, *["Add a cart with [masked]"] * 2, "Round it"]


def test_another_projects_prompt_is_never_published_and_nor_is_an_excluded_one(shop, home):
    visitor = shop.agent("three")
    visitor.transcript = Project(home, "secret-plan", shop.zero).claude(0, "visitor")
    visitor.turn("Prepare the takeover").create(str(shop.path / "tax.py"), TAX)
    shop.commit_now("-A")
    assert statuses(shop, "--prompts", "HEAD") == ["written"]
    written = shop.git("notes", "--ref=ai", "show")
    report = home.cli("report", "topic", "--format", "markdown").stdout
    assert "visitor" in written and "takeover" not in written + report and "Round it" in report
    home.configure(f"exclude: [{shop.path}]")
    home.cli("notes", "write", "--prompts")
    assert "Round it" not in shop.git("log", "-p", "refs/notes/ai")


def test_a_subagents_lines_go_to_the_persons_prompt_from_any_work_tree(desk, home, monkeypatch):
    desk.begin(README="A shop\n")
    side = desk.worktree("side")
    main = side.claude().prompt("Add tax")
    main.call("Task", prompt="Write tax.py").result("Done", {"agentId": "a1"}).save()
    side.claude(1, agent_id="a1").prompt("Write tax.py").write("tax.py", TAX).save()
    side.write("tax.py", TAX)
    side.commit(5)
    home.scan()
    home.cli("notes", "write", "--prompts", "--repo", side.path)
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "none.db"))
    rows = home.json("blame", side.path / "tax.py")
    assert {(row["agent_session_id"], row["prompt"]) for row in rows} == {("claude-1", "Add tax")}


def test_likely_lines_are_left_out(desk):
    desk.begin(**{"make.py": "open('tax.py', 'w').write('rate = ' + str(19 * 3) + chr(10))\n"})
    agent = desk.watch().agent("one").create("cart.py", CART).run("python3 make.py")
    agent.turn()
    desk.scan()
    desk.commit_now("-A")
    assert [row["confidence"] for row in desk.home.json("blame", "tax.py")] == ["likely"]
    assert "Left out: 1 line" in desk.do("notes", "write").stderr
    written = desk.git("notes", "--ref=ai", "show")
    assert "cart.py" in written and "tax.py" not in written


def test_another_tools_note_is_left_alone_and_speaks_only_where_the_store_does_not(shop, home):
    listing = '"my cärt.py"\n  s_1::t_1 1-999999999\nnotes.txt\n  s_1::t_1 1-50\n'
    attach(shop, note(listing, sessions={"s_1": record("amp", "theirs")}))
    attach(shop, "Reviewed\n", "HEAD~")
    shop.git("update-ref", "refs/notes/ai-remote/origin", tip := shop.git("rev-parse", "refs/notes/ai"))
    assert statuses(shop) == ["foreign"] * 2 and shop.git("rev-parse", "refs/notes/ai") == tip
    shop.git("update-ref", "-d", "refs/notes/ai")
    assert statuses(shop) == ["foreign"] * 2
    rows = home.json("commit")
    assert [(row["agent"], row["lines"]) for row in rows] == [("codex", 1), ("amp", 1)]
    assert "Skipped 1 note" in home.cli("commit", "main..topic").stderr
    assert "Skipped 1 note" in home.cli("blame", "my cärt.py").stderr
    assert authors(home, "notes.txt") == [("amp", "theirs", None)]
    assert "no session" in shop.refused("undo", "theirs")


def test_a_teammates_lines_stay_in_a_note_that_we_add_to(shop):
    theirs = {"turns": {"s_1::t_1": {"agent": "pi", "turn": 3, "prompt": "Take notes"}}}
    fields = {"base_commit_sha": shop.git("rev-parse", "HEAD"), "sessions": {"s_1": record("pi", "mate")}}
    attach(shop, note("notes.txt\n  s_1::t_1 1\n", touchlog=theirs, **fields))
    assert (statuses(shop, "HEAD"), statuses(shop, "HEAD")) == (["written"], ["unchanged"])
    written = shop.git("notes", "--ref=ai", "show")
    assert all(word in written for word in ("Take notes", '"mate"', '"two"', "notes.txt"))
    assert len(shop.git("ls-tree", "-r", "refs/notes/ai").splitlines()) == 1


def test_after_a_rebase_copied_notes_are_not_believed_and_new_ones_are_written(shop, home, clone):
    shop.do("notes", "write")
    at_home = authors(home)
    shop.git("switch", "-q", "main")
    shop.save("README", "A tea shop\n")
    shop.commit_now("-A")
    shop.git("-c", "notes.rewriteRef=refs/notes/ai", "rebase", "-q", "main", "topic", at=shop.clock)
    assert Notes(str(shop.path)).of_lines("my cärt.py", {1, 2, 3, 4}) == {}
    assert statuses(shop) == ["written"] * 2
    clone()
    assert authors(home) == at_home


def test_notes_that_were_added_meanwhile_are_not_lost(shop):
    stale = Notes(str(shop.path))
    attach(shop, "Reviewed\n")
    with pytest.raises(GitError, match="no note was written"):
        write_notes(stale, {shop.git("rev-parse", "HEAD~"): b"late"})
    assert shop.git("notes", "--ref=ai", "show") == "Reviewed"


def test_a_shallow_clone_says_what_it_lacks(shop, home, clone):
    shop.do("notes", "write")
    clone("--depth=1")
    assert authors(home) == [(None,) * 3] * 3 + [("codex", "two", 2)]
    assert [row["lines"] for row in home.json("commit")] == [1]
    for command in (("blame", "my cärt.py"), ("report", "HEAD~2..HEAD"), ("report", "HEAD")):
        done = home.cli(*command)
        assert "--unshallow" in done.stdout + done.stderr
    assert "%" not in home.cli("report", "HEAD", "--format", "markdown").stdout


def test_a_partial_clone_gives_no_wrong_share_and_loses_no_note(shop, home, clone, monkeypatch):
    shop.do("notes", "write")
    shop.git("config", "uploadpack.allowFilter", "true")
    other = clone("--filter=blob:none")
    done = home.cli("report", "origin/main..topic")
    assert "%" not in done.stdout and "lacks" in done.stdout and "Skipped 2 notes" in done.stdout
    assert "Notes could not be used" in home.cli("blame", "my cärt.py").stderr
    with monkeypatch.context() as at_home:
        at_home.delenv("TOUCHLOG_DB")
        assert "Wrote" not in home.cli("notes", "write", "origin/main..topic").stdout
    other.git("log", "-p", "origin/main..topic", "refs/notes/ai-remote/origin")
    assert "66%" in home.cli("report", "origin/main..topic").stdout


def test_a_clone_without_notes_says_how_to_get_them(home, clone):
    clone()
    assert "git fetch origin +refs/notes/ai:" in home.cli("blame", "README").stderr


def test_the_report_leads_with_the_share_and_lists_the_files_without_an_agent(shop, home, clone):
    shop.do("notes", "write", "--prompts")
    at_home = home.cli("report", "topic", "--format", "markdown").stdout
    share = "Agents wrote 66% of the lines that `topic` adds: 4 of 6, in 1 of 2 files, over 2 commits."
    body = (
        "### Prompts\n\n1. Add a cart with \\[masked\\] · claude-code, 3 lines\n"
        "2. Round it · codex, 1 line\n\n"
        "### Files\n\n| File | Lines added | By agents | Prompts |\n|---|--:|--:|---|\n"
        "| `my cärt.py` | 5 | 4 | 1, 2 |\n| `notes.txt` | 1 | 0 |  |\n"
    )
    lead = f"## Agents' work\n\n{share} No agent is known for the other 2."
    assert re.fullmatch(re.escape(f"{lead}\n\n{body}") + r"\nCost: .* at list prices\.\n", at_home)
    assert home.cli("report", "topic").stdout.startswith(share.replace("`", ""))
    clone().git("remote", "set-head", "origin", "main")
    in_clone = home.cli("report", "topic", "--format", "markdown").stdout
    assert in_clone == f"{lead} Git notes are the source for 4 lines.\n\n{body}"
    groups = [
        (row["agent"], row["added"], row["cost"], row["from_notes"]) for row in home.json("report", "topic")
    ]
    assert groups == [("claude-code", 3, None, True), ("codex", 1, None, True)]


def test_a_notes_text_stays_text(shop, home, clone):
    nasty = "\x1b]0;x\x07`@octo`\n# <img src=x> [a](https://e.invalid/a) | www.e.invalid"
    turns = {"s_1::t_1": {"agent": nasty, "model": nasty, "prompt": nasty * 500, "in_reply_to": nasty}}
    fields = {"base_commit_sha": shop.git("rev-parse", "HEAD"), "sessions": {"s_1": record(nasty, nasty)}}
    attach(shop, note("notes.txt\n  s_1::t_1 1-999999999\n", touchlog={"turns": turns}, **fields))
    clone()
    for command in ("blame notes.txt", "commit", "report HEAD", "blame notes.txt --json", "commit --json"):
        done = home.cli(*command.split())
        assert "octo" in done.stdout and not re.search("[\x1b\x07]", done.stdout + done.stderr)
    text = home.cli("report", "HEAD", "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert "adds: 1 of 2," in page and page.count("<li>") == 1 and len(page) < 3000
    assert not re.search(r"<img|<a |<h1|@octo|https:|www\.", re.sub("<code>.*?</code>", "", page))


def test_the_commands_of_the_docs_take_a_report_to_a_pull_request(shop, home, monkeypatch):
    page = (PROJECT / "docs/notes.md").read_text(encoding="utf-8")
    by_hand, settings, hook = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    step = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])[-1]
    programs = {
        "bin/touchlog": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m touchlog "$@"\n',
        "bin/gh": '#!/bin/sh\necho "$1 $2 $3"; cat "$5"\n',
        "shop/.git/hooks/pre-push": hook,
    }
    for name, text in programs.items():
        home.write(name, text).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home.path}/bin:{os.environ['PATH']}")
    shop.scan()
    shop.bash(f"set -e; git init -q --bare -b main ../hub; git remote add origin ../hub\n{settings}")
    shop.bash("git push -q --no-verify origin main && git push -q origin HEAD")
    # Someone else's note reaches the remote between our pushes.
    shop.bash("git -C ../hub notes --ref=ai add -m Reviewed main")
    shop.agent("three").create("tax.py", TAX)
    shop.commit_now("-A")
    shop.scan()
    shop.bash(f"set -e; git push -q origin topic\n{by_hand}")
    assert len(shop.git("-C", "../hub", "notes", "--ref=ai", "list").splitlines()) == 4
    values = {"PR": 7, "BASE": shop.git("rev-parse", "main"), "HEAD": shop.git("rev-parse", "topic")}
    assert values.keys() < step["env"].keys()
    exports = " ".join(f"{name}={value}" for name, value in values.items())
    shop.git("clone", "-q", "../hub", "../ci")
    posted = shop.bash(f"set -e; cd ../ci; export TOUCHLOG_DB=$PWD/none.db {exports}\n{step['run']}")
    assert posted.startswith("pr comment 7\n## Agents' work\n\nAgents wrote 75% of the lines")
    assert posted.count("*Not in the notes*") == 3 and not (home.path / "ci/none.db").exists()
