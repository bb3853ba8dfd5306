"""How a secret is recognized: by its shape, by the name that it is given, or by the place where it stands.

Each pattern keeps its group `lead`, and the rest of its match is the secret. A repeat that can fail has a
bound, or stops where the next match could begin, so that no text makes masking quadratic.
"""

import re
from typing import NamedTuple


class Rule(NamedTuple):
    cues: tuple[str, ...]
    """The pattern is tried only on text that holds one of these, in any case. That saves most of the time."""
    pattern: re.Pattern[str]
    begins_at_name: bool = False
    """A match begins in a `NAME_CUE`, or at most `NAME_REACH` characters before one."""


class _AtName(str):
    """A pattern that begins with a secret's name."""


def _rules(cues: str, *patterns: str) -> list[Rule]:
    return [Rule(tuple(cues.split()), re.compile(str(one)), isinstance(one, _AtName)) for one in patterns]


# `pass` and `pwd` alone are ordinary words, as in `first_pass`.
_PASSWORD = (
    r"(?:password|passwd|passphrase|secret"
    r"|(?:db|database|sql|redis|smtp|mail|ftp|proxy|admin|root|user)[_-]?(?:pass|pwd))"
)
_KEY = r"(?:api|app|auth|access|account|client|license|private|secret|signing|encryption|master)[_-]?key"
_NAME = rf"(?:{_PASSWORD}|token|credentials?|{_KEY}(?:[_-]?(?:base|data))?)"
_NAME_CUES = "pass pwd _pw secret token credential key"
NAME_CUE = re.compile("|".join([*_NAME_CUES.split(), "login"]))
NAME_REACH = len("with_encryption_")
# In the environment, those words and a numbered or encoded variant are telling enough.
_VARIABLE = rf"(?:{_NAME.upper()}|_PASS|_PWD|_PW)(?:_(?:[0-9]{{1,2}}|BASE64|B64|HEX|VALUE))?"
# What stands for a secret that is kept elsewhere, or is masked already. Any other `$` is part of a password.
_REFERENCE = r"(?:\$[{(]|\$(?:[A-Z0-9_]{1,80}+|[A-Za-z_]{1,80}+)(?![\w$!#%^*])|[<{]|\[masked\])"
_QUOTE = r"\\?[\"'`]"
_GAP = r"[ \t]{0,20}"
# Between a name and its value may stand the end of a subscript, and a type: `["token"] =`, `token: str =`.
_TYPE = r"(?::[ \t]?[\w.&'\[\]<>|?, ]{1,40}?|[ \t]string|\[\d{0,4}\])"
_ASSIGNED = rf"(?:{_QUOTE})?\]?(?:{_GAP}(?::=|=>|\|\|=?|\?\?=?|[:=])|{_TYPE}{_GAP}=){_GAP}"
# `setPassword("…")`, or a variable's name and its value as two arguments.
_PASSED = rf"(?:(?i:(?:set|with)_?{_NAME})\(|{_VARIABLE}{_QUOTE},{_GAP})"
_OPENING = rf"[bfru@]?(?P<quote>{_QUOTE})"
# What follows the quote that closes a string, as in `input("Password: ")`, is code.
_QUOTED = rf"(?!{_REFERENCE}|[\s),;+.\]])(?>(?:(?!(?P=quote))(?:\\.|[^\\\n])){{4,}})(?=(?P=quote)(?!\w)|\Z)"
# One argument of a command, with or without quotes. It must follow `_ARGUMENT_START`.
_ARGUMENT_START = r"(?P<quote>[\"'])?"
_ARGUMENT = rf"(?!{_REFERENCE})(?(quote)(?:(?!(?P=quote)).)+|[^\s\"'`-]\S*)"
_LINE_START = r"(?m:^)[-+> \t]{0,80}+(?:\d{1,6}[\t:→][ \t]{0,80}+)?"  # also in a diff, or behind its number
_CODE = r"(?i:string|boolean|number|object|unknown|undefined|required|optional)\b|[\w.]{1,80}+[(\[<]|\w+\.\w"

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
_SHAPE_CUES = """akia asia ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- sk- k_live_ k_test_
    whsec_ xox xapp- aiza ya29. gocspx- npm_ hf_ gsk_ xai- dop_v1_ shpat_ sbp_ lin_api_ hvs. pypi- dckr_pat_
    age-secret sg. eyj ls0tls1"""


def _option(programs: str, option: str) -> str:
    """An option of one of these programs, within one command."""
    return rf"\b(?:{programs})\b(?:\\\n|(?!&&)[^\n|;]){{0,500}}?\s(?:{option})"


_BY_SHAPE = _rules(
    _SHAPE_CUES, rf"(?m)(?P<lead>^-|\\[nrt]|%[0-9A-F]{{2}}|(?<![A-Za-z0-9_-]))(?:{'|'.join(_SHAPES)})"
)

