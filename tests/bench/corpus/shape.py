"""Measure the shape of a corpus, generated or real. It shares no code with the generator or with touchlog."""

import re
from collections import Counter

import msgspec

from tests.bench.measure import percentile

FOLDERS = {"Claude Code": ".claude/projects", "Codex": ".codex/sessions"}
PUBLISHED = {
    "Transcripts, MB": ("502, 269", "199, 122"),
    "File size p50, p90 (kB)": ("171, 1600", "315, 1500"),
    "Line size p50, p99 (kB)": ("1.0, 29", "0.5, 18"),
    "Bytes: results, inputs, prose, thinking (%)": ("45, 5, 2, 7", "55, 7, 10, 3"),
    "Calls per MB; shell, edit, copied (%)": ("77; 52, 17, 4", "106; 81, 10, 9"),
    "Bytes that start an escape; lines beyond ASCII (%)": ("2.7; 15", "3.7; 22"),
}
"""The same figures for 701 published transcripts; the last row is from 138 of them."""

_SHELLS = {"Bash", "exec_command", "shell_command", "shell"}
_EDITORS = {"Edit", "Write", "MultiEdit", "NotebookEdit", "apply_patch"}
_CODEX_PARTS = {
    "results": re.compile(r"_output$|_end$"),
    "inputs": re.compile(r"_call$"),
    "prose": re.compile(r"message$|^task_complete$"),
    "thinking": re.compile(r"reasoning$"),
}


def table(home):
    """The rows of a table, its heading first."""
    heading, columns = [""], [list(PUBLISHED)]
    for index, (agent, folder) in enumerate(FOLDERS.items()):
        if files := sorted((home / folder).rglob("*.jsonl")):
            heading += [agent, "published"]
            columns += [_figures(files), [figures[index] for figures in PUBLISHED.values()]]
    return [heading, *zip(*columns, strict=True)]


def _figures(files):
    line_sizes, counts, calls = [], Counter(), []
    for path in files:
        with open(path, "rb") as file:
            for line in file:
                line_sizes.append(len(line))
                counts["escapes"] += line.count(b"\\") - line.count(b"\\\\")
                counts["beyond ASCII"] += not line.isascii()
                for part, content in _parts(line):
                    counts[part] += len(msgspec.json.encode(content))
                    if part == "inputs":
                        calls.append((content.get("call_id") or content.get("id"), content.get("name")))
    total, file_sizes = sum(line_sizes), [path.stat().st_size for path in files]

    def percent(whole, *parts):
        return ", ".join(f"{100 * part / max(whole, 1):.0f}" for part in parts)

    shell, edit = (sum(tool in tools for _, tool in calls) for tools in (_SHELLS, _EDITORS))
    return [
        f"{len(files)}, {total / 1e6:.0f}",
        f"{percentile(file_sizes, 50) / 1e3:.0f}, {percentile(file_sizes, 90) / 1e3:.0f}",
        f"{percentile(line_sizes, 50) / 1e3:.1f}, {percentile(line_sizes, 99) / 1e3:.0f}",
        percent(total, *(counts[part] for part in _CODEX_PARTS)),
        f"{len(calls) / total * 1e6:.0f}; {percent(len(calls), shell, edit, len(calls) - len(set(calls)))}",
        f"{100 * counts['escapes'] / total:.1f}; {percent(len(line_sizes), counts['beyond ASCII'])}",
    ]


def _parts(line):
    """Yield what a line holds of results, inputs, prose and thinking."""
    try:
        record = msgspec.json.decode(line)
    except ValueError:
        return
    match record:
        case {"payload": {"type": str(kind)} as payload}:
            yield from ((part, payload) for part, pattern in _CODEX_PARTS.items() if pattern.search(kind))
        case {"message": {"content": str(text)}}:
            yield "prose", text
        case {"message": {"content": list(blocks)}}:
            parts = {"tool_result": "results", "tool_use": "inputs", "text": "prose", "thinking": "thinking"}
            yield from ((parts.get(block.get("type")), block) for block in blocks)
            if "toolUseResult" in record:
                yield "results", record["toolUseResult"]
