"""The figures as Markdown."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Result(NamedTuple):
    title: str
    cells: list[str]
    """touchlog's figures, then the peer's if it was measured."""
    target: str
    met: bool | None
    """None if it could not be measured."""
    remark: str = ""


def duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def megabytes(size):
    return f"{size / 1e6:.0f} MB"


def markdown(rows):
    heading, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def results_table(results, names):
    rows = [["", *names, "Target", "Result"]]
    for result in results:
        cells = [cell.replace("|", "\\|") for cell in result.cells] + [""] * (len(names) - len(result.cells))
        verdict = {True: "met", False: "**missed**", None: "**not measured**"}[result.met]
        rows.append([result.title, *cells, result.target, verdict])
    return markdown(rows)


def hardware():
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = model[1]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {cores} cores, {memory:.0f} GiB, {platform.system()} {platform.release()}"
