"""Stored text inside Markdown that will be rendered elsewhere."""

import re

from touchlog.text import safe


def plain(text: object) -> str:
    """One line that cannot act as markup."""
    return re.sub(r"([\\`*\[\]<>&~#|]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", safe(text))
