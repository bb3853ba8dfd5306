"""Mask secrets in text that leaves the machine. docs/export.md says what is recognized.

Whatever sends stored text takes its `Masker` from `store.reading.masker`, which knows the sessions' secrets.
"""

from typing import Any

from touchlog.text.masking.found import MASK
from touchlog.text.masking.masker import Masker

__all__ = ["MASK", "Masker", "mask_text", "masked"]


def mask_text(text: str) -> str:
    """For a text that stands alone."""
    masker = Masker()
    masker.learn(text)
    return masker.text(text)


def masked(value: Any, name: str = "") -> Any:
    """The same for JSON data or a named tuple. `name` is the value's field."""
    masker = Masker()
    masker.learn(value)
    return masker.data(value, name)
