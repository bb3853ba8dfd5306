"""What `exclude`, `store_text` and `store_diffs` keep out of the store's files."""

import json
import subprocess
from contextlib import closing

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.service import client
from touchlog.store.opening import open_for_writing
from touchlog.store.writing.batch import Batch, Cursor
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.sources import Cursors, mark_gone
from touchlog.store.writing.writer import Writer


def bytes_of_the_store(home):
    return b"".join(path.read_bytes() for path in home.store.parent.glob("touchlog.db*") if path.is_file())


def test_an_excluded_project_leaves_no_text_until_it_is_included_again(home):
    Claude(home, "in", "/work/secret/api").prompt("classified").call("Write", content="classified").save()
    Claude(home, "glob", "/clients/a-private").prompt("classified").save()
    Claude(home, "beside", "/work/secrets").prompt("Open").write("/work/secret/k", "classified").write(
        "a"
    ).save()
    home.configure("exclude: [/work/secret, /clients/*-private]\n")
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["Open"], [("create", "/work/secrets/a")])
    assert b"classified" not in bytes_of_the_store(home)
    home.configure("")
    home.scan()
    assert (len(home.texts("prompt")), len(home.touches())) == (3, 2)


def test_touches_can_be_kept_without_any_text(home):
    chat = Claude(home).prompt("classified").reply("classified").bash("echo classified", "classified")
    chat.write("a", "diffed\n").call("Agent", prompt="classified")
    chat.records.append({"type": "ai-title", "aiTitle": "classified", "sessionId": "claude-1"})
    chat.save()
    home.configure("store_text: false\nstore_diffs: false\n")
    home.scan()
    assert home.sql("SELECT path, added, diff FROM touches") == [("/work/shop/a", 1, None)]
    assert home.cli("show", "claude-1").returncode == 0
    assert b"classified" not in bytes_of_the_store(home)
    assert b"diffed" not in bytes_of_the_store(home)


def test_calls_that_name_an_excluded_path_leave_no_text_however_they_spell_it(home):
    home.configure("exclude: [~/private, /clients/*]\n")
    chat = Claude(home, cwd=home.path / "open").prompt("Go").write("/clients/a b/c", "classified")
    chat.bash("echo classified > ~/private/a").bash("ls\ncat ../private/a", "classified").bash(
        "ls src/"
    ).save()
    home.scan()
    assert (home.touches(), home.sql("SELECT summary FROM tool_calls WHERE input NOT NULL")) == (
        [],
        ["ls src/"],
    )
    assert b"classified" not in bytes_of_the_store(home)


@pytest.mark.parametrize("config", ["exclude: [/work/shop]", "{store_text: false, store_diffs: false}"])
def test_withheld_text_stays_out_when_calls_and_results_are_read_apart(home, config):
    home.configure(config)
    chat = Claude(home).prompt("Go").write("a", "classified " * 3000).bash("ls", "classified")
    for record in [*chat.records, chat.records[-1]]:
        home.append(chat.path, [record])
        home.scan()
    assert b"classified" not in bytes_of_the_store(home)


@pytest.mark.parametrize("subagent_first", [False, True])
def test_a_subagent_is_excluded_with_its_parent(home, subagent_first):
    home.configure("exclude: [/work/shop]")
    chats = [Claude(home).prompt("classified"), Claude(home, cwd="/tmp", agent_id="a").prompt("classified")]
    for chat in chats[::-1] if subagent_first else chats:
        chat.save()
        home.scan()
    assert not any(home.public_rows().values())


@pytest.fixture
def shop(home):
    """A project with an excluded folder, and a link to that."""
    for name in ("shop/private/a", "shop/my keys/a", "shop/src/a", "blog/a"):
        home.write(name, "")
    (home.path / "shop/link").symlink_to("private")
    (home.path / "blog/link").symlink_to("../shop/private")
    home.configure("exclude: [~/shop/private, ~/shop/my keys, ~/shop/.env]")
    return home.path / "shop"


