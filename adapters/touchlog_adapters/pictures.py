"""A picture is not stored, but leaves a mark in the prompt that it came with."""

import re

from touchlog_adapters.values import as_dict, as_list

_MARK = "[Image]"
_AGENTS_MARK = re.compile(r"\[[Ii]mage(?: #?\d+)?\]")


def with_picture(words: str, is_attached: object) -> str:
    """The mark comes last, so that a title begins with the words. Some agents have set one already."""
    if not is_attached or _AGENTS_MARK.search(words):
        return words
    return f"{words.rstrip()}\n{_MARK}".lstrip()


def has_picture(content: object) -> bool:
    """Whether one of a message's blocks is a picture."""
    blocks = map(as_dict, as_list(content))
    return any(
        block.get("type") in ("image", "image_url", "local_image") or _is_inline(block) for block in blocks
    )


def is_picture(mime_type: object) -> bool:
    return isinstance(mime_type, str) and mime_type.startswith("image/")


def _is_inline(block: dict[str, object]) -> bool:
    return "inlineData" in block and is_picture(as_dict(block["inlineData"]).get("mimeType", "image/"))
