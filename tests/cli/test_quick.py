"""The common forms of four commands bypass click, and must answer as they would through it."""

import subprocess
import sys

import pytest

from tests.support.transcripts import Claude
from touchlog import cli

FILE = "/work/shop/cart.py"


@pytest.fixture(autouse=True)
def history(home, monkeypatch):
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "50% of #1? größer" / "store.db"))
    main = Claude(home).prompt("Größer 价格").write("cart.py").edit("cart.py").write("/tmp/note")
    main.call("Task", prompt="Tax").result("ok", {"agentId": "a"}).save()
    Claude(home, agent_id="a", start=main.clock).prompt("Tax").write("tax.py").save()
    home.scan()


def test_both_ways_give_the_same(home, monkeypatch):
    endings = [
        "",
        "--json",
        "-n 1",
        "--limit=0",
        "--limit 2 -n 1",
        "-n x",
        "-n=1",
        "-n",
        "--all",
        "--subagents",
    ]
    endings += ["--agent codex", "--agent=nobody", "--since 2026-03-02T09:00:04Z --user me", "--until soon"]
    endings += ["--repo=shop --machine=", "--repo --json", "--json=1", "more", "-- more"]
    starts = [f"who {FILE}", "who /absent", "who", "files claude-1", "files zz", "sessions", "status"]
    lines = [f"{start} {ending}".split() for start in starts for ending in endings]
    without_click = [vars(home.cli(*words)) for words in lines]
    monkeypatch.setattr(cli, "QUICK_COMMANDS", ())
    assert without_click == [vars(home.cli(*words)) for words in lines]
    assert {done["returncode"] for done in without_click} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    "words",
    [
        ["who", FILE, "--since=2026-01-01"],
        ["files", "claude-1", "--all"],
        ["sessions", "-n", "5"],
        ["status"],
    ],
)
def test_they_import_nothing_slow(words):
    script = "import atexit, sys; from touchlog.entry import main; old = set(sys.modules); "
    script += "atexit.register(lambda: print(*set(sys.modules) - old)); main()"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert "价格" in done.stdout or (words, done.returncode) == (["status"], 3)
    slow = {"click", "platformdirs", "msgspec", "yaml"} | (set() if words == ["status"] else {"pathlib"})
    assert slow.isdisjoint(done.stdout.split())
