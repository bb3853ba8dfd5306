"""`hook run` and `status --line` as processes, with a daemon and without."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import anyio
import platformdirs
import pytest

from tests.support import wait_for
from touchlog import relay
from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.listener import Listener
from touchlog.service import client, guard
from touchlog.settings import locations
from touchlog.store.opening import open_for_writing


def installed_command(home):
    home.cli("hook", "install", "claude-code")
    settings = json.loads((home.path / ".claude/settings.json").read_text())
    return settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


def reset_by(session, desk, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": "git reset --hard # größer \ud83d"}}
    return {"session_id": session, "cwd": str(desk.path)} | call | fields


def ask(agent, event):
    output = client.request("hook", agent=agent, event=json.dumps(event))["output"]
    return output and json.loads(output)


@pytest.fixture
def owned(desk):
    desk.begin(**{"cart.py": "a = 1\nb = 2\n"})
    desk.clock = datetime.now(UTC)
    desk.agent("owner", "codex").turn("Prices in €").edit("cart.py", "a = 1", "a = 2")
    return desk


@pytest.fixture
def guarded(owned):
    owned.home.daemon()
    return owned


def test_the_installed_command_denies_once_and_every_agent_gets_its_own_form(home, guarded):
    event, command = json.dumps(reset_by("visitor", guarded)), installed_command(home)
    denied, retried = (
        subprocess.run(command, shell=True, input=event, capture_output=True, text=True) for _ in range(2)
    )
    assert (denied.returncode, retried.returncode, retried.stdout) == (0, 0, "")
    [answer] = json.loads(denied.stdout).values()
    assert '"Prices in €"' in answer.pop("permissionDecisionReason")
    assert answer == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    assert "call denied" in home.daemon_output()

    assert list(ask("codex", reset_by("a", guarded))) == ["hookSpecificOutput"]
    assert ask("gemini", reset_by("b", guarded, tool_name="run_shell_command"))["decision"] == "deny"
    copilot = reset_by("", guarded, sessionId="c", toolName="bash", toolArgs={"command": "git stash"})
    assert ask("copilot", copilot)["permissionDecision"] == "deny"
    cursor = reset_by("d", guarded, tool_name="Shell", cursor_version="3")
    assert ask("claude-code", cursor | {"tool_name": "Bash"}) == ""
    assert ask("cursor", cursor)["permission"] == "deny"

    guarded.agent("fork", "codex", forked_from_id="owner")
    assert ask("codex", reset_by("fork", guarded)) == ""

    odd = json.dumps(reset_by("e", guarded, tool_input=[1], cwd=7))
    for agent, text in (
        ("codex", "{"),
        ("codex", "[]"),
        ("codex", odd),
        ("no", event),
        ("codex", "x" * 2**21),
    ):
        done = home.run("hook", "run", agent, input=text)
        assert (done.returncode, done.stdout) == (0, "")


def test_a_persons_save_just_before_a_reset_is_kept_and_so_passes(home, guarded):
    wait_for(lambda: "keeping versions" in home.daemon_output())
    client.request("catch_up")
    guarded.write("cart.py", "by_hand = 1\n")
    assert ask("codex", reset_by("owner", guarded)) == ""


def test_a_denial_that_comes_too_late_to_be_heard_does_not_count(home, owned, monkeypatch):
    home.scan()
    request = {"agent": "codex", "event": json.dumps(reset_by("visitor", owned))}
    with closing(Engine(open_for_writing(home.store), load_catalog(), Listener())) as engine:
        monkeypatch.setattr(guard, "_CATCHING_UP", 0)
        hook, is_denied = guard.Guard(engine, SimpleNamespace(hides=None)).hook, []
        for patience in (0, 60, 60):
            monkeypatch.setattr(guard, "HOOK_PATIENCE", patience)
            is_denied.append(bool(anyio.run(hook, request)["output"]))
    assert is_denied == [False, True, False]


@pytest.mark.skipif(not shutil.which("node"), reason="it needs Node.js")
def test_the_plugins_throw_or_block_once(home, guarded):
    home.cli("hook", "install", "opencode", "pi")
    shutil.copy(home.path / ".config/opencode/plugins/touchlog.js", home.path / "opencode.mjs")
    shutil.copy(home.path / ".pi/agent/extensions/touchlog.js", home.path / "pi.mjs")
    script = """
        import opencode from "./opencode.mjs"; import pi from "./pi.mjs";
        const directory = process.cwd(), input = { command: "git stash" }, tool = "bash";
        const one = (await opencode.server({ directory }))["tool.execute.before"];
        let two, three;
        await opencode.setup({ location: { directory }, tool: { hook: (_, f) => (two = f) } });
        pi({ on: (_, f) => (three = f) });
        const context = { cwd: directory, sessionManager: { getSessionId: () => "3" } };
        for (const call of [
          () => one({ sessionID: "1", tool }, { args: input }),
          () => two({ sessionID: "2", tool, input }),
          () => three({ toolName: tool, input }, context),
        ]) for (const _ of "12")
          console.log(await call().then((r) => r?.block, (e) => e.message.slice(0, 8)));
    """
    done = subprocess.run(["node", home.write("try.mjs", script)], capture_output=True, text=True)
    assert done.stdout.split()[::2] == ["touchlog", "touchlog", "true"], done.stderr
    assert done.stdout.split()[1::2] == ["undefined"] * 3


def test_the_status_line_tells_of_this_work_tree(home, guarded):
    def line(**options):
        """A busy machine can make the daemon miss the half second that it is given."""
        runs = (home.run("status", "--line", **options).stdout for _ in range(30))
        return next(printed for printed in runs if printed != "touchlog off\n")

    assert line() == "1 live (codex)\n"
    guarded.agent("second").edit("cart.py", "b = 2", "b = 3")
    guarded.agent("second", agent_id="helper")
    guarded.agent("third")
    expected = {"output": "3 live (2 claude-code, codex), 1 conflict\n"}
    wait_for(lambda: client.request("line", folder=str(guarded.path)) == expected)
    guarded.commit_now("cart.py")
    assert line(cwd=home.path) == ""


def test_without_a_daemon_both_succeed_and_import_nothing_slow(home):
    for arguments, printed in ((["hook", "run", "codex"], ""), (["status", "--line"], "touchlog off\n")):
        script = "import sys; a = set(sys.modules); from touchlog.entry import main; main(); "
        script += "print(*set(sys.modules) - a, file=sys.stderr)"
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments], input="", capture_output=True, text=True
        )
        assert (done.returncode, done.stdout) == (0, printed)
        imported = {name for name in done.stderr.splitlines()[-1].split() if not name.startswith("touchlog")}
        assert imported <= {"_json", "_socket", "gc"}


def test_a_daemon_that_does_not_answer_lets_the_call_pass(home, monkeypatch, capfd):
    monkeypatch.setenv("TOUCHLOG_SOCKET", str(home.path / "socket"))
    monkeypatch.setattr(relay, "HOOK_PATIENCE", 0.05)
    with socket.socket(socket.AF_UNIX) as silent, open(home.write("event", "{}")) as event:
        silent.bind(str(home.path / "socket"))
        silent.listen()
        monkeypatch.setattr(sys, "stdin", event)
        relay.run_hook("codex")
    assert tuple(capfd.readouterr()) == ("", "touchlog: the call passes unchecked: timed out\n")


def test_the_installed_command_passes_once_touchlog_is_gone(home):
    command = installed_command(home).replace(sys.executable, str(home.path / "gone"))
    done = subprocess.run(command, shell=True, input="{}", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("folder", ["", "data"])
def test_the_store_lies_where_platformdirs_puts_data(home, monkeypatch, folder):
    monkeypatch.setenv("XDG_DATA_HOME", folder and str(home.path / folder))
    assert locations.store_file().parent == platformdirs.user_data_path("touchlog")
