"""Markdown as it reads, and stored text inside Markdown that will be rendered elsewhere."""

import functools
import re
from typing import TYPE_CHECKING

from touchlog.text.plain import safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_MARKDOWN = 50_000  # characters; longer texts are pasted logs, slow to parse, and shown as they are


@functools.cache
def reply_parser() -> "MarkdownIt":
    """For agents' replies. HTML in them is text."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])


def as_read(text: str) -> str:
    """The words that a rendered reply shows, with a line for each line, block or cell."""
    blocks = (block for block in reply_parser().parse(text) if block.content)
    return "\n".join(
        "".join("\n" if part.type.endswith("break") else part.content for part in block.children or [block])
        for block in blocks
    )


def plain(text: object) -> str:
    """One line that cannot act as markup."""
    return re.sub(r"([\\`*\[\]<>&~#|]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", safe(text))
