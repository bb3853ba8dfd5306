"""What the tests share: a scratch home, builders of transcripts, and a way to wait."""

import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


def wait_for(condition, seconds=30):
    """Return the first true value. The limit only ends a test that would hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
