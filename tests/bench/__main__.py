"""Measure touchlog, beside agentsview where that is installed, and print a Markdown table.

A missed target is only reported. The exit code is 1 if a row failed.
"""

import argparse
import os
import platform
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.bench import report
from tests.bench.corpus import shape
from tests.bench.isolation import isolate
from tests.bench.measure import BenchError
from tests.bench.rows import (
    asking,
    commits,
    committing,
    edits,
    journal,
    live,
    notes,
    queries,
    resting,
    review,
    scans,
    starts,
    team,
)
from tests.bench.trackers import Agentsview, Touchlog, without_launcher
from tests.bench.workspace import Workspace, note

# Each row, with the gigabytes of disk that its corpus and its stores take at full scale.
ROWS = {
    "cold": (scans.cold, 1),
    "active": (live.active, 1),
    "backlog": (live.backlog, 5),
    "new": (live.new, 1),
    "load": (live.load, 1),
    "idle": (resting.idle, 1),
    "restart": (resting.restart, 1),
    "journal": (journal.journal, 1),
    "queries": (queries.queries, 3),
    "starts": (starts.starts, 0.5),
    "review": (review.review, 3),
    "tenfold": (scans.tenfold, 5),
    "huge": (scans.huge, 6),
    "edits": (edits.edits, 0.1),
    "team": (team.team, 2),
    "blame": (queries.blame, 0.2),
    "hover": (asking.hover, 0.1),
    "mcp": (asking.mcp, 0.5),
    "git-blame": (commits.git_blame, 1),
    "commits": (commits.commits, 0.2),
    "committing": (committing.committing, 0.1),
    "notes": (notes.notes, 0.2),
}


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="ROW,...", type=lambda names: names.split(","), help=f"of {', '.join(ROWS)}")
    add("--scale", metavar="F", type=float, default=1.0, help="multiply sizes and durations, for a quick run")
    add("--seed", type=int, default=1, help="of the generated corpora")
    add(
        "--corpus",
        metavar="FOLDER",
        type=Path,
        help="use this home's Claude Code and Codex transcripts for cold, active, new, load and idle",
    )
    add("--blame", metavar="FILE", type=Path, help="for git-blame, a file in a clone that --corpus worked on")
    add("--work", metavar="DIR", type=Path, help="keep the generated corpora here for the next run")
    add("--touchlog", metavar="PROGRAM", help="default: from PATH, or beside this Python")
    add("--agentsview", metavar="PROGRAM", help="default: the same, and left out if it is not found")
    options = parser.parse_args()
    if unknown := set(options.only or ()) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; choose from {', '.join(ROWS)}")
    if options.blame and not options.corpus:
        parser.error("--blame needs --corpus")
    if options.scale <= 0:
        parser.error("--scale must be above 0")
    options.only = [name for name in ROWS if name in (options.only or ROWS)]
    return options


def find_programs(options):
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)])
    programs = {}
    for kind, given in ((Touchlog, options.touchlog), (Agentsview, options.agentsview)):
        if found := shutil.which(given or kind.name, path=search_path):
            programs[kind] = os.path.abspath(without_launcher(found) if kind is Agentsview else found)
        elif given or kind is Touchlog:
            raise BenchError(f"cannot find {given or kind.name}; give its path with --{kind.name}")
    return programs


def check_disk(folder, options):
    # Rows share corpora and remove their large stores, so all of them need less than their sum.
    needed = min(sum(ROWS[name][1] for name in options.only), 15) * options.scale + 0.2
    free = shutil.disk_usage(folder).free / 1e9
    if free < needed:
        raise BenchError(f"{folder} has {free:.1f} GB free of {needed:.1f} GB needed; use --work or --scale")


def measure_rows(space, names):
    """Return the results, and whether any row failed. One failure does not cost the other rows."""
    results, failed = [], False
    for name in names:
        note(f"{name}…")
        began = time.monotonic()
        try:
            for result in ROWS[name][0](space):
                note(f"  {result.title}: {' | '.join(result.cells)}")
                results.append(result)
        except BenchError as error:
            note(f"  failed: {error}")
            results.append(report.Result(name, [f"failed: {error}"], "", None))
            failed = True
        note(f"  took {time.monotonic() - began:.0f} s")
    return results, failed


def versions(space):
    for kind in space.programs:
        with space.temporary(kind) as tracker:
            yield tracker.run("--version").output.partition("(")[0].strip()
    yield f"the benchmark's Python {platform.python_version()} with SQLite {sqlite3.sqlite_version}"


def main():
    options = parse_options()
    programs = find_programs(options)
    # So that the daemons are stopped and the scratch folders removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    began, load = time.monotonic(), os.getloadavg()[0]
    with ExitStack() as stack:
        if "team" in options.only:
            stack.enter_context(team.server())
        isolated = isolate()
        folder = options.work or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        folder.mkdir(parents=True, exist_ok=True)
        check_disk(folder, options)
        space = Workspace(
            programs, folder.resolve(), options.scale, options.seed, options.corpus, options.blame
        )
        stack.enter_context(closing(space))
        facts = [f"Hardware: {report.hardware()}; load average {load:.1f} at the start."]
        facts.append(f"Versions: {'; '.join(versions(space))}.")
        results, failed = measure_rows(space, options.only)
        print(report.results_table(results, [kind.name for kind in programs]), end="\n\n")
        if "cold" in options.only:
            print(f"The shape of the corpus:\n\n{report.markdown(shape.table(space.corpus.folder))}\n")
    if Agentsview not in programs:
        facts.append("agentsview is not installed, so nothing is compared with it.")
    if isolated:
        facts.append("Everything ran in a network namespace with only loopback.")
    else:
        facts.append("`unshare` is missing or not allowed here, so the programs could reach the network.")
    if options.scale != 1:
        facts.append(f"The scale was {options.scale:g}; the targets are meant for 1.")
    facts.append(f"Seed {options.seed}. The run took {time.monotonic() - began:.0f} s.")
    for line in [result.remark for result in results if result.remark] + facts:
        print(f"- {line}")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"bench: {error}")
