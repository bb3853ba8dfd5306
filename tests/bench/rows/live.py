"""How soon what a live session writes can be queried."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.bench.measure import BenchError, percentile, wait_until
from tests.bench.report import Result, duration
from tests.bench.rows.probe import NEVER, PATIENCE, Probe, append, live_session, sample, summary

_SESSIONS, _LINES_PER_SECOND = 50, 20
_LINES_PER_TURN = 4


def active(space):
    delays = []
    for tracker in space.with_history:
        with tracker.serving():
            probe = Probe(tracker, live_session())
            probe.delay()
            delays.append(sample(probe.delay, space.scaled(15, least=3)))
    met = round(percentile(delays[0], 50), 3) <= 0.009 and percentile(delays[0], 99) <= 0.15
    title = "Append to queryable row, active session"
    yield Result(title, list(map(summary, delays)), "median 9 ms, p99 150 ms", met)


def backlog(space):
    delays = []
    for kind in space.programs:
        with space.temporary(kind, space.tenfold) as tracker, tracker.serving(caught_up=False):
            delays.append(_delays_in_backlog(tracker, space.tenfold, space.scaled(15, least=3)))
    cells = [summary(some) if some else "the backlog ended before a sample did" for some in delays]
    met = percentile(delays[0], 99) <= 0.5 if delays[0] else None
    yield Result(f"The same during a backlog of {space.tenfold.megabytes:,.0f} MB", cells, "p99 500 ms", met)


def _delays_in_backlog(tracker, corpus, seconds):
    """A sample counts only if the backlog outlasted it: some transcripts were still unread at its end."""
    if not wait_until(lambda: tracker.check_alive() and tracker.count("sessions"), 60, every=0.02):
        raise BenchError(f"{tracker.name} did not begin to read")
    probe = Probe(tracker, live_session())
    if probe.delay() == NEVER:
        return [NEVER]
    samples = sample(lambda: (probe.delay(), tracker.count("sessions")), seconds)
    return [delay for delay, sessions in samples if sessions < corpus.totals["files"]]


def new(space):
    delays = []
    for tracker in space.with_history:
        with tracker.serving():
            delays.append(_first_line_delays(tracker, space.scaled(12, least=3)))
    met = max(delays[0]) <= 0.5
    yield Result("First line of a new session", list(map(summary, delays)), "500 ms at worst", met)


def _first_line_delays(tracker, seconds):
    # Every other session is the first of its project, so its folder is new too.
    projects = (f"new-{number // 2}" for number in count())
    return sample(lambda: Probe(tracker, live_session(next(projects))).delay(pause=1), seconds)


def load(space):
    seconds, outcomes = space.scaled(15, least=3), []
    for tracker in space.with_history:
        with tracker.serving():
            outcomes.append(_under_load(tracker, seconds))
    yield Result(
        f"{_SESSIONS} sessions writing {_LINES_PER_SECOND} lines a second each, for {seconds} s",
        [cell for cell, _ in outcomes],
        "keeps up (never 1 s behind), nothing lost",
        outcomes[0][1],
    )


def _under_load(tracker, seconds):
    sessions = [_busy_session(number, seconds * _LINES_PER_SECOND) for number in range(_SESSIONS)]
    probe = Probe(tracker, live_session())
    probe.delay()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(_write_steadily, tracker.home, sessions)
        delays = sample(probe.delay, seconds - 0.5)
        last_write = writing.result()

    def stored(session):
        return [
            tracker.value(query, session.id) for query in (tracker.SESSION_MESSAGES, tracker.SESSION_EDITS)
        ]

    def is_exact(session):
        return stored(session) == [session.messages, len(session.touches)]

    behind = list(sessions)

    def caught_up():
        behind[:] = [session for session in behind if not is_exact(session)]
        return not behind

    wait_until(caught_up, 2 * PATIENCE, every=0.02)
    lag = time.perf_counter() - last_write
    # Counted again, because rows that are doubled may come late.
    time.sleep(0.5)
    exact = sum(map(is_exact, sessions))
    ending = f"done {duration(lag)} after the last line" if not behind else f"not done after {duration(lag)}"
    cell = f"exact counts in {exact} of {_SESSIONS}; {ending}; lag of one more session: {summary(delays)}"
    return cell, exact == _SESSIONS and max(lag, *delays) <= 1


def _busy_session(number, lines):
    session = live_session(f"busy-{number % 10}")
    text = session.text
    for _ in range(lines // _LINES_PER_TURN):
        session.prompt(text.words(20))
        session.edit(text.path(), text.code(200), text.code(400), around=(text.code(500), text.code(500)))
        session.reply(text.words(40), final=True)
    return session


def _write_steadily(home, sessions):
    """Append the sessions' lines in turn, evenly spread. Return the time of the last."""
    paths = [home / session.name for session in sessions]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    step, due = 1 / (_SESSIONS * _LINES_PER_SECOND), time.perf_counter()
    for lines in zip(*(session.lines for session in sessions), strict=True):
        for path, line in zip(paths, lines, strict=True):
            due += step
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
            append(path, line)
    if (now := time.perf_counter()) > due + 1:
        raise BenchError("the benchmark itself could not write at that rate")
    return now
