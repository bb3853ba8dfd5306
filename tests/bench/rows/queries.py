"""Commands that a person waits for, timed as whole processes."""

import json
from contextlib import ExitStack
from statistics import median

from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.bench.workspace import check_complete

_RUNS = 9
_LIMIT = 20


def queries(space):
    corpus = space.generated(homes.many_touches, space.scaled(1_000_000, least=20_000))
    trackers = ours, *peers = space.trackers(corpus)
    for tracker in trackers:
        tracker.scan()
        check_complete(tracker, corpus)
    file = ours.value("SELECT path FROM touches GROUP BY path ORDER BY count(*) DESC LIMIT 1")
    listed = ("--json", "--limit", _LIMIT)
    commands = {
        "`status`": (ours, "status", "--json"),
        "`who` on a file": (ours, "who", file, *listed),
        "`who` on the repository": (ours, "who", corpus.folder / "project", *listed),
        "`sessions`": (ours, "sessions", *listed),
    }
    if peers:
        commands["peer"] = (peers[0], "session", "list", *listed)
    runs = {title: [] for title in commands}
    with ExitStack() as daemons:
        for tracker in trackers:
            daemons.enter_context(tracker.serving())
        for _ in range(_RUNS):
            for title, (tracker, *arguments) in commands.items():
                runs[title].append(tracker.run(*arguments))
    for title in runs.keys() - {"`status`"}:
        answer = json.loads(runs[title][-1].output)
        if len(answer["sessions"] if title == "peer" else answer) != _LIMIT:
            raise BenchError(f"{title} did not list {_LIMIT} rows")
    times = {title: median(run.seconds for run in some) for title, some in runs.items()}
    to_beat = times.pop("peer", None)
    for title, seconds in times.items():
        yield Result(
            f"{title}, {corpus.totals['touches']:,} touches (median of {_RUNS})",
            [duration(seconds), duration(to_beat)] if to_beat else [duration(seconds)],
            "no slower than agentsview's `session list`",
            seconds <= to_beat if to_beat else None,
        )


def blame(space):
    lines, touches = 5000, 500
    with space.temporary() as tracker:
        path, sessions, authors = homes.edited_file(tracker.home / "project", lines, touches, space.seed)
        homes.save(tracker.home, sessions)
        tracker.scan()
        runs = [tracker.run("blame", path, "--json") for _ in range(_RUNS)]
    named = {row["line"]: row["agent_session_id"] for row in json.loads(runs[-1].output)}
    right = sum(named.get(number) == author for number, author in enumerate(authors, 1))
    seconds = median(run.seconds for run in runs)
    yield Result(
        f"`blame` on {lines:,} lines with {touches} touches (median of {_RUNS})",
        [f"{duration(seconds)}; {right:,} lines credited rightly"],
        "1 s, with 95% of the lines right",
        seconds < 1 and right >= 0.95 * lines,
    )
