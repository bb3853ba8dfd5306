"""Files that hold secrets, whose text is masked by the file's name and not by what a line looks like."""

import functools
import re
from collections.abc import Callable, Iterator
from enum import IntEnum

from touchlog.text.masking.blocks import lines_of
from touchlog.text.masking.found import MASK, Secret, looks_random
from touchlog.text.masking.names import Hint, hint_of


class Holds(IntEnum):
    NOTHING = 0
    SETTINGS = 1
    """The names stay, and every value is masked."""
    ONLY_SECRETS = 2


Judge = Callable[[str], Holds]
"""Says what the file at a path holds."""

_DATA = r"(?:ya?ml|json|toml|ini|cfg|conf|properties|xml)"
_SETTINGS = re.compile(
    r"/(?:\.env(?:rc|[._-][^/]*)?(?<!\.ts)(?<!\.js)(?<!\.py)|[^/]+(?<!process)(?<!meta)\.(?:env|tfvars|tfstate)"
    r"|\.(?:dev\.vars|npmrc|pypirc|my\.cnf|s3cfg|boto|dockercfg|secrets|pg_service\.conf)"
    r"|\.\w+/credentials|kubeconfig|\.kube/config|\.docker/config\.json|\.?auth\.json|gh/hosts\.yml"
    rf"|(?:[^/]*[._-])?(?:secrets?|credentials|service[_-]?account(?:[_-]?key)?(?=\.json))(?:[._-][^/]*)?\.{_DATA}"
    rf"|\.?secrets/[^/]+\.{_DATA})\Z"
)
_ONLY_SECRETS = re.compile(
    r"/(?:[^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|secret|token)|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*"
    r"|\.(?:pgpass|git-credentials|htpasswd|vault[_-]?(?:token|pass\w*)|token)|[._]netrc|pgpass\.conf"
    r"|\.?secrets/[\w-]+(?:\.txt)?|(?:[^/]*[._-])?(?:password|token|secret|api[_-]?key)\.txt)\Z"
)

_ASSIGNMENT = re.compile(
    r"(?:[#;] *)?(?:export +|- +)?[\"']?(?P<name>//\S+?(?==)|[@\w][\w.@/-]{0,200}+(?::\w+(?==))?)[\"']?"
    r"(?: *=(?!=*$) *|=$(?<=[A-Z_]{4}=)|: +|:$|(?<=\"):)"
)
_STRUCTURE = re.compile(
    r"[#;] .*|#|\[[\w .\"-]+\]|[][{}(),|>+ -]*|-*(?:BEGIN|END) [A-Z ]+-+|\\ No newline.*|\[… .* …\]"
    r"|(?:apiVersion|kind): [\w./]+|</?[a-z_-]+>|\*\*\* .*"
)
_HUNK_HEADER = re.compile(r"@@(?: [-+\d, ]+@@)? ?")

# Text that says itself whose lines follow: a diff, a patch, `head`, a here-document, `echo` and `grep`.
_PATH = r"[^\s\"'<>|;&]{1,500}"
_HEADER = re.compile(
    r"\n(?:diff --git \S+ |\+\+\+ |--- |\*\*\* (?:Add|Update|Delete) File: |==> )(?!/dev/null)([^\t\n]+)"
)
_HERE_DOCUMENT = re.compile(r"<<-? ?[\"']?(\w{1,80}+)[\"']?(.{0,500}+)\n")
_TARGET = re.compile(rf"(?:>|\btee (?:-a )?) ?[\"']?({_PATH})")
_ECHOED = re.compile(
    r"(?:echo|printf)(?: -\w+| [\"']%s\s*[\"'])* "
    r"(?:\"([^\"]{1,8000})\"|'([^']{1,8000})'|([^\n>|;&]{1,500}?))"
    rf" ?(?:>>?|\| ?tee (?:-a )?) ?[\"']?({_PATH})"
)
_SED = re.compile(r"sed -i.{0,2000}")
_SUBSTITUTED = re.compile(r"\b(\w{1,80}+)(?:=|: )(?!\.\*)([^\s/|#\"']+)")
_MATCHED_LINE = re.compile(r"\n([^\s:]{1,500}+):(?:\d+:)?(.+)")


