import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import PROJECT
from tests.support.home import Home

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_AGENTS_VARIABLES = ("CLAUDE", "CODEX", "COPILOT", "CURSOR", "GEMINI", "OPENCODE", "XDG_", "TOUCHLOG_")
_AGENTS_VARIABLES += ("CLINE", "KILO", "KIMI", "PI_", "QWEN", "VSCODE")
_SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "DBUS_", "GIT_")


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """Every test has a home folder of its own, and can see none of the developer's transcripts."""
    for name in list(os.environ):
        if name.startswith(_AGENTS_VARIABLES + _SERVICE_VARIABLES):
            monkeypatch.delenv(name)
    # Not under tmp_path, whose long name leaves no room for a socket.
    with tempfile.TemporaryDirectory(prefix="home-") as folder:
        scratch = Home(Path(folder).resolve())
        monkeypatch.setenv("HOME", str(scratch.path))
        monkeypatch.setenv("TZ", "UTC")
        monkeypatch.chdir(scratch.path)
        yield scratch
        scratch.stop_processes()
        monkeypatch.undo()


@pytest.fixture
def cases():
    """The recorded cases, which lie beside the checkout."""
    folder = PROJECT.parent / "shared" / "cases"
    if not folder.is_dir():
        pytest.skip("the recorded cases are not beside this checkout")
    return folder
