"""Reports and the viewer's pages, on a million touches."""

import json
import re
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager
from statistics import median
from urllib.parse import quote

from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.bench.workspace import check_complete

_RUNS = 5


def review(space):
    corpus = space.generated(homes.many_touches, space.scaled(1_000_000, least=20_000))
    size = f"{corpus.totals['touches']:,} touches"
    with space.temporary(corpus=corpus) as tracker:
        tracker.scan()
        check_complete(tracker, corpus)
        reports = {by: _report(tracker, by, corpus.totals["touches"]) for by in ("day", "repo", "session")}
        searches = [tracker.run("search", _commonest_word(tracker), "--json") for _ in range(_RUNS)]
        with _viewer(tracker) as fetch:
            pages = {name: median(fetch(url) for _ in range(_RUNS)) for name, url in _pages(tracker).items()}
    yield Result(
        f"`report`, {size} (median of {_RUNS})",
        ["; ".join(f"by {by} {duration(seconds)}" for by, seconds in reports.items())],
        "1 s",
        max(reports.values()) < 1,
    )
    if not json.loads(searches[-1].output):
        raise BenchError("the commonest word was not found")
    searched = median(run.seconds for run in searches)
    title = f"`search` for the commonest word, {size} (median of {_RUNS})"
    yield Result(title, [duration(searched)], "300 ms", searched < 0.3)
    yield Result(
        f"The viewer's pages, {size} (median of {_RUNS})",
        ["; ".join(f"{name} {duration(seconds)}" for name, seconds in pages.items())],
        "300 ms each",
        max(pages.values()) < 0.3,
    )


def _report(tracker, by, touches):
    runs = [tracker.run("report", "--by", by, "--json") for _ in range(_RUNS)]
    rows = json.loads(runs[-1].output)
    if sum(row["touches"] for row in rows) != touches or not any(row["cost"] for row in rows):
        raise BenchError(f"the report by {by} lacks touches or costs")
    return median(run.seconds for run in runs)


def _commonest_word(tracker):
    sample = tracker.value(
        "SELECT group_concat(summary, ' ') FROM (SELECT summary FROM tool_calls LIMIT 999)"
    )
    ((common, _),) = Counter(re.findall("[a-z]{2,}", sample)).most_common(1)
    return common


def _pages(tracker):
    session = tracker.value("SELECT session_id FROM touches GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
    common = _commonest_word(tracker)
    file = quote(tracker.value("SELECT path FROM touches LIMIT 1"))
    return {
        "Now": "/",
        "Sessions": "/sessions",
        "search": f"/sessions?q={quote(tracker.value('SELECT title FROM sessions LIMIT 1')[:30])}",
        "the commonest word": f"/sessions?q={common}",
        "with any word": f"/sessions?q={common}&any=1",
        "the longest session": f"/sessions/{session}",
        "its changes": f"/sessions/{session}/changes",
        "Files": "/files",
        "a file": f"/file?of={session}&path={file}",
        "Report": "/report?by=day",
    }


@contextmanager
def _viewer(tracker):
    """Give a function that fetches a page and returns how long that took."""
    command = [tracker.program, "web", "--no-open", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=tracker.environment, **options) as viewer:
        origin, _, token = viewer.stdout.readline().strip().partition("/?token=")
        opener.addheaders = [("Authorization", f"Bearer {token}")]

        def fetch(url):
            began = time.perf_counter()
            try:
                with opener.open(origin + url, timeout=60) as answer:
                    answer.read()
            except OSError as error:
                raise BenchError(f"{url}: {error}") from None
            return time.perf_counter() - began

        try:
            yield fetch
        finally:
            viewer.terminate()
