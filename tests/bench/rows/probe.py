"""Append to a transcript, and time how long the row takes to show in a tracker's store."""

import random
import time
from functools import cache

from tests.bench.corpus.claude import Claude
from tests.bench.corpus.text import Text
from tests.bench.measure import percentile, wait_until
from tests.bench.report import duration

PATIENCE = 10
"""Seconds after which a row counts as never having come."""
NEVER = float("inf")


@cache
def _text():
    return Text("live", pool_size=200_000)


def live_session(project="live"):
    return Claude(_text(), f"/home/dev/{project}", time.time(), pace=0.01)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


class Probe:
    def __init__(self, tracker, session):
        self.tracker, self.session = tracker, session
        self.path = tracker.home / session.name

    def delay(self, pause=0.1):
        """Wait a random part of `pause` first, so that the append keeps no step with a tracker's timers."""
        time.sleep(random.uniform(0, pause))
        session, tracker = self.session, self.tracker
        session.clock = time.time()
        prompt = f"{session.new_id('probe')} {session.text.words(20)}"
        session.prompt(prompt)
        line = b"".join(session.take())
        began = time.perf_counter()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        append(self.path, line)
        came = wait_until(lambda: tracker.value(tracker.LAST_MESSAGE, session.id) == prompt, PATIENCE)
        return time.perf_counter() - began if came else NEVER


def sample(measure, seconds):
    """Measure again and again for so long, which gives a quick tracker more samples than a slow one."""
    deadline, samples = time.monotonic() + seconds, []
    while not samples or time.monotonic() < deadline:
        samples.append(measure())
    return samples


def waited(seconds):
    return f"over {PATIENCE} s" if seconds == NEVER else duration(seconds)


def summary(delays):
    tail = "p99" if len(delays) >= 100 else "worst"  # with fewer samples, they are the same one
    median, p99 = (waited(percentile(delays, percent)) for percent in (50, 99))
    return f"median {median}, {tail} {p99} (n={len(delays)})"
