"""The commands as click knows them."""

import importlib
import keyword

import click

from touchlog import __version__
from touchlog.cli import SECTIONS
from touchlog.errors import InputError, TouchlogError

_MODULES = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        module = importlib.import_module(f"touchlog.cli.{_MODULES[name]}")
        command: click.Command = getattr(module, f"{name}_" if keyword.iskeyword(name) else name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guess = "".join(f" (did you mean {name!r}?)" for name in get_close_matches(args[0], _MODULES, 1))
            raise click.UsageError(f"no such command {args[0]!r}{guess}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, (_, text) in section.items()])


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="touchlog", message="%(prog)s %(version)s")
def touchlog() -> None:
    """Which agent session changed which file, and which prompt asked for it?

    Begin with `touchlog scan`, then ask `touchlog who FILE`.
    """


def run() -> object:
    """Return what the command returns. Click's errors become ours, so that all are printed alike."""
    try:
        return touchlog.main(prog_name="touchlog", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "touchlog"
        raise InputError(error.format_message().rstrip("."), f"see `{command} --help`") from None
    except click.ClickException as error:
        raise TouchlogError(error.format_message()) from None
    except click.Abort:
        raise KeyboardInterrupt from None
