"""The command line. Each command parses, calls and renders; its module is imported only when it runs."""

import atexit
import gc
import importlib
import keyword
import os
import sys

import click

from touchlog import __version__
from touchlog.errors import InputError, TouchlogError
from touchlog.text import safe

# Section, command, and the module whose function of that name it is. A line of help stands here so that
# `--help` imports none of them.
SECTIONS = {
    "Find out who changed what": {
        "who": ("touches", "List the changes to a file or folder, with their prompts."),
        "blame": ("blame", "Name the session and prompt behind each line of a file."),
        "sessions": ("sessions", "List sessions, the most recently active first."),
        "show": ("sessions", "Show a session's conversation."),
        "files": ("touches", "List the files that a session changed."),
        "diff": ("diff", "Show what a session changed, under each prompt."),
        "commit": ("commit", "Name the sessions and prompts behind commits."),
        "search": ("sessions", "Search prompts, replies and tool calls."),
        "report": ("report", "Sum up prompts, files and cost, for some time or some commits."),
        "conflicts": ("conflicts", "List files that two active sessions have both changed."),
        "tail": ("touches", "Follow changes as agents make them."),
        "web": ("web", "Browse everything in a local web viewer."),
    },
    "Act on uncommitted work": {
        "dirty": ("worktree", "List uncommitted files, with the sessions behind their lines."),
        "stage": ("worktree", "Add one session's or turn's changes to git's index."),
        "undo": ("worktree", "Take one session's or turn's changes out of the work tree."),
        "redo": ("worktree", "Put them back, after undo or a reset."),
        "check": ("check", "Say whether another live session has uncommitted work in files."),
        "hook": ("hook", "Guard sessions' uncommitted work against other agents."),
    },
    "Record": {
        "scan": ("scan", "Read the agents' transcripts once, or import some."),
        "run": ("daemon", "Run the daemon in the foreground."),
        "service": ("daemon", "Keep the daemon running as a user service."),
        "status": ("status", "Show what the daemon is doing."),
        "logs": ("logs", "Show the daemon's log."),
        "doctor": ("doctor", "Check the set-up, and say how to fix it."),
    },
    "Carry on the work": {
        "resume": ("launch", "Continue a session in its own agent and folder."),
        "launch": ("launch", "Start an agent with a prompt or a prompt command."),
        "prompt": ("prompts", "List prompt commands, or print what one expands to."),
        "agents": ("agents", "List the agents, or choose the active one."),
        "trust": ("agents", "Allow this project's settings to start programs."),
        "mcp": ("mcp", "Answer agents' questions as an MCP server."),
    },
    "Your data": {
        "repos": ("repos", "List repositories, their folders, and why each belongs."),
        "link": ("repos", "Say that a recorded folder is this one."),
        "unlink": ("repos", "Say that a recorded folder is another project."),
        "export": ("web", "Write a session as JSON, Markdown or HTML."),
        "import": ("importing", "Merge another store's backup into this one."),
        "sync": ("sync", "Share history with a team, through PostgreSQL."),
        "forget": ("data", "Remove sessions from the store for good."),
        "backup": ("data", "Copy the store to a file, even while the daemon runs."),
    },
}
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


def main() -> None:
    """Exit with 0, with 1 on failure, 2 on wrong usage, or with what a command returns."""
    atexit.register(gc.freeze)  # spares a quick command the interpreter's last collection
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        code = touchlog.main(prog_name="touchlog", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        code = 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "touchlog"
        code = _fail(f"{error.format_message().rstrip('.')}; see `{command} --help`", 2)
    except click.ClickException as error:
        code = _fail(error.format_message(), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        code = 0
    except OSError as error:
        # Of the calls that can find no file, only asking for the current folder names none.
        name = error.filename or ("the current folder" if isinstance(error, FileNotFoundError) else None)
        subject = f"{name}: " if name else ""
        code = _fail(f"{subject}{error.strerror or error}; check the path, its permissions and the disk", 1)
    except TouchlogError as error:
        code = _fail(str(error), 2 if isinstance(error, InputError) else 1)
    sys.exit(code if isinstance(code, int) else 0)


def _fail(message: str, code: int) -> int:
    click.echo(f"touchlog: {safe(message)}", err=True)
    return code
