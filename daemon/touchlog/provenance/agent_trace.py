"""Agent Trace records (https://github.com/cursor/agent-trace). They get shared, so they hold no prompt."""

import uuid
from collections import defaultdict
from itertools import groupby

from touchlog import __version__
from touchlog.provenance.revisions import Commit
from touchlog.store.connection import Row
from touchlog.text import iso_time

SPECIFICATION = "0.1.0"
_MAX_MODEL_ID = 250


def trace_record(commit: Commit, contributions: list[Row]) -> Row:
    """`contributions` are rows of `commits.behind`. The same commit always gets the same id."""
    conversations: dict[str, list[Row]] = defaultdict(list)
    likely_ranges: dict[str, list[list[int]]] = defaultdict(list)
    for row in contributions:
        model = {"model_id": row["model"][:_MAX_MODEL_ID]} if row["model"] else {}
        for file in row["files"]:
            likely = {n for start, end in file["likely_ranges"] for n in range(start, end + 1)}
            if file["ranges"]:
                conversation = {
                    "url": f"touchlog://session/{row['session_id']}",
                    "contributor": {"type": "ai", **model},
                    "ranges": [
                        {"start_line": lines[0], "end_line": lines[-1]}
                        for start, end in file["ranges"]
                        for lines in (
                            list(run) for _, run in groupby(range(start, end + 1), likely.__contains__)
                        )
                    ],
                }
                conversations[file["path"]].append(conversation)
                likely_ranges[file["path"]] += file["likely_ranges"]
    sessions = {
        row["session_id"]: {"agent": row["agent"], "agent_session_id": row["agent_session_id"]}
        for row in contributions
    }
    doubts = {
        path: [{"start_line": start, "end_line": end} for start, end in sorted(ranges)]
        for path, ranges in sorted(likely_ranges.items())
        if ranges
    }
    maker = next((row["session_id"] for row in contributions if row["committed"]), None)
    return {
        "version": SPECIFICATION,
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"touchlog://commit/{commit.sha}")),
        "timestamp": iso_time(commit.at),
        "vcs": {"type": "git", "revision": commit.sha},
        "tool": {"name": "touchlog", "version": __version__},
        "files": [{"path": path, "conversations": found} for path, found in sorted(conversations.items())],
        "metadata": {"dev.touchlog": {"sessions": sessions, "committed_by": maker, "likely_ranges": doubts}},
    }
