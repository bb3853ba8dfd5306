"""Which commits people mean when they name a branch."""

from touchlog.errors import GitError, InputError
from touchlog.repos import git

_USUAL_TRUNKS = ("main", "master", "trunk")


def range_of(folder: str, revision: str) -> str:
    """A branch's name as the range of its own commits. Any other revision stays as it is."""
    refs = _branches(folder)
    names = (revision, f"refs/heads/{revision}", f"refs/remotes/{revision}")
    if not (branch := next((name for name in names if name in refs), None)):
        return revision
    trunks = _trunks(refs)
    whole_history = f"{branch}^{{tree}}..{branch}"  # a tree excludes no commit
    if not trunks or branch in trunks or refs[branch] in trunks:
        return whole_history
    tip = _ask(folder, "rev-parse", branch)[0]
    try:
        base = _ask(folder, "merge-base", branch, *trunks)[0]
    except GitError:  # the two have no history in common
        return whole_history
    if base == tip:
        base = _trunk_before_merge(folder, tip, trunks) or _created_at(folder, branch) or ""
    if not base:
        cause = f"{revision} is merged, and git no longer knows where it began"
        raise InputError(cause, f"give a range, such as {revision}~3..{revision}")
    return f"{base}..{branch}"


def _branches(folder: str) -> dict[str, str]:
    """By their full names, each with the branch that it stands for if it is symbolic."""
    listed = _ask(folder, "for-each-ref", "--format=%(refname):%(symref)", "refs/heads", "refs/remotes")
    return dict(line.split(":") for line in listed)


def _trunks(refs: dict[str, str]) -> list[str]:
    """The default branch, here and on each remote. Either may be behind the other."""
    short = {ref: ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs}
    defaults = [refs.get("refs/remotes/origin/HEAD"), *refs.values()]
    names = [*(short[ref] for ref in defaults if ref in short), *_USUAL_TRUNKS]
    trunk = next((name for name in names if name in short.values()), None)
    return [ref for ref in refs if short[ref] == trunk]


def _trunk_before_merge(folder: str, tip: str, trunks: list[str]) -> str | None:
    """None if the branch lies on the trunk itself, as after a fast-forward."""
    for trunk in trunks:
        descendants = set(_ask(folder, "rev-list", "--ancestry-path", f"{tip}..{trunk}"))
        on_trunk = _ask(folder, "rev-list", "--first-parent", "--reverse", f"{tip}..{trunk}")
        if merge := next((commit for commit in on_trunk if commit in descendants), None):
            before = _ask(folder, "rev-parse", f"{merge}^")[0]
            return None if before == tip else before
    return None


def _created_at(folder: str, branch: str) -> str | None:
    """The commit on which the branch was made here, or last rebased. A remote's branch came with its work."""
    log = git.run(folder, "log", "-g", "--no-show-signature", "--format=%H %gs", branch, "--")
    for entry in log.decode(errors="replace").splitlines():
        commit, _, action = entry.partition(" ")
        if "(finish): " in action and " onto " in action:
            return action.rpartition(" ")[2]
        if action.startswith("branch: Created from "):
            return None if action.endswith(f"/{branch.removeprefix('refs/heads/')}") else commit
    return None


def _ask(folder: str, *arguments: str) -> list[str]:
    return git.run(folder, *arguments).decode(errors="surrogateescape").split()
