"""The command line that continues a stored session in its own agent and folder."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.launch.invocation import Invocation, fill
from touchlog.launch.workspace import Workspace, open_workspace
from touchlog.model import Session
from touchlog.text.describe import describe_origin


def resume_line(session: Session) -> str:
    """The shell line that resumes a session. If there is none, the error says why."""
    return resume_invocation(session, workspace_of(session)).shell_line()


def workspace_of(session: Session) -> Workspace:
    """The settings that count are those of the session's folder, wherever the person is now."""
    if not session.is_local:  # another store's word must not choose a folder, its settings or a command line
        raise _refusal(session, f"it was recorded by {describe_origin(session)}", "resume it there, or ")
    if not session.cwd:
        raise _refusal(session, "its folder was not recorded")
    if not os.path.isabs(session.cwd) or not os.path.isdir(session.cwd):
        raise _refusal(session, f"its folder {session.cwd} is gone", "restore the folder, or ")
    return open_workspace(Path(session.cwd))


def resume_invocation(session: Session, workspace: Workspace, unattended: bool = False) -> Invocation:
    """`workspace` is what `workspace_of` gives."""
    if parent := session.parent_id:
        raise _refusal(session, "it is a subagent", f"resume its parent with `touchlog resume {parent}`, or ")
    if session.agent not in workspace.registry:
        raise _refusal(session, f"its agent {session.agent} is no longer in agents.yaml")
    adapter = workspace.registry.get(session.agent)
    name, transcript = session.agent_session_id, session.transcript or ""
    if not adapter.spec.resume_format:
        raise _refusal(session, f"{adapter.id} has no `resume_format` in agents.yaml")
    if session.transcript_gone or not os.path.exists(transcript):
        remedy = "" if session.transcript_gone else "run `touchlog scan` if it moved, or "
        raise _refusal(session, f"its transcript {transcript} is gone", remedy)
    if any(fnmatchcase(transcript, pattern) for pattern in adapter.spec.not_resumable):
        raise _refusal(session, f"the command line of {adapter.display_name} does not open {transcript}")
    # The id comes from a transcript, and must not be able to pass for an option.
    if name.startswith("-") or not name.isprintable():
        raise _refusal(session, f"{name!r} is no id that an agent would give")
    argv = fill(adapter, adapter.spec.resume_format, workspace.project.cwd, unattended, session_id=name)
    return Invocation(argv, session.cwd)


def _refusal(session: Session, cause: str, remedy: str = "") -> TouchlogError:
    handoff = f"carry on in a new session with `touchlog launch /handoff {session.id}`"
    return TouchlogError(f"cannot resume {session.id}: {cause}", f"{remedy}{handoff}")
