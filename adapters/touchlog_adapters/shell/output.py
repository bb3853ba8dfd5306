"""What a command's output says about the steps that failed."""

import re
from collections.abc import Iterable
from functools import cached_property

from touchlog_adapters.shell.words import UNKNOWN

_KEPT_AT_EACH_END = 50_000
_MAX_ERRORS = 2000
_ERROR_LINE = re.compile(r"^[\w/.() -]{1,60}: [^\n]*", re.MULTILINE)
_REFUSALS = ("permission denied", "read-only file system", "operation not permitted", "no space left")
_FILE_ERRORS = (
    *_REFUSALS,
    "no such file",
    "is a directory",
    "not a directory",
    "directory nonexistent",
    "directory not empty",
    "file exists",
    "cannot ",
    "can't ",
    "same file",
    "identical",
    "ambiguous redirect",
    "no matches found",
    "not found",
)
_SYNTAX_ERRORS = ("syntax error", "parse error", "unexpected eof", "unmatched ", "bad substitution")
_TROUBLE = ("error", "fail", "fatal", "traceback", "exception", "denied", "usage:", "err!", *_FILE_ERRORS)
# Within a function, bash calls itself "environment", and zsh gives the function's name.
_SHELL_NAMES = ("sh:", "(eval):", "environment: line")
_SHELL_ERROR = re.compile(
    r"(?:(?:(?<![\w.])|(?<=\\n))(?:ba|da|k|z)?sh:|\(eval\):|environment:(?= line))([^\n]*)"
)
_ZSH_ERRORS = ("no such file or directory: ", "permission denied: ", "read-only file system: ")
_BEFORE_NAME = " \t'\"`\u2018:"
_AFTER_NAME = " \t'\"\u2019:\\\r"


class Output:
    def __init__(self, text: str) -> None:
        self.overflows = False
        """It has more error messages than are read, so a step may have failed unseen."""
        if len(text) > 2 * _KEPT_AT_EACH_END:
            middle = _ERROR_LINE.findall(text, _KEPT_AT_EACH_END - 1000, len(text) - _KEPT_AT_EACH_END + 1000)
            errors = list(filter(is_file_error, middle))[: _MAX_ERRORS + 1]
            self.overflows = len(errors) > _MAX_ERRORS
            text = "\n".join([text[:_KEPT_AT_EACH_END], *errors, text[-_KEPT_AT_EACH_END:]])
        self.text = text
        self._complaints: dict[str, list[str]] = {}

    @cached_property
    def troubled(self) -> bool:
        """Something may have gone wrong, in any of the steps."""
        text = self.text.lower()
        return any(sign in text for sign in _TROUBLE)

    @cached_property
    def shell_errors(self) -> list[str]:
        """The shell's own messages."""
        errors = []
        if any(sign in self.text for sign in _SHELL_NAMES + _ZSH_ERRORS):
            for line in self.text.split("\n"):
                if any(name in line for name in _SHELL_NAMES) and (error := _SHELL_ERROR.search(line)):
                    errors.append(error[1])
                elif any(sign in line for sign in _ZSH_ERRORS):
                    errors.append(line)
        return self._bounded(errors)

    def has_syntax_error(self) -> bool:
        return any(sign in line.lower() for line in self.shell_errors for sign in _SYNTAX_ERRORS)

    def shell_refused(self, word: str) -> bool:
        """The shell could not open this file or find this program."""
        return any(is_file_error(line) and names(line, [word]) for line in self.shell_errors)

    def has_unmatched_glob(self, argv: list[str]) -> bool:
        """zsh refuses to run a command if one of its globs matches nothing."""
        return bool(self.shell_errors) and any(
            line.endswith(f"no matches found: {word.replace(UNKNOWN, '')}")
            for line in self.shell_errors
            for word in argv
        )

    def zsh_gave_up_at(self, words: list[str]) -> bool:
        """zsh reads the `===` of `echo ===` as a program to look up, and drops the rest of the script."""
        return bool(self.shell_errors) and any(
            line.endswith(f": {word[1:]} not found")
            for word in words
            if word.startswith("=")
            for line in self.shell_errors
        )

    def complaints(self, prefix: str) -> list[str]:
        """Return what follows `prefix: `, with which a program starts its error messages."""
        if prefix not in self._complaints:
            found = []
            if f"{prefix}: " in self.text:
                # An agent may put a label before the output, or wrap it in JSON.
                start = r'(?:^(?:[A-Z]\w+: )?|\\n|": ?")(?:/[\w/]{1,40}/)?'
                found = re.findall(rf"{start}{re.escape(prefix)}: ([^\n]*)", self.text, re.MULTILINE)
            self._complaints[prefix] = self._bounded([line for line in found if "warning" not in line[:10]])
        return self._complaints[prefix]

    def _bounded(self, errors: list[str]) -> list[str]:
        distinct = errors if len(errors) <= _MAX_ERRORS else list(dict.fromkeys(errors))
        self.overflows |= len(distinct) > _MAX_ERRORS
        return distinct[:_MAX_ERRORS]


def is_file_error(line: str) -> bool:
    line = line.lower()
    return any(error in line for error in _FILE_ERRORS)


def is_refusal(line: str) -> bool:
    """Such an error may name a file that the command did not, as sed names its temporary file."""
    line = line.lower()
    return any(error in line for error in _REFUSALS)


def names(line: str, words: Iterable[str], or_below: bool = False) -> bool:
    """Tell whether a message names one of the words, or with `or_below` also a path under one."""
    after = f"{_AFTER_NAME}/" if or_below else _AFTER_NAME
    for word in words:
        word = word.replace(UNKNOWN, "").rstrip("/")
        start = line.find(word) if word else -1
        while start >= 0:
            end = start + len(word)
            if line[start - 1 : start] in _BEFORE_NAME and line[end : end + 1] in after:
                return True
            start = line.find(word, end)
    return False
