"""The values with which the package answers. Importing them loads no parser."""

import re
from fnmatch import fnmatchcase

from msgspec import Struct

from touchlog_adapters.events import ExactText, Op
from touchlog_adapters.nesting import is_under
from touchlog_adapters.paths import absolute

_WILDCARD = re.compile(r"[*?\[]")
_MAGIC = re.compile(r":\((?P<long>[^)]*)\)|:(?P<short>[/!^]*):?|")


class ModeChange(Struct, frozen=True):
    path: str
    is_executable: bool
    is_glob: bool = False


class Program(Struct, frozen=True):
    """One run of a program. programs.yaml explains what is known of some."""

    name: str
    args: tuple[str, ...]
    """Those whose text is known."""
    cwd: str | None
    folder: str | None = None
    """Where it works, after any option of its own."""
    writes: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """The names of those that it adds or removes."""
    creates: tuple[str, ...] = ()
    """The paths of the files with which it begins a project."""
    mark: str | None = None
    lists_files: bool = False
    unpacks: bool = False
    patches: bool = False
    runs: str | None = None
    targets: tuple[str, ...] = ()

    @property
    def operands(self) -> list[str]:
        """The arguments that are no options."""
        return [word for word in self.args if not word.startswith("-")]


class Selection(Struct, frozen=True):
    """The uncommitted work that one git command acts on."""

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


class Discard(Selection, frozen=True):
    """The command takes it out of the work tree."""

    ignored: bool = False
    spares_new_folders: bool = False
    """`git clean` without `-d` leaves the folders in which nothing is tracked."""
    recoverable: bool = False
    """The work is kept in a stash."""
    comes_back: bool = False
    """The same command goes on to pop or apply that stash."""
    certain: bool = True
    """False if it depends on a condition, or if its paths are not known and `pathspecs` is left empty."""


class Reach(Struct, frozen=True):
    """The files that one step of a command may change. Only the disk can tell which of them it did."""

    pattern: str
    """An absolute glob. It takes in whatever lies under a folder that it matches."""
    op: Op = "modify"
    is_named: bool = False
    """The pattern is the path of one file."""
    suffixes: tuple[str, ...] = ()
    """If there are any, the program leaves alone the files that it finds with other endings."""
    moved_from: str | None = None
    """The folder that renamed files come from."""
    is_editor: bool = False
    """Like `sed`, the program adds only words that the command holds."""
    tidies: bool = False
    """The program is a formatter or a fixer."""
    keeps_words: bool = False
    """It changes only layout and punctuation."""
    exact: ExactText | None = None

    @property
    def folder(self) -> str:
        """The path that everything within reach lies at or under."""
        wildcard = None if self.is_named else _WILDCARD.search(self.pattern)
        return self.pattern[: wildcard.start()].rpartition("/")[0] or "/" if wildcard else self.pattern

    def covers(self, path: str) -> bool:
        if self.is_named:
            return path == self.pattern
        if self.suffixes and not path.endswith(self.suffixes):
            return False
        return is_under(path, self.pattern) or (
            is_under(path, self.folder) and glob_covers(self.pattern, path)
        )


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
