"""The guard neither blocks by accident, nor is off without a word."""

import errno
import json
import subprocess
import sys
from datetime import UTC, datetime

from tests.support import wait_for
from tests.support.transcripts import Claude
from touchlog.service import client

# As macOS does to a launchd agent: `stat` works below ~/Documents, and opening fails.
KEPT_OUT = f"""
import os, sys
from touchlog.entry import main

def refuse(event, arguments):
    if event in ("open", "os.scandir", "os.listdir") and "/Documents" in str(arguments[0]):
        raise PermissionError({errno.EPERM}, "Operation not permitted")

sys.addaudithook(refuse)
main()
"""


def guard_findings(home):
    return [
        (one["level"], one["remedy"])
        for one in json.loads(home.cli("doctor", "--json").stdout)
        if one["area"] == "guard"
    ]


def test_cursor_always_gets_json_that_decides_nothing(home):
    def answer(command, **fields):
        event = {"session_id": "s", "tool_name": "Shell", "tool_input": {"command": "ls"}} | fields
        done = subprocess.run(command, shell=True, input=json.dumps(event), capture_output=True, text=True)
        assert done.returncode == 0
        return done.stdout

    home.cli("hook", "install", "cursor", "claude-code")
    own = json.loads((home.path / ".cursor/hooks.json").read_text())["hooks"]["preToolUse"][0]["command"]
    borrowed = own.replace("run cursor", "run claude-code")
    assert answer(own.replace(sys.executable, "/removed/python")) == "{}\n"
    assert (answer(own), answer(borrowed, cursor_version="3"), answer(borrowed)) == ("{}\n", "{}\n", "")
    home.daemon()
    assert (answer(own), answer(borrowed, cursor_version="3"), answer(borrowed)) == ("{}\n", "{}\n", "")


def test_doctor_tells_of_a_guard_that_is_outdated_switched_off_or_without_its_daemon(home):
    assert guard_findings(home) == []
    home.cli("hook", "install", "qwen")
    assert guard_findings(home) == [("warning", "start the daemon")]
    file = home.path / ".qwen/settings.json"
    installed = file.read_text()
    assert json.loads(installed)["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] == 10_000
    file.write_text(installed.replace("10000", "10"))
    assert guard_findings(home) == [("warning", "run `touchlog hook install qwen`")]
    home.write(file, json.loads(installed) | {"disableAllHooks": True})
    assert guard_findings(home) == [("warning", "remove that setting")]


def test_a_folder_that_the_daemon_may_not_read_is_named_with_its_remedy(home, monkeypatch):
    project = home.write("Documents/work/shop/a.py", "").parent
    Claude(home, cwd=project, start=datetime.now(UTC)).prompt("Go").write("a.py").save()
    monkeypatch.setattr("tests.support.home.TOUCHLOG", [sys.executable, "-P", "-c", KEPT_OUT])
    home.daemon()
    wait_for(lambda: "folder closed" in home.daemon_output())
    for said in (home.daemon_output(), home.cli("status").stdout, home.cli("doctor").stdout):
        assert "~/Documents: the daemon may not read it" in said and "Full Disk Access" in said
    assert home.daemon_output().count("folder closed") == 1
    assert client.request("line", folder=str(project))["output"] == "touchlog has no access\n"
