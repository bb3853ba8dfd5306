"""Tests that cost microseconds and spare most commands the parser. They err only towards yes."""

import re

_GIT = r"git(?:\s+-[Cc]\s+(?:\"[^\"]*\"|'[^']*'|\S+)|\s+--[\w-]+(?:=\S+)?){0,8}\s+"
_ARGUMENTS = r"[^|;&\n]{0,300}?"
_FIX = r"--(?:write|fix|apply|in-place|auto)|\s-[a-z]?[wiaA]\b|\sformat\b"

_ALWAYS = "tee cp mv rm unlink touch ln truncate apply_patch applypatch black isort rustfmt"
_FIXERS = """prettier biome eslint oxlint stylelint markdownlint markdownlint-cli2 ruff autopep8 yapf gofmt
    gofumpt goimports shfmt clang-format rubocop"""
_SHELLS = frozenset([b"bash", b"sh", b"zsh", b"dash", b"ksh", b"eval"])

# For each program, a pattern that the command must also hold. Most start with a literal, which `re`
# finds far faster than a set of alternatives.
_SIGNS = {
    **dict.fromkeys(_ALWAYS.split(), ""),
    **dict.fromkeys(_FIXERS.split(), _FIX),
    **dict.fromkeys(
        ["sed", "gsed"],
        r"sed(?:\s+(?>(?>'[^']*'|\"[^\"]*\"|[^\s|;&])+)){0,40}?\s+-(?:[nrEsuz]*[iI]|-in-place)",
    ),
    "perl": r"-(?<=\s-)\w{0,8}i",
    "git": _GIT + r"(?:mv|rm|restore|apply|checkout(?! -[bB] ))",
    "install": r"(?:^|[;&|(\n]|sudo|then|do)\s{0,20}(?:\S{0,20}/)?install\s",
    "patch": r"patch\s+[-<\w]",
    "curl": r"\s-[a-zA-Z]{0,8}[oO]|--output|--remote-name",
    "wget": r"\s-[a-zA-Z]{0,8}O|--output-document",
    "dd": "of=",
    "sort": r"sort\s" + _ARGUMENTS + r"-(?:[a-z]{0,4}o|-output)",
    "yq": r"\s-i|--inplace",
    "deno": r"deno\s+fmt",
}
_INLINE_SIGNS = {
    **dict.fromkeys(
        ["python", "python2", "python3"],
        r"""\.write_|,\s*["'][wax]|mode\s*=|\.open\(|shutil\.|\.(?:unlink|touch|rename)\(|os\.re""",
    ),
    **dict.fromkeys(["node", "bun", "tsx"], r"(?:write|append|copy)File|(?:unlink|rm|rename)Sync|Bun\.write"),
}
_PATTERNS = {name.encode(): re.compile(sign) for name, sign in (_SIGNS | _INLINE_SIGNS).items()}
_PROGRAMS = frozenset(_PATTERNS)
_INTERPRETERS = frozenset(name.encode() for name in _INLINE_SIGNS)

