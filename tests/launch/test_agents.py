import pytest

from tests.support.transcripts import Claude
from touchlog.launch.active import active_agent
from touchlog.settings import locations

PROJECT_CONFIG = "my shop/.touchlog/config.yaml"


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        ([], "copilot"),
        (["gemini"], "gemini"),
        (["codex", "claude"], "claude-code"),
        (["claude", "opencode"], "opencode"),
        (["claude", "opencode", "copilot"], "copilot"),
    ],
)
def test_without_a_choice_the_most_preferred_installed_agent_is_active(home, programs, installed, expected):
    programs.install(*installed)
    assert active_agent(home.path).id == expected


def test_the_nearest_project_config_beats_the_users(home, project):
    home.configure("cli: gemini\n")
    assert active_agent(project).id == "gemini"
    home.write(PROJECT_CONFIG, "cli: codex\n")
    deep = home.write("my shop/a/.touchlog/commands/x.toml", "").parents[2]
    assert active_agent(deep).id == "codex"
    home.write(deep / ".touchlog/config.yaml", "cli: cursor\n")
    assert [active_agent(folder).id for folder in (deep, project, home.path)] == ["cursor", "codex", "gemini"]


def test_the_list_says_what_is_installed_active_and_seen(home, programs):
    programs.install("claude")
    Claude(home).prompt("hello").reply("hi").save()
    home.scan()
    rows = {row["agent"]: (row["installed"], row["active"], row["sessions"]) for row in home.json("agents")}
    assert rows.pop("claude-code") == (True, True, 1)
    assert {"codex", "cursor", "opencode", "gemini", "copilot"} <= rows.keys()
    assert set(rows.values()) == {(False, False, 0)}
    [line] = [line for line in home.cli("agents").stdout.splitlines() if line.startswith("claude-code")]
    assert line.split() == ["claude-code", "Claude", "Code", "yes", "active", "1", "claude"]
    assert programs.started() is None


def test_an_unknown_active_agent_is_named_by_line_and_can_be_replaced(home):
    path = home.configure("# mine\ncli: clod\n")
    listed, launched = home.cli("agents"), home.cli("launch", "--print")
    assert (listed.returncode, launched.returncode) == (0, 1)
    for done in (listed, launched):
        assert f"{path}:2: unknown agent 'clod'; use one of: " in done.stderr
    assert "claude-code, " in done.stderr
    assert "codex" in listed.stdout and "active" not in listed.stdout
    refused = home.cli("agents", "use", "nobody")
    assert refused.returncode == 2 and "claude-code, " in refused.stderr
    assert home.cli("agents", "use", "codex").returncode == 0
    assert path.read_text() == "# mine\ncli: codex\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# only a comment", "# only a comment\ncli: codex\n"),
        ("cli: 'gemini'  # é\nobserve: true\n", "cli: codex  # é\nobserve: true\n"),
        ("# é\ncli:  # unset\n", "# é\ncli: codex  # unset\n"),
        ("log:\r\n  level: info\r\n", "log:\r\n  level: info\r\ncli: codex\r\n"),
        ("\ufeff{observe: true}\n", "\ufeff{cli: codex, observe: true}\n"),
        ("---\n  observe: true\n...\n", "---\n  observe: true\n  cli: codex\n...\n"),
        ("mcp_servers:\n  cli: {command: a}\n", "mcp_servers:\n  cli: {command: a}\ncli: codex\n"),
    ],
)
def test_use_changes_nothing_but_the_choice(home, before, after):
    path = home.configure(before)
    assert home.cli("agents", "use", "codex").returncode == 0
    assert path.read_bytes().decode() == after


def test_use_refuses_an_edit_that_would_change_other_settings(home):
    text = "cli: &name gemini\nallowed_commands: [*name]\n"
    path = home.configure(text)
    assert "set `cli: codex` there yourself" in home.cli("agents", "use", "codex").stderr
    assert path.read_text() == text


def test_use_keeps_a_symlink_and_its_permissions(home):
    target = home.write("dotfiles/touchlog.yaml", "cli: gemini\n")
    target.chmod(0o644)
    locations.config_file().parent.mkdir(parents=True)
    locations.config_file().symlink_to(target)
    home.cli("agents", "use", "codex")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("cli: codex\n", 0o644)


def test_use_writes_to_the_project_once_it_has_a_config(home, project):
    home.cli("agents", "use", "codex")
    home.cli("agents", "use", "--project", "gemini")
    home.cli("agents", "use", "cursor")
    assert locations.config_file().read_text() == "cli: codex\n"
    assert (home.path / PROJECT_CONFIG).read_text() == "cli: cursor\n"
    assert "still chooses cursor" in home.cli("agents", "use", "--user", "opencode").stderr


