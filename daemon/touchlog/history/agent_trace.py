"""Agent Trace records (https://github.com/cursor/agent-trace). They get shared, so they hold no prompt."""

import uuid
from collections import defaultdict
from itertools import groupby
from urllib.parse import quote

from touchlog import __version__
from touchlog.history.commits import Credit, numbers_in
from touchlog.history.noted import LineRange
from touchlog.model import Json
from touchlog.repos.git import Commit
from touchlog.text.plain import iso_time

SPECIFICATION = "0.1.0"
_MAX_MODEL_ID = 250


def _name(credit: Credit) -> str:
    """A session that only a note names has no id in the store."""
    return credit.session.id or quote(credit.session.agent_session_id, safe="")


def trace_record(commit: Commit, credits: list[Credit]) -> Json:
    """The same commit always gets the same id."""
    conversations: dict[str, list[Json]] = defaultdict(list)
    likely_ranges: dict[str, list[LineRange]] = defaultdict(list)
    for credit in credits:
        model = {"model_id": credit.model[:_MAX_MODEL_ID]} if credit.model else {}
        for file in credit.files:
            likely = numbers_in(file.likely_ranges)
            if file.ranges:
                conversation = {
                    "url": f"touchlog://session/{_name(credit)}",
                    "contributor": {"type": "ai", **model},
                    "ranges": [
                        {"start_line": lines[0], "end_line": lines[-1]}
                        for start, end in file.ranges
                        for lines in (
                            list(run) for _, run in groupby(range(start, end + 1), likely.__contains__)
                        )
                    ],
                }
                conversations[file.path].append(conversation)
                likely_ranges[file.path] += file.likely_ranges
    sessions = {
        _name(credit): {
            "agent": credit.session.agent,
            "agent_session_id": credit.session.agent_session_id,
        }
        | ({"from_notes": True} if credit.from_notes else {})
        for credit in credits
    }
    doubts = {
        path: [{"start_line": start, "end_line": end} for start, end in sorted(ranges)]
        for path, ranges in sorted(likely_ranges.items())
        if ranges
    }
    maker = next((credit.session.id for credit in credits if credit.committed), None)
    return {
        "version": SPECIFICATION,
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"touchlog://commit/{commit.sha}")),
        "timestamp": iso_time(commit.at),
        "vcs": {"type": "git", "revision": commit.sha},
        "tool": {"name": "touchlog", "version": __version__},
        "files": [{"path": path, "conversations": found} for path, found in sorted(conversations.items())],
        "metadata": {"dev.touchlog": {"sessions": sessions, "committed_by": maker, "likely_ranges": doubts}},
    }
