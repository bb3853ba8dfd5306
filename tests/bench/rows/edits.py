"""One turn with thousands of edits, in a VS Code chat, which is read whole."""

from tests.adapters import test_vscode_copilot as vscode
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.bench.workspace import TIMES
from tests.support.home import Home


def edits(space):
    few = space.scaled(1000)
    short, long = (_seconds(space, count) for count in (few, few * TIMES))
    yield Result(
        f"Scan of one VS Code turn with {few * TIMES:,} edits",
        [f"{duration(long)}; a tenth of them: {duration(short)}"],
        "time linear (at most ten times a tenth's)",
        long <= short * TIMES,
    )


def _seconds(space, count):
    names = [f"file{n}.py" for n in range(count)]
    rounds = [(n, "replace_string_in_file", vscode.replacement(name)) for n, name in enumerate(names)]
    parts = []
    for n, name in enumerate(names):
        parts += [vscode.invocation(str(n), "copilot_replaceString"), vscode.change(name)]
    with space.temporary() as tracker:
        vscode.save(Home(tracker.home), vscode.request(1, "Go", *parts, rounds=rounds))
        seconds = tracker.scan().seconds
        if (stored := tracker.count("touches")) != count:
            raise BenchError(f"{tracker.name} stored {stored:,} touches of {count:,}")
    return seconds
