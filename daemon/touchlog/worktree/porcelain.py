"""Run the user's own `git commit`, with the hooks, signing and editor that other calls of git leave out."""

import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from touchlog.repos import git

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_PLACES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
"""They are set when touchlog is run from a hook or an alias, and may name another repository."""
_CLEANING_UP = 30  # seconds
_STDERR = 2


class CommitMessage(NamedTuple):
    text: str
    comments: str | None = None
    """With them, it opens in the editor."""


def has_hooks(root: str) -> bool:
    folder = os.path.join(root, _ask(root, "rev-parse", "--git-path", "hooks"))
    is_configured = bool(_ask(root, "config", "--get-regexp", r"^hook\."))
    return is_configured or any(os.access(os.path.join(folder, hook), os.X_OK) for hook in _HOOKS)


def commit(root: str, index_file: str, message: CommitMessage) -> bool:
    """Return whether git made the commit; if not, git or the hook has said why."""
    text, options = message.text, ["commit", "--quiet"]
    if message.comments is not None:
        marks = _ask(root, "config", "--get-regexp", r"^core\.comment(char|string)$").split()
        # With `auto`, git would choose a mark that the comments do not have, and commit them.
        fixed = ["-c", "core.commentChar=#"] if marks[-1:] == ["auto"] else []
        comments = _ask(root, *fixed, "stripspace", "--comment-lines", stdin=message.comments)
        if text.startswith(comments.split()[0]):
            text = f" {text}"
        text = "\n\n".join(filter(None, [text, _template(root), comments]))
        options = [*fixed, *options, "--edit", "--cleanup=strip"]
    with tempfile.NamedTemporaryFile(prefix="touchlog-") as file:
        file.write(os.fsencode(f"{text}\n"))
        file.flush()
        return _succeeds(root, index_file, [*options, f"--file={file.name}"])


def _template(root: str) -> str:
    """git itself leaves it out when it is given a message."""
    path = _ask(root, "config", "--path", "commit.template")
    return os.fsdecode(Path(root, path).read_bytes()).strip() if path else ""


def _succeeds(root: str, index_file: str, arguments: list[str]) -> bool:
    """Ctrl-C is for git and its hooks to answer. They may need the index to put back what they stashed."""
    ended, alive = os.pipe()
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with open(alive, "wb"):
            code = subprocess.call(
                [git.program() or "git", *arguments],
                cwd=root,
                env=_environment() | {"GIT_INDEX_FILE": index_file},
                stdout=None if "--edit" in arguments else _STDERR,
                pass_fds=[alive],
            )
        if code < 0:
            select.select([ended], [], [], _CLEANING_UP)
    finally:
        signal.signal(signal.SIGINT, handler)
        os.close(ended)
    return code == 0


def _ask(root: str, *arguments: str, stdin: str = "") -> str:
    command = [git.program() or "git", *arguments]
    done = subprocess.run(
        command, cwd=root, env=_environment(), input=os.fsencode(stdin), capture_output=True
    )
    return os.fsdecode(done.stdout).removesuffix("\n")


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _PLACES}
