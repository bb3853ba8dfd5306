"""`stage --commit`, on sessions that have all worked in one file and in some others."""

import json
import subprocess

from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration

_TURNS = 5  # of each session


def committing(space):
    for count in (2, 10):
        with space.temporary() as tracker:
            project = tracker.home / "project"
            sessions, stream = homes.committed_work(project, count * _TURNS, space.seed)
            homes.save(tracker.home, sessions)

            def git(*arguments, stdin=b"", tracker=tracker, project=project):
                options = {"env": tracker.environment, "input": stdin, "capture_output": True, "check": True}
                return subprocess.run(["git", "-C", project, *arguments], **options).stdout

            project.mkdir()
            git("init", "-b", "work")
            git("config", "user.name", "bench")
            git("config", "user.email", "bench@example.invalid")
            git("fast-import", stdin=stream)
            git("branch", "work", f"main~{count * _TURNS}")
            git("read-tree", "-u", "--reset", "main")
            git("read-tree", "work")
            tracker.scan()
            run = tracker.run("stage", *(session.id for session in sessions), "--commit", "--json")
            if len(json.loads(run.output)) != count or git("status", "--short"):
                raise BenchError("not all of the work was committed")
        yield Result(
            f"`stage --commit` of {count} sessions, with {6 * _TURNS} edits each",
            [duration(run.seconds)],
            "1 s for each commit",
            run.seconds < count,
        )
