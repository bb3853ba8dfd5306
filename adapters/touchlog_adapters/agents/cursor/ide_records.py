"""The IDE's records: a composer is a chat, and a bubble is one message or call of it."""

from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from touchlog_adapters import jsontext
from touchlog_adapters.pictures import with_picture
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

USER, ASSISTANT = 1, 2
_YEAR_2000 = 946_684_800_000


class Header(Struct, rename="camel"):
    bubble_id: str = ""
    type: Any = None


class Bubble(Struct, rename="camel"):
    bubble_id: Any = None
    type: Any = None
    text: Any = None
    images: Any = None
    thinking: Any = None
    tool_former_data: Any = None
    created_at: Any = None
    completed_at_ms: Any = None
    timing_info: Any = None
    token_count: Any = None
    model_info: Any = None
    is_simulated_msg: Any = None

    @property
    def created(self) -> int | None:
        return as_time(self.created_at)

    @property
    def at(self) -> int | None:
        """Older releases time only requests, and sometimes from the start of the program."""
        timing = as_dict(self.timing_info)
        times = (as_time(timing.get(name)) for name in ("clientRpcSendTime", "clientStartTime"))
        return self.created or next((time for time in times if time and time > _YEAR_2000), None)

    @property
    def model(self) -> str | None:
        return as_text(as_dict(self.model_info).get("modelName"))

    @property
    def words(self) -> tuple[str, str]:
        """Its thinking and its text."""
        text = with_picture(as_text(self.text) or "", self.images and self.type == USER)
        return as_text(as_dict(self.thinking).get("text")) or "", text


class FileState(Struct, rename="camel"):
    is_newly_created: Any = None


class Composer(Struct, rename="camel"):
    name: Any = None
    created_at: Any = None
    model_config: Any = None
    workspace_identifier: Any = None
    tracked_git_repos: Any = None
    subagent_info: Any = None
    subagent_composer_ids: Any = None
    full_conversation_headers_only: list[Header] | None = None
    conversation: list[Bubble] | None = None
    """Old chats hold their bubbles here, and their calls in `capabilities`."""
    capabilities: Any = None
    code_block_data: Any = None
    original_file_states: dict[str, FileState | None] | None = None
    newly_created_files: Any = None

    @property
    def parent(self) -> str | None:
        return as_text(as_dict(self.subagent_info).get("parentComposerId"))

    def calls(self) -> dict[str, Any]:
        """An old chat's calls, by bubble."""
        calls: dict[str, Any] = {}
        for capability in as_list(self.capabilities):
            calls |= as_dict(unpacked(as_dict(as_dict(capability).get("data")).get("bubbleDataMap")))
        return calls

    def reviews(self) -> tuple[set[str], set[str]]:
        """Return the bubbles whose edit the person rejected, and those whose edit created its file."""
        states = self.original_file_states or {}
        new_files = {uri for uri, state in states.items() if state and state.is_newly_created}
        for file in as_list(self.newly_created_files):
            new_files.add(str(as_dict(as_dict(file).get("uri")).get("external")))
        rejected: set[str] = set()
        creating: set[str] = set()
        for uri, listed in as_dict(self.code_block_data).items():
            blocks = [as_dict(block) for block in as_list(listed) or as_dict(listed).values()]
            rejected.update(
                str(block.get("bubbleId")) for block in blocks if block.get("status") == "rejected"
            )
            if blocks and uri in new_files:
                creating.add(str(blocks[0].get("bubbleId")))
        return rejected, creating


T = TypeVar("T")


def decode(data: bytes, shape: type[T]) -> T:
    """Raises ValueError or RecursionError."""
    try:
        return msgspec.json.decode(data, type=shape)
    except ValueError:
        return msgspec.json.decode(jsontext.mend(data), type=shape)


def unpacked(value: object) -> object:
    """Return what a string of JSON holds. Anything else, such as arguments that were cut short, stays."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return jsontext.loads(value)
    return value
