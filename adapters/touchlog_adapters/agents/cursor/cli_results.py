"""How a call of the CLI ended. Its store says so only in the words that the model was given."""

import re
from typing import Any

import msgspec

from touchlog_adapters.calls import Result
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import joined_text

_EXIT_CODE = re.compile(r"(?:Finished with exit code|Exit code:|(?:\w+ )?[Ee]xited with code) (-?\d{1,10})")
_REFUSED = re.compile(
    r"(?:Error: )?(?:(?:the )?(?:user|command|edit|write|delete|tool call) (?:was )?)?(?:rejected|denied)\b",
    re.IGNORECASE,
)
_STOPPED = re.compile(r"(?:The )?command (?:was )?(?:aborted|timed out|interrupted)", re.IGNORECASE)
_EDIT_FAILED = re.compile(r"Error|Failed|Invalid|Aborted|File not found|The string to replace")
_EDIT_WORKED = re.compile(r"Wrote contents to |The file [^\n]* has been updated|Success|Deleted ")


def result_of(block: dict[str, Any], tool: ToolSpec, at: int | None) -> Result:
    output = _text(block.get("result"))
    if tool.command and (code := _EXIT_CODE.match(output)):
        return Result("failed" if int(code[1]) else "ok", at, output, exit_code=int(code[1]))
    if (tool.command or tool.modifies) and _REFUSED.match(output):
        return Result("denied", at, output)
    if tool.command and _STOPPED.match(output):
        return Result("failed", at, output, interrupted=True)
    if block.get("isError") or output.startswith("Error:") or (tool.modifies and _EDIT_FAILED.match(output)):
        return Result("failed", at, output)
    # Words that are not known confirm no change.
    unconfirmed = tool.command or (tool.modifies and not _EDIT_WORKED.match(output))
    return Result("unknown" if unconfirmed else "ok", at, output)


def _text(result: object) -> str:
    return msgspec.json.encode(result).decode() if isinstance(result, dict) else joined_text(result)
