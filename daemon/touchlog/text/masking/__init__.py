"""Mask secrets in text that leaves the machine. docs/export.md says what is recognized.

Whatever sends stored text takes its `Masker` from `store.reading.masker`, which knows the sessions' secrets.
"""

from typing import Any

from touchlog.text.masking.found import MASK
from touchlog.text.masking.masker import Masker

__all__ = ["MASK", "Masker", "masked"]


def masked(value: Any, name: str = "") -> Any:
    """For a text, JSON data or a named tuple that stands alone. `name` is the value's field."""
    masker = Masker()
    masker.learn(value)
    return masker.data(value, name)
