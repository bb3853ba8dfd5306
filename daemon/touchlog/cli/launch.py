"""`touchlog launch` and `resume`."""

import os

import click

from touchlog.cli.options import complete_agent, session_argument
from touchlog.cli.output import note
from touchlog.cli.prompts import (
    SLASH_COMMAND,
    TakesText,
    expand,
    with_warnings,
    workspace_here,
    yes_option,
)
from touchlog.launch.active import choose_agent
from touchlog.launch.invocation import Invocation, as_bytes
from touchlog.launch.resume import resume_invocation, workspace_of
from touchlog.launch.start import start_invocation
from touchlog.queries.sessions import find_session
from touchlog.store.opening import reading
from touchlog_adapters import UnknownAgentError
from touchlog_adapters.nesting import is_under

print_option = click.option(
    "--print", "only_print", is_flag=True, help="Print the command instead of running it."
)
unattended_option = click.option(
    "--unattended", is_flag=True, help="Let the agent act without asking for approval (its run_args)."
)


class _TakesPrompt(TakesText):
    def passes_options(self, words: list[str]) -> bool:
        return bool(words and SLASH_COMMAND.match(words[0]))


@click.command(cls=_TakesPrompt)
@click.argument("words", nargs=-1, metavar="[PROMPT | /NAME [ARGS]...]")
@click.option("--agent", metavar="ID", shell_complete=complete_agent, help="Instead of the active agent.")
@click.option("--once", is_flag=True, help="Answer this one prompt and exit.")
@unattended_option
@print_option
@click.option("--literal", is_flag=True, help="Send a prompt that begins with /NAME as it is.")
@yes_option
def launch(
    words: tuple[str, ...],
    agent: str | None,
    once: bool,
    unattended: bool,
    only_print: bool,
    literal: bool,
    yes: bool,
) -> None:
    """Start an agent with a prompt, or with what the prompt command /NAME expands to.

    For example, `touchlog launch --agent ID /handoff SESSION` moves a session's work to another agent.
    """
    if once and not words:
        raise click.UsageError("--once needs a prompt")
    workspace = workspace_here()
    cwd = workspace.project.cwd
    try:
        adapter = choose_agent(workspace, agent)
    except UnknownAgentError as error:
        if agent is None:  # a config file names it, so the usage is right
            raise
        raise click.BadParameter(str(error), param_hint="'--agent'") from None
    if not only_print:  # before a prompt command asks or runs anything
        start_invocation(adapter, None, cwd).check_installed()
    text, folder = " ".join(words) if words else None, None
    if words and not literal and SLASH_COMMAND.match(words[0]):
        text, folder = expand(workspace, words, yes)
    invocation = start_invocation(adapter, text, cwd, once=once, unattended=unattended)
    _finish(invocation._replace(folder=_move_to(folder, str(cwd))), only_print)


@click.command()
@session_argument
@unattended_option
@print_option
def resume(session: str, unattended: bool, only_print: bool) -> None:
    """Continue a session in its own agent and folder.

    SESSION is any unique prefix of touchlog's id or of the agent's own, or `last`.
    """
    with reading() as db:
        found = find_session(db, session)
    _finish(resume_invocation(found, with_warnings(workspace_of(found)), unattended), only_print)


def _move_to(folder: str | None, cwd: str) -> str | None:
    """The folder of a session's work, unless the person is in it already or it is gone."""
    if not folder or is_under(cwd, os.path.realpath(folder)):
        return None
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        note(f"The session's folder {folder} is gone, so the agent starts here.")
        return None
    note(f"The agent starts in the session's folder, {folder}.")
    return folder


def _finish(invocation: Invocation, only_print: bool) -> None:
    if only_print:
        click.echo(as_bytes(invocation.shell_line()))
    else:
        invocation.execute()
