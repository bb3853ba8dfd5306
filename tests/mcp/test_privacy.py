"""No tool tells of another project, or passes a secret on, whatever its arguments."""

import inspect
import json
from itertools import product

import pytest

from tests.history.conftest import Project
from tests.support.mcp import Tools, tools
from touchlog.errors import TouchlogError
from touchlog.mcp.tools import TOOLS

SECRET = "zq7Kumquat4x"


def everything_said(server, values):
    """Each tool's answers and errors, for every combination of these values of its arguments."""
    said = []
    for tool in TOOLS:
        names = [name for name in inspect.signature(tool).parameters if name in values]
        for chosen in product(*(values[name] for name in names)):
            try:
                said.append(
                    json.dumps(getattr(server, tool.__name__)(**dict(zip(names, chosen, strict=True))))
                )
            except TouchlogError as error:
                said.append(str(error))
    return "\n".join(said)


def other_repository(home, name, zero):
    other = Project(home, name, zero)
    other.init()
    other.commit(-60, message=f"Begin {name}")
    return other


@pytest.mark.parametrize("place", ["clients/shop", "shop/nested"])
def test_another_projects_words_and_files_stay_hidden(repository, home, place):
    other = other_repository(home, place, repository.zero)
    ours = repository.claude(0, "ours").prompt("Deploy the cart").write("cart.py")
    ours.write(other.path / "zanzibar.py").save()
    theirs = other.claude(1, "theirs").prompt("Deploy zanzibar").write("zanzibar.py", "x = 2\n", "x = 1\n")
    theirs.edit(repository.path / "cart.py").reply("Shall I, zanzibar?").prompt("yes").write("b.py").save()
    repository.write("cart.py", "x = 2\n")
    other.write("zanzibar.py", "x = 2\n")
    (repository.path / "link").symlink_to(other.path)
    home.scan()
    repository.git("branch", "before")
    repository.git("add", "cart.py")
    repository.git("commit", "-qm", "Cart", at=repository.time(5))
    repository.write("cart.py", "x = 2\ny = 1\n")
    other.claude(6, "theirs-2").prompt("More zanzibar").edit(
        repository.path / "cart.py", "x = 2", "x = 2\ny = 1"
    ).save()
    home.scan()
    paths = [".", "cart.py", "cart.py:1", "..", "link", str(other.path)]
    values = {
        "path": paths,
        "paths": [[path] for path in paths],
        "query": ["deploy"],
        "repo": [None, "shop", "link", str(other.path)],
        "session": ["last", "ours", "theirs", "theirs:2"],
        "by": ["session", "repo"],
        "revisions": [None, "before..main"],
    }
    said = everything_said(tools, values)
    assert "zanzibar" not in said and "Deploy the cart" in said
    assert "Deploy zanzibar" in json.dumps(Tools(all_projects=True).search("deploy"))
    [claim] = tools.check(["."])["claims"]
    assert (claim["agent_session_id"], "another project" in claim["note"]) == ("theirs-2", True)
    assert [group["folder"] for group in tools.report(by="repo")["groups"]] == [str(repository.path)]
    assert tools.report()["total"]["prompts"] == 1
    assert tools.session("last")["agent_session_id"] == "ours"


def test_other_work_trees_and_subfolders_are_the_same_project(repository, home, monkeypatch):
    sibling = repository.worktree("feature")
    sibling.claude(0, "theirs").prompt("Deploy the cart").write("cart.py").save()
    home.scan()
    monkeypatch.chdir(repository.write("src/a", "").parent)
    assert [hit["snippet"] for hit in tools.search("deploy")["hits"]] == ["Deploy the cart"]
    for path in ("../cart.py", str(sibling.path / "cart.py")):
        assert [change["prompt"] for change in tools.who(path)["changes"]] == ["Deploy the cart"]


def test_a_folder_above_the_projects_opens_none_of_them(repository, home, monkeypatch):
    repository.claude(0, "in-git").prompt("Deploy zanzibar").write("zanzibar.py").save()
    Project(home, "notes").claude(0, "plain").prompt("Deploy zanzibar").write("a.py").save()
    home.scan()
    for folder in (home.path, "/"):
        monkeypatch.chdir(folder)
        values = {
            "path": ["."],
            "paths": [["."]],
            "query": ["deploy"],
            "session": ["last", "in-git", "plain"],
        }
        assert "zanzibar" not in everything_said(tools, values)


def test_no_answer_or_error_holds_a_secret(repository, home):
    claude = repository.claude().prompt(f"{'Log in. ' * 61}with {SECRET} and deploy")
    claude.write(".env", f"SHOP={SECRET}\n").reply(f"Shall I deploy with {SECRET}?").prompt("yes")
    claude.write("cart.py").bash(f"deploy {SECRET}").reply(f"Used {SECRET}").save()
    repository.codex(1).prompt(f"Deploy with {SECRET} again").edit("cart.py").save()
    repository.write("cart.py", "x = 2\n")
    home.scan()
    values = {"path": [".", "cart.py"], "paths": [["."]], "query": ["deploy"], "by": ["session"]}
    for server in (tools, Tools(all_projects=True)):
        said = everything_said(server, values | {"session": ["claude-1", "codex-1", f"TOKEN={SECRET}"]})
        assert SECRET[:3] not in said and "Deploy with [masked] again" in said


def test_search_does_not_spell_a_secret_out(repository, home):
    repository.claude().prompt(f"Set DB_PASSWORD={SECRET}").prompt("zq7 is a part").save()
    home.scan()
    assert tools.search(SECRET[:5]) == tools.search("zq7x") == {"hits": [], "more": False}
    assert [hit["snippet"] for hit in tools.search("zq7")["hits"]] == ["zq7 is a part"]


def test_a_tool_with_an_argument_that_nothing_checks_is_not_served(monkeypatch):
    server = pytest.importorskip("touchlog.mcp.server")

    def tool(request, folder: str):
        return {}

    monkeypatch.setattr(server, "TOOLS", [tool])
    with pytest.raises(TypeError, match="folder"):
        server.build_server()