_BY_PLACE = [
    *_rules(
        "://",
        rf"(?P<lead>://[^\s/:]{{0,200}}:)(?!{_REFERENCE})(?:(?![\"'][,:])[^\s/])+(?=@)",
        r"(?P<lead>https?://)(?=[\w-]{0,80}\d)[\w-]{20,200}(?=@)",
        r"(?P<lead>hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}",
        r"(?i)(?P<lead>[?&](?:sig|key|[\w-]{0,20}signature)=)(?=[\w%-]{0,80}\d)[\w%/+=-]{16,}",
    ),
    *_rules(
        "curl",
        rf"(?P<lead>{_option('curl', '-[A-Za-z]{0,5}?[uU] ?|--(?:proxy-)?user[ =]')}"
        r"(?:(?P<quote>[\"'])[^\s:\"']{0,200}:|[^\s:\"']{0,200}:[\"']?))"
        rf"(?!{_REFERENCE})(?(quote)(?:(?!(?P=quote)).)+|(?:(?<=[\"'])[^\n\"']+|[^\s\"';|`]+))",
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
        rf"(?i)(?P<lead>authorization{_ASSIGNED}(?:{_QUOTE})?"
        rf"(?:bearer|basic|token|bot|key|api-?key|negotiate|ntlm|ssws) )(?!{_REFERENCE})[\w.~+/=:|-]{{6,}}",
        rf"(?i)(?P<lead>authorization{_ASSIGNED}(?:{_QUOTE})?)"
        r"(?=[\w.~+/-]{0,80}\d)[\w.~+/=:|-]{12,}+(?![ (])",
        r"(?i)(?P<lead>authorization: [\w-]{1,30} )\w{1,30}=(?:\"[^\"\n]{0,500}\"(?=,|$)|[^\n\"'\\])+",
    ),
    *_rules("bearer", r"(?P<lead>\bBearer )(?=[\w.~+/-]{0,80}\d)[\w.~+/=|-]{16,}"),
    *_rules(
        "cookie",
        rf"(?i)(?P<lead>\bcookie(?:(?:{_QUOTE})?:{_GAP}|{_QUOTE}(?:,|\]{_GAP}=){_GAP})(?:{_QUOTE})?)"
        rf"[\w.-]{{1,80}}=(?!{_REFERENCE}|[=>])[^\n\"'`\\]+",
    ),
    *_rules("identified", rf"(?i)(?P<lead>identified (?:with \w{{1,40}} )?by {_OPENING}){_QUOTED}"),
    *_rules('"auth', rf'(?P<lead>"auth\\?":{_GAP}\\?")[A-Za-z0-9+/]{{16,}}=*'),  # Docker's config.json
]

# A value under a telling name is masked if it is quoted, or set as in a .env or YAML file, or has a digit.
# That leaves code such as `token = next_token` alone.
_BY_NAME = _rules(
    _NAME_CUES,
    _AtName(
        rf"(?P<lead>(?:(?i:{_PASSWORD}){_ASSIGNED}|{_VARIABLE}=|--{_NAME}[ =]|\bPASSWORD )"
        rf"{_OPENING}){_QUOTED}"
    ),
    _AtName(
        rf"(?P<lead>(?:(?i:{_NAME}){_ASSIGNED}|{_PASSED})[bru@]?\\?[\"'])(?!{_REFERENCE})[^\s\"'\\]{{6,}}"
    ),
    rf"(?P<lead>[?&](?i:[\w-]{{0,40}}?{_NAME})=)(?!{_REFERENCE})[^\s\"'\\&#]{{6,}}",
    rf"(?P<lead>;{_GAP}(?i:password|pwd)=)(?!{_REFERENCE})[^\s\"';]+",  # a connection string
    rf"(?P<lead>{_VARIABLE}=|--{_NAME}=|\bENV \w{{0,40}}?{_VARIABLE} )(?!{_REFERENCE}|[=\"'`]|\\[\"'])"
    r"(?:(?!\\[nr\"]|[\"'`;](?![\w!#$%&*@^]))\S){4,}",
    rf"(?P<lead>{_LINE_START}[\w.-]{{0,80}}?(?i:{_PASSWORD})(?::[ \t]{{1,20}}|=))"
    rf"(?!{_REFERENCE}|{_CODE}|[\"'`|>&*!\[])\S{{6,200}}+(?<![,;({{])(?={_GAP}(?:#|\r?\n|\Z))",
    _AtName(
        rf"(?i)(?P<lead>{_NAME}{_GAP}[:=]{_GAP}|--{_NAME} |\blogin \S{{1,80}}\s{{1,20}}password )"
        rf"(?!{_REFERENCE})(?=[\w.+/~!@#$%^&*?-]{{0,80}}\d)[\w.+/=~!@#$%^&*?-]{{8,200}}+(?![(\[])"
        r"[\w.+/=~!@#$%^&*?-]*"
    ),
    # Any other key, if its value looks random.
    rf"(?P<lead>(?<!PUBLIC)_(?:KEY|SALT){_ASSIGNED}(?:{_QUOTE})?)(?=[\w+/:-]{{0,80}}\d)"
    r"(?![a-z0-9]{1,12}(?:[._:/-][a-z0-9]{1,12}){1,9}(?![\w+/=-]))[\w+/=:-]{16,}+(?![(\[.])",
    # The name and the value as two fields, as Kubernetes and XML have them.
    _AtName(
        rf"(?P<lead>(?i:{_NAME})(?:{_QUOTE})?,?\s[-+\s]{{0,80}}(?:{_QUOTE})?value(?:{_QUOTE})?[:=]{_GAP}"
        rf"{_ARGUMENT_START}){_ARGUMENT}"
    ),
    rf"(?P<lead><[\w:-]{{0,40}}?(?i:{_NAME})>)(?!{_REFERENCE})[^<\n]{{4,500}}(?=</|\Z)",
)
_LITERALS = _rules(
    "--from-literal", rf"(?P<lead>--from-literal[ =][\w.-]{{1,80}}={_ARGUMENT_START}){_ARGUMENT}"
)

RULES = [*_BY_SHAPE, *_BY_PLACE, *_LITERALS, *_BY_NAME]
CUES = sorted({cue for rule in RULES for cue in rule.cues})
SECRET_FIELD = re.compile(rf"(?:{_NAME}|authorization|\bcookie)\Z", re.IGNORECASE)
"""The name of a JSON field whose whole value is a secret."""
