"""Is one text a later state of another, or do they only share what any two files may, such as imports?"""

from collections.abc import Iterable

from touchlog.provenance.matching import is_telling

_WEAK = 200  # shared characters that boilerplate alone can explain
_NEARLY_ALL = 0.8


def survives_in(earlier: Iterable[str], later: Iterable[str], least: float = _NEARLY_ALL) -> bool:
    """Whether most of the earlier text is in the later one; of a short text, the share `least`."""
    lines = set(earlier)
    shared = _size(lines.intersection(later))
    return shared > _size(lines) * (least if shared < _WEAK else 0.5)


def is_same_file(earlier: list[str], later: list[str]) -> bool:
    """Both are whole texts. A weak match must be most of the later one too."""
    shared = _size(set(earlier).intersection(later))
    return survives_in(earlier, later) and (shared >= _WEAK or shared > _size(set(later)) / 2)


def _size(lines: set[str]) -> int:
    return sum(len(line.strip()) for line in lines if is_telling(line))
