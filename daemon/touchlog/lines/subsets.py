"""Recognize a text that is the committed one with some of the uncommitted hunks, as the index's often is."""

from collections.abc import Iterator
from itertools import groupby

from touchlog.lines.weave import Hunk, Line, Weave


def as_choice(weave: Weave, texts: list[str]) -> list[Line] | None:
    """The lines, if these texts are the committed ones with some whole hunks of the uncommitted work.

    That settles which of several equal lines they have.
    """

    def kind(line: Line) -> Hunk | None:
        if line not in weave.committed:
            return line.added_by
        return None if line.is_present else line.removed_by

    def blocks() -> Iterator[tuple[bool, list[Line]]]:
        lines = (line for line in weave if line.is_present or line in weave.committed)
        for (hunk, _), block in groupby(lines, lambda line: (kind(line), line.is_present)):
            yield hunk is not None, list(block)

    if texts == weave.texts:
        return weave.present
    if weave.committed.issuperset(weave.present) and len(weave.committed) == len(weave.present):
        return None
    found: list[list[Line]] = []
    # For each number of texts that the blocks so far can give, the best choice, as a bit for each block.
    choices = {0: 0}
    for number, (is_optional, block) in enumerate(blocks()):
        found.append(block)
        own = [line.text for line in block]
        following: dict[int, int] = {}
        for position, choice in choices.items():
            end = position + len(own)
            taken = {end: choice | 1 << number} if texts[position:end] == own else {}
            left = {position: choice} if is_optional else {}
            # Where both fit, the lines stay as they were committed.
            for reached, longer in (taken | left if block[0] in weave.committed else left | taken).items():
                following.setdefault(reached, longer)
        if not (choices := following):
            return None
    if (best := choices.get(len(texts))) is None:
        return None
    return [line for number, block in enumerate(found) if best >> number & 1 for line in block]
