"""Writing notes for a long branch, and answering from them in a clone that has no store."""

import json
from statistics import median

from tests.bench import measure
from tests.bench.report import Result, duration
from tests.bench.rows.commits import committed_project

_RUNS = 3


def notes(space):
    count = space.scaled(200, least=20)
    with space.temporary() as tracker:
        project, clone = committed_project(tracker, count, space.seed), tracker.home / "clone"

        def git(folder, *arguments):
            measure.run(["git", "-C", str(folder), *arguments], tracker.environment)

        def without_store(*arguments):
            return [tracker.run(*arguments, TOUCHLOG_DB=str(clone / "none.db")) for _ in range(_RUNS)]

        writes = []
        for _ in range(_RUNS):
            git(project, "update-ref", "-d", "refs/notes/ai")
            writes.append(tracker.run("notes", "write", "--prompts", "--repo", project, "--json"))
        at_home = _authors(tracker.run("blame", project / "module0.py", "--json"))
        git(project, "clone", "-q", ".", str(clone))
        git(clone, "fetch", "-q", "origin", "refs/notes/ai:refs/notes/ai")
        blames = without_store("blame", clone / "module0.py", "--json")
        reports = without_store("report", f"main~{count}..main", "--repo", clone, "--format", "markdown")
    write, blame, report = (median(run.seconds for run in runs) for runs in (writes, blames, reports))
    written = sum(row["status"] == "written" for row in json.loads(writes[-1].output))
    same = sum(one == other for one, other in zip(at_home, _authors(blames[-1]), strict=True))
    yield Result(
        f"`notes write --prompts` on {count} commits (median of {_RUNS})",
        [f"{duration(write)}; {written} notes"],
        "10 s, with a note for each",
        write < 10 and written == count,
    )
    yield Result(
        f"`blame`, and `report` on those commits, from notes alone (median of {_RUNS})",
        [f"{duration(blame)}, with {same} of {len(at_home)} lines as at home; {duration(report)}"],
        "1 s, with all lines as at home; 2 s",
        blame < 1 and same == len(at_home) and report < 2,
    )


def _authors(blame):
    return [(row["agent_session_id"], row["turn"]) for row in json.loads(blame.output)]
