"""An agent's command line: built from a format in agents.yaml, then printed or run."""

import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

from touchlog.errors import TouchlogError
from touchlog.text.plain import UNSAFE
from touchlog_adapters import Adapter
from touchlog_adapters.spec import placeholders


class Invocation(NamedTuple):
    argv: list[str]
    folder: str | None = None
    """Where it runs, if not in the current folder."""
    stdin: Path | None = None

    def shell_line(self) -> str:
        line = " ".join(map(quote, self.argv))
        if self.stdin:
            line += f" < {quote(str(self.stdin))}"
        return f"cd {quote(self.folder)} && {line}" if self.folder else line

    def check_installed(self) -> str:
        """Return the program's path."""
        if program := shutil.which(self.argv[0]):
            return os.path.abspath(program)
        remedy = "install it, or set its `command` in agents.yaml; `touchlog agents` lists the others"
        raise TouchlogError(f"cannot find the program {self.argv[0]!r}", remedy)

    def execute(self) -> NoReturn:
        """Become the agent, so that the terminal, signals and the exit status are its own."""
        program = self.check_installed()
        if self.stdin:
            with open(self.stdin, "rb") as file:
                os.dup2(file.fileno(), 0)
        if self.folder:
            os.chdir(self.folder)
            os.environ["PWD"] = self.folder  # some agents believe it over the real folder
        sys.stdout.flush()
        sys.stderr.flush()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that would be inherited
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execv(program, [as_bytes(word) for word in self.argv])
        except OSError as error:
            raise TouchlogError(
                f"cannot start {program}: {error.strerror}", "check its installation"
            ) from None


def fill(adapter: Adapter, form: str, cwd: Path, unattended: bool, **values: str) -> list[str]:
    """Split a format into words and only then put values in, so that no value can become two words.

    A word whose placeholder has no value is left out.
    """
    spec = adapter.spec
    if not spec.command:
        raise TouchlogError(f"{adapter.id} has no `command`", "give it one in agents.yaml")
    program, *options = shlex.split(spec.command)
    if "/" in program:
        program = str(cwd / os.path.expanduser(program))
    lists = {
        "{command}": [program, *options],
        "{run_args}": spec.run_args if unattended else [],
        "{inline_prompt_flag}": [spec.inline_prompt_flag] if spec.inline_prompt_flag else [],
    }
    values["inline_prompt_flag"] = spec.inline_prompt_flag
    argv: list[str] = []
    for word in shlex.split(form):
        if word in lists:
            argv += lists[word]
        elif all(name in values for name in placeholders(word)):
            argv.append(word.format_map(values))
    return argv


def as_bytes(text: str) -> bytes:
    """Bytes that were no UTF-8 on our own command line come out as they went in."""
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).encode(errors="surrogateescape")


def quote(word: str) -> str:
    """One word for any POSIX shell. What could control a terminal is spelled out for printf."""
    pieces = re.split(f"({UNSAFE}+)", word)
    quoted = (_printed(piece) if n % 2 else shlex.quote(piece) for n, piece in enumerate(pieces) if piece)
    return "".join(quoted) or "''"


def _printed(text: str) -> str:
    octal = "".join(f"\\{byte:03o}" for byte in as_bytes(text))
    return f"\"$(printf '{octal}')\""
