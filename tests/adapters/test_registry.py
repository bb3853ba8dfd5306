import pytest

from tests.support.transcripts import Claude
from touchlog.settings import locations
from touchlog_adapters import ConfigError, Registry, UnknownAgentError


@pytest.fixture
def claude():
    return Registry().get("claude-code")


def test_an_unknown_id_is_an_error_or_warns_and_gives_the_default():
    registry = Registry()
    with pytest.raises(UnknownAgentError, match=r"use one of: .*claude-code, .*codex"):
        registry.get("nope")
    with pytest.warns(UserWarning, match="nope"):
        assert registry.get_or_default("nope").id == "claude-code"
    assert registry.get_or_default("codex").id == "codex"


@pytest.mark.parametrize(
    ("path", "agent"),
    [
        ("/h/.claude/projects/p/s.jsonl", "claude-code"),
        ("/h/.claude/history.jsonl", None),
        ("/h/.claude/projects/p/notes.md", None),
        ("/else/where $x/sessions/2026/r.jsonl.zst", "codex"),
        ("/else/where $x/session_index.jsonl", "codex"),
        ("/h/.codex/sessions/r.jsonl", None),
        ("/h/.local/share/opencode/opencode-beta.db", "opencode"),
    ],
)
def test_a_path_is_routed_by_home_and_the_agents_variables(path, agent):
    adapter = Registry(environ={"HOME": "/h", "CODEX_HOME": "/else/where $x"}).route(path)
    assert (adapter and adapter.id) == agent


def test_what_an_adapter_offers(claude):
    built_in = [name for name in claude.modifying_tools() if name.isalpha()]
    assert built_in == ["Write", "Edit", "MultiEdit", "NotebookEdit"]
    assert [
        claude.tool_icon(name) for name in ("Bash", "WebFetch", "TaskList", "TaskStop", "mcp__a__b", "X")
    ] == [*("terminal", "web", "todo", "task", "mcp", "default")]
    assert [claude.normalize_role(role) for role in ("human", "User", "assistant", "tool", 3)] == [
        *("user", "user", "assistant", None, None)
    ]
    assert claude.tool_path("NotebookEdit", {"notebook_path": "n.ipynb"}) == "n.ipynb"
    assert claude.tool_summary("Bash", {"command": "make\n  test"}) == "make test"
    assert claude.tool_summary("TodoWrite", {"todos": [{"id": "1", "content": "A"}, {}]}) == "A (+1 more)"
    assert claude.tool_summary("X", None) == "X"
    assert claude.ui_config()["tools"]["Agent"]["renderer"] == "task"


def test_the_users_file_adds_a_tool_a_tag_and_an_agent_and_old_transcripts_are_read_again(home):
    chat = Claude(home).prompt("<hook>x</hook>Go<system-reminder>y</system-reminder>")
    chat.call("mcp__fs__write_file", target="a.txt", text="1\n").result().save()
    home.scan()
    assert home.touches() == []
    home.write("fork/s.jsonl", Claude(home, "other").prompt("<hook>x</hook>Hi").write("b").records)
    home.write(
        locations.agents_file(),
        "claude-code:\n  system_tags: [hook]\n  tools:\n"
        "    mcp__fs__write*: {modifies: true, path: target, content: text}\n"
        "my-fork:\n  format: claude-code\n  folders: [~/fork]\n",
    )
    home.scan()
    assert home.sql("SELECT agent, title FROM sessions ORDER BY 1") == [
        ("claude-code", "Go"),
        ("my-fork", "Hi"),
    ]
    assert sorted(home.touches()) == [("create", "/work/shop/b"), ("write", "/work/shop/a.txt")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("codex:\n  tools:\n    x: {icon: rocket}\n", ":3: wrong value for 'icon'"),
        ("codex:\n\n  folder: [x]\n", ":3: unknown key 'folder'; did you mean 'folders'"),
        ("codex:\n  system_tags:\n    - regex: '('\n", ":3: .*not a regular expression"),
        ("# mine\nnew:\n  folders: [/x]\n", ":2: the new agent 'new' needs a `format`"),
        ("new:\n  format: claude\n", ":2: unknown format 'claude'; did you mean 'claude-code'"),
        ("codex: [\n", ":2: not valid YAML"),
    ],
)
def test_a_wrong_file_is_named_with_its_line(home, text, message):
    with pytest.raises(ConfigError, match=f"mine.yaml{message}"):
        Registry([home.write("mine.yaml", text)])


@pytest.mark.parametrize(
    ("name", "entry", "kind", "icon"),
    [
        ("Bash", "{icon: default}", "shell", "default"),
        ("Read", "{icon: web}", "read", "web"),
        ("WebFetch", "{icon: default}", "web", "default"),
        ("mine", "{icon: terminal}", "shell", "terminal"),
        ("mine", "{icon: todo}", "todo", "todo"),
        ("mine", "{icon: mcp, command: line}", "shell", "mcp"),
        ("mine", "{kind: read}", "read", "file"),
    ],
)
@pytest.mark.parametrize("agent", ["claude-code", "my-fork"])
def test_a_tools_kind_is_not_its_icon(home, agent, name, entry, kind, icon):
    text = f"{agent}:\n  format: claude-code\n  tools:\n    {name}: {entry}\n"
    tool = Registry([home.write("mine.yaml", text)]).get(agent).tool(name)
    assert (tool.kind, tool.icon) == (kind, icon)


def test_every_bundled_agent_loads_with_the_places_that_its_outline_gave():
    registry = Registry(environ={"HOME": "/h"})
    before = {(place.agent, place.is_folder) for place in registry.places()}
    assert [adapter.id for adapter in registry if adapter.parsers] == registry.ids
    assert {agent for agent, _ in before} == set(registry.ids)
    assert {agent for agent, is_folder in before if not is_folder} == {a.id for a in registry if a.spec.files}
