import json
import os
import sys

import anyio
import pytest

from tests.support.home import TOUCHLOG
from tests.support.mcp import tools
from touchlog.mcp.gate import MAX_CHARACTERS


def test_the_sdks_client_gets_answers_over_stdio(project, home):
    mcp = pytest.importorskip("mcp")
    project.claude().prompt("Add a cart").write("cart.py", "x = 1\ny = 1\n").reply("It is there.").save()
    project.codex(1).prompt("Raise it").edit("cart.py").save()
    project.write("cart.py", "x = 2\ny = 1\nmine = 1\n")
    home.scan()
    before = home.public_rows()
    server = mcp.StdioServerParameters(
        command=TOUCHLOG[0], args=[*TOUCHLOG[1:], "mcp"], env=dict(os.environ), cwd=project.path
    )

    async def talk():
        async with mcp.Client(server) as client:

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return json.loads(result.content[0].text)

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} >= {"who", "blame", "conflicts", "search", "session"}
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)

            who = await ask("who", path="cart.py", limit=1)
            assert ([change["prompt"] for change in who["changes"]], who["more"]) == (["Raise it"], True)
            ranges = (await ask("blame", path="cart.py"))["ranges"]
            assert [(r["start_line"], r["end_line"], r["prompt"]) for r in ranges] == [
                (1, 1, "Raise it"),
                (2, 2, "Add a cart"),
            ]
            [conflict] = (await ask("conflicts", path="."))["conflicts"]
            assert [session["agent"] for session in conflict["sessions"]] == ["claude-code", "codex"]
            assert [hit["snippet"] for hit in (await ask("search", query="raise"))["hits"]] == ["Raise it"]
            summary = await ask("session", session="claude-1")
            assert (summary["prompts"][0]["text"], summary["last_reply"]["text"]) == (
                "Add a cart",
                "It is there.",
            )
            assert [file["path"] for file in summary["files"]] == [str(project.path / "cart.py")]

            assert "all-projects" in (await client.call_tool("who", {"path": "/etc"})).content[0].text

            failure = await client.call_tool("blame", {"path": "gone.py"})
            assert failure.is_error
            assert "does not exist" in failure.content[0].text

    anyio.run(talk)
    assert home.public_rows() == before


def test_answers_are_bounded(project, home):
    claude = project.claude()
    for n in range(150):
        claude.prompt(f"needle {n} " + "long " * 1000).write(f"{'deep/' * 40}{n}.py")
    claude.save()
    home.scan()
    for answer in (
        tools.who(".", 10**6),
        tools.search("needle", limit=10**6),
        tools.session("claude-1"),
    ):
        assert answer["more"]
        assert len(json.dumps(answer, ensure_ascii=False)) < MAX_CHARACTERS * 1.05


def test_an_empty_blame_says_why(project, home):
    project.claude().prompt("Add them").write("cart.py", "x = 1\n").write("tax.py", "rate = 19\n").save()
    texts = {"cart.py": "x = 1\nmine = 2\n", "tax.py": "import os\n", "own.py": "own = 1\n", "empty.py": ""}
    for name, text in texts.items():
        project.write(name, text)
    assert "touchlog scan" in tools.blame("cart.py")["note"]
    home.scan()
    assert "note" not in tools.blame("cart.py")
    assert "wrote others" in tools.blame("cart.py", 2)["note"]
    assert "only 2 lines" in tools.blame("cart.py", 3)["note"]
    assert "`who` lists" in tools.blame("tax.py")["note"]
    assert "No recorded session" in tools.blame("own.py")["note"]
    assert "empty" in tools.blame("empty.py")["note"]


def test_an_empty_store_says_so_and_stays_absent(home):
    assert "touchlog scan" in tools.who("cart.py")["note"]
    assert not home.store.exists()


def test_without_the_extra_it_names_the_remedy(home, monkeypatch):
    monkeypatch.delitem(sys.modules, "touchlog.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    done = home.cli("mcp")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'.[mcp]'" in done.stderr


def test_a_repository_may_be_named_and_a_limit_of_zero_is_the_most(project, home):
    project.claude().prompt("needle one").prompt("needle two").save()
    home.scan()
    assert len(tools.search("needle", repo="shop", limit=0)["hits"]) == 2
    assert len(tools.search("needle", repo=".")["hits"]) == 2
