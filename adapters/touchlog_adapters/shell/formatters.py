"""Rules for formatters and fixers.

Most rewrite a file only if it needs it. So a touch is `likely`, unless the output names the file as
changed, and there is none if the output says that nothing changed.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.shell.answers import Reach
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, has_extension
from touchlog_adapters.shell.words import as_glob, brace_variants

_ONLY_REPORTS = """--help --version --check --check-only --diff --dry-run --fix-dry-run --stdin
    --stdin-filename --stdin-filepath"""
_VALUED = """--config --config-path --config-file --ignore-path --ignore-pattern --ignore --exclude --include
    --extend-exclude --plugin --parser --rule --rulesdir --output-file --cache-location --settings-path
    --settings-file --skip --style --tsconfig --require --stdin-filename --stdin-filepath"""
_PATTERN = re.compile(r"[*?{]|^!")
_SETTINGS = re.compile(r"\.(?:toml|cfg|ini)$")


class _Formatter(Struct):
    suffixes: str
    """The endings of the files that it picks from a folder."""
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
    defaults_to_here: bool = False
    """Given no path, it works on the folder in which it runs."""
    keeps_words: bool = False
    """It changes only layout and punctuation, as a fixer does not."""


_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro"
_STYLES = ".css .scss .less"
_WEB = f"{_SCRIPTS} {_STYLES} .json .jsonc .html .graphql"
_TEXTS = ".md .mdx .yaml .yml"
_PYTHON = ".py .pyi .ipynb"

_GO = _Formatter(
    ".go", "-w", "-r -local -lang -srcdir -modpath", changed=r"^(\S+\.go)$", lists_with="-l", keeps_words=True
)
_LINTER = _Formatter(_SCRIPTS, "--fix", "-c -f -o --format --ext --max-warnings", defaults_to_here=True)
_MARKDOWN = replace(_LINTER, suffixes=".md")
_BIOME = _Formatter(
    _WEB,
    "--write --fix --apply --apply-unsafe",
    idle="No fixes applied",
    busy=r"Fixed (\d{1,9}) file",
    defaults_to_here=True,
)
_FORMATTERS = {
    "prettier": _Formatter(
        f"{_WEB} {_TEXTS}",
        "--write -w",
        changed=r"^(\S.*) [\d.]+m?s$",
        idle=r"ms \(unchanged\)|^\S+ [\d.]+m?s$",
        keeps_words=True,
    ),
    "biome format": replace(_BIOME, keeps_words=True),
    "biome check": _BIOME,
    "biome lint": _BIOME,
    "deno fmt": _Formatter(f"{_WEB} {_TEXTS}", valued="-c --ext", defaults_to_here=True, keeps_words=True),
    "eslint": _LINTER,
    "oxlint": _LINTER,
    "stylelint": replace(_LINTER, suffixes=_STYLES),
    "markdownlint": _MARKDOWN,
    "markdownlint-cli2": _MARKDOWN,
    "black": _Formatter(
        _PYTHON,
        valued="-l -t --line-length --target-version",
        reports_with="-c --code",
        changed=r"^reformatted (.+)$",
        idle="All done!|left unchanged",
        keeps_words=True,
    ),
    "isort": _Formatter(
        _PYTHON, valued="-l -p -s --sp", reports_with="-c -d --stdout", changed=r"^Fixing (.+)$"
    ),
    "ruff format": _Formatter(
        f"{_PYTHON} .md",
        valued="--line-length --target-version",
        idle=r"files? left unchanged",
        busy=r"\b(\d{1,9}) files? reformatted",
        defaults_to_here=True,
        keeps_words=True,
    ),
    "ruff check": _Formatter(
        _PYTHON,
        "--fix --fix-only",
        "--select --extend-select --line-length --target-version --output-format",
        idle=r"All checks passed|Found \d+ error",
        busy=r"\(\d+ fixed|Fixed \d+ error",
        defaults_to_here=True,
    ),
    "autopep8": _Formatter(_PYTHON, "-i --in-place"),
    "yapf": _Formatter(_PYTHON, "-i --in-place", keeps_words=True),
    "gofmt": _GO,
    "gofumpt": _GO,
    "goimports": replace(_GO, keeps_words=False),
    "go fmt": _Formatter(".go", reports_with="-n", defaults_to_here=True, keeps_words=True),
    "rustfmt": _Formatter(".rs", reports_with="--emit --print-config", keeps_words=True),
    "cargo fmt": _Formatter(
        ".rs", valued="-p --package --manifest-path", defaults_to_here=True, keeps_words=True
    ),
    "shfmt": _Formatter(".sh .bash", "-w --write", "-i -ln", keeps_words=True),
    "clang-format": _Formatter("", "-i", reports_with="-n"),
    "rubocop": _Formatter(
        ".rb .rake .gemspec",
        "-a -A --autocorrect --autocorrect-all",
        "-c",
        idle="inspected",
        busy="corrected",
        defaults_to_here=True,
    ),
}


def reaches(call: Call) -> list[Reach]:
    """Return the files, folders and globs that a formatter is given."""
    formatter, parsed = _writing(call)
    if formatter is None:
        return []
    found = []
    defaults = ["."] if formatter.defaults_to_here else []
    for operand in parsed.operands or defaults:
        # Prettier and its kin expand braces themselves, and `./...` is Go's name for a whole folder.
        for variant in brace_variants(as_glob(operand) or "."):
            if (path := call.path(variant.removesuffix("...") or ".")) and not variant.startswith("!"):
                is_named = has_extension(variant) and not _PATTERN.search(variant)
                suffixes = tuple(formatter.suffixes.split())
                found.append(
                    Reach(path, "modify", is_named, suffixes, tidies=True, keeps_words=formatter.keeps_words)
                )
    return found


def _writing(call: Call) -> tuple[_Formatter | None, Arguments]:
    """Return the formatter that a call runs, unless it only reports, and its arguments."""
    program, args = call.program, call.args
    formatter = _FORMATTERS.get(program)
    if formatter is None and args:
        formatter, args = _FORMATTERS.get(f"{program} {args[0]}"), args[1:]
    if formatter is None:
        return None, Arguments([])
    if program == "clang-format":
        args = [arg for arg in args if "=" not in arg]  # `-style=file` is not a bundle of letters.
    parsed = Arguments(args, f"{_VALUED} {formatter.valued}")
    reports = not set(_ONLY_REPORTS.split()).isdisjoint(args) or parsed.has(
        f"{_ONLY_REPORTS} {formatter.reports_with}"
    )
    writes = not formatter.writes_with or parsed.has(formatter.writes_with)
    return formatter if writes and not reports else None, parsed


def _format(call: Call) -> list[Change]:
    formatter, parsed = _writing(call)
    if formatter is None:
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
