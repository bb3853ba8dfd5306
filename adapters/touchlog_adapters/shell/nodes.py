"""A script's structure, reduced to what decides which commands run. Words are kept as they were typed."""

from msgspec import Struct

from touchlog_adapters.shell.heredocs import Heredoc


class Redirect(Struct):
    descriptor: str
    operator: str
    target: str
    heredoc: Heredoc | None = None


class Command(Struct):
    words: list[str]
    assignments: list[str] = []
    redirects: list[Redirect] = []


class Pipeline(Struct):
    stages: list["Node"]
    negated: bool = False


class Chain(Struct):
    """Steps joined by `&&` and `||`. Each has the operator before it; the first has `&&`."""

    steps: list[tuple[str, "Node"]]


class Block(Struct):
    statements: list["Node"]


class Subshell(Struct):
    body: "Node"
    background: bool = False


class Redirected(Struct):
    """A compound command with redirects."""

    body: "Node"
    redirects: list[Redirect]


class If(Struct):
    condition: "Node"
    then: "Node"
    otherwise: "Node"


class For(Struct):
    variable: str
    words: list[str]
    body: "Node"


class Maybe(Struct):
    """Code that runs an unknown number of times, as in `while` and `case`."""

    body: "Node"


class Function(Struct):
    name: str
    body: "Node"


class Unparsed(Struct):
    """Code that could not be read, and may do anything."""


Node = Command | Pipeline | Chain | Block | Subshell | Redirected | If | For | Maybe | Function | Unparsed
