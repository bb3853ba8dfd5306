"""The commands as click knows them."""

import importlib
import keyword

import click

from touchlog import __version__
from touchlog.errors import InputError, TouchlogError

# Section, command, and the module whose function of that name it is. A line of help stands here so that
# `--help` imports none of them.
SECTIONS = {
    "Every day": {
        "dirty": ("dirty", "List uncommitted files, with the sessions behind their lines."),
        "stage": ("worktree", "Add one session's or turn's changes to git's index."),
        "undo": ("worktree", "Take one session's or turn's changes out of the work tree."),
        "restore": ("journal", "Put files back as they were at some time, or list their versions."),
        "blame": ("blame", "Name the session and prompt behind each line of a file."),
        "who": ("touches", "List the changes to a file or folder, with their prompts."),
        "web": ("web", "Browse everything in a local web viewer."),
    },
    "Find out more": {
        "sessions": ("sessions", "List sessions, the most recently active first."),
        "show": ("sessions", "Show a session's conversation."),
        "files": ("touches", "List the files that a session changed."),
        "diff": ("diff", "Show what a session changed, under each prompt."),
        "commit": ("commit", "Name the sessions and prompts behind commits."),
        "search": ("sessions", "Search prompts, replies and tool calls."),
        "report": ("report", "Sum up prompts, files and cost, for some time or some commits."),
        "conflicts": ("conflicts", "List files that two active sessions have both changed."),
        "tail": ("touches", "Follow changes as agents make them."),
        "lsp": ("lsp", "Show who wrote each line in your editor, as a language server."),
    },
    "Look after uncommitted work": {
        "redo": ("worktree", "Put a session's or turn's changes back, after undo or a reset."),
        "claim": ("journal", "Give a session or turn the changes that have no owner."),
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
        "notes": ("notes", "Record in git notes which agent wrote which lines."),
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
