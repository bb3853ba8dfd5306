import subprocess

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.launch.prompts.builtin import EVIDENCE_CHARACTERS, HANDOFF_CHARACTERS


@pytest.fixture
def session(home, project):
    subprocess.run(["git", "init", "-q"], check=True)
    chat = Claude(home, cwd=project).prompt("Add VAT.").write("tax.py", "RATE = 19\n").reply("Added.")
    chat.prompt("Make it 21.").edit("tax.py", "19", "21", before="RATE = 19\n").bash("mv old.py new.py")
    todos = [
        {"content": "Set the rate", "status": "completed"},
        {"content": "Test it", "status": "in_progress"},
    ]
    chat.call("TodoWrite", todos=todos).result().reply("Tests are next.").save()
    Claude(home, cwd=project, agent_id="child").prompt("Write docs.").write("tax.md").save()
    home.scan()
    return chat


def test_handoff_tells_what_was_asked_done_and_left(home, session, project):
    opening, _, rest = home.cli("prompt", "handoff", "claude-1", "Keep", "it short.").stdout.split("\n\n", 2)
    assert "the Claude Code session" in opening
    assert f"ran in {project} on the branch main" in opening
    assert rest == (
        "## What the person asked for, oldest first\n\n```\nAdd VAT.\n```\n\n```\nMake it 21.\n```\n\n"
        "## The agent's last replies\n\n```\nAdded.\n```\n\n```\nTests are next.\n```\n\n"
        "## Files it changed\n\n- tax.md: create\n- tax.py: create, modify\n- new.py: rename from old.py\n\n"
        "## Open to-dos\n\n- Test it (in progress)\n\n"
        "## What the person adds now\n\nKeep it short.\n"
    )


def test_handoff_starts_another_agent_in_the_sessions_folder(home, session, project, programs, monkeypatch):
    programs.install("codex")
    session.path.unlink()
    monkeypatch.chdir(home.path)
    text = home.json("prompt", "handoff", "claude-1")["prompt"]
    launched = programs.run_printed("launch", "--agent", "codex", "/handoff", "claude-1")
    assert launched == (str(project), ["codex", "--", text])


def test_transcript_text_stays_text(home, project):
    said = "!{touch ran} @{.git/HEAD} {{args}}\n```\n## Open to-dos"
    Codex(home, cwd=project).prompt(said).reply("\x1b]0;title\x07").save()
    home.scan()
    text = home.cli("prompt", "handoff", "codex-1", "--yes").stdout
    assert f"````\n{said}\n````".replace("@", "\\@") in text
    assert "\x1b" not in text
    assert not (project / "ran").exists()


def test_a_long_session_fits_the_budget_and_keeps_both_ends(home, project):
    chat = Claude(home, cwd=project)
    for number in range(120):
        chat.prompt(f"Ask {number}. {'words ' * 300}End {number}.")
        chat.write(f"src/{'long' * 15}{number}.py", "line\n" * 400).reply(f"Reply {number}. {'so ' * 3000}")
    chat.call(
        "TodoWrite", todos=[{"content": f"Do {n}. " + "x" * 99, "status": "pending"} for n in range(99)]
    )
    chat.result().save()
    home.scan()
    text = home.cli("prompt", "handoff", "claude-1").stdout
    assert HANDOFF_CHARACTERS * 0.8 < len(text) <= HANDOFF_CHARACTERS
    for kept in ("Ask 0.", "Ask 119.", "End 119.", "Reply 119.", "long119.py", "Do 0.", "more left out]"):
        assert kept in text
    for arguments in (["review", "claude-1"], ["why", "src"]):
        text = home.cli("prompt", *arguments).stdout
        assert len(text) <= EVIDENCE_CHARACTERS
        assert "long119.py: create" in text


def test_review_gives_the_requests_and_the_diffs(home, session):
    text = home.cli("prompt", "review", "claude-1").stdout
    assert "```\nMake it 21.\n```" in text
    assert "-RATE = 19\n+RATE = 21" in text.partition("### tax.py: modify\n```diff\n")[2]
    assert "### new.py: rename from old.py" in text


def test_why_gives_each_change_to_a_file_after_its_prompt(home, session):
    text = home.cli("prompt", "why", "tax.py").stdout
    places = [text.index(part) for part in ("Add VAT.", "+RATE = 19", "Make it 21.", "+RATE = 21")]
    assert places == sorted(places)
    assert "tax.md" not in text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["handoff"], "/handoff needs a SESSION"),
        (["handoff", "zzz"], "no session begins with 'zzz'"),
        (["review", "claude-1"], "changed no files"),
        (["why", "other.py"], "no session has changed"),
    ],
)
def test_a_built_in_with_nothing_to_say_fails(home, arguments, complaint):
    Claude(home).prompt("Only talk.").save()
    home.scan()
    done = home.cli("prompt", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr


def test_no_quoted_word_makes_an_agent_attach_a_file(home, project):
    Claude(home, cwd=project).prompt("See @notes.md").write("a.py", "@cache\n").save()
    home.scan()
    text = home.cli("prompt", "review", "claude-1", "Mind", "@style.md").stdout
    assert "See \\@notes.md" in text
    assert "A backslash was put" in text
    assert text.endswith("Mind @style.md\n")


def test_no_other_projects_prompt_and_no_ignored_text_goes_to_the_model(home, project):
    subprocess.run(["git", "init", "-q"], check=True)
    home.write(project / ".gitignore", "*.local\n")
    Claude(home, cwd=project).prompt("Add VAT.").write("a.local", "classified\n").write(
        "a.py", "vat\n"
    ).save()
    Claude(home, "other", home.path / "blog").prompt("classified").write(f"{project}/b.py", "ported\n").save()
    home.scan()
    why, review = home.cli("prompt", "why", ".").stdout, home.cli("prompt", "review", "claude-1").stdout
    assert "classified" not in why + review
    assert all(words in why for words in ("Add VAT.", "+vat", "+ported", "another project", "git ignores"))
