"""What the person sent, in the two kinds of event that hold it."""

from touchlog_adapters.agents.codex.records import Payload
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import IMAGE_ONLY
from touchlog_adapters.values import as_dict, as_list, joined_text


def text_of(event: Payload) -> str:
    return joined_text(event.message or event.content).strip()


def typed_in(event: Payload, dialect: Dialect) -> str:
    parts = [as_dict(part).get("type") for part in as_list(event.content)]
    has_image = event.images or event.local_images or "image" in parts or "local_image" in parts
    return dialect.typed_text(text_of(event)) or (IMAGE_ONLY if has_image else "")
