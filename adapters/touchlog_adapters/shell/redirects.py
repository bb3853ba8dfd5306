"""Where a command's input comes from, and which files its output goes to."""

from msgspec import Struct

from touchlog_adapters.events import Touch
from touchlog_adapters.shell.calls import Change, resolve
from touchlog_adapters.shell.nodes import Redirect
from touchlog_adapters.shell.output import Output
from touchlog_adapters.shell.scope import Scope
from touchlog_adapters.shell.texts import written
from touchlog_adapters.shell.verdict import Chance, Known
from touchlog_adapters.shell.words import UNKNOWN, expand, expand_heredoc, expand_value


class _File(Struct):
    path: str
    appends: bool


class Streams(Struct):
    stdin: str
    silenced: bool
    """Error messages do not reach the recorded output."""
    diverted: bool = False
    """Stdout goes neither to the recorded output nor down a pipe."""
    refused: bool = False
    """The shell could not open one of the files, so the command did not run."""
    unwatched: bool = False
    """If it could not, its message would not have reached the output."""
    files: list[_File] = []
    stdout: _File | None = None

    def opened(self, known: Known) -> Chance:
        return Chance.DOUBTFUL if self.unwatched and known is not Known.WORKED else Chance.SURE

    def changes(self, printed: str) -> list[Change]:
        changes = []
        for file in self.files:
            text = written(printed if file is self.stdout else UNKNOWN, file.appends)
            touch = Touch(file.path, "write", diff=text.diff, via="shell", exact=text.exact)
            changes.append(Change(touch, appends=file.appends))
        return changes


def names_file(redirect: Redirect) -> bool:
    """Tell whether a redirect opens a path for writing, as `2>&1` does not."""
    if redirect.operator == ">&":
        return not redirect.target.rstrip("-").isdigit() and redirect.target != "-"
    return redirect.operator in (">", ">>", ">|", "&>", "&>>") and not redirect.target.startswith(">(")


def open_streams(
    redirects: list[Redirect], scope: Scope, stdin: str, silenced: bool, output: Output
) -> Streams:
    streams = Streams(stdin, silenced)
    for redirect in redirects:
        if heredoc := redirect.heredoc:
            streams.stdin = expand_heredoc(heredoc.text, scope.variables) if heredoc.expands else heredoc.text
        elif redirect.operator == "<<<":
            streams.stdin = expand_value(redirect.target, scope.variables) + "\n"
        elif redirect.operator == "<" or names_file(redirect):
            fields = expand([redirect.target], scope.variables)
            target = fields[0] if len(fields) == 1 else UNKNOWN
            if output.shell_refused(target):
                streams.refused = True
                break
            if redirect.operator == "<":
                streams.stdin = UNKNOWN
            else:
                _write_to(streams, redirect, resolve(target, scope.cwd))
        elif redirect.descriptor == "2":
            streams.silenced = silenced or streams.diverted or redirect.target != "1"
        elif redirect.descriptor in ("", "1"):
            streams.diverted, streams.stdout = True, None
    streams.unwatched |= output.overflows
    return streams


def _write_to(streams: Streams, redirect: Redirect, path: str | None) -> None:
    file = _File(path, redirect.operator.endswith(">>")) if path else None
    if file:
        streams.files.append(file)
        streams.unwatched |= streams.silenced and not file.path.startswith("/dev/")
    if redirect.descriptor in ("", "1"):
        streams.diverted, streams.stdout = True, file
    if redirect.descriptor == "2" or "&" in redirect.operator:
        streams.silenced = True
