"""What editors and agents ask of the servers that they keep running."""

import json
import random
import subprocess
import time
from statistics import median

from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.support.editor import editor_with

_HOVERS, _CALLS = 200, 9


def timed(ask, *arguments):
    began = time.perf_counter()
    answer = ask(*arguments)
    return time.perf_counter() - began, answer


def hover(space):
    for lines, touches in ((200, 20), (5000, 500)):
        with space.temporary() as tracker:
            path, sessions, authors = homes.edited_file(tracker.home / "project", lines, touches, space.seed)
            homes.save(tracker.home, sessions)
            tracker.scan()
            written = [number for number, author in enumerate(authors) if author]
            numbers = random.Random(space.seed).choices(written, k=_HOVERS)
            uri, text = path.as_uri(), path.read_text()
            with editor_with([tracker.program, "lsp"], env=tracker.environment) as editor:
                editor.open(uri, text)
                first, _ = timed(editor.hover, uri, 0)
                still = [timed(editor.hover, uri, number) for number in numbers]
                typed = []
                for count, number in enumerate(numbers):
                    editor.type(uri, f"typed {count}\n{text}typed {count}\n")
                    typed.append(timed(editor.hover, uri, number + 1))
        if sum(bool(answer) for _, answer in still + typed) < 0.95 * 2 * _HOVERS:
            raise BenchError("hovers named no author")
        at_rest, typing = (
            sorted(seconds for seconds, _ in run)[_HOVERS * 95 // 100] for run in (still, typed)
        )
        yield Result(
            f"Hover on {lines:,} lines with {touches} touches (95th percentile of {_HOVERS})",
            [f"{duration(at_rest)}; {duration(typing)} after a keystroke; the first {duration(first)}"],
            "50 ms once the file is open",
            max(at_rest, typing) < 0.05,
        )


def mcp(space):
    """All of the history is in the server's repository, which is the worst case."""
    corpus = space.generated(homes.many_touches, space.scaled(100_000, least=20_000))
    project = corpus.folder / "project"
    with space.temporary(corpus=corpus) as tracker:
        tracker.scan()
        busiest = tracker.value("SELECT path FROM touches GROUP BY path ORDER BY count(*) DESC LIMIT 1")
        longest = tracker.value("SELECT session_id FROM touches GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
        word = max(tracker.value("SELECT text FROM messages WHERE kind = 'prompt'").split(), key=len)
        path, sessions, _ = homes.edited_file(project, 1000, 100, space.seed)
        homes.save(tracker.home, sessions)
        tracker.scan()
        calls = {
            "who": {"path": busiest},
            "blame": {"path": str(path)},
            "conflicts": {},
            "check": {"paths": ["."]},
            "search": {"query": word},
            "session": {"session": longest},
            "report": {},
        }
        try:
            times = {tool: _mcp_times(tracker, project, tool, arguments) for tool, arguments in calls.items()}
        finally:
            path.unlink()
    for tool, (first, *later) in times.items():
        yield Result(
            f"MCP `{tool}`, {corpus.totals['touches']:,} touches (median of {_CALLS})",
            [f"{duration(median(later))}; a server's first call {duration(first)}"],
            "250 ms",
            median(later) < 0.25,
        )


def _mcp_times(tracker, folder, tool, arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([tracker.program, "mcp"], env=tracker.environment, cwd=folder, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin)

        def ask(number, method, params):
            send(id=number, method=method, params=params)
            answer = json.loads(server.stdout.readline() or "{}")
            if "result" not in answer or answer["result"].get("isError"):
                raise BenchError(f"MCP's {tool} answered {answer}")

        client = {"name": "bench", "version": "1"}
        ask(0, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send(method="notifications/initialized")
        call = {"name": tool, "arguments": arguments}
        return [timed(ask, number, "tools/call", call)[0] for number in range(1, _CALLS + 2)]
