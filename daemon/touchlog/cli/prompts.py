"""`touchlog prompt`, and what `launch` shares with it: reading a command's words, and asking for approval."""

import re
import sys
from functools import partial
from pathlib import Path

import click

from touchlog.cli.options import json_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.errors import TouchlogError
from touchlog.launch.invocation import as_bytes
from touchlog.launch.prompts.command import Arguments, Expansion, Request
from touchlog.launch.workspace import Workspace, open_workspace
from touchlog.text.plain import UNSAFE, safe, safe_lines, short_path

# `/usr/bin/cc fails` is a prompt; `/git:commit now` is a command.
SLASH_COMMAND = re.compile(r"/[\w.:-]+(?:\s|\Z)")

yes_option = click.option("--yes", is_flag=True, help="Run a prompt command's shell commands without asking.")

# A word of an unquoted prompt must not be able to switch approvals off.
_SKIP_APPROVAL = ("--unattended", "--yes")


class TakesText(click.Command):
    """Its words are text. One that begins with a dash is kept, unless it could be a mistyped option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        declared = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        takes_value = {name: not option.is_flag for option in declared for name in option.opts}
        options: list[str] = []
        words: list[str] = []
        skipping: list[tuple[str, int]] = []
        rest = iter(args)
        for word in rest:
            name = word.partition("=")[0]
            if word == "--":
                words += rest
            elif name in takes_value:
                options.append(word)
                if name in _SKIP_APPROVAL:
                    skipping.append((name, len(words)))
                if takes_value[name] and name == word:
                    if (value := next(rest, None)) is None:
                        return super().parse_args(ctx, options)  # click says what is missing
                    options.append(value)
            elif re.fullmatch(r"--?[A-Za-z][\w-]*", name) and not self.passes_options(words):
                raise click.UsageError(f"no such option {name!r}; put `--` before text with a dash", ctx)
            else:
                words.append(word)
        for name, position in skipping:
            if 0 < position < len(words):
                remedy = "put it first or last to skip approvals, or put `--` before the text to send it"
                raise click.UsageError(f"{name} is in the middle of the text; {remedy}", ctx)
        return super().parse_args(ctx, [*options, "--", *words] if words else options)

    def passes_options(self, words: list[str]) -> bool:
        """Whether unknown options after these words are the arguments of a prompt command."""
        return bool(words)


@click.command(cls=TakesText)
@click.argument("words", nargs=-1, metavar="[NAME [ARGS]...]")
@yes_option
@json_option
def prompt(words: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """List the prompt commands, or print what NAME expands to.

    `touchlog launch /NAME [ARGS]` sends the same text to an agent.
    """
    workspace = workspace_here()
    if not words:
        _list_commands(workspace, as_json)
        return
    expansion = expand(workspace, words, yes)
    if as_json:
        print_json({"prompt": expansion.text, "cwd": expansion.folder})
    else:
        # Piped, it is on its way to an agent, and must be the text that `launch` would send.
        text = safe_lines(expansion.text) if sys.stdout.isatty() else expansion.text
        click.echo(as_bytes(text), nl=not text.endswith("\n"))


def _list_commands(workspace: Workspace, as_json: bool) -> None:
    from touchlog.launch.prompts.service import CommandService

    commands = CommandService(workspace, note).commands()
    if as_json:
        keys = ("name", "arguments", "description", "source")
        print_json([{key: getattr(command, key) for key in keys} for command in commands])
        return
    root = str(workspace.project.root)
    print_table(
        [Column("COMMAND", "green"), Column("DESCRIPTION", None, 1), Column("FROM", "dim", 2, cut_left=True)],
        [(f"/{c.name} {c.arguments}".strip(), c.description, short_path(c.source, root)) for c in commands],
    )


def workspace_here() -> Workspace:
    return with_warnings(open_workspace(Path.cwd()))


def with_warnings(workspace: Workspace) -> Workspace:
    for warning in workspace.warnings():
        note(warning)
    return workspace


def expand(workspace: Workspace, words: tuple[str, ...], yes: bool) -> Expansion:
    """The name and its arguments are separate words, or one that holds them all."""
    from touchlog.launch.prompts.service import CommandService

    name, *joined = words[0].removeprefix("/").split(maxsplit=1) or [""]
    arguments = Arguments.from_words(words[1:])
    if joined:
        first = Arguments.from_text(joined[0])
        arguments = Arguments(" ".join([first.text, *words[1:]]), first.words + arguments.words)
    command = CommandService(workspace, note).find(name)
    approve = partial(_approve, f"/{name} ({command.source})", workspace.project.root, yes)
    return command.expand(Request(name, arguments, workspace, approve, note))


def _approve(asker: str, folder: Path, yes: bool, commands: list[str]) -> None:
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        listed = ", ".join(f"`{visible(command)}`" for command in commands).replace("\n", "\\n")
        remedy = "add --yes, or list it under `allowed_commands` in your config.yaml"
        raise TouchlogError(f"{asker} would run {listed}, and there is no terminal to ask on", remedy)
    click.echo(safe(f"{asker} wants to run, in {folder}:"), err=True)
    for command in commands:
        click.echo(paint("  $ " + visible(command).replace("\n", "\n  > "), "bold"), err=True)
    click.echo("Run? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TouchlogError("not approved, so nothing was run")


def visible(text: str) -> str:
    """Unlike `safe`, it drops nothing: what a person approves must be all there to read."""
    return re.sub(UNSAFE, lambda match: ascii(match[0])[1:-1], text)
