import os
import signal
import subprocess
import sys

import psutil

from tests.support import PROJECT, wait_for
from tests.support.transcripts import Claude


def test_the_demo_shows_a_conflict_and_leaves_nothing_behind(home, site_at):
    Claude(home).prompt("The user's own session").save()
    scratch = home.path / "tmp"
    scratch.mkdir()
    own = {"CLAUDE_CONFIG_DIR": str(home.path / ".claude"), "TOUCHLOG_DB": str(home.store)}
    demo = subprocess.Popen(
        [sys.executable, PROJECT / "demo/play.py", "--instant", "--no-open"],
        env=os.environ | own | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
    )
    with demo:
        try:
            site = site_at(demo.stdout.readline().strip())
            wait_for(lambda: len(site.json("/api/touches")) == 11)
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
