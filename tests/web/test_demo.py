import os
import re
import signal
import subprocess
import sys
from itertools import takewhile

import psutil

from tests.support import PROJECT
from tests.support.console import assert_shows, examples_in
from tests.support.transcripts import Claude


def test_the_demo_prints_what_the_readme_shows_and_leaves_nothing_behind(home, site_at):
    Claude(home).prompt("The user's own session").save()
    scratch = home.path / "tmp"
    scratch.mkdir()
    own = {"CLAUDE_CONFIG_DIR": str(home.path / ".claude"), "TOUCHLOG_DB": str(home.store)}
    demo = subprocess.Popen(
        [sys.executable, PROJECT / "demo/play.py", "--instant", "--no-open"],
        env=os.environ | own | {"TMPDIR": str(scratch), "COLUMNS": "120"},
        stdout=subprocess.PIPE,
        text=True,
    )
    with demo:
        try:
            site = site_at(demo.stdout.readline().strip())
            printed = "".join(takewhile(lambda line: "The story is over" not in line, demo.stdout))
            ran = dict(part.split("\n", 1) for part in re.split(r"\n# .*\n\$ ", printed)[1:])
            shown = examples_in(PROJECT / "README.md")
            assert [command.split()[1] for command, _ in shown] == ["dirty", "stage", "undo", "blame"]
            for command, output in shown:
                assert_shows(output, ran[command.partition("#")[0].strip()])
            assert "From git notes" in ran["touchlog blame shop/cart.py:20"]
            (project,) = scratch.glob("*/teashop")
            first = subprocess.check_output(["git", "show", "HEAD~:shop/cart.py"], cwd=project, text=True)
            assert [mark in first for mark in ("code=None", "item.cents", "print(")] == [True, False, False]
            assert (project / "README.md").read_text().endswith("We ship on Mondays.\n")
            assert sorted(s["agent"] for s in site.json("/api/sessions")) == ["claude-code", "codex"]
            assert "Totals are sometimes a cent off" in site.page("/blame", path=f"{project}/shop/cart.py")
            children = psutil.Process(demo.pid).children()
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert len(children) == 2 and not any(child.is_running() for child in children)
    assert list(scratch.iterdir()) == [] and not home.store.exists()


def test_the_demo_writes_into_no_folder_that_exists(home):
    mine = home.write("tour/teashop/README.md", "Mine")
    done = subprocess.run(
        [sys.executable, PROJECT / "demo/play.py", "--into", home.path / "tour"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "File exists" in done.stderr, mine.read_text()) == (1, True, "Mine")
