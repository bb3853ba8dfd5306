"""Arguments and shell commands in templates."""

import os
import pty
import select

import psutil
import pytest

from tests.support import wait_for
from touchlog.launch.prompts import shell

NASTY = 'it\'s "x" $(touch ran) `touch ran`; touch ran #\\ *\n!{touch ran} @{.git/HEAD} {{args}}'


def test_arguments_are_raw_in_text(expand):
    assert expand("A {{args}} B {{args}}", NASTY).stdout == f"A {NASTY} B {NASTY}\n"
    assert expand("A {{args}} B").stdout == "A  B\n"


def test_without_a_placeholder_the_invocation_is_appended_if_it_has_arguments(expand):
    assert expand("Do it.", "1.2", "--now").stdout == "Do it.\n\n/x 1.2 --now\n"
    assert expand("Do it.").stdout == "Do it.\n"
    assert expand("!{printf %s {{args}}}", "a", "--yes").stdout == "a\n"


@pytest.mark.parametrize(
    "word",
    ["{{args}}", '"{{args}}"', "'{{args}}'", '"$(printf %s {{args}})"', '"$(printf %s "{{args}}")"'],
)
def test_arguments_are_one_word_in_a_command_however_it_quotes_them(expand, project, word):
    assert expand(f"!{{printf '<%s>' {word}}}", NASTY, "--yes").stdout == f"<{NASTY}>\n"
    assert not (project / "ran").exists()


@pytest.mark.parametrize("command", ["true # {{args}}", "echo `echo {{args}}`"])
def test_arguments_never_run_even_where_quotes_do_not_work(expand, project, command):
    assert expand(f"!{{{command}}}", NASTY, "--yes").returncode == 0
    assert not (project / "ran").exists()


def test_included_text_and_output_are_never_expanded(expand, project):
    (project / "trap.txt").write_text(NASTY)
    assert expand("@{trap.txt}|!{cat trap.txt}", "a", "--yes").stdout == f"{NASTY}|{NASTY}\n\n/x a\n"
    assert not (project / "ran").exists()


def test_files_are_read_before_commands_run(expand, project):
    (project / "state").write_text("before")
    assert expand("!{printf after > state}@{state}", "--yes").stdout == "before\n"


def test_braces_balance(expand):
    assert (
        expand("""!{printf %s '{"a": {"b": @{u}}}'} {c}!{ }""", "--yes").stdout == '{"a": {"b": @{u}}} {c}\n'
    )
    assert "the !{ on line 2 of its prompt is never closed" in expand("a\n!{echo {", "--yes").stderr


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("echo out; printf err >&2; exit 3", "out\nerr\n[Shell command exited with code 3]\n"),
        ("kill -9 $$", "[Shell command was ended by signal 9]\n"),
        ("printf 'a\\0\\377'", "a\ufffd\ufffd\n"),
        ("cat; exec >&- 2>&-; exit 1", "[Shell command exited with code 1]\n"),
    ],
)
def test_output_comes_with_any_failure(expand, command, output):
    assert expand(f"!{{{command}}}", "--yes").stdout == output


def test_a_command_that_never_ends_is_stopped(expand, monkeypatch):
    monkeypatch.setattr(shell, "RUN_SECONDS", 0.05)
    assert expand("!{sleep 1000}", "--yes").stdout == "[Shell command was stopped after 0.05 seconds]\n"


def test_endless_output_is_cut(expand):
    ending = "[Shell command was stopped after 500,000 bytes of output]\n"
    assert expand("!{yes}", "--yes").stdout == "y\n" * 250_000 + ending


def test_a_child_left_behind_neither_holds_us_up_nor_survives(expand):
    child = int(expand("!{sleep 1000 & echo $!}", "--yes").stdout)

    def ended():
        try:
            return psutil.Process(child).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(ended)


def test_without_a_terminal_nothing_runs_not_even_the_allowed_part(home, expand, project):
    home.configure("allowed_commands: [touch allowed]\n")
    done = expand("!{touch allowed} !{touch other}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "would run `touch other`, and there is no terminal" in done.stderr
    assert sorted(path.name for path in project.iterdir()) == [".git", ".touchlog"]


def test_only_the_users_allowlist_counts(home, expand, project):
    home.write(project / ".touchlog/config.yaml", "allowed_commands: [echo]\n")
    home.cli("trust")
    refused = expand("!{echo hi}")
    assert refused.returncode == 1
    assert "a project cannot set allowed_commands" in refused.stderr
    home.configure("allowed_commands: [echo]\n")
    assert expand("!{echo hi}").stdout == "hi\n"


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("git diff", True),
        ("git  diff --staged -- 'a;b' \"c d\" {{args}}", True),
        ("git log | head", True),
        ("git difftool", False),
        ("git", False),
        ("git log", False),
        ("git log | head; rm x", False),
        ("git diff && rm x", False),
        ("git diff\nrm x", False),
        ("git diff > x", False),
        ('git diff "$(rm x)"', False),
        ("git diff `rm x`", False),
        ("git diff #'\nrm x #'", False),
        ("git diff \\' ; rm x ; \\'", False),
        ("PAGER=rm git diff", False),
    ],
)
def test_the_allowlist_covers_no_more_than_it_names(command, allowed):
    assert shell.is_allowed(command, NASTY, ["git diff", "git log | head", ""]) is allowed


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 1)])
def test_a_person_sees_the_whole_command_and_decides(home, project, answer, code):
    home.write(project / ".touchlog/commands/x.toml", 'prompt = "!{touch {{args}} #\\u001b[8m}done"')
    ours, theirs = pty.openpty()
    process = home.start("prompt", "x", "a b", stdin=theirs, stdout=theirs, stderr=theirs)
    screen = bytearray()

    def asked():
        if select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return b"[y/N]" in screen

    try:
        wait_for(asked)
        assert b"$ touch 'a b' #\\x1b[8m" in screen
        assert not (project / "a b").exists()
        os.write(ours, answer)
        assert process.wait(30) == code
    finally:
        os.close(ours)
        os.close(theirs)
    assert (project / "a b").exists() == (code == 0)


@pytest.mark.parametrize(
    "command",
    [
        "cat <<END\n{{args}}\nEND",
        "cat << 'END'\n{{args}}\nEND",
        "cat <<-END\n\t{{args}}\n\tEND",
        "cat <<A <<\\B\na\nA\n{{args}}\nB",
        'echo "$(cat <<END\n{{args}}\nEND\n)"',
    ],
)
def test_arguments_in_a_heredoc_are_refused_before_anything_runs(expand, project, command):
    done = expand(f"!{{touch ran}} !{{{command}}}", "a", "--yes")
    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot put the arguments into the heredoc" in done.stderr
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    "before",
    [": <<END\nit's\nEND", ": <<-'END'\n\t\"\n\tEND", ": $((1 << 2))", ": <<< a", ': "<<A"', "# it's <<A"],
)
def test_arguments_are_right_after_a_heredoc_or_what_resembles_one(expand, before):
    assert expand(f"!{{{before}\nprintf '<%s>' {{{{args}}}}}}", NASTY, "--yes").stdout == f"<{NASTY}>\n"
