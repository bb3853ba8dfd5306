import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.transcripts import Claude, Codex
from touchlog.launch.invocation import quote
from touchlog.launch.resume import resume_line
from touchlog.launch.start import MAX_ARGUMENT_BYTES
from touchlog.model import Session
from touchlog.settings import locations
from touchlog.text.plain import UNSAFE

AWKWARD = '--yes it\'s "$HOME" `touch ran`; {prompt} {0} \\ *\n\té \x1b[2J\r\udcff '


@pytest.fixture(autouse=True)
def _agents(programs):
    programs.install("claude", "codex", "copilot", "cursor-agent", "gemini", "opencode")


@pytest.mark.parametrize(
    ("agent", "interactive", "once"),
    [
        ("claude-code", "claude -- -x", "claude --dangerously-skip-permissions -p -- -x"),
        ("codex", "codex -- -x", "codex exec --dangerously-bypass-approvals-and-sandbox -- -x"),
        ("copilot", "copilot --interactive=-x", "copilot --allow-all-tools --prompt=-x"),
        ("cursor", "cursor-agent -- -x", "cursor-agent --force -p -- -x"),
        ("gemini", "gemini --prompt-interactive=-x", "gemini --yolo --prompt=-x"),
        ("opencode", "opencode --prompt=-x", "opencode run --auto"),
    ],
)
def test_each_agent_gets_its_own_form_and_skips_approvals_only_if_asked(programs, agent, interactive, once):
    launch = ("launch", "--agent", agent)
    assert programs.run_printed(*launch, "--", "-x")[1] == interactive.split()
    assert programs.run_printed(*launch, "--once", "--unattended", "--", "-x")[1] == once.split()


def test_the_agent_gets_the_prompt_byte_for_byte_and_its_status_is_ours(home, programs, monkeypatch):
    monkeypatch.setenv("FAKE_STATUS", "7")
    assert home.run("launch", AWKWARD, "--agent=codex").returncode == 7
    assert programs.started() == (str(home.path), ["codex", "--", AWKWARD])
    assert not (home.path / "ran").exists()


@pytest.mark.parametrize("prompt", [AWKWARD, "", "-", "/usr/bin/cc fails", "- a list\n- of things"])
def test_the_printed_command_gives_the_same_prompt(programs, prompt):
    assert programs.run_printed("launch", "--agent", "codex", prompt)[1] == ["codex", "--", prompt]


@settings(max_examples=20)
@given(st.lists(st.binary().map(lambda data: data.replace(b"\0", b"'")), min_size=1))
def test_any_word_survives_quoting_and_cannot_control_a_terminal(words):
    line = "printf '%s\\0' " + " ".join(quote(os.fsdecode(word)) for word in words)
    assert not re.search(UNSAFE, line)
    assert subprocess.check_output(["sh", "-c", line]).split(b"\0")[:-1] == words


