"""What the person typed, out of all that Gemini CLI records as a `user` message."""

import re
from collections.abc import Callable
from typing import NamedTuple

from touchlog_adapters.agents.gemini.records import Message, parts_of, texts_of
from touchlog_adapters.events import Kind
from touchlog_adapters.tags import inside

_SHELL_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n", re.DOTALL)
_ESCAPED = re.compile(r"\\([\\`])")
_SLASH_COMMAND = re.compile(r"/[\w:.-]+(?=\s|$)")
_STEERING = ("User steering update:\n", "User hints:\n")
_WRITTEN_BY_THE_PROGRAM = re.compile(
    r"\[System: |System: (?:Please continue\.|Potential loop detected)|Background execution update:\n"
    r"|Here is (?:a summary of changes in )?the user's editor context|- \*\*Workspace Directories:\*\*"
    r"|[^\n]{1,200} You have one final chance to complete the task"
)


class Typed(NamedTuple):
    kind: Kind
    text: str
    asks: bool = True


def typed_in(message: Message, strip_tags: Callable[[str], str]) -> Typed | None:
    texts = texts_of(message.content)
    if hints := [inside("user_input", text) or "" for text in texts if text.startswith(_STEERING)]:
        return Typed("prompt", "\n".join(hints))  # typed in mid-turn, and sent along with tool results
    if not texts or any(part.function_response for part in parts_of(message.content)):
        return None
    if _WRITTEN_BY_THE_PROGRAM.match(texts[0]):
        return None
    if command := _SHELL_COMMAND.match(texts[0]):
        return Typed("command", "!" + _ESCAPED.sub(r"\1", command[1]), asks=False)
    shown = "\n".join(texts_of(message.display_content))
    if not shown:
        return Typed("prompt", strip_tags("\n".join(texts)))
    if texts == ["Please continue."]:
        return None  # the program's own nudge, which is shown as the prompt that it continues
    name = _SLASH_COMMAND.match(shown)
    return Typed("command" if name and not texts[0].startswith(name[0]) else "prompt", shown)
