"""`!{command}`: put the arguments in safely, consult the allowlist, and run it within limits."""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.launch.invocation import as_bytes

ARGS = "{{args}}"
RUN_SECONDS = 60.0
MAX_OUTPUT_BYTES = 500_000

_VARIABLE = "TOUCHLOG_ARGS"
_TOKEN = re.compile(re.escape(ARGS) + r"""|\$\(|<<<?|(?<![^\s;&|(])#|[\\'"`()\n]""")
_HEREDOC = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"`\\])+)""")
# Words and quotes only: no operator, redirection, substitution, comment or second line.
_SIMPLE = re.compile(r"""(?:[^;&|<>()#$`\\'"\n\r]|'[^']*'|"[^"$`\\]*")*""")
_POLL_SECONDS = 0.05


def spelled_out(command: str, arguments: str) -> str:
    """The command as a person would type it with these arguments."""
    return _substitute(command, shlex.quote(arguments))


def _substitute(command: str, word: str) -> str:
    """Put a shell word at each placeholder. Quotes that are open there are closed around it."""
    pieces, opened, position = [], [""], 0
    heredocs: list[re.Match[str]] = []
    while token := _TOKEN.search(command, position):
        text, inside, end = token[0], opened[-1], token.end()
        if text == ARGS:
            quote = inside if inside in ("'", '"') else ""
            pieces.append(f"{command[position : token.start()]}{quote}{word}{quote}")
            position = end
            continue
        if text == (")" if inside in ("(", "$(", "((") else inside):
            opened.pop()
        elif inside == "'":
            pass
        elif text == "\\":
            end += not command.startswith(ARGS, end)
        elif text in ("<<", "<<<", "#", "\n"):
            if inside == '"' or "((" in opened:  # in arithmetic, `<<` is a shift
                pass
            elif text == "<<" and (heredoc := _HEREDOC.match(command, token.start())):
                heredocs.append(heredoc)
                end = heredoc.end()
            elif text == "#" and inside != "`":  # a quote in a comment opens nothing
                end += len(command[end:].partition("\n")[0])
            elif text == "\n":
                while heredocs:
                    end = _end_of_heredoc(command, heredocs.pop(0), end)
        elif text == "(" and inside != '"' and command.endswith("((", 0, end):
            opened.append("((")
        elif text in ("$(", "`") or (inside != '"' and text != ")"):
            opened.append(text)
        pieces.append(command[position:end])
        position = end
    return "".join(pieces) + command[position:]


def _end_of_heredoc(command: str, heredoc: re.Match[str], start: int) -> int:
    """Quotes mean nothing in its text, so no shell word can stand for the arguments there."""
    delimiter = re.sub(r"""\\(.)|['"]""", r"\1", heredoc[2])
    indent = "\t*" if heredoc[1] else ""
    last = re.compile(rf"^{indent}{re.escape(delimiter)}(?:\n|\Z|(?=\)))", re.MULTILINE).search(
        command, start
    )
    end = last.end() if last else len(command)
    if ARGS in heredoc[0] or ARGS in command[start:end]:
        remedy = f"pipe them in instead, as in `printf '%s\\n' {ARGS} | COMMAND`"
        raise TouchlogError(f"{ARGS} cannot put the arguments into the heredoc `{heredoc[0]}`", remedy)
    return end


def is_allowed(command: str, arguments: str, allowlist: Sequence[str]) -> bool:
    """An entry covers exactly its own text, and any simple command that begins with its words."""
    final = spelled_out(command, arguments)
    if command in allowlist or final in allowlist:
        return True
    words = _simple_words(final)
    beginnings = filter(None, map(_simple_words, allowlist))
    return any(words[: len(beginning)] == beginning for beginning in beginnings)


def _simple_words(command: str) -> list[str]:
    return shlex.split(command) if _SIMPLE.fullmatch(command) else []


def output_of(command: str, arguments: str, folder: Path) -> str:
    """What it printed to either stream, then a line if it did not succeed."""
    if not command:
        return ""
    # The arguments travel in a variable, which no shell parses as code, however the template quotes it.
    script = _substitute(command, f'"${{{_VARIABLE}}}"')
    variables = {b"PWD": os.fsencode(folder)}
    if ARGS in command:
        variables[_VARIABLE.encode()] = as_bytes(arguments)
    try:
        process = subprocess.Popen(
            [shutil.which("bash") or "/bin/sh", "-c", script],
            cwd=folder,
            env=os.environb | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise TouchlogError(f"cannot run `{command}`: {error}", "check it and its arguments") from None
    with process:
        try:
            output, status = _collect(process)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    text = output.decode(errors="replace").replace("\0", "\ufffd")
    if not status:
        return text
    return text + ("\n" if text and not text.endswith("\n") else "") + f"[Shell command {status}]"


def _collect(process: subprocess.Popen[bytes]) -> tuple[bytes, str | None]:
    """It has ended when the shell has: a child left in the background may hold the pipe for ever."""
    assert process.stdout
    deadline = time.monotonic() + RUN_SECONDS
    output = b""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            code = process.poll()
            ready = selector.select(_POLL_SECONDS if code is None else 0)
            if ready and (chunk := os.read(process.stdout.fileno(), 2**16)):
                output += chunk
                if len(output) > MAX_OUTPUT_BYTES:
                    stopped = f"was stopped after {MAX_OUTPUT_BYTES:,} bytes of output"
                    return output[:MAX_OUTPUT_BYTES], stopped
            elif code is not None:
                failure = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
                return output, failure if code else None
            elif ready:  # it has closed its output
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
    return output, f"was stopped after {RUN_SECONDS:g} seconds"
