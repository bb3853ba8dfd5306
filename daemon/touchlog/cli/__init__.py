"""The command line. Each command parses, calls and renders; its module is imported only when it runs."""

import atexit
import gc
import os
import sys

from touchlog.errors import InputError, TouchlogError
from touchlog.text.plain import safe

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
QUICK_COMMANDS = ("who", "files", "sessions", "status")


def main() -> None:
    """Exit with 0, with 1 on failure, 2 on wrong usage, or with what a command returns."""
    atexit.register(gc.freeze)  # spares a quick command the interpreter's last collection
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        code = _run_upgrading(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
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


def _run_upgrading(words: list[str]) -> object:
    """The daemon upgrades the store itself, and the shell's completion, which has no words, must not wait."""
    if not words or words[0] == "run":
        return _run(words)
    from touchlog.store.connection import upgrading_with

    with upgrading_with(_upgrade):
        return _run(words)


def _upgrade() -> None:
    from touchlog.cli.upgrade import upgrade_if_older

    upgrade_if_older()


def _run(words: list[str]) -> object:
    if words and words[0] in QUICK_COMMANDS:
        from touchlog.cli import quick

        if (code := quick.run(words[0], words[1:])) is not None:
            return code
    if words == ["run"]:  # so that the daemon does not hold click in memory
        from touchlog.service import daemon

        daemon.run(daemon.LogOverrides())
        return 0
    from touchlog.cli import group

    return group.run()


def _fail(message: str, code: int) -> int:
    print(f"touchlog: {safe(message)}", file=sys.stderr, flush=True)
    return code
