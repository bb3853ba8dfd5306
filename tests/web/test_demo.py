import os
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
            ran = dict(part.split("\n", 1) for part in printed.split("\n$ ")[1:])
            shown = examples_in(PROJECT / "README.md")
            assert [command.split()[1] for command, _ in shown] == ["dirty", "stage", "undo"]
            for command, output in shown:
                assert_shows(output, ran[command])
            (cart,) = scratch.glob("*/teashop/shop/cart.py")
            staged = subprocess.check_output(["git", "show", ":./cart.py"], cwd=cart.parent, text=True)
            marks = ["def due", "item.cents", "print("]
            assert [mark in staged for mark in marks] == [True, False, False]
            assert [mark in cart.read_text() for mark in marks] == [True, True, False]
            assert len(site.json("/api/touches")) == 7
            (conflict,) = site.json("/api/conflicts")
            assert conflict["path"].endswith("/teashop/shop/cart.py")
            assert sorted(s["agent"] for s in site.json("/api/sessions")) == ["claude-code", "codex"]
            assert "Totals are sometimes a cent off" in site.page("/blame", path=conflict["path"])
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
