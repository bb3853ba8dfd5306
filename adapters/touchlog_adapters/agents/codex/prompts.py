"""What the person sent, in the two kinds of event that hold it."""

from touchlog_adapters.agents.codex.records import Payload
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.values import joined_text


def text_of(event: Payload) -> str:
    return joined_text(event.message or event.content).strip()


def typed_in(event: Payload, dialect: Dialect) -> str:
    has_image = event.images or event.local_images or has_picture(event.content)
    return with_picture(dialect.typed_text(text_of(event)), has_image)
