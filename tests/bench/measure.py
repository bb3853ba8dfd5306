"""Time, memory and CPU of whole process trees, seen from outside."""

import math
import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

_SAMPLE_EVERY = 0.025
_SAMPLES_PER_LISTING = 8  # finding a process's children reads every process on the machine


class BenchError(Exception):
    """A row could not be measured, or a program gave a wrong answer."""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def percentile(values, percent):
    """The nearest rank, so always a value that was measured."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def family(pid):
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def resident_bytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def cpu_seconds(processes):
    """Children that have ended are included."""
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def run(command, environment, watch_memory=False):
    """Run a command to its end. Its peak memory is the largest sum over it and its descendants."""
    peak, ended = 0, threading.Event()

    def watch(pid):
        nonlocal peak
        while not ended.is_set():
            processes = family(pid)
            for _ in range(_SAMPLES_PER_LISTING):
                peak = max(peak, resident_bytes(processes))
                ended.wait(_SAMPLE_EVERY)

    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, cwd=environment["HOME"], text=True, **pipes) as process:
        try:
            if watch_memory:
                threading.Thread(target=watch, args=[process.pid]).start()
            output, errors = process.communicate()
            seconds = time.perf_counter() - began
        finally:
            ended.set()
            process.terminate()
    if process.returncode:
        raise BenchError(f"`{command[1]}` exited with {process.returncode}: {last_line(errors or output)}")
    return Run(seconds, peak, output)


def last_line(text):
    return text.strip().rpartition("\n")[2]


def wait_until(condition, seconds, every=0.002):
    """Whether the condition came true in time."""
    deadline = time.perf_counter() + seconds
    while not condition():
        if time.perf_counter() > deadline:
            return False
        time.sleep(every)
    return True