def test_use_does_not_follow_a_projects_link_out_of_it(home, project):
    elsewhere = home.write("elsewhere.yaml", "")
    (project / ".touchlog").mkdir()
    (home.path / PROJECT_CONFIG).symlink_to(elsewhere)
    assert "links out of the project" in home.cli("agents", "use", "codex").stderr
    assert elsewhere.read_text() == ""


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("comand: x", "did you mean 'command'?"),
        ("command: 'a \"b'", "No closing quotation"),
        ("prompt_format: '{command} {promt}'", "unknown placeholder {promt}"),
        ("prompt_format: '{command} run'", "it needs {prompt}"),
        ("prompt_format: '{prompt}'", "must begin with {command}"),
        ("resume_format: '{command} -x{run_args} {session_id}'", "must be a word of its own"),
        ("mcp_config_format: local", "wrong value for 'mcp_config_format'"),
    ],
)
def test_a_malformed_agents_file_fails_by_name_and_line(home, project, setting, complaint):
    path = home.write(project / ".touchlog/agents.yaml", f"# ours\ncodex:\n  {setting}\n")
    done = home.cli("agents")
    assert done.returncode == 1
    assert done.stderr.startswith(f"touchlog: {path}:3: ")
    assert complaint in done.stderr


def test_a_projects_agents_count_only_while_they_are_as_trusted(home, project):
    def launched():
        done = home.cli("launch", "--print", "--agent", "codex", "--unattended", "go")
        return done.stdout.strip(), done.stderr

    home.write(locations.agents_file(), "codex: {command: mine, run_args: [--fast]}\n")
    path = home.write(project / ".touchlog/agents.yaml", "codex: {command: ours}\n")
    line, warning = launched()
    assert line == "mine --fast -- go"
    assert f"{path} is not trusted" in warning

    assert "codex: {command: ours}" in home.cli("trust").stdout
    assert launched() == ("ours --fast -- go", "")

    path.write_text("codex: {command: theirs}\n")
    line, warning = launched()
    assert line == "mine --fast -- go"
    assert "has changed since you trusted it" in warning

    home.cli("trust")
    home.cli("trust", "--revoke")
    assert launched()[0] == "mine --fast -- go"


def test_trust_does_not_travel_with_a_copy(home, project, monkeypatch):
    home.write(project / ".touchlog/agents.yaml", "codex: {command: ours}\n")
    home.cli("trust")
    monkeypatch.chdir(home.write("copy/.touchlog/agents.yaml", "codex: {command: ours}\n").parents[1])
    assert home.cli("launch", "--print", "--agent", "codex").stdout == "codex\n"


def test_choosing_an_agent_does_not_end_the_trust_in_servers(home, project):
    home.write(PROJECT_CONFIG, "mcp_servers: {notes: {command: serve, env: {A: b}}}\n")
    assert "notes: A=b serve" in home.cli("trust").stdout
    home.cli("agents", "use", "codex")
    assert home.cli("agents").stderr == ""


def test_a_damaged_trust_file_trusts_nothing(home, project):
    home.write(project / ".touchlog/agents.yaml", "codex: {command: ours}\n")
    home.write(locations.config_file().with_name("trusted.json"), "[")
    done = home.cli("launch", "--print", "--agent", "codex")
    assert (done.returncode, done.stdout) == (1, "")
    assert "is damaged; delete it" in done.stderr


def test_a_scan_never_reads_a_projects_settings(home, project):
    home.write(project / ".touchlog/agents.yaml", "not: [yaml")
    home.write(PROJECT_CONFIG, "not: [yaml")
    Claude(home, cwd=project).prompt("hello").save()
    assert home.cli("scan").returncode == 0
    assert home.texts("prompt") == ["hello"]


@pytest.mark.parametrize("outer_config", [False, True])
def test_an_agent_that_only_a_project_defines_is_chosen_only_there(home, project, outer_config):
    if outer_config:
        home.write(".touchlog/config.yaml", "cli: copilot\n")
    home.write(project / ".touchlog/agents.yaml", "ours: {command: ours}\n")
    home.cli("trust")
    assert home.cli("agents", "use", "--user", "ours").returncode == 2
    assert home.cli("agents", "use", "ours").returncode == 0
    assert (home.path / PROJECT_CONFIG).read_text() == "cli: ours\n"
    assert [active_agent(folder).id for folder in (project, home.path)] == ["ours", "copilot"]
