import os

import pytest

from tests.worktree.conftest import desk  # noqa: F401

TEXT = "".join(f"def f{n}(item):\n    return item.part{n}\n\n" for n in range(6))


@pytest.fixture
def shop(desk):  # noqa: F811
    """A watched work tree. Programs are stood in for by scripts of the same name."""
    desk.begin(**{"a.py": TEXT, "b.py": TEXT, ".gitignore": ".env\nbuild/\n", "package.json": "{}\n"})
    return desk.watch()


@pytest.fixture
def program(home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home.path}/bin:{os.environ['PATH']}")
    return lambda name, script: home.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
