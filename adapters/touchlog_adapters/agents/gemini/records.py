"""The fields of Gemini CLI's records that matter. The decoders pass over all others."""

from typing import Any

import msgspec
from msgspec import Raw, Struct


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: Any = None
    inline_data: Raw = Raw()
    function_response: Raw = Raw()
    """It repeats a call's result, so only its presence counts."""


Content = str | Part | list[Part | str] | None


class Thought(Struct, gc=False):
    subject: str | None = None
    description: str | None = None


class ToolCall(Struct, rename="camel", gc=False):
    id: str | None = None
    name: str | None = None
    args: Any = None
    status: str | None = None
    timestamp: Any = None
    agent_id: str | None = None
    result: Any = None
    result_display: Raw = Raw(b"null")


class FileChange(Struct, rename="camel", gc=False):
    """An edit's `resultDisplay`."""

    file_path: str | None = None
    file_diff: str | None = None
    original_content: str | None = None
    new_content: str | None = None
    is_new_file: bool | None = None


class Message(Struct, rename="camel", gc=False):
    id: str | None = None
    type: str | None = None
    timestamp: Any = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    thoughts: list[Thought] | None = None
    tokens: dict[str, Any] | None = None
    tool_calls: list[ToolCall] | None = None


class Update(Struct, gc=False):
    summary: str | None = None
    messages: list[Raw] | None = None


class Record(Message, rename="camel", gc=False):
    """A message, a header or an operation. A whole file of the older format is a header with `messages`."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: Any = None
    last_updated: Any = None
    kind: str | None = None
    summary: str | None = None
    directories: list[str] | None = None
    messages: list[Raw] | None = None
    update: Update | None = msgspec.field(default=None, name="$set")
    patch: Raw = msgspec.field(default=Raw(), name="$patch")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")


decode_record = msgspec.json.Decoder(Record).decode
decode_message = msgspec.json.Decoder(Message).decode
_decode_change = msgspec.json.Decoder(FileChange).decode


def change_of(call: ToolCall) -> FileChange:
    """The display is a plain string on errors, and when `replace` creates a file."""
    try:
        return _decode_change(call.result_display)
    except ValueError:
        return FileChange()


def parts_of(content: Content) -> list[Part]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in parts]


def texts_of(content: Content) -> list[str]:
    return [part.text for part in parts_of(content) if part.text and not part.thought]


def is_synthetic(message: Message) -> bool:
    """Whether the program wrote a `gemini` message itself, as it does when it copies the history."""
    return isinstance(message.content, list) and not message.model
