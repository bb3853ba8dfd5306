"""What the journal costs in a large repository, while a session is live there."""

import random
import shutil
import subprocess
import time
from datetime import UTC, datetime

from tests.bench.measure import BenchError, cpu_seconds, family, percentile, resident_bytes, wait_until
from tests.bench.report import Result, duration, megabytes
from tests.bench.rows.probe import NEVER, PATIENCE, summary
from tests.support.home import Home
from tests.support.transcripts import Claude

_PER_FOLDER = 10
_VERSIONS = "SELECT count(*) FROM version WHERE name = CAST(? AS BLOB) AND hash IS NOT NULL"
_KEPT_BYTES = "SELECT total(length(data)) FROM version_text"


class Session(Claude):
    def tick(self):
        return datetime.now(UTC).isoformat(timespec="milliseconds")


class Tree:
    def __init__(self, tracker):
        self.tracker, self.path = tracker, tracker.home / "large"
        self.session = Session(Home(tracker.home), cwd=self.path)

    def fill(self, folder, count, text, per_folder=_PER_FOLDER):
        for n in range(count):
            path = self.path / folder / f"d{n // per_folder // 50}/e{n // per_folder}/f{n}.js"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"export const {text}{n} = {n};\n")

    def start(self, command):
        environment = self.tracker.environment | {
            f"GIT_{role}_{key}": "bench" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
        }
        return subprocess.Popen(["sh", "-ec", command], cwd=self.path, env=environment)

    def run(self, command):
        if self.start(command).wait():
            raise BenchError(f"`{command}` failed")

    def version_delay(self):
        """From a person's save until its text is in the store."""
        time.sleep(random.uniform(0, 0.1))
        name = f"src/d0/e0/note{random.getrandbits(32)}.txt"
        began = time.perf_counter()
        (self.path / name).write_text(f"{name}\n")
        came = wait_until(lambda: self.tracker.value(_VERSIONS, name), PATIENCE)
        return time.perf_counter() - began if came else NEVER

    def record_delay(self):
        """From a prompt's line until its row."""
        prompt, tracker = f"Go on with part {random.getrandbits(32)}", self.tracker
        began = time.perf_counter()
        self.session.prompt(prompt).save()
        came = wait_until(
            lambda: tracker.value(tracker.LAST_MESSAGE, self.session.session) == prompt, PATIENCE
        )
        return time.perf_counter() - began if came else NEVER


def journal(space):
    files = space.scaled(50_000, least=100)
    with space.temporary() as tracker:
        tree = Tree(tracker)
        tree.fill("src", files, "first")
        tree.fill("node_modules", files * 2 // 5, "module", per_folder=1)
        tree.run("echo node_modules/ > .gitignore; git init -qb main; git config gc.auto 0")
        tree.run("git add -A; git commit -qm first; git checkout -qb other")
        tree.fill("src", files // 5, "second")
        tree.run("git commit -qam second; git checkout -q main; sleep 1; git status -s; sync")
        tree.session.prompt("Begin").save()
        with tracker.serving():
            if not wait_until(lambda: tracker.value("SELECT count(*) FROM watch WHERE is_open"), 60):
                raise BenchError("the work tree was not watched")
            delays = [tree.version_delay() for _ in range(space.scaled(100, least=10))]
            title = f"Journal of {files:,} files, beside {files * 2 // 5:,} ignored folders"
            yield Result(
                f"{title}: from a save to its version",
                [summary(delays)],
                "100 ms",
                percentile(delays, 99) <= 0.1,
            )
            yield _idle(tracker, space.scaled(60, least=5))
            yield _during(tree, f"a checkout of {files // 5:,} files", "git checkout -q other")
            install = "mkdir node_modules/new; cp -r node_modules/d* node_modules/new"
            yield _during(tree, f"an install of {files * 2 // 5:,} ignored packages", install)
            shutil.move(tree.path / "node_modules/new", tracker.home / "packages")
            yield _during(tree, "the same install, not ignored", "cp -r ../packages vendor")
            time.sleep(10)
            size = resident_bytes(family(tracker.daemon.pid))
            yield Result("Journal's daemon after those three", [megabytes(size)], "65 MB", size <= 65e6)


def _during(tree, what, command):
    tracker, delays = tree.tracker, []
    kept, used = tracker.value(_KEPT_BYTES), cpu_seconds(family(tracker.daemon.pid))
    size = tracker.value("SELECT count(*) FROM version")
    session = Session(Home(tracker.home), f"run-{random.getrandbits(32)}", tree.path)
    session.prompt("Run it").call("Bash", command=command).save()
    process = tree.start(command)
    while process.poll() is None or len(delays) < 10:
        delays.append(tree.record_delay())
        time.sleep(0.05)
    session.result().save()
    time.sleep(3)
    kept, size = tracker.value(_KEPT_BYTES) - kept, tracker.value("SELECT count(*) FROM version") - size
    used = cpu_seconds(family(tracker.daemon.pid)) - used
    return Result(
        f"Journal during {what}: from a transcript's line to its row",
        [f"{summary(delays)}; {size:,} versions of {megabytes(kept)}; {duration(used)} of CPU"],
        "median 100 ms; 1 MB",
        percentile(delays, 50) <= 0.1 and kept <= 1e6,
    )


def _idle(tracker, seconds):
    time.sleep(5)
    pid = tracker.daemon.pid
    before = cpu_seconds(family(pid))
    time.sleep(seconds)
    share, size = (cpu_seconds(family(pid)) - before) / seconds, resident_bytes(family(pid))
    return Result(
        f"Journal with a live session, for {seconds} s in which nothing changes",
        [f"{megabytes(size)}; {share:.2%} of a core"],
        "65 MB; 1% of a core",
        size <= 65e6 and share < 0.01,
    )