NAMING = {
    "shop": [
        "cd private && cat a",
        "grep -r x private",
        "tar --directory=private -c a",
        "cat link/a",
        "cat .env",
        "cd src; cat ../private/a",
        "cat 'my keys'/a",
        "cat my\\ keys/a",
        """bash -c "cd 'my keys' && cat a" """,
        "D=private; cat $D/a",
        "cat {src,private}/a",
        "git show HEAD:private/a",
        "echo it's; cat private/a",
        "python -c 'print(os.listdir(\"private\"))'",
    ],
    "blog": ["cd ..; cd shop; cd private; cat a", 'cat "${HOME}"/shop/private/a', "cat $PWD/link/a"],
}


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_command_that_names_an_excluded_path_leaves_neither_input_nor_output(home, shop, agent):
    for folder, commands in NAMING.items():
        chat = agent(home, folder, home.path / folder).prompt("Go")
        for command in commands:
            chat.bash(f"echo classified; {command}", "classified")
        chat.save()
    home.scan()
    assert home.sql("SELECT input, output FROM tool_calls") == [(None, None)] * 17
    assert b"classified" not in bytes_of_the_store(home)


def test_other_tools_and_edits_through_a_link_leave_no_text(home, shop):
    chat = Claude(home, cwd=shop).prompt("Go").edit("link/a", "classified", "classified too")
    chat.call("Grep", pattern="classified", path="private").result("classified")
    chat.call("Read", file_path=f"{shop}/link/a").result("classified")
    chat.call("mcp__files__read", paths=["src/a", "my keys/a"]).result("classified")
    chat.write("src/Cart.java", "private int items;\n").save()
    Codex(home, cwd=shop).prompt("Go").write(".env", "classified").edit("my keys/a", "classified").save()
    home.scan()
    assert home.sql("SELECT summary FROM tool_calls WHERE input NOT NULL") == [f"{shop}/src/Cart.java"]
    assert home.touches() == [("create", f"{shop}/src/Cart.java")]
    assert b"classified" not in bytes_of_the_store(home)


def test_a_script_that_calls_tools_leaves_no_text(home, shop):
    patch = "*** Begin Patch\n*** Add File: my keys/b\n+classified\n*** End Patch"
    command = {"cmd": "echo classified > private/b", "workdir": str(shop)}
    inside = Codex(home, "inside", shop).prompt("Go")
    inside.call("exec", f"await tools.apply_patch({json.dumps(patch)})").output("").save()
    beside = Codex(home, "beside", home.path / "blog").prompt("Go")
    beside.call("exec", f"await tools.exec_command({json.dumps(command)})").output("").save()
    home.scan()
    assert home.sql("SELECT count(input) FROM tool_calls WHERE tool = 'exec'") == [0]
    assert b"classified" not in bytes_of_the_store(home)


def test_output_that_could_come_from_an_excluded_folder_is_left_out(home, shop):
    subprocess.run(["git", "init", "-q", shop], check=True)
    top = Claude(home, "top", shop).prompt("Go").bash("grep -rh x .", "classified").bash("make", "classified")
    top.call("Grep", pattern="x").result("classified")
    top.call("Read", file_path=f"{shop}/src/a").result("read").save()
    below = Claude(home, "below", shop / "src").prompt("Go").bash("git diff", "classified")
    below.bash("cat ../pri*/a", "classified").bash("rg x ..", "classified").bash("ls", "listed").save()
    beside = Claude(home, "beside", home.path / "blog").prompt("Go").bash("grep -R x", "link/a:classified")
    beside.call("BashOutput", bash_id="1").result("classified")
    beside.call("TaskOutput", task_id="1").result("classified").bash("expr 4 / 2", "divided").save()
    home.scan()
    assert home.sql("SELECT count(*) FROM tool_calls WHERE input IS NULL") == [0]
    assert home.sql("SELECT output FROM tool_calls WHERE output NOT NULL ORDER BY 1") == [
        "divided",
        "listed",
        "read",
    ]


SEARCHES = [
    "grep -rh x /",
    "find / -name a -exec cat {} +",
    "grep -Rh x",
    "rg --follow --no-filename x",
    "find -L . -type f | xargs cat",
    "cd && grep -rh x",
    "cd - && rg -I x",
    'grep -rh x "$(dirname "$PWD")"',
    "cat $ROOT/*/*/a",
    "cat `locate a`",
    "bash -c 'grep -rh x $OLDPWD'",
]


