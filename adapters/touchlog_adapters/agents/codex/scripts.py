"""Shell commands that exist only inside the JavaScript of an `exec` call. The script is never evaluated."""

import json
import re

from touchlog_adapters import jsontext
from touchlog_adapters.agents.codex.outputs import ended
from touchlog_adapters.calls import Result
from touchlog_adapters.values import as_dict, as_list, as_text, joined_text

# An unclosed string or comment takes the rest of the script, which keeps the search linear.
_STRING_OR_COMMENT = re.compile(
    r""""(?>(?:[^"\\]|\\.)*)"?|'(?>(?:[^'\\]|\\.)*)'?|`(?>(?:[^`\\]|\\.)*)`?|//[^\n]*|/\*.*?(?:\*/|\Z)""",
    re.DOTALL,
)
_BRANCHES = re.compile(
    r"\b(?:if|for|while|switch|try|function|return|throw|exit)\b|=>|&&|\|\||(?<!\?)\?(?![.?])"
)
_CALL = re.compile(r"tools\.(?:exec_command|shell_command)\(\s*(?:\{([^{}()]*)\})?")
_FIELD = re.compile(r"\s*(\w+|\0\d+\0)\s*:\s*(?:\0(\d+)\0\s*\Z)?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def commands_in(script: str, output: object, at: int | None) -> list[tuple[dict[str, str], Result]]:
    """Return the literal commands that the script certainly ran, each with what is known of its end."""
    strings: list[str | None] = []

    def mask(token: re.Match[str]) -> str:
        if token[0].startswith("/"):
            return " "
        strings.append(_literal(token[0]))
        return f"\0{len(strings) - 1}\0"

    code = _STRING_OR_COMMENT.sub(mask, script.replace("\0", ""))
    branch = _BRANCHES.search(code)
    calls = list(_CALL.finditer(code))
    results = _printed_results(output, at)
    text = joined_text(output)
    if len(results) != len(calls):
        if not text.startswith("Script completed"):
            return []
        results = [Result("unknown", at, text)] * len(calls)
    return [
        (arguments, result)
        for call, result in zip(calls, results, strict=True)
        if not (branch and branch.start() < call.start()) and (arguments := _arguments(call[1], strings))
    ]


def _arguments(fields: str | None, strings: list[str | None]) -> dict[str, str] | None:
    """None if the command or its folder is computed."""
    arguments = {}
    for field in filter(str.strip, (fields or "").split(",")):
        match = _FIELD.match(field)
        if not match:
            return None
        name = strings[int(match[1].strip("\0"))] if match[1].startswith("\0") else match[1]
        if name in ("cmd", "command", "workdir"):
            value = strings[int(match[2])] if match[2] else None
            if value is None:
                return None
            arguments["cmd" if name == "command" else name] = value
    return arguments if "cmd" in arguments else None


def _literal(token: str) -> str | None:
    if len(token) < 2 or token[-1] != token[0] or (token[0] == "`" and "${" in token.replace("\\$", "")):
        return None

    def unescape(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)

    # The round trip joins escaped surrogate pairs.
    return as_text(jsontext.loads(json.dumps(_ESCAPE.sub(unescape, token[1:-1])))) or ""


def _printed_results(output: object, at: int | None) -> list[Result]:
    results = []
    for block in as_list(output):
        text = as_text(as_dict(block).get("text")) or ""
        try:
            printed = jsontext.loads(text) if text.startswith("{") else {}
        except ValueError:
            continue
        if isinstance(printed.get("output"), str):
            if isinstance(printed.get("exit_code"), int):
                results.append(ended(printed["exit_code"], printed["output"], at))
            elif "session_id" in printed:
                results.append(Result("unknown", at, printed["output"], interrupted=True))
    return results