def test_words_are_joined_and_no_prompt_starts_the_agent_alone(programs):
    assert programs.run_printed("launch", "fix", "it", "--once")[1] == ["copilot", "--prompt=fix it"]
    assert programs.run_printed("launch")[1] == ["copilot"]
    assert programs.run_printed("launch", "--literal", "/init")[1] == ["copilot", "--interactive=/init"]


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["fix it", "--onec"], 2, "no such option '--onec'"),
        (["--once"], 2, "--once needs a prompt"),
        (["go", "--agent"], 2, "requires an argument"),
        (["--agent", "clod", "go"], 2, "use one of: antigravity, claude-code"),
        (["/handof"], 1, "did you mean 'handoff'?"),
    ],
)
def test_wrong_usage_starts_nothing(home, arguments, code, complaint):
    done = home.cli("launch", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert complaint in done.stderr


def test_a_missing_agent_is_noticed_before_a_command_runs_anything(home, programs):
    (programs.folder / "codex").unlink()
    home.write(".config/touchlog/commands/x.toml", 'prompt = "!{touch ran}"')
    assert "cannot find the program 'codex'" in home.cli("launch", "--agent", "codex", "--yes", "/x").stderr
    assert not (home.path / "ran").exists()


def test_an_agent_of_ones_own_needs_only_a_command(home, programs):
    programs.install("my tool")
    home.write(locations.agents_file(), "mine: {command: \"'~/bin/my tool' chat\"}\n")
    assert programs.run_printed("launch", "--agent", "mine", "--once", "a b")[1] == ["my tool", "chat", "a b"]


def test_the_longest_prompt_that_is_passed_directly_fits(programs):
    prompt = "é" * (MAX_ARGUMENT_BYTES // 2)
    argv = programs.run_printed("launch", "--agent", "gemini", prompt)[1]
    assert argv == ["gemini", f"--prompt-interactive={prompt}"]


@pytest.mark.parametrize("prompt", ["é" * 70_000, "a\0b"], ids=["large", "with a NUL"])
def test_a_prompt_that_no_argument_holds_goes_by_a_private_file(home, programs, prompt):
    _, access, _, pointer = programs.run_printed("launch", "--agent", "claude-code", prompt)[1]
    (file,) = Path(access.removeprefix("--add-dir=")).iterdir()
    assert str(file) in pointer
    assert file.read_text() == prompt
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    home.cli("launch", "--print", "later")
    assert file.exists()
    os.utime(file.parent, (0, 0))
    home.cli("launch", "--print", "much later")
    assert not file.parent.exists()


def test_an_agent_that_cannot_read_the_file_gets_it_as_its_input(home, programs, monkeypatch):
    monkeypatch.setenv("FAKE_READS", "1")
    launch = ("launch", "--agent", "opencode", "--once")
    assert programs.run_printed(*launch, "a" * 140_000)[1] == ["opencode", "run"]
    assert (home.path / "input").read_text() == "a" * 140_000
    assert home.run(*launch, "b" * 70_000, "c" * 70_000).returncode == 0
    assert (home.path / "input").read_text() == f"{'b' * 70_000} {'c' * 70_000}"


def test_opencode_gets_its_prompt_once_and_never_as_an_option(home, programs, monkeypatch):
    monkeypatch.setenv("FAKE_READS", "1")
    launch = ("launch", "--agent", "opencode", "--once", "--")
    assert programs.run_printed(*launch, "Fix it")[1] == ["opencode", "run", "Fix it"]
    assert programs.run_printed(*launch, "- Fix it")[1] == ["opencode", "run"]
    assert (home.path / "input").read_text() == "- Fix it"


def test_a_session_resumes_in_its_own_agent_and_folder(home, programs):
    folder = home.write("it's $here/file", "").parent
    Codex(home, "codex-1", folder).prompt("hello").save()
    home.scan()
    assert home.run("resume", "codex-").returncode == 0
    assert programs.started() == (str(folder), ["codex", "resume", "codex-1"])
    assert programs.run_printed("resume", "codex-1", "--unattended") == (
        str(folder),
        ["codex", "resume", "--dangerously-bypass-approvals-and-sandbox", "codex-1"],
    )
    assert (
        resume_line(Session(**home.json("sessions")[0]))
        == home.cli("resume", "--print", "codex-1").stdout.strip()
    )


def refusal(home, name):
    (session,) = (row for row in home.json("sessions") if row["agent_session_id"] == name)
    done = home.cli("resume", session["id"])
    assert done.returncode == 1
    assert f"`touchlog launch /handoff {session['id']}`" in done.stderr
    return done.stderr


def test_resume_explains_a_transcript_that_is_gone_even_before_a_scan(home):
    transcript = Claude(home, cwd=home.path).prompt("hello").save()
    home.scan()
    transcript.path.unlink()
    assert f"its transcript {transcript.path} is gone" in refusal(home, "claude-1")
    home.scan()
    assert f"its transcript {transcript.path} is gone" in refusal(home, "claude-1")


def test_resume_explains_what_else_stands_in_its_way(home):
    Claude(home, "moved", home.path / "gone").prompt("hello").save()
    Claude(home, "parent", home.path).prompt("delegate").save()
    Claude(home, "parent", home.path, agent_id="child").prompt("help").save()
    Codex(home, "--yolo", home.path).prompt("hello").save()
    home.scan()
    assert f"its folder {home.path}/gone is gone" in refusal(home, "moved")
    assert "it is a subagent; resume its parent" in refusal(home, "child")
    assert "is no id that an agent would give" in refusal(home, "--yolo")
    home.write(locations.agents_file(), "claude-code: {not_resumable: ['*/parent.jsonl']}\n")
    assert "Claude Code does not open" in refusal(home, "parent")


@pytest.mark.parametrize("flag", ["--unattended", "--yes"])
@pytest.mark.parametrize("words", ["what does {} do", "/x {} now", "/x a {} --once b", "explain {} -- -x"])
def test_a_word_inside_a_prompt_cannot_skip_approvals(home, flag, words):
    home.write(".config/touchlog/commands/x.toml", 'prompt = "!{touch ran}"')
    done = home.cli("launch", "--print", *words.format(flag).split())
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{flag} is in the middle of the text" in done.stderr
    assert home.cli("prompt", "x", "say", "--yes", "twice").returncode == 2
    assert not (home.path / "ran").exists()


@pytest.mark.parametrize("words", ["--unattended --yes fix it", "fix it --unattended --yes --agent copilot"])
def test_approvals_are_skipped_before_and_after_a_prompt(programs, words):
    argv = programs.run_printed("launch", *words.split())[1]
    assert argv == ["copilot", "--allow-all-tools", "--interactive=fix it"]


def test_after_two_dashes_a_flag_is_text(programs):
    argv = programs.run_printed("launch", "--", "is", "--unattended", "safe")[1]
    assert argv == ["copilot", "--interactive=is --unattended safe"]


@pytest.mark.parametrize(
    ("arguments", "remedy"), [(["kimi"], "add --once"), (["vscode-copilot", "--once"], "leave out --once")]
)
def test_an_agent_that_takes_a_prompt_in_only_one_way_says_which(home, arguments, remedy):
    done = home.cli("launch", "--print", "--agent", *arguments, "Go")
    assert (done.returncode, done.stdout) == (1, "")
    assert remedy in done.stderr
