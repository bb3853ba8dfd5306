"""What a person sees who follows the daemon."""

import subprocess
from datetime import UTC, datetime

from tests.support import wait_for
from tests.worktree.conftest import desk  # noqa: F401


def test_tail_and_the_log_name_turns_and_show_acts(home, desk):  # noqa: F811
    desk.begin(**{"cart.py": "a = 1\nb = 2\n"})
    desk.clock = datetime.now(UTC)
    agent = desk.agent("one").turn("Raise \x1b[2Jit").edit("cart.py", "a = 1", "a = 2")
    agent.edit("cart.py", "b = 2", "b = 3")
    home.daemon()
    [session] = wait_for(lambda: home.sql("SELECT DISTINCT substr(session_id, 1, 8) FROM touches"))
    for name, filters in (("all", []), ("none", ["--agent", "codex"])):
        with open(home.path / name, "w") as output:
            home.start("tail", "-n", "5", *filters, stdout=output, stderr=subprocess.PIPE).stderr.readline()
    assert home.cli("stage", f"{session}:2", "--dry-run").returncode == 0
    assert home.cli("stage", f"{session}:2").returncode == 0
    wait_for(lambda: "stage" in (home.path / "all").read_text())
    text = (home.path / "all").read_text()
    assert [line.split()[2:5] for line in text.splitlines()] == [
        ["claude-code", f"{session}:2", "prompt"],
        ["claude-code", f"{session}:2", "modify"],
        ["claude-code", f"{session}:2", "modify"],
        ["touchlog", f"{session}:2", "stage"],
    ]
    assert "Raise" in text and "\x1b" not in text and not (home.path / "none").read_text()
    [logged] = [line for line in home.cli("logs").stdout.splitlines() if "work staged" in line]
    assert f"session={session} turn=2 files=1" in logged
