"""Which files a tool call shows or writes, as far as its input says, whichever agent made it."""

import re
from collections.abc import Iterator

from touchlog.text.masking.found import MASK

_WORD = re.compile(r"\w+")
_PATH_FIELD = re.compile(r"(?i)(?:path|file|filename|file_name|uri)s?\Z")
_COMMAND_FIELD = re.compile(r"(?i)(?:command|cmd|command_?line|script|input)\Z")
FILTERS = ("sed", "awk", "grep", "egrep", "rg", "jq", "yq")
"""Their first operand is no file."""
PRINTERS = (
    *("cat", "bat", "tac", "nl", "head", "tail", "less", "more", "cut", "sort", "diff", "show", "type"),
    *("strings", "base64", "Get-Content", *FILTERS),
)
_PRINTING = re.compile(rf"\b(?:{'|'.join(PRINTERS)})\s([^\n|;&>]{{1,2000}})")
_PRINTS_SECRET = re.compile(
    r"\b(?:auth (?:token|print-[\w-]+)|get-(?:login-password|secret-value|access-token)|kv get"
    r"|get secrets?\b.{0,500} -o|op read|pass show|find-\w+-password|secrets versions access"
    r"|(?:printenv |echo \"?\$\{?)(\w+))"
)


def is_path_field(name: str) -> bool:
    return _PATH_FIELD.search(name) is not None


def paths_in(arguments: object) -> list[str]:
    """The files that the call's text belongs to."""
    return [text for name, text in _strings(arguments, "") if is_path_field(name) and "\n" not in text]


def printed_paths(arguments: object) -> list[str]:
    return [word.strip("*") for word in printed_words(arguments)]


def printed_words(arguments: object) -> list[str]:
    """The words of a shell command that may name or match a file that it prints."""
    return [
        word.strip("\"'(){},\\").rpartition(":")[2]
        for words in _PRINTING.findall(_command(arguments))
        for word in words.split()
    ]


def printed_secrets(arguments: object) -> list[str]:
    """What a shell command prints on purpose: a variable's name, or "secret" if it asks a secret store."""
    return [variable or "secret" for variable in _PRINTS_SECRET.findall(_command(arguments))]


def words_in(arguments: object) -> set[str]:
    return {word for _, text in _strings(arguments, "") for word in _WORD.findall(text)}


def without_words(summary: str, hidden: set[str]) -> str:
    """Its last word may be cut short."""

    def shown(word: re.Match[str]) -> str:
        is_cut = summary[word.end() :] == "…" and any(one.startswith(word[0]) for one in hidden)
        return MASK if is_cut or word[0] in hidden else word[0]

    return _WORD.sub(shown, summary)


def _command(arguments: object) -> str:
    return " ".join(text for name, text in _strings(arguments, "input") if _COMMAND_FIELD.search(name))


def _strings(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
