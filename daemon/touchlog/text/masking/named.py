"""Secrets that a name gives away. Find each telling name, then see whether a value is bound to it.

The ways of binding are those of any language, so code such as `token = next_token` must stay: a value
without quotes counts only where the syntax shows that it is text, or if it has a digit.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.text.masking.found import GAP, MARGIN, QUOTE, REFERENCE, Secret, looks_random
from touchlog.text.masking.names import CUE, Hint, hint_of

_LONGEST_NAME = 80
_NAME_PART = re.compile(rf"[\w-]{{0,{_LONGEST_NAME}}}", re.ASCII)
_KIND_OF_KEY = re.compile(r"(?i)(?:api|access|secret|private|license) \Z")
_BEFORE = 100  # characters

_CLOSING = rf"(?:{QUOTE})?\]?"
_TYPE = r"(?::[ \t]?[\w.&'\[\]<>|?, ]{1,40}?|[ \t]string|\[\d{0,4}\])"
_ASSIGNED = re.compile(rf"{_CLOSING}(?:{GAP}(?::=|=>|\|\|=?|\?\?=?|[:=](?![:=]))){GAP}")
_DECLARED = re.compile(rf"{_TYPE}{GAP}={GAP}")
_LABELLED = re.compile(rf"`?(?::(?:\*\*?|__|</\w{{1,6}}>)|(?:\*\*?|__|</\w{{1,6}}>){GAP}[:=])[ \t]{{1,20}}")
_PAIRED = re.compile(
    rf"(?i)(?:{QUOTE})?,?(?>(?:\\n|[-+\s]){{0,80}})"
    rf"(?:{QUOTE})?(?:parameter)?value(?:{QUOTE})?{GAP}[:= ]{GAP}"
)
_PASSED = re.compile(rf"\({GAP}|\\?[\"'],{GAP}(?!{QUOTE}-)")
_SAID = re.compile(r"[ \t]{1,20}(?:(?:is|was|to)(?: now)?:? )?")
_ELEMENT = re.compile(rf"\"?>(?!{REFERENCE})([^<\n]{{4,500}})(?=</|\Z)")
_VALUE_FIRST = re.compile(r"""value\\?["']?: ?\\?["']([^\n"'\\]+)\\?["'],\s*\\?["']?(?:name|key)\W{2,6}\Z""")

# What follows the quote that closes a string, as in `input("Password: ")`, is code.
_QUOTED = re.compile(
    rf"[bfru@]?(?P<quote>{QUOTE})(?!{REFERENCE}|[\s),;+.\]])"
    r"(?P<value>(?>(?:(?!(?P=quote))(?:\\.|[^\\\n])){4,4000}))(?=(?P=quote)(?!\w)|\Z)"
)
_NO_VALUE = re.compile(rf"{REFERENCE}|[=\"'`]|\\[\"']")
_SHELL_WORD = re.compile(r"(?:(?!\\[nr\"]|[\"'`;,](?![\w!#$%&*@^]))\S){4,}")
_PARAMETER = re.compile(r"[^\s\"'`\\&#]{6,}")
_CONNECTION_PART = re.compile(r"[^\s\"';]+")
_REST_OF_LINE = re.compile(rf"(?![|>&*!\[])\S{{6,200}}+(?<![,;({{])(?={GAP}(?:#|\r?\n|\Z))")
_WITH_DIGIT = re.compile(r"(?=[\w.+/~!@#$%^&*?-]{0,80}\d)[\w.+/=~!@#$%^&*?-]{6,}+(?![(\[])")
_TYPE_NAME = re.compile(r"(?:\w{1,40}\.)?[A-Z]\w{0,60}?(?:Key|Str|String|Bytes|Type|Provider|Data)\b")
_CODE = re.compile(
    rf"{_TYPE_NAME.pattern}|"
    r"(?i:string|boolean|number|integer|object|unknown|undefined|required|optional|true|false|none|null)\b"
    r"|[\w.]{1,80}+[(\[<]|[A-Za-z_]\w{0,80}+\??\.[A-Za-z_]"
)
_ABOUT_AN_OPTION = re.compile(r"(?:flag|option|argument|parameter|instead|when|with|from|that)s?\b")
_PATH = re.compile(r"[\w.~-]{0,12}/[a-z._-]{2}")
_WORD_WITH_DIGIT = re.compile(
    r"(?<![A-Za-z])(?!(?i:base|sha|argon|pbkdf|oauth|utf)-?\d)[A-Za-z]{3,}+[-_!@#]?\d"
)
_MEMBER = re.compile(r"[A-Za-z_]+\d{0,2}(?:\??\.[A-Za-z_]+\d{0,3})+")
_LINE_START = re.compile(rf"(?:\A|\n)[> ]{{0,8}}{MARGIN}[\w.-]{{0,80}}\Z")
_SETTING_VERB = re.compile(
    r"(?:\b(?:ENV|git config|setx|setenv|(?:config|configure|env)[ :]set)(?: -[\w-]+)* \S{0,60}"
    r"|\bset -\w+ |\blogin \S{1,80}\s{1,20})\Z"
)


class _Name(NamedTuple):
    text: str
    hint: Hint
    before: str
    """The text that leads up to it."""
    end: int

    @property
    def is_option(self) -> bool:
        return self.text.startswith("-") and not self.before[-1:].strip("\"'` \t")

    @property
    def is_variable(self) -> bool:
        return self.text.isupper()


def named_secrets(text: str, lowered: str) -> Iterator[Secret]:
    done = 0
    for name in _telling_names(text, lowered):
        if name.end < done:
            continue
        found = _bound_to(name, text)
        if found and (name.hint > Hint.WEAK or looks_random(text[found.start : found.end])):
            done = found.end
            yield found
        elif "value" in name.before and (pair := _VALUE_FIRST.search(name.before)) and name.hint > Hint.WEAK:
            offset = name.end - len(name.text) - len(name.before)
            yield Secret(offset + pair.start(1), offset + pair.end(1))


def _telling_names(text: str, lowered: str) -> Iterator[_Name]:
    end = 0
    while cue := CUE.search(lowered, end):
        at = cue.start()
        start = at - _name_length(text[max(at - _LONGEST_NAME, 0) : at][::-1], 0)
        end = at + max(_name_length(text, at), 1)
        if start and text[start - 1] == "\\":  # the letter of an escape, such as a newline's
            start += start < at
        if text[start:end].lower() == "key" and (kind := _KIND_OF_KEY.search(text, max(start - 8, 0), start)):
            start = kind.start()
        if hint := hint_of(name := text[start:end]):
            before = text[max(start - _BEFORE, 0) : start]
            yield _Name(name, Hint.PASSWORD if _is_in_connection_string(name, before) else hint, before, end)


def _is_in_connection_string(name: str, before: str) -> bool:
    return before.rstrip(" ").endswith(";") and name.lower() in ("password", "pwd")


def _name_length(text: str, start: int) -> int:
    part = _NAME_PART.match(text, start)
    return len(part[0]) if part else 0


def _bound_to(name: _Name, text: str) -> Secret | None:
    if sign := _LABELLED.match(text, name.end):
        return _quoted(name, text, sign.end()) or _labelled(name, text, sign.end())
    if (sign := _DECLARED.match(text, name.end)) and (found := _quoted(name, text, sign.end())):
        return found
    if sign := _ASSIGNED.match(text, name.end):
        return _quoted(name, text, sign.end()) or _assigned(name, text, sign)
    if sign := _PAIRED.match(text, name.end):
        is_field = name.is_variable or name.is_option or sign[0].rstrip()[-1] in ":="
        return _argument(text, sign.end()) if is_field else None
    if sign := _PASSED.match(text, name.end):
        is_setter = sign[0][0] == "(" and name.text.lower().startswith(("set", "with"))
        is_default = sign[0][0] != "(" and (name.is_option or (name.is_variable and "(" in name.before[-3:]))
        return _quoted(name, text, sign.end()) if is_setter or is_default else None
    if element := _ELEMENT.match(text, name.end):
        is_in_tag = name.before.rfind("<") > max(name.before.rfind(">"), name.before.rfind("</"))
        is_markup = element[0].startswith('"') and not name.before.endswith(('name="', 'key="'))
        return Secret(*element.span(1)) if is_in_tag and not is_markup else None
    if sign := _SAID.match(text, name.end):
        return _said(name, text, sign.end())
    return None


def _quoted(name: _Name, text: str, at: int) -> Secret | None:
    if not (quoted := _QUOTED.match(text, at)):
        return None
    value = quoted["value"]
    is_environment = name.is_variable and text[name.end : at] == "="
    is_one_word = len(value) >= 6 and " " not in value
    if name.hint is Hint.PASSWORD or is_environment or name.is_option:
        return Secret(*quoted.span("value"))
    return Secret(*quoted.span("value"), is_sure=looks_random(value)) if is_one_word else None


def _assigned(name: _Name, text: str, sign: re.Match[str]) -> Secret | None:
    """A value without quotes."""
    at = sign.end()
    if sign[0] == "=":
        if name.before.endswith(("?", "&")):
            return _bare(_PARAMETER, text, at)
        if _is_in_connection_string(name.text, name.before):
            return _bare(_CONNECTION_PART, text, at)
        if name.is_variable or name.is_option:
            return _bare(_SHELL_WORD, text, at)
    if name.text == "PASS" and ":" in sign[0]:  # a test's verdict
        return None
    is_setting = name.hint is Hint.PASSWORD or name.is_variable
    if is_setting and sign[0].rstrip() in ":=" and _LINE_START.search(name.before):
        found = None if _CODE.match(text, at) else _bare(_REST_OF_LINE, text, at)
        if found:  # or an argument that is passed by its name
            return found._replace(is_sure=not text[found.start : found.end].isidentifier() or ":" in sign[0])
    return _with_digit(name, text, at)


def _labelled(name: _Name, text: str, at: int) -> Secret | None:
    """After a label in bold, a word that stands alone is a value, and a sentence is none."""
    alone = None if _CODE.match(text, at) else _bare(_REST_OF_LINE, text, at)
    return alone or _with_digit(name, text, at)


def _said(name: _Name, text: str, at: int) -> Secret | None:
    """Only a space or a verb stands between the name and the value, as in commands, SQL and prose."""
    is_next_word = text[name.end : at].isspace()
    if is_next_word and _SETTING_VERB.search(name.before):
        return _argument(text, at)
    if is_next_word and name.is_option:
        is_prose = name.hint < Hint.PASSWORD or _ABOUT_AN_OPTION.match(text, at)
        return _quoted(name, text, at) or (_with_digit(name, text, at) if is_prose else _argument(text, at))
    if found := _quoted(name, text, at):
        is_literal = name.hint is Hint.PASSWORD and text[found.start - 1] != "`"
        return found if is_literal or looks_random(text[found.start : found.end]) else None
    found = None if name.hint is Hint.WEAK or _PATH.match(text, at) else _with_digit(name, text, at)
    return found if found and found.is_sure else None


def _argument(text: str, at: int) -> Secret | None:
    if quoted := _QUOTED.match(text, at):
        return Secret(*quoted.span("value"))
    return None if text.startswith("-", at) or _CODE.match(text, at) else _bare(_SHELL_WORD, text, at)


def _with_digit(name: _Name, text: str, at: int) -> Secret | None:
    if _TYPE_NAME.match(text, at) or not (found := _bare(_WITH_DIGIT, text, at)):
        return None
    value = text[found.start : found.end].rstrip(".")
    is_password = name.hint is Hint.PASSWORD and _WORD_WITH_DIGIT.search(value) is not None
    if _MEMBER.fullmatch(value) or (len(value) < 8 and not is_password):
        return None
    return Secret(at, at + len(value), is_password or looks_random(value))


def _bare(value: re.Pattern[str], text: str, at: int) -> Secret | None:
    match = None if _NO_VALUE.match(text, at) else value.match(text, at)
    return Secret(*match.span()) if match else None
