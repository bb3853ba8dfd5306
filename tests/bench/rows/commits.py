"""Crediting committed work: a range of commits, as a review of a long branch does, and a busy file."""

import json
import subprocess
from statistics import median

from tests.bench import measure
from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.bench.workspace import TIMES

_RUNS = 3
_BLAMES = 9
_TOLERANCE = 1.25


def commits(space):
    many = space.scaled(200, least=2 * TIMES)
    few = many // TIMES
    with space.temporary() as tracker:
        project = committed_project(tracker, many, space.seed)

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


def git_blame(space):
    with space.temporary(corpus=space.corpus if space.blamed else None) as tracker:
        if file := space.blamed:
            tracker.scan()
        else:
            file = committed_project(tracker, 124, space.seed, lines=1334) / "module0.py"
        plain = ["git", "-C", str(file.parent), "blame", file.name]
        pairs = [
            (tracker.run("blame", file, "--json"), measure.run(plain, tracker.environment))
            for _ in range(_BLAMES)
        ]
    rows = json.loads(pairs[-1][0].output)
    if not (credited := sum(row["session_id"] is not None for row in rows)):
        raise BenchError(f"no line of {file} was credited to a session")
    ours, gits = (median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
    yield Result(
        f"`blame` of {file.name}, {len(rows):,} lines, {credited:,} of them credited (median of {_BLAMES})",
        [f"{duration(ours)}, or {ours / gits:.1f} times the {duration(gits)} of `git blame`"],
        "6 times `git blame`",
        ours <= 6 * gits,
    )


def committed_project(tracker, count, seed, lines=500):
    project = tracker.home / "project"
    sessions, stream = homes.committed_work(project, count, seed, lines)
    git = {"env": tracker.environment, "check": True}
    subprocess.run(["git", "init", "-q", "-b", "main", project], **git)
    subprocess.run(["git", "-C", project, "fast-import", "--quiet"], input=stream, **git)
    subprocess.run(["git", "-C", project, "reset", "-q", "--hard"], **git)
    homes.save(tracker.home, sessions)
    tracker.scan()
    return project
