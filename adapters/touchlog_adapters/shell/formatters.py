"""Rules for formatters and fixers that are given file names.

Most rewrite a file only if it needs it. So a touch is `likely`, unless the output names the file as
changed, and there is none if the output says that nothing changed.
"""

import re

from msgspec import Struct

from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, has_extension

_ONLY_REPORTS = (
    "--check --check-only --diff --dry-run --fix-dry-run --stdin --stdin-filename --stdin-filepath"
)
_VALUED = """--config --config-path --config-file --ignore-path --ignore-pattern --ignore --exclude --include
    --extend-exclude --plugin --parser --rule --rulesdir --output-file --cache-location --settings-path
    --settings-file --skip --style --tsconfig --require --stdin-filename --stdin-filepath"""
_PATTERN = re.compile(r"[*?{]|^!")
_SETTINGS = re.compile(r"\.(?:toml|cfg|ini)$")


class _Formatter(Struct):
    writes_with: str = ""
    """It needs one of these options to write. Empty if it writes by default."""
    valued: str = ""
    reports_with: str = ""
    """Options, beside the usual ones, with which it writes nothing."""
    changed: str = ""
    """A pattern for the line by which it names a changed file."""
    idle: str = ""
    """A pattern for output that, without `changed` or `busy`, shows that the file was left as it was."""
    busy: str = ""
    """A pattern for output that shows that some file was changed. Its group, if any, says how many."""
    lists_with: str = ""
    """With one of these options it names every file that it changes."""


_GO = _Formatter("-w", "-r -local -lang -srcdir -modpath", changed=r"^(\S+\.go)$", lists_with="-l")
_LINTER = _Formatter("--fix", "-c -f -o --format --ext --max-warnings")
_BIOME = _Formatter(
    "--write --fix --apply --apply-unsafe", idle="No fixes applied", busy=r"Fixed (\d{1,9}) file"
)
_FORMATTERS = {
    "prettier": _Formatter(
        "--write -w", changed=r"^(\S.*) [\d.]+m?s$", idle=r"ms \(unchanged\)|^\S+ [\d.]+m?s$"
    ),
    "biome format": _BIOME,
    "biome check": _BIOME,
    "biome lint": _BIOME,
    "deno fmt": _Formatter(valued="-c --ext"),
    "eslint": _LINTER,
    "oxlint": _LINTER,
    "stylelint": _LINTER,
    "markdownlint": _LINTER,
    "markdownlint-cli2": _LINTER,
    "black": _Formatter(
        valued="-l -t",
        reports_with="-c --code",
        changed=r"^reformatted (.+)$",
        idle="All done!|left unchanged",
    ),
    "isort": _Formatter(valued="-l -p -s --sp", reports_with="-c -d --stdout", changed=r"^Fixing (.+)$"),
    "ruff format": _Formatter(idle=r"files? left unchanged", busy=r"\b(\d{1,9}) files? reformatted"),
    "ruff check": _Formatter(
        "--fix --fix-only", idle=r"All checks passed|Found \d+ error", busy=r"\(\d+ fixed|Fixed \d+ error"
    ),
    "autopep8": _Formatter("-i --in-place"),
    "yapf": _Formatter("-i --in-place"),
    "gofmt": _GO,
    "gofumpt": _GO,
    "goimports": _GO,
    "rustfmt": _Formatter(reports_with="--emit --print-config"),
    "shfmt": _Formatter("-w --write", "-i -ln"),
    "clang-format": _Formatter("-i", reports_with="-n"),
    "rubocop": _Formatter("-a -A --autocorrect --autocorrect-all", "-c", idle="inspected", busy="corrected"),
}


def _format(call: Call) -> list[Change]:
    program, args = call.program, call.args
    formatter = _FORMATTERS.get(program)
    if formatter is None and args:
        formatter, args = _FORMATTERS.get(f"{program} {args[0]}"), args[1:]
    if formatter is None:
        return []
    if program == "clang-format":
        args = [arg for arg in args if "=" not in arg]  # `-style=file` is not a bundle of letters.
    parsed = Arguments(args, f"{_VALUED} {formatter.valued}")
    if parsed.has(f"{_ONLY_REPORTS} {formatter.reports_with}"):
        return []
    if formatter.writes_with and not parsed.has(formatter.writes_with):
        return []
    files = [
        name
        for name in parsed.operands
        if has_extension(name) and not _PATTERN.search(name) and not _SETTINGS.search(name)
    ]
    output = call.output.text
    named = re.findall(formatter.changed, output, re.MULTILINE) if formatter.changed else []
    changed = set(map(call.path, named))
    busy = re.search(formatter.busy, output) if formatter.busy else None
    if busy:
        count = int(busy[1]) if busy.groups() else 1
        # With "Fixed 1 file" of five, a touch for each would be wrong four times.
        all_changed = len(files) == len(parsed.operands) == count
        return call.changes(files, "modify") if all_changed else []
    if parsed.has(formatter.lists_with) or (
        formatter.idle and re.search(formatter.idle, output, re.MULTILINE)
    ):
        return call.changes([name for name in files if call.path(name) in changed], "modify")
    return [c for name in files for c in call.change(name, "modify", sure=call.path(name) in changed)]


RULES: dict[str, Rule] = {name.split()[0]: _format for name in _FORMATTERS}
