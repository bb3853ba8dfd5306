"""What a daemon costs when there are many transcripts and nothing is new."""

import time
from contextlib import ExitStack
from statistics import median

from tests.bench.measure import cpu_seconds, family, resident_bytes
from tests.bench.report import Result, duration, megabytes
from tests.bench.workspace import check_complete

_SETTLE = 5
_RESTARTS = 3


def idle(space):
    yield _idle(space, space.corpus, space.trackers(space.corpus), most_bytes=46e6, most_cpu=0.0005)
    yield _idle(space, space.crowd, space.crowded, most_bytes=60e6, most_cpu=0.002)


def _idle(space, corpus, trackers, most_bytes, most_cpu):
    """These are the daemons that did the catching up, so memory that they fail to give back counts."""
    seconds = space.scaled(120, least=5)
    # Idle daemons hardly disturb each other, and watching both at once halves the wait.
    with ExitStack() as daemons:
        pids = [daemons.enter_context(tracker.serving()).daemon.pid for tracker in trackers]
        time.sleep(_SETTLE)
        began, before, sizes = time.monotonic(), [cpu_seconds(family(pid)) for pid in pids], []
        for _ in range(seconds):
            time.sleep(1)
            sizes.append([resident_bytes(family(pid)) for pid in pids])
        elapsed = time.monotonic() - began
        shares = [(cpu_seconds(family(pid)) - used) / elapsed for pid, used in zip(pids, before, strict=True)]
        for tracker in trackers:
            check_complete(tracker, corpus)
    peaks = [max(column) for column in zip(*sizes, strict=True)]
    return Result(
        f"Idle for {seconds} s, with {corpus.totals['files']:,} transcripts on disk",
        [f"{megabytes(peak)}; {share:.2%} of a core" for peak, share in zip(peaks, shares, strict=True)],
        f"{megabytes(most_bytes)}; {most_cpu:.2%} of a core",
        peaks[0] <= most_bytes and shares[0] <= most_cpu,
    )


def restart(space):
    times = []
    for tracker in space.crowded:
        if not tracker.store.exists():
            tracker.scan()
        times.append(median(_start(tracker) for _ in range(_RESTARTS)))
        check_complete(tracker, space.crowd)
    title = f"Restart with nothing new, {space.crowd.totals['files']:,} transcripts (median of {_RESTARTS})"
    yield Result(title, list(map(duration, times)), "2 s", times[0] <= 2)


def _start(tracker):
    """Until a scan through the new daemon has returned."""
    began = time.perf_counter()
    with tracker.serving():
        return time.perf_counter() - began
