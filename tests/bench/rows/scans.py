"""Reading history into an empty store."""

import shutil
from statistics import median

from tests.bench.corpus import homes
from tests.bench.report import Result, duration, megabytes
from tests.bench.rows.probe import Probe, live_session, sample, summary
from tests.bench.trackers import Touchlog
from tests.bench.workspace import TIMES, check_complete

_RUNS = 5
_TOLERANCE = 1.25
_LINEAR_AND_FLAT = "time linear, memory flat (time per MB and peak at most 25% above a tenth's)"


def cold(space):
    corpus, runs, stored = space.corpus, {kind: [] for kind in space.programs}, {}
    # The programs take turns, so that a busy spell on the machine falls on both. Watching their memory takes
    # CPU time from them, so it has a first run to itself.
    for number in range(1 + _RUNS):
        for kind in space.programs:
            with space.temporary(kind, corpus) as tracker:
                runs[kind].append(_scan(tracker, corpus, watch_memory=not number))
                counts = ", ".join(f"{tracker.count(what):,} {what}" for what in kind.COUNTS)
                stored[kind] = f"{kind.name} stored {counts} in {megabytes(tracker.store.stat().st_size)}"
    times = [median(run.seconds for run in some[1:]) for some in runs.values()]
    peaks = [some[0].peak_bytes for some in runs.values()]
    cells = [_figures(corpus, seconds, peak) for seconds, peak in zip(times, peaks, strict=True)]
    met, remark = peaks[0] <= 200e6, f"Cold scan: {'; '.join(stored.values())}."
    if len(times) > 1:
        cells[0] += f"; {times[1] / times[0]:.1f} times as fast"
        met = met and times[1] >= 5 * times[0]
        remark += (
            " agentsview keeps more tool output, computes more statistics and counts messages its own way."
        )
    else:
        remark += " Without agentsview, only the memory is judged."
    title = f"Cold scan of {corpus.megabytes:,.0f} MB, search index included (median of {_RUNS})"
    yield Result(title, cells, "5 times as fast as agentsview; 200 MB over all processes", met, remark)


def tenfold(space):
    with space.temporary(Touchlog, space.tenfold) as tracker:
        run = _scan(tracker, space.tenfold)
    yield _against(space, space.typical, f"{TIMES} times the corpus", space.tenfold, run)


def huge(space):
    corpus = space.generated(homes.one_transcript, space.scaled(2_000_000_000))
    # A copy and not a link, because it is appended to.
    with space.temporary(Touchlog, corpus, place=shutil.copy2) as tracker:
        run = _scan(tracker, corpus)
        [path] = tracker.home.rglob("*.jsonl")
        session = live_session("monolith")
        session.id = path.stem
        probes = Probe(tracker, session), Probe(tracker, live_session())
        with tracker.serving():
            pairs = sample(lambda: [probe.delay() for probe in probes], space.scaled(10, least=3))
    # One file has one reader, so it is compared with another single file.
    tenth = space.generated(homes.one_transcript, space.scaled(2_000_000_000) // TIMES)
    yield _against(space, tenth, "One transcript", corpus, run)
    large, small = zip(*pairs, strict=True)
    yield Result(
        "An append to that transcript",
        [f"{summary(large)}; to a small one: {summary(small)}"],
        "the same (median at most 25% and 5 ms above)",
        median(large) <= median(small) * _TOLERANCE + 0.005,
    )


def _scan(tracker, corpus, watch_memory=True):
    run = tracker.scan(watch_memory)
    check_complete(tracker, corpus)
    return run


def _against(space, tenth, title, corpus, run):
    with space.temporary(Touchlog, tenth) as tracker:
        base = _scan(tracker, tenth)
    slowdown = (run.seconds / corpus.megabytes) / (base.seconds / tenth.megabytes)
    cell = _figures(corpus, run.seconds, run.peak_bytes)
    cell += f"; a tenth of it: {_figures(tenth, base.seconds, base.peak_bytes)}"
    met = slowdown <= _TOLERANCE and run.peak_bytes <= base.peak_bytes * _TOLERANCE
    return Result(f"{title}, {corpus.megabytes:,.0f} MB", [cell], _LINEAR_AND_FLAT, met)


def _figures(corpus, seconds, peak):
    return f"{duration(seconds)}, {corpus.megabytes / seconds:.0f} MB/s, peak {megabytes(peak)}"