@functools.lru_cache(16_384)
def holds_by_name(path: str) -> Holds:
    path = "/" + path[-300:].replace("\\", "/").lower()
    if _SETTINGS.search(path):
        return Holds.SETTINGS
    return Holds.ONLY_SECRETS if _ONLY_SECRETS.search(path) else Holds.NOTHING


def secrets_of_file(
    text: str, holds: Holds, start: int, end: int, is_mixed: bool = False
) -> Iterator[Secret]:
    """In any part of such a file, or of its diff. `is_mixed` spares the lines that cannot be the file's."""
    for at, _, line in lines_of(text, start, end) if holds else ():
        if header := _HUNK_HEADER.match(line):
            at, line = at + header.end(), line[header.end() :]
        setting = _ASSIGNMENT.match(line) if holds is Holds.SETTINGS else None
        if setting and not line.startswith(("apiVersion: ", "kind: ")):
            yield from _value(line[setting.end() :], at + setting.end(), hint_of(setting["name"]) > Hint.WEAK)
        elif _STRUCTURE.fullmatch(line):
            continue
        elif holds is Holds.ONLY_SECRETS and not (is_mixed and " " in line and "password" not in line):
            yield from _value(line, at, is_named=False)
            last_field = re.split(r"[:\s]", line)[-1]  # where .pgpass and .netrc have the password
            if last_field != line and (line.count(":") >= 4 or "password " in line):
                yield Secret(at + len(line) - len(last_field), at + len(line))
        elif not is_mixed:
            yield from _value(line, at, is_named=False)


def quoted_files(text: str, judge: Judge) -> Iterator[Secret]:
    """The secrets of each file that the text both names and quotes."""
    text = text.replace("\\n", " \n")  # it may stand in a string of some script
    padded = f"\n{text}"
    headers = list(_HEADER.finditer(padded))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        holds = judge(header[1].removesuffix(" <==").strip('"\r '))
        end = following.start() if following else len(text)
        yield from secrets_of_file(text, holds, header.end(), end, is_mixed=header[0].startswith("\ndiff"))
    for line in _MATCHED_LINE.finditer(padded):
        if ("." in line[1] or "/" in line[1]) and not line[2].startswith(" "):
            yield from secrets_of_file(text, judge(line[1]), line.start(2) - 1, line.end(2) - 1)
    for command in _SED.finditer(text):
        if any(judge(word.strip("\"'")) for word in command[0].split()):
            for setting in _SUBSTITUTED.finditer(text, *command.span()):
                yield from _value(setting[2], setting.start(2), hint_of(setting[1]) > Hint.WEAK)
    if ">" in text or "tee " in text:
        yield from _written(text, judge)


def _written(text: str, judge: Judge) -> Iterator[Secret]:
    at = 0
    while opening := _HERE_DOCUMENT.search(text, at):
        at = opening.end()
        command = text[max(opening.start() - 500, 0) : opening.start()].rpartition("\n")[2] + opening[2]
        if holds := max(map(judge, _TARGET.findall(command)), default=Holds.NOTHING):
            closing = re.compile(rf"(?m)^[ \t]*{opening[1]}(?=[ \r]?$|\\?[\"'])").search(text, at)
            at = closing.start() if closing else len(text)
            yield from secrets_of_file(text, holds, opening.end(), at)
    is_secret_written = any(map(judge, _TARGET.findall(text)))
    for echo in _ECHOED.finditer(text) if is_secret_written else ():
        span = max(echo.span(group) for group in (1, 2, 3))
        yield from secrets_of_file(text, judge(echo[4]), *span)


def _value(value: str, at: int, is_named: bool) -> Iterator[Secret]:
    """Without its quotes, so that it is recognized where it stands without them."""
    quoted = re.fullmatch(r"([\"'])(.*)\1,?", value)
    at, value = (at + 1, quoted[2]) if quoted else (at, value)
    if value.strip("[]{}|>+-") and value != MASK:
        yield Secret(at, at + len(value), is_named or (looks_random(value) and "://" not in value))
        if commented := re.match(r"[\"']?(.+?)[\"']? +#", value):
            yield Secret(
                at + commented.start(1), at + commented.end(1), is_named or looks_random(commented[1])
            )
