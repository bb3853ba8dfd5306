import json
import sys
from pathlib import Path

import pytest
from mcp.types import Prompt, PromptArgument, PromptMessage, TextContent

from touchlog.launch.prompts import mcp_prompts

NOTES = {
    "command": sys.executable,
    "args": [str(Path(__file__).with_name("prompt_server.py"))],
    "env": {"TONGUE": "Welsh"},
}
MARKER = {"command": "touch", "args": ["server-ran"]}


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """A busy machine must not pass for a server that hangs."""
    monkeypatch.setattr(mcp_prompts, "ANSWER_SECONDS", 60)
    monkeypatch.setattr("touchlog.launch.prompts.service.LOAD_SECONDS", 120)


def servers(**named):
    return json.dumps({"mcp_servers": named})


def test_a_servers_prompts_are_listed_beside_servers_that_fail(home):
    crashing = {"command": "sh", "args": ["-c", "echo noise; echo no token >&2"]}
    home.configure(servers(crashing=crashing, notes=NOTES, missing={"command": "nowhere"}))
    done = home.cli("prompt", "--json")
    listed = {row["name"]: row for row in json.loads(done.stdout)}
    assert list(listed) == ["greet", "handoff", "notes.review", "review", "why"]
    assert listed["greet"] == {
        "name": "greet",
        "arguments": "<name> [manner]",
        "description": "Greet someone.",
        "source": "MCP server notes",
    }
    crashed, missing = done.stderr.splitlines()
    assert "the MCP server crashing are left out" in crashed
    assert "(it printed: no token)" in crashed
    assert "nowhere: No such file or directory" in missing


def test_a_trusted_projects_server_fills_in_a_prompt_that_is_not_expanded(home, project):
    home.write(project / ".touchlog/config.yaml", servers(notes=NOTES))
    home.cli("trust")
    done = home.cli("prompt", "greet", "--manner=very warmly", "the", "team", "--yes")
    assert done.stdout == f"Greet the team very warmly from {project} in Welsh. !{{touch ran}}\n"
    assert not (project / "ran").exists()


def test_a_dialogue_becomes_one_message():
    turns = {"user": "Look.", "assistant": "At what?"}
    messages = [PromptMessage(role=role, content=TextContent(text=text)) for role, text in turns.items()]
    assert mcp_prompts.as_one_message(messages) == "user: Look.\n\nassistant: At what?"


def test_a_projects_server_starts_only_as_it_was_trusted(home, project):
    config = home.write(project / ".touchlog/config.yaml", servers(marker=MARKER))
    assert "is not trusted" in home.cli("prompt").stderr
    home.cli("trust")
    config.write_text(servers(marker=MARKER | {"env": {"A": "b"}}))
    assert "has changed since you trusted it" in home.cli("prompt").stderr
    assert not (project / "server-ran").exists()
    home.cli("trust")
    home.cli("prompt")
    assert (project / "server-ran").exists()


def test_the_users_server_starts_only_when_needed_and_outside_the_project(home, expand):
    home.configure(servers(marker=MARKER))
    assert expand("From a file.").stdout == "From a file.\n"
    assert not (home.path / "server-ran").exists()
    home.cli("prompt")
    assert (home.path / "server-ran").exists()


def test_a_server_that_never_answers_is_reported(home, monkeypatch):
    monkeypatch.setattr(mcp_prompts, "ANSWER_SECONDS", 0.1)
    home.configure(servers(silent={"command": "sh", "args": ["-c", "while read line; do :; done"]}))
    done = home.cli("prompt")
    assert "the MCP server silent are left out: no answer in 0.1 seconds" in done.stderr
    assert "/handoff" in done.stdout


PROMPT = Prompt(
    name="p", arguments=[PromptArgument(name="tone"), PromptArgument(name="topic", required=True)]
)


@pytest.mark.parametrize(
    ("words", "values"),
    [
        (["tax"], {"topic": "tax"}),
        (["tax", "very", "dry"], {"topic": "tax", "tone": "very dry"}),
        (["--topic", "a=b", "dry"], {"topic": "a=b", "tone": "dry"}),
        (["--tone=", "--", "--odd"], {"topic": "--odd", "tone": ""}),
    ],
)
def test_arguments_go_by_name_or_by_position(words, values):
    assert mcp_prompts.bind_arguments(PROMPT, words) == values


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--tone=dry"], "a value for topic is missing"),
        (["--topik=tax"], "there is no argument --topik"),
        (["--topic"], "--topic needs a value"),
        (["--topic=a", "--tone=b", "c"], "no argument is left for 'c'"),
    ],
)
def test_wrong_arguments_are_explained(words, complaint):
    with pytest.raises(ValueError, match=complaint):
        mcp_prompts.bind_arguments(PROMPT, words)
