"""Secrets that are known by their shape, or by their place in a URL, a header, a call or a command.

Each pattern keeps its group `lead`, and the rest of its match is the secret. A repeat that can fail has a
bound, or stops where the next match could begin, so that no text makes masking quadratic.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.text.masking.found import GAP, QUOTE, REFERENCE, Secret


class _Rule(NamedTuple):
    cues: tuple[str, ...]
    """The pattern is tried only on text that holds one of these, in any case. That saves most of the time."""
    pattern: re.Pattern[str]


def _rules(cues: str, *patterns: str) -> list[_Rule]:
    return [_Rule(tuple(cues.split()), re.compile(one)) for one in patterns]


_SHAPES = (
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",  # GitHub
    r"gl(?:pat|rt|dt|ptt)-[\w-]{16,}",  # GitLab
    r"sk-(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,}",  # OpenAI, Anthropic and others
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{12,}|whsec_[A-Za-z0-9]{16,}",  # Stripe
    r"x(?:ox[abeoprs]|app)-[\w-]{10,}",  # Slack
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:npm_|hf_|gsk_|xai-|dop_v1_|shpat_|sbp_|lin_api_|hvs\.)[A-Za-z0-9]{30,}",
    r"pypi-[\w-]{40,}|dckr_pat_[\w-]{20,}|AGE-SECRET-KEY-1[0-9A-Z]{40,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+(?:\.[\w-]*)?",  # a JSON Web Token
    r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{20,}=*",  # a PEM file in base64
)
# A shape begins a word, also after a diff's mark or an escape.
_WORD_START = r"(?:(?<![A-Za-z0-9_-])|(?<=^-)|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_SHAPE = re.compile(rf"(?m){_WORD_START}(?:{'|'.join(_SHAPES)})")
_SHAPE_CUES = """AKIA ASIA ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- sk- sk_ rk_ whsec_
    xox xapp- AIza ya29. GOCSPX- npm_ hf_ gsk_ xai- dop_v1_ shpat_ sbp_ lin_api_ hvs. pypi- dckr_pat_
    AGE-SECRET SG. eyJ LS0tLS1"""
_SHAPE_CUE = re.compile("|".join(map(re.escape, _SHAPE_CUES.split())))

_ASSIGNED = rf"(?:{QUOTE})?\]?{GAP}(?::=|=>|[:=,]){GAP}"
_OPENING = rf"[bfru@]?(?P<quote>{QUOTE})"
_QUOTED = rf"(?!{REFERENCE})(?>(?:(?!(?P=quote))(?:\\.|[^\\\n])){{1,4000}})(?=(?P=quote)|\Z)"
# One argument of a command, with or without quotes. It must follow `_ARGUMENT_START`.
_ARGUMENT_START = r"(?P<quote>[\"'])?"
_ARGUMENT = rf"(?!{REFERENCE})(?(quote)(?:(?!(?P=quote)).)+|[^\s\"'`-]\S*)"
# Any tool's subcommand that stores a secret, and any command that reads one from its input.
_STORES = r"(?:secrets?[ :](?:set|create|put|add|versions add)|(?:create|put|update)[ -]secret|kv put)\b"
_READS = (
    rf"(?:--[\w-]{{0,20}}(?:-stdin|with-token|passphrase-fd)|{_STORES}|sudo -S"
    r"|\b(?:(?:ch)?passwd|login|env[ :](?:add|set))\b)"
)


def _command(start: str) -> str:
    """The start, and more of the same command."""
    return rf"{start}(?:\\\n|(?!&&|{start})[^\n|;]){{0,500}}?"


def _option(programs: str, option: str) -> str:
    """An option of one of these programs, within one command."""
    return _command(rf"\b(?:{programs})\b") + rf"\s(?:{option})"


_BY_PLACE = [
    *_rules(
        "://",
        rf"(?P<lead>://[^\s/:]{{0,200}}:)(?!{REFERENCE})(?:(?![\"'][,:])[^\s/])+(?=@)",
        r"(?P<lead>https?://)(?=[\w-]{0,80}\d)[\w-]{20,200}(?=@)",
        r"(?P<lead>hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}",
        r"(?i)(?P<lead>[?&](?:sig|key|[\w-]{0,20}signature)=)(?=[\w%-]{0,80}\d)[\w%/+=-]{16,}",
    ),
    *_rules(
        "curl",
        rf"(?P<lead>{_option('curl', '-[A-Za-z]{0,5}?[uU] ?|--(?:proxy-)?user[ =]')}"
        r"(?:(?P<quote>[\"'])[^\s:\"']{0,200}:|[^\s:\"']{0,200}:[\"']?))"
        rf"(?!{REFERENCE})(?(quote)(?:(?!(?P=quote)).)+|(?:(?<=[\"'])[^\n\"']+|[^\s\"';|`]+))",
        rf"(?P<lead>{_option('curl', '-b ?|--cookie[ =]')}{_ARGUMENT_START})(?=[\w.-]{{1,80}}=){_ARGUMENT}",
    ),
    *_rules(
        "mysql mariadb sshpass login mongo redis-cli sqlcmd ldap",
        "(?P<lead>(?:"
        + "|".join(
            (
                _option(r"mysql\w{0,10}|mariadb", "-p"),
                _option(r"sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?", "-p ?"),
                _option("redis-cli", "-a "),
                _option("sqlcmd", "-P ?"),
                _option(r"ldap(?:search|add|modify)", "-w ?"),
            )
        )
        + rf"){_ARGUMENT_START}){_ARGUMENT}",
    ),
    *_rules(
        "authorization",
        rf"(?i)(?P<lead>authorization{_ASSIGNED}(?:{QUOTE})?"
        rf"(?:bearer|basic|token|bot|key|api-?key|negotiate|ntlm|ssws) )(?!{REFERENCE})[\w.~+/=:|-]{{6,}}",
        rf"(?i)(?P<lead>authorization{_ASSIGNED}(?:{QUOTE})?)"
        r"(?=[\w.~+/-]{0,80}\d)[\w.~+/=:|-]{12,}+(?![ (])",
        r"(?i)(?P<lead>authorization: [\w-]{1,30} )\w{1,30}=(?:\"[^\"\n]{0,500}\"(?=,|$)|[^\n\"'\\])+",
    ),
    *_rules("bearer", r"(?P<lead>\bBearer )(?=[\w.~+/-]{0,80}\d)[\w.~+/=|-]{16,}"),
    *_rules(
        "cookie",
        rf"(?i)(?P<lead>\bcookie(?:(?:{QUOTE})?:{GAP}|{QUOTE}(?:,|\]{GAP}=){GAP})(?:{QUOTE})?)"
        rf"[\w.-]{{1,80}}=(?!{REFERENCE}|[=>])[^\n\"'`\\]+",
    ),
    *_rules("identified", rf"(?i)(?P<lead>identified (?:with \w{{1,40}} )?by (?!`){_OPENING}){_QUOTED}"),
    *_rules('"auth', rf'(?P<lead>"auth\\?":{GAP}\\?")[A-Za-z0-9+/]{{16,}}=*'),  # Docker's config.json
    # A user's name and a password, as the two arguments of a call or as a pair.
    *_rules(
        "auth login credential",
        rf"(?P<lead>(?:[Aa]uth|AUTH|[Ll]ogin|[Cc]redentials?)\w{{0,20}}+(?:{QUOTE})?(?:{GAP}[:=]{GAP}[(\[]|\()"
        rf"\s{{0,40}}(?:{QUOTE}[^\s\"']{{0,100}}{QUOTE}|[\w.]{{0,40}}(?i:user|name|mail)),\s{{0,40}}{_OPENING})"
        rf"{_QUOTED}(?=(?P=quote),?\s{{0,40}}[)\]]|\Z)",
    ),
    *_rules(
        "secret",
        rf"(?P<lead>{_command(_STORES)}\s(?:-b ?|--(?:body|value|data|secret-string)[ =])"
        rf"{_ARGUMENT_START}){_ARGUMENT}",
    ),
    *_rules("<<<", rf"(?P<lead>{_command(_READS)}<<< ?{_ARGUMENT_START}){_ARGUMENT}"),
]
_PLACE_CUE = re.compile("|".join(re.escape(cue) for cues, _ in _BY_PLACE for cue in cues))
_STORING = re.compile(rf"{_STORES}(?:\\\n|(?!&&)[^\n|;]){{0,2000}}")
_STORED_PAIR = re.compile(rf"(?P<lead>(?:\s|--from-literal=)\w[\w.-]{{0,80}}={_ARGUMENT_START}){_ARGUMENT}")
_ECHO = re.compile(r"(?:echo|printf) (?>(?:\\\n|[^\n|;&]|(?<=\S)[;&|](?=\S))*)")
_ECHOED = re.compile(
    rf"(?P<lead>(?:echo|printf)(?>(?: -\w+| [\"']?%s(?:\\n)?[\"']?)*) {_ARGUMENT_START}){_ARGUMENT}"
)
_PIPE_TO_READER = re.compile(r"(?:\| ?base64[ \w-]{0,10})?" + _command(r"\|\s{0,20}+") + _READS)


def shaped_secrets(text: str) -> Iterator[Secret]:
    at = 0
    while cue := _SHAPE_CUE.search(text, at):
        at = cue.end()
        if shape := _SHAPE.match(text, cue.start()):
            at = shape.end()
            yield Secret(*shape.span())


def placed_secrets(text: str, lowered: str) -> Iterator[Secret]:
    for cues, pattern in _BY_PLACE if _PLACE_CUE.search(lowered) else ():
        if any(cue in lowered for cue in cues):
            yield from map(_after_lead, pattern.finditer(text))
    if "secret" in lowered or "kv put" in lowered:
        for command in _STORING.finditer(text):
            yield from map(_after_lead, _STORED_PAIR.finditer(text, *command.span()))
    if "|" in text and ("echo " in text or "printf " in text):
        yield from _piped_secrets(text)


def _piped_secrets(text: str) -> Iterator[Secret]:
    pipes = [pipe.start() for pipe in _PIPE_TO_READER.finditer(text)]
    for echo in _ECHO.finditer(text) if pipes else ():
        if (count := bisect_right(pipes, echo.end())) and pipes[count - 1] > echo.start():
            yield from map(_after_lead, _ECHOED.finditer(text, echo.start(), pipes[count - 1]))


def _after_lead(match: re.Match[str]) -> Secret:
    return Secret(match.end("lead"), match.end())
