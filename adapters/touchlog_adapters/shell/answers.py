"""The values with which the package answers. Importing them loads no parser."""

import re
from fnmatch import fnmatchcase

from msgspec import Struct

from touchlog_adapters.paths import absolute

_MAGIC = re.compile(r":\((?P<long>[^)]*)\)|:(?P<short>[/!^]*):?|")


class Discard(Struct, frozen=True):
    """Uncommitted work that one git command takes out of the work tree."""

    subcommand: str
    folder: str | None
    """Where git runs. None if the command does not tell."""
    pathspecs: tuple[str, ...] = ()
    """As git takes them in `folder`. Without any, the whole work tree is hit."""
    unstaged: bool = True
    """Changes to tracked files that are not in the index are hit."""
    staged: bool = False
    """Changes that are in the index are hit. `git checkout -- FILE` keeps them."""
    untracked: bool = False
    ignored: bool = False
    spares_new_folders: bool = False
    """`git clean` without `-d` leaves the folders in which nothing is tracked."""
    recoverable: bool = False
    """The work is kept in a stash."""
    comes_back: bool = False
    """The same command goes on to pop or apply that stash."""
    certain: bool = True
    """False if it depends on a condition, or if its paths are not known and `pathspecs` is left empty."""

    @property
    def tracked(self) -> bool:
        return self.unstaged or self.staged

    def covers(self, path: str, root: str) -> bool:
        """Tell whether the pathspecs take in an absolute path. `root` is the top of `folder`'s work tree."""
        included: list[bool] = []
        for pathspec in self.pathspecs:
            magic = _MAGIC.match(pathspec)
            assert magic
            words = {*(magic["long"] or "").split(","), *(magic["short"] or "")}
            start = root if words & {"top", "/"} else self.folder
            pattern = absolute(pathspec[magic.end() :] or ".", start)
            matches = pattern is not None and (
                glob_covers(pattern, path)
                if "glob" in words
                else is_under(path, pattern) or fnmatchcase(path, pattern)
            )
            if not words & {"exclude", "!", "^"}:
                included.append(matches)
            elif matches:
                return False
        return is_under(path, root) and (any(included) or not included)


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def glob_covers(pattern: str, path: str) -> bool:
    """Tell whether a glob matches a path, or a folder above it. Only `**` crosses a slash."""
    names = path.split("/")
    reached = {0}
    for part in pattern.rstrip("/").split("/"):
        if part == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            reached = {
                n + 1 for n in reached if n < len(names) and (names[n] == part or fnmatchcase(names[n], part))
            }
    return bool(reached)
