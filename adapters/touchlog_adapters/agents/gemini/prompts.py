"""What the person typed, out of all that Gemini CLI records as a `user` message."""

import re
from typing import NamedTuple

from touchlog_adapters.agents.gemini.records import Message, parts_of, texts_of
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import Kind
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.tags import inside

_SHELL_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n", re.DOTALL)
_ESCAPED = re.compile(r"\\([\\`])")
_SLASH_COMMAND = re.compile(r"/[\w:.-]+(?=\s|$)")
_STEERING = ("User steering update:\n", "User hints:\n")


class Typed(NamedTuple):
    kind: Kind
    text: str
    starts_turn: bool = True
    output: str = ""


def typed_in(message: Message, dialect: Dialect) -> Typed | None:
    texts = texts_of(message.content)
    if hints := [inside("user_input", text) or "" for text in texts if text.startswith(_STEERING)]:
        return Typed("prompt", "\n".join(hints))  # typed in mid-turn, and sent along with tool results
    parts = parts_of(message.content)
    if any(part.function_response for part in parts):
        return None
    has_image = has_picture([{"inlineData": part.inline_data} for part in parts if part.inline_data])
    if not texts:
        return Typed("prompt", with_picture("", True)) if any(part.inline_data for part in parts) else None
    if dialect.is_injected(texts[0]):
        return None
    if command := _SHELL_COMMAND.match(texts[0]):
        output = texts[0][command.end() :].partition("```\n")[2].removesuffix("\n```")
        return Typed("command", "!" + _ESCAPED.sub(r"\1", command[1]), False, _ESCAPED.sub(r"\1", output))
    shown = "\n".join(texts_of(message.display_content))
    if not shown:
        return Typed("prompt", with_picture(dialect.strip_tags("\n".join(texts)), has_image))
    if texts == ["Please continue."]:
        return None  # the program's own nudge, which is shown as the prompt that it continues
    name = _SLASH_COMMAND.match(shown)
    kind: Kind = "command" if name and not texts[0].startswith(name[0]) else "prompt"
    return Typed(kind, with_picture(shown, has_image))