def test_a_search_that_could_lead_anywhere_keeps_no_output(home, shop):
    chat = Claude(home, cwd=home.path / "blog").prompt("Go")
    for command in SEARCHES:
        chat.bash(command, f"classified {command}")
    chat.call("Grep", pattern="x", path="/").result("classified")
    chat.bash("grep -rn 'x$' src | tail -n 3", "found").bash("expr $N / 2", "divided").save()
    home.scan()
    assert home.sql("SELECT output FROM tool_calls WHERE output NOT NULL") == ["found", "divided"]


def test_what_a_command_copies_out_has_no_diff_but_what_it_spells_out_has(home, shop):
    hunk = {"oldStart": 1, "oldLines": 0, "newStart": 1, "newLines": 1, "lines": ["+classified"]}
    seen = {"files": [{"filePath": f"{shop}/src/a", "hunks": [hunk]}]}
    chat = Claude(home, cwd=shop).prompt("Go").call("Bash", command="cat private/a >> src/a")
    chat.result("", {"bashEditDiff": seen}).bash("echo 'private int items;' > src/b").save()
    home.scan()
    assert home.sql("SELECT added, diff NOT NULL FROM touches ORDER BY path") == [(1, 0), (1, 1)]
    assert b"classified" not in bytes_of_the_store(home)


def test_a_pattern_covers_a_project_that_is_linked_there_even_later(home):
    home.configure("exclude: [~/clients/*]")
    home.write("clients/README", "")
    home.scan()
    project = home.write("disk/acme/a", "").parent
    (home.path / "clients/acme").symlink_to(project)
    Claude(home, "inside", project).prompt("classified").save()
    Claude(home, "outside", home.path / "disk/open").prompt("Open").write(project / "a", "classified").save()
    home.scan()
    assert (home.texts("prompt"), b"classified" in bytes_of_the_store(home)) == (["Open"], False)


@pytest.mark.parametrize("with_daemon", [False, True])
@pytest.mark.parametrize("config", ["store_text: false", "exclude: [/work/private]"])
def test_an_open_call_is_never_stored_and_its_late_result_still_counts(home, config, with_daemon):
    home.configure(config)
    command = "deploy --token classified /work/private/key; touch done"
    claude = Claude(home).prompt("Go").call("Bash", command=command).prompt("Never mind").save()
    codex = Codex(home).prompt("Go").call("exec_command", {"cmd": command}).save()
    home.daemon() if with_daemon else home.scan()
    assert b"classified" not in bytes_of_the_store(home)
    claude.result("").save()
    codex.output("Chunk ID: a1\nProcess exited with code 0\nOutput:\n").save()
    client.request("scan") if with_daemon else home.scan()
    assert [path for _, path in home.touches()] == ["/work/shop/done"] * 2
    assert b"classified" not in bytes_of_the_store(home)


def test_one_writer_goes_on_from_a_withheld_cursor_and_the_next_starts_again(home):
    cursor = Cursor(1, b"position", b"state", b"classified")
    with closing(open_for_writing(home.store)) as db:
        writer = Writer(db, Policy(store_text=False))
        writer.write([Batch("/transcript", "codex", "rollout", cursor=cursor)])
        assert (writer.cursors.of("/transcript"), Cursors(db).of("/transcript")) == (cursor, None)
        mark_gone(db, ["/transcript"])
        assert writer.cursors.of("/transcript") is None


@pytest.mark.parametrize("command", ["python sum.py", "./sum.sh", "make sum", "npm run sum"])
def test_the_output_of_a_script_that_names_an_excluded_folder_is_not_stored(home, command):
    home.configure("exclude: [~/private]\n")
    home.write("open/sum.py", f"print(open('{home.path}/private/a').read())\n")
    home.write("open/sum.sh", "cd ../private\ncat a\n")
    home.write("open/Makefile", "sum:\n\t./sum.sh\ntest:\n\tpytest\n")
    home.write("open/package.json", {"scripts": {"sum": "cat ~/private/a"}})
    chat = Claude(home, cwd=home.path / "open").prompt("Go")
    chat.bash(command, "classified").bash("make test", "3 passed").save()
    home.scan()
    assert home.sql("SELECT output FROM tool_calls WHERE output NOT NULL") == ["3 passed"]
    assert b"classified" not in bytes_of_the_store(home)
