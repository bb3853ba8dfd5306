"""What the user wants kept."""

import os
import re
from fnmatch import fnmatchcase

from msgspec import Struct

from touchlog.worktrees import is_under
from touchlog_adapters.paths import absolute

# A word in JSON text, where a line break inside a string is the two characters `\n`.
_WORD = re.compile(r"\\.|([^\s\\\"'`=<>|;&(){}\[\],]+)")


class Policy(Struct, frozen=True):
    store_text: bool = True
    store_diffs: bool = True
    max_output_chars: int = 2000
    observe: bool = False
    exclude: tuple[str, ...] = ()

    @property
    def withholds(self) -> bool:
        return bool(self.exclude or not self.store_text or not self.store_diffs)

    def excludes(self, path: str | None) -> bool:
        if not self.exclude or path is None:
            return False
        return any(
            is_under(path, folder) or fnmatchcase(f"{path}/", f"{folder}/*") for folder in self.exclude
        )

    def hides_diff(self, from_path: str | None) -> bool:
        """A file that was moved out of an excluded folder would bring that folder's text along."""
        return not self.store_diffs or self.excludes(from_path)

    @property
    def hides_own_output(self) -> bool:
        """Of a person's `!command`. There is no telling whether that read an excluded file."""
        return not self.store_text or bool(self.exclude)

    def hides_call(self, cwd: str | None, summary: str, as_json: str) -> bool:
        """Whether a call's input and output are left out: so are they if it names an excluded path."""
        if not self.store_text or not self.exclude:
            return not self.store_text
        words = {word for word in _WORD.findall(as_json) if "/" in word} | {summary, "."}
        home = os.path.expanduser("~")
        return any(f"{folder}/" in as_json for folder in self.exclude) or any(
            self.excludes(absolute(re.sub(r"^(?:~|\$HOME)(?=/)", lambda _: home, word), cwd))
            for word in words
        )
