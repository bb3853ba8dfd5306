"""The tools of Cline's earlier generation. Most models call them with XML in their replies."""

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_text

_TOOL = re.compile(
    r"<(access_mcp_resource|act_mode_respond|apply_patch|ask_followup_question|attempt_completion"
    r"|browser_action|condense|execute_command|list_code_definition_names|list_files|new_rule|new_task"
    r"|plan_mode_respond|read_file|replace_in_file|search_files|summarize_task|use_mcp_tool|use_skill"
    r"|use_subagents|web_fetch|web_search|write_to_file)>"
)
_PARAMETER = re.compile(r"\s*<(\w+)>")
_BLOCK_MARK = re.compile(r"^(?:[-<]{3,} SEARCH>?|={3,}|[+>]{3,} REPLACE>?)(?:\n|\Z)", re.MULTILINE)
_SAVED = ("The content was successfully saved", "The user made the following updates", "Successfully applied")
_EXIT_CODE = re.compile(r"Command (?:executed successfully \(|failed with )exit code (\d{1,9})")


class Use(NamedTuple):
    tool: str
    arguments: dict[str, Any]


class Parts(NamedTuple):
    thought: str = ""
    prose: str = ""
    uses: tuple[Use, ...] = ()


def parts_of(block: dict[str, Any]) -> Parts:
    """Take a block of the model's apart. Only the first call in a text is run."""
    if block.get("type") == "tool_use":
        return Parts(uses=(Use(str(block["name"]), as_dict(block.get("input"))),))
    text, thought, uses = as_text(block.get("text")) or "", as_text(block.get("thinking")) or "", []
    if text.lstrip().startswith("<thinking>") and "</thinking>" in text:
        thought, _, text = text.lstrip().removeprefix("<thinking>").partition("</thinking>")
    if start := _TOOL.search(text):
        body, is_whole, _ = text[start.end() :].partition(f"</{start[1]}>")
        text, uses = text[: start.start()], [Use(start[1], _parameters(body))] if is_whole else []
    return Parts(thought, text, tuple(uses))


def result_of(output: str, tool: ToolSpec, at: int | None) -> Result:
    if output.startswith("The user denied"):
        return Result("denied", at, output)
    if output.startswith("The tool execution failed") or (tool.modifies and not output.startswith(_SAVED)):
        return Result("failed", at, output)
    if code := _EXIT_CODE.match(output):
        return Result("failed" if int(code[1]) else "ok", at, output, int(code[1]))
    return Result("unknown" if tool.command else "ok", at, output)  # an editor's terminal may give no code


def refined(touches: list[Touch], call: Call, result: Result) -> list[Touch]:
    if result.output.startswith("The user made"):
        return [replace(touch, diff=None, exact=None) for touch in touches]
    if blocks := as_text(as_dict(call.input).get("diff")):
        texts = _BLOCK_MARK.split(blocks)
        diff = "".join(
            diffs.replacement(old, new) for old, new in zip(texts[1::3], texts[2::3], strict=False)
        )
        return [replace(touch, diff=diff or None, exact=None) for touch in touches]
    is_patch = call.tool == "apply_patch"
    return [replace(t, exact=None) for t in touches if not (is_patch and _was_skipped(t, result.output))]


def _was_skipped(touch: Touch, output: str) -> bool:
    """A patch is called a success even if its hunks did not fit. The result shows the files as they are."""
    added = [line[1:].strip() for line in diffs.lines_of(touch.diff or "") if line.startswith("+")]
    return touch.op == "modify" and any(added) and not any(line in output for line in added if line)


def _parameters(body: str) -> dict[str, Any]:
    """A file's content may hold any tags, so it ends at the last closing one."""
    arguments, position = {}, 0
    while start := _PARAMETER.match(body, position):
        closing = f"</{start[1]}>"
        end = body.rfind(closing) if start[1] == "content" else body.find(closing, start.end())
        if end < start.end():
            break
        arguments[start[1]], position = body[start.end() : end].strip(), end + len(closing)
    return arguments
