"""Shell commands that exist only inside the JavaScript of an `exec` call. The script is never evaluated."""

import json
import re
from typing import Any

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
_CHARS = re.compile(r"\bchars\s*:\s*\0(\d+)\0\s*[,}]")
_PROCESS = re.compile(r"\bsession_id\s*:\s*(\d+)")
_FIELD = re.compile(r"\s*(\w+|\0\d+\0)\s*:\s*(?:\0(\d+)\0\s*\Z)?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def commands_in(script: str, output: object, at: int | None) -> list[tuple[dict[str, str], Result]]:
    """Return the literal commands that the script certainly ran, each with what is known of its end."""
    code, strings = _masked(script)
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


def typed_by(script: str, output: object) -> tuple[str | None, str] | None:
    """The process and the text of a script's one literal `write_stdin`. The process is None if computed."""
    if "write_stdin" not in script or not joined_text(output).startswith("Script completed"):
        return None
    code, strings = _masked(script)
    texts = _CHARS.findall(code)
    if len(texts) != 1 or _BRANCHES.search(code) or (text := strings[int(texts[0])]) is None:
        return None
    process = _PROCESS.search(code)
    return process[1] if process else None, text


def processes_in(output: object) -> list[str]:
    """The processes that a script printed as still running."""
    return [str(printed["session_id"]) for printed in _printed(output) if "session_id" in printed]


def last_output(output: object) -> str:
    return next((printed["output"] for printed in reversed(_printed(output))), "")


def _masked(script: str) -> tuple[str, list[str | None]]:
    """The script without comments and with a number for each string, and those strings that are literal."""
    strings: list[str | None] = []

    def mask(token: re.Match[str]) -> str:
        if token[0].startswith("/"):
            return " "
        strings.append(_literal(token[0]))
        return f"\0{len(strings) - 1}\0"

    return _STRING_OR_COMMENT.sub(mask, script.replace("\0", "")), strings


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
    for printed in _printed(output):
        if isinstance(printed.get("exit_code"), int):
            results.append(ended(printed["exit_code"], printed["output"], at))
        elif "session_id" in printed:
            results.append(Result("unknown", at, printed["output"], interrupted=True))
    return results


def _printed(output: object) -> list[dict[str, Any]]:
    """The results of commands that a script printed whole."""
    found = []
    for block in as_list(output):
        text = as_text(as_dict(block).get("text")) or ""
        try:
            printed = jsontext.loads(text) if text.startswith("{") else {}
        except ValueError:
            continue
        if isinstance(printed.get("output"), str):
            found.append(printed)
    return found
