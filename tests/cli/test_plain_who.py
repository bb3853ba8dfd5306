"""The plain forms of `who` bypass click, and must answer as they would through it."""

import subprocess
import sys

import pytest

from tests.support.transcripts import Claude

FILE = "/work/shop/cart.py"


@pytest.fixture(autouse=True)
def history(home, monkeypatch):
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "50% of #1? größer" / "store.db"))
    Claude(home).prompt("Größer 价格").write("cart.py").edit("cart.py").save()
    home.scan()


@pytest.mark.parametrize(
    "words",
    [[FILE], ["--json", FILE], [FILE, "-n", "1"], [FILE, "--limit", "0"], ["/absent"], [FILE, "-n", "x"], []],
)
def test_both_ways_give_the_same(home, words):
    plain, parsed = home.cli("who", *words), home.cli("who", "--agent=", *words)
    assert (plain.returncode, plain.stdout, plain.stderr) == (parsed.returncode, parsed.stdout, parsed.stderr)
    assert ("价格" in plain.stdout) == (FILE in words and "x" not in words)


def test_it_imports_nothing_slow():
    script = "import atexit, sys; from touchlog.entry import main; old = set(sys.modules); "
    script += "atexit.register(lambda: print(*set(sys.modules) - old)); main()"
    done = subprocess.run([sys.executable, "-c", script, "who", FILE], capture_output=True, text=True)
    assert "价格" in done.stdout
    assert {"click", "pathlib", "platformdirs", "msgspec", "yaml"}.isdisjoint(done.stdout.split())
