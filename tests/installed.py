"""Check that an installed `touchlog` does its main job, and has the files that are not Python."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.home import Home
from tests.support.transcripts import Claude, Codex


def main(program):
    home = Home(Path.home())

    def run(*arguments):
        return subprocess.run([program, *arguments], cwd=home.path, check=True, stdout=subprocess.PIPE).stdout

    Claude(home).prompt("Add the cart").write("cart.py").save()
    Codex(home).prompt("Empty the cart").bash("rm cart.py").save()
    run("scan")
    changes = {(t["agent"], t["op"], t["prompt"]) for t in json.loads(run("who", "/work/shop", "--json"))}
    assert changes == {("claude-code", "create", "Add the cart"), ("codex", "delete", "Empty the cart")}
    assert b"touchlog" in run("service", "install", "--print")
    assert b"Add the cart" in run("export", "claude-1", "--format", "html")
    print("The installed touchlog works.")


if __name__ == "__main__":
    main(sys.argv[1])
