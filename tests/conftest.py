import gc
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import PROJECT
from tests.support.home import Home
from touchlog.store import migrations, opening

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_AGENTS_VARIABLES = ("CLAUDE", "CODEX", "COPILOT", "CURSOR", "GEMINI", "OPENCODE", "XDG_", "TOUCHLOG_")
_AGENTS_VARIABLES += ("CLINE", "KILO", "KIMI", "PI_", "QWEN", "VSCODE")
_SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "DBUS_", "GIT_")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, because many tests wait for a daemon or a server."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    gc.freeze()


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


@pytest.fixture(autouse=True, scope="session")
def _copy_empty_stores():
    """Migrating each new store would take a tenth of the suite's time. Other processes still migrate."""

    def copy(db):
        empty.backup(db)
        db.executescript("DELETE FROM owner; UPDATE digest_key SET key = randomblob(16)")
        migrations.format_2.name_owner(db)

    with closing(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)) as empty:
        empty.execute("PRAGMA page_size = 8192")
        migrations.migrate(empty, 0)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(opening, "_create", copy)
            yield


@pytest.fixture
def cases():
    """The recorded cases, which lie beside the checkout."""
    folder = PROJECT.parent / "shared" / "cases"
    if not folder.is_dir():
        pytest.skip("the recorded cases are not beside this checkout")
    return folder
