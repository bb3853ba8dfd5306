"""Which paths git ignores, read from the ignore files themselves so that git need not be installed."""

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from touchlog.errors import GitError
from touchlog.repos import git
from touchlog.trees import find_tree
from touchlog_adapters.spec import expand


class Ignores:
    def __init__(self, root: Path, more_names: Sequence[str] = ()) -> None:
        """`more_names` are other files in the format of `.gitignore`. They can only ignore more."""
        tree = find_tree(str(root))
        self._top = Path(tree.real) if tree and tree.git_dir else root
        self._names = [".gitignore", *more_names]
        self._read: dict[Path, GitIgnoreSpec] = {}
        self._general = [
            *([Path(tree.git_dir, "info/exclude")] if tree and tree.git_dir else []),
            *filter(None, [_users_file(self._top)]),
        ]
        self._root = root

    def covers(self, path: Path) -> bool:
        """Whether a path below the root is ignored. As in git, nothing in an ignored folder comes back."""
        steps = [
            step for step in (path, *path.parents) if step != self._root and step.is_relative_to(self._root)
        ]
        return any(
            step.name.lower() == ".git" or any(self._matches(step, name) for name in self._names)
            for step in steps
        )

    def _matches(self, path: Path, name: str) -> bool:
        """The nearest file with a rule for the path decides."""
        files = [(folder, folder / name) for folder in path.parents if folder.is_relative_to(self._top)]
        if name == ".gitignore":
            files += [(self._top, file) for file in self._general]
        ending = "/" if os.path.isdir(path) else ""
        for base, file in files:
            verdict = self._rules(file).check_file(f"{path.relative_to(base)}{ending}").include
            if verdict is not None:
                return verdict
        return False

    def _rules(self, file: Path) -> GitIgnoreSpec:
        if file not in self._read:
            data = file.read_bytes() if os.path.isfile(file) else b""
            text = os.fsdecode(data.removeprefix(codecs.BOM_UTF8))  # as the names that it must match
            self._read[file] = GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))
        return self._read[file]


def _users_file(top: Path) -> Path | None:
    with suppress(GitError):
        if named := git.fields(
            git.run(str(top), "config", "-z", "--path", "core.excludesFile", says_no=True)
        ):
            return top / named[0]
    return expand("${XDG_CONFIG_HOME:-~/.config}/git/ignore", os.environ)


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec refuses the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
