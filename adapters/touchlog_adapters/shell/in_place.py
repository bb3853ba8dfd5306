"""Rules for `sed -i` and `perl -i`, and the edits of the scripts that spell them out."""

import re

from touchlog_adapters.events import Edit
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule
from touchlog_adapters.shell.texts import CONTROL_ESCAPES, NO_TEXT, Rewrite, Syntax, Text, spelled_by
from touchlog_adapters.shell.words import UNKNOWN

_SED_IN_PLACE = re.compile(r"-([nrEsuz]*)[iI](.*)|--in-place=?(.*)", re.DOTALL)
_PLAIN_SED_OPTIONS = frozenset(["-e", "--expression", "-E", "-r", "--regexp-extended", "-s", "-u"])
_PERL_SWITCHES = re.compile(r"-(?P<flags>(?:[0l][0-7]*|[anpstwW])*)(?:i(?P<suffix>.*)|(?P<code>[eE]))?")
_PLAIN_PERL_FLAGS = re.compile(r"w?(?:(?P<slurps>0|0777)w?p|pw?(?P<slurps_too>0|0777)?)w?")

_PLACE = r"(?:\d+|\$|/(?>(?:[^/\\\n]|\\.)*)/)"
_ADDRESS = rf"(?P<address>{_PLACE}(?:,{_PLACE})?[ \t]*)?"
_PART = r"(?>(?:\\.|(?!(?P=delimiter))[^\\])*)"
_SUBSTITUTE = re.compile(
    rf"""{_ADDRESS}s(?P<delimiter>[^\w\s\\'({{<\[])(?P<old>{_PART})(?P=delimiter)(?P<new>{_PART})(?P=delimiter)
    (?P<flags>\w*)[ \t]*(?:[;\n][;\s]*|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_INSERT = re.compile(
    rf"{_PLACE}[ \t]*[ai](?:\\\n|[ \t]*\\(?![nt])|[ \t]+)(?P<new>(?>(?:\\.|[^\\\n])+))(?:\n\s*|\Z)", re.DOTALL
)
_TOKEN = re.compile(r"\\.|.", re.DOTALL)
_PERL_VARIABLE = re.compile(r"(?<!\\)(?:\\\\)*(?:\$.|@[\w{$:])", re.DOTALL)


def _sed(call: Call) -> list[Change]:
    args: list[str] = []
    suffix = None
    is_bsd = False
    rest = call.args[::-1]
    while rest:
        arg = rest.pop()
        if in_place := _SED_IN_PLACE.fullmatch(arg):
            suffix = in_place[2] or in_place[3] or ""
            args += [f"-{in_place[1]}"] if in_place[1] else []
            # BSD sed takes the suffix as the next argument. No script is empty or starts with a dot.
            before_script = all(earlier.startswith("-") for earlier in args)
            if not suffix and rest and (not rest[-1] or (before_script and rest[-1][0] == ".")):
                suffix, is_bsd = rest.pop(), True
        else:
            args.append("-e" if arg == "--expression" else arg.replace("--expression=", "-e", 1))
    if suffix is None:
        return []
    parsed = Arguments(args, "-e -f -l --file --line-length")
    files = parsed.operands[not parsed.has("-e -f --file") :]
    script = "\n".join(parsed.values("-e") or parsed.operands[:1])
    syntax: Syntax = "extended" if parsed.has("-E -r --regexp-extended") else "basic"
    text = _sed_text(script, syntax, is_bsd) if _PLAIN_SED_OPTIONS.issuperset(parsed.options) else NO_TEXT
    return _edited(call, files, suffix, text)


def _sed_text(script: str, syntax: Syntax, is_bsd: bool) -> Text:
    rewrite, script, position = Rewrite(), script.lstrip(), 0
    while position < len(script):
        if command := _SUBSTITUTE.match(script, position):
            old = spelled_by(_without_delimiter(command), syntax)
            new = _unescaped(command["new"], matched=old.text) if old else None
            if not old or new is None or "\n" in old.text or command["flags"] not in ("", "g"):
                return NO_TEXT
            # Versions of BSD sed differ in what `\n` and `\t` mean.
            is_portable = not (is_bsd and any(escape in command[0] for escape in CONTROL_ESCAPES))
            edit = _substitution(old.text, new, command["flags"], by_line=True)
            exact = old.exact and is_portable and not command["address"] and _keeps_lines(rewrite, edit)
            rewrite = rewrite.then(edit, exact)
        elif (command := _INSERT.match(script, position)) and (new := _unescaped(command["new"])):
            rewrite = rewrite.then(Edit("", f"{new}\n"), exact=False)
        else:
            return NO_TEXT
        position = command.end()
    return rewrite.text()


def _without_delimiter(command: re.Match[str]) -> str:
    r"""In `s|a\|b|c|` the backslash only hides the delimiter, and what is left has its usual meaning."""
    delimiter = command["delimiter"]
    return _TOKEN.sub(lambda token: delimiter if token[0] == f"\\{delimiter}" else token[0], command["old"])


def _perl(call: Call) -> list[Change]:
    suffix = None
    flags = ""
    code: list[str] = []
    rest = call.args[::-1]
    while rest and rest[-1].startswith("-"):
        switches = _PERL_SWITCHES.fullmatch(rest.pop())
        flags += switches["flags"] if switches else UNKNOWN
        if switches and switches["suffix"] is not None:
            suffix = switches["suffix"]
        if switches and switches["code"] and rest:
            code.append(rest.pop())
    if suffix is None:
        return []
    plain = _PLAIN_PERL_FLAGS.fullmatch(flags)
    text = _perl_text("\n".join(code), by_line=not plain.lastgroup) if plain else NO_TEXT
    return _edited(call, rest[::-1][not code :], suffix, text)


def _perl_text(code: str, by_line: bool) -> Text:
    rewrite, code, position = Rewrite(), code.lstrip(), 0
    while position < len(code):
        command = _SUBSTITUTE.match(code, position)
        if not command or command["address"] or not set("gsm").issuperset(command["flags"]):
            return NO_TEXT
        if _PERL_VARIABLE.search(command["old"]) or _PERL_VARIABLE.search(command["new"]):
            return NO_TEXT
        old, new = spelled_by(_without_delimiter(command), "extended"), _unescaped(command["new"])
        if not old or new is None or (by_line and "\n" in old.text[:-1]):
            return NO_TEXT
        edit = _substitution(old.text, new, command["flags"], by_line)
        rewrite = rewrite.then(edit, old.exact and (not by_line or _keeps_lines(rewrite, edit)))
        position = command.end()
    return rewrite.text()


def _substitution(old: str, new: str, flags: str, by_line: bool) -> Edit:
    if "g" in flags:
        return Edit(old, new, "everywhere", if_present=True)
    return Edit(old, new, "first_on_each_line" if by_line else "first", if_present=True)


def _keeps_lines(rewrite: Rewrite, edit: Edit) -> bool:
    """The editor works on the lines as it read them, and an `Edit` on the lines as they are by then."""
    earlier = rewrite.edits or ()
    if "\n" in edit.old or any("\n" in other.old for other in earlier):
        return not earlier and edit.where == "everywhere"
    return edit.where == "everywhere" or not any("\n" in other.new for other in earlier)


def _unescaped(replacement: str, matched: str = "&") -> str | None:
    """None if it refers to a group, changes case or holds what the shell substituted."""
    pieces = []
    for token in _TOKEN.findall(replacement):
        if UNKNOWN in token or (token[1:].isalnum() and token not in CONTROL_ESCAPES):
            return None
        pieces.append(matched if token == "&" else CONTROL_ESCAPES.get(token, token[-1]))
    return "".join(pieces)


def _edited(call: Call, files: list[str], backup_suffix: str, text: Text) -> list[Change]:
    changes = [change for name in files for change in call.change(name, "modify", text)]
    if backup_suffix and "*" not in backup_suffix:
        for name in files:
            changes += [Change(copy.touch, (name,)) for copy in call.change(name + backup_suffix, "write")]
    return changes


RULES: dict[str, Rule] = {"sed": _sed, "gsed": _sed, "perl": _perl}
