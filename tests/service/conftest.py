import sys

import pytest

from tests.support import home

_HURRIED = """
from touchlog.entry import main
from touchlog.ingest import engine, schedule
from touchlog.store import opening

opening.BUSY_TIMEOUT /= 20
engine._PAUSE_AFTER_FAILURE /= 20
schedule._PLACES /= 50
schedule._SHORTEST_PAUSE /= 20
schedule._ROUND_PER_SOURCE /= 20
main()
"""


@pytest.fixture
def hurried(monkeypatch):
    """The test's daemons wait less between their looks and retries."""
    monkeypatch.setattr(home, "TOUCHLOG", [sys.executable, "-P", "-c", _HURRIED])