_SEPARATORS = bytes.maketrans(b";&|()<>`'\"\\/{}.@", b" " * 16)
_FILE_REDIRECT = re.compile(r">(?!&[\d-]|>|\s?/dev/)")
_TEXT = re.compile(
    r"""\\.|\#(?<![^\s]\#)[^\n]*|'[^']*'|\$'(?>(?:[^'\\]++|\\.)*)'
    |"\$\(cat\ <<-?\ ?['"]?(\w++)['"]?(?>(?:\n(?!\1\n)[^\n]*+)*)(?:\n\1\s*\)"|\Z)
    |"(?>(?:[^"\\]++|\\.)*)"
    |<(?<!<<)<-?\ ?['"]?(\w++)['"]?(?P<rest_of_line>[^\n]*+)(?>(?:\n(?!\t*\2\n)[^\n]*+)*)
    """,
    re.VERBOSE | re.DOTALL,
)
_POWERSHELL_HINT = re.compile(r"-(?:Item|Content|Location|File)\b")
_HERE_STRING = re.compile(r"""(?:^|[\s=(])@['"]\r?\n""")
_STATEMENT = r"(?:^|[;|({=&\n])\s{0,20}"
_CMDLET = re.compile(
    _STATEMENT + r"(?:(?:get|set|add|new|remove|copy|move|rename|clear|out|push|pop|test|write|tee)"
    r"-(?:item|childitem|content|location|file|null|path|output|host|object)\b|\[(?:system\.)?io\.file\])",
    re.IGNORECASE,
)
_WINDOWS_HABIT = re.compile(
    _STATEMENT + r"(?:(?:del|erase|rd|ri|copy|move|ren|ni|md|sl)\s|\$[\w:]+\s*=)|(?:^|[;\n])\s{0,20}&\s"
    r"|[\w.:]\\[\w.]|\s-(?:Recurse|Force)\b|\$null|\$env:|\w, [\w.]"
)
_POWERSHELL_ERROR = re.compile(r"-(?:Item|Location|File) ?:|CategoryInfo|ParserError")
_COMMITS = re.compile(_GIT + r"(?:commit|cherry-pick|revert|merge|rebase)\b")
_SWEEPS = re.compile(_GIT + r"(?:add|stage|commit)\b")
_DISCARDS = re.compile(
    _GIT + r"(?:restore|clean|checkout(?! -b )|stash(?! (?:list|show|pop|apply|drop))|switch\s[^|;&\n]*-[fd]"
    r"|reset\s[^|;&]*--hard|checkout\s[^|;&\n]*\s--?f)"
)
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd|popd)\b")


def is_powershell(command: str, on_windows: bool, output: str) -> bool:
    """Records do not say which shell ran a command. One with none of these signs reads the same in both."""
    if not on_windows and not _POWERSHELL_HINT.search(command) and "IO.File]" not in command:
        return False
    if _HERE_STRING.search(command.partition("<<")[0]):
        return True
    code = _TEXT.sub(
        lambda text: text[0] if text[0][0] == "\\" else "<<" if text[0][0] == "<" else "_", command
    )
    if "<<" in code:
        return False
    if _CMDLET.search(code):
        return True
    return on_windows and bool(_WINDOWS_HABIT.search(code) or _POWERSHELL_ERROR.search(output))


def may_touch(command: str) -> bool:
    if not _has_sign(command):
        return False
    if "'" not in command and '"' not in command:
        return True
    # Signs often stand in a commit message or a search pattern, so look again at the code alone.
    code = _TEXT.sub(_placeholder, command)
    words = _words(code)
    return (
        "<<" in code
        or _has_sign(code)
        or not _SHELLS.isdisjoint(words)
        or any(_PATTERNS[program].search(command) for program in _INTERPRETERS.intersection(words))
    )


def may_reach(command: str) -> bool:
    return may_touch(command) or " fmt" in command or " -delete" in command


def may_commit(command: str) -> bool:
    return "git" in command and _COMMITS.search(command) is not None


def may_sweep(command: str) -> bool:
    return "git" in command and _SWEEPS.search(command) is not None


def may_discard(command: str) -> bool:
    return "git" in command and _DISCARDS.search(command) is not None


def may_change_folder(command: str) -> bool:
    return ("cd" in command or "pushd" in command or "popd" in command) and bool(
        _CHANGES_FOLDER.search(command)
    )


def _has_sign(command: str) -> bool:
    if ">" in command and _FILE_REDIRECT.search(command):
        return True
    for program in _PROGRAMS.intersection(_words(command)):  # noqa: SIM110 (a generator doubles the cost)
        if _PATTERNS[program].search(command):
            return True
    return False


def _placeholder(text: re.Match[str]) -> str:
    if text[0][0] in "\\#":
        return text[0][1:] if text[0][1:].isalpha() else "_"  # `\rm` is `rm`.
    return text["rest_of_line"] or "_"


def _words(command: str) -> list[bytes]:
    return command.encode("ascii", "replace").translate(_SEPARATORS).split()
