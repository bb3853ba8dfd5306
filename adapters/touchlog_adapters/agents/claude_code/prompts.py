"""Who sent a `user` record, and what they wrote."""

import re
import zlib

from touchlog_adapters.agents.claude_code.records import Record
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_dict

_FORK_DIRECTIVE = re.compile(r"<fork-boilerplate>.*?</fork-boilerplate>\s*(?:Your directive: )?", re.DOTALL)
_WORKFLOW_HEADING = "[Workflow harness"
# A message that is JSON belongs to the team's protocol, such as a request to shut down.
_FROM_THE_LEAD = re.compile(
    r'<teammate-message teammate_id="team-lead"(?: \w+="[^"]*")*>'
    r'(?!\s*\{\s*"type")(.*?)</teammate-message>',
    re.DOTALL,
)


def is_from_person(origin: object, in_subagent: bool = False) -> bool:
    """In a subagent, whoever gave it work stands in for the person."""
    kind = as_dict(origin).get("kind", "human")
    return bool(kind == "human" or (in_subagent and kind == "coordinator"))


def is_certainly_typed(record: Record) -> bool:
    """Only newer releases say so."""
    return record.prompt_source in ("typed", "queued")


def delegated_task(text: str) -> str | None:
    """The task inside the wrapping that a fork, a workflow's agent or a teammate gets it in."""
    if boilerplate := _FORK_DIRECTIVE.match(text):
        return text[boilerplate.end() :]
    if text.startswith(_WORKFLOW_HEADING):
        return "\n".join(line.removeprefix("  ") for line in text.split("\n")[1:])
    if text.startswith("<teammate-message ") and text.rstrip().endswith("</teammate-message>"):
        return "\n".join(task.strip() for task in _FROM_THE_LEAD.findall(text)) or None
    return None


def command_in(text: str) -> str | None:
    """Turn the markup of a slash or `!` command back into what was typed."""
    if text.startswith("<bash-input>"):
        return f"!{inside('bash-input', text) or ''}"
    if text.startswith(("<command-name>", "<command-message>")):
        name = inside("command-name", text) or inside("command-message", text) or ""
        return f"/{name.strip().removeprefix('/')} {inside('command-args', text) or ''}".strip()
    return None


def output_in(text: str) -> str:
    """What a `!` command printed."""
    return "\n".join(filter(None, (inside(f"bash-{stream}", text) for stream in ("stdout", "stderr"))))


def checksum(prompt: str) -> int:
    return zlib.crc32(prompt.strip().encode())
