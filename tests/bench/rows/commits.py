"""Crediting a range of commits, as a review of a long branch does."""

import json
import subprocess
from statistics import median

from tests.bench.corpus import homes
from tests.bench.report import Result, duration
from tests.bench.workspace import TIMES

_RUNS = 3
_TOLERANCE = 1.25


def commits(space):
    many = space.scaled(200, least=2 * TIMES)
    few = many // TIMES
    with space.temporary() as tracker:
        project = tracker.home / "project"
        sessions, stream = homes.committed_work(project, many, space.seed)
        git = {"env": tracker.environment, "check": True}
        subprocess.run(["git", "init", "-q", "-b", "main", project], **git)
        subprocess.run(["git", "-C", project, "fast-import", "--quiet"], input=stream, **git)
        subprocess.run(["git", "-C", project, "reset", "-q", "--hard"], **git)
        homes.save(tracker.home, sessions)
        tracker.scan()

        def credit(count):
            return tracker.run("commit", f"main~{count}..main", "--repo", project, "--limit", 0, "--json")

        runs = {count: [credit(count) for _ in range(_RUNS)] for count in (many, few)}
    authors = {}
    for row in json.loads(runs[many][-1].output):
        authors.setdefault(row["subject"], set()).add(row["agent_session_id"])
    right = sum(named == {subject.split()[-1]} for subject, named in authors.items())
    long, short = (median(run.seconds for run in runs[count]) for count in (many, few))
    yield Result(
        f"`commit` on a range of {many} commits (median of {_RUNS})",
        [f"{duration(long)}; {right} credited rightly; {few} of them: {duration(short)}"],
        "10 s, with all right, and time per commit at most 25% above a tenth's",
        long < 10 and right == many and long / many <= short / few * _TOLERANCE,
    )
