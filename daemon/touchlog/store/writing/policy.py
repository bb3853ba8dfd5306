"""What the user wants kept."""

import json

from msgspec import Struct

from touchlog.store.writing.exclusion import Reach, exclusion_of, strings_in
from touchlog_adapters.events import Request, Touch

# Kinds of tools. These take prose or a file's text, in which a bare word is no path.
_TAKE_TEXT = ("edit", "read", "web", "todo", "question", "task", "thinking")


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
        return bool(self.exclude and path and exclusion_of(self.exclude).covers(path))

    def hides_diff(self, from_path: str | None) -> bool:
        """A file that was moved out of an excluded folder would bring that folder's text along."""
        return not self.store_diffs or self.excludes(from_path)

    def may_be_copied_out(self, request: Request | None, touch: Touch) -> bool:
        """Whether a command names an excluded path, and wrote lines that it does not spell out itself."""
        if not (self.exclude and request and request.kind == "shell" and self._reach(request).names):
            return False
        command = "\n".join(strings_in(request.input))
        added = [line[1:] for line in (touch.diff or "").splitlines() if line.startswith("+")]
        return not added or not all(line in command for line in added)

    @property
    def hides_own_output(self) -> bool:
        """Of a person's `!command`. There is no telling whether that read an excluded file."""
        return not self.store_text or bool(self.exclude)

    def hides_call(self, kind: str, cwd: str | None, as_json: str | None) -> bool:
        """Whether a call's input and output are left out: so are they if it names an excluded path."""
        if not self.store_text or not self.exclude:
            return not self.store_text
        return self._reach(request_of(kind, cwd, as_json)).names

    def hides_output(self, request: Request | None, output: str) -> bool:
        """Whether it could show an excluded file, though the call names none."""
        if not self.store_text or not self.exclude:
            return not self.store_text
        if not request or request.polls:
            return True
        reach = self._reach(request)
        if reach.names or (reach.surrounds and request.kind not in _TAKE_TEXT):
            return True
        if exclusion_of(self.exclude).reach((output,), request.cwd, False).names:
            return True
        return request.kind == "shell" and self._scripts_name_it(request)

    def _scripts_name_it(self, request: Request) -> bool:
        """The scripts, make targets and package scripts that a command runs, as they are now."""
        from touchlog_adapters.shell.scripts import Command, with_scripts

        commands = (Command(text, request.cwd) for text in strings_in(request.input))
        scripts = (script for command in commands for script in with_scripts(command, self.excludes)[1:])
        return any(self._reach(Request("shell", one.cwd, one.text)).names for one in scripts)

    def _reach(self, request: Request) -> Reach:
        texts = tuple(strings_in(request.input))
        return exclusion_of(self.exclude).reach(texts, request.cwd, request.kind not in _TAKE_TEXT)


def request_of(kind: str, cwd: str | None, as_json: str | None) -> Request:
    """From a call's row."""
    try:
        return Request(kind, cwd, json.loads(as_json or "null"))
    except (ValueError, RecursionError):  # another store's row can hold anything
        return Request(kind, cwd, as_json)
