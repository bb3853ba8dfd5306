"""For each line of a file, the session and prompt that wrote it."""

import math
import os
import stat
from collections import defaultdict
from typing import NamedTuple

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.model import Json, Prompt, Touch
from touchlog.provenance.committed import Committed
from touchlog.provenance.history import history_of, renamed_by_hand
from touchlog.provenance.hunks import WHOLE_FILE
from touchlog.provenance.overwrites import is_complete, lines_within, texts_shown
from touchlog.provenance.unwinding import Claim, unwind
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.store.touches import touches_by_id
from touchlog.text import byte_size
from touchlog_adapters.diffs import lines_of

MAX_BYTES = 5_000_000


class BlameLine(NamedTuple):
    line: int
    text: str
    touch: Touch | None = None
    """The change that wrote it, if one is known to have."""
    confidence: str | None = None

    def json_fields(self) -> Json:
        touch = self.touch
        author = ("agent", "agent_session_id", "session_id", "at")
        return (
            {"line": self.line, "text": self.text}
            | {name: touch and getattr(touch, name) for name in author}
            | {"touch_id": touch and touch.id, "confidence": self.confidence}
            | (touch.prompt if touch else Prompt()).flattened()
        )


def blame_file(db: Store, path: str) -> list[BlameLine]:
    """The lines of the file as it is now."""
    lines = _read(path)
    history = history_of(db, path)
    if not any(change.op == "create" for change in history):
        history += renamed_by_hand(db, path, lines, history[-1].started_at if history else math.inf)
    claims = claims_to(db, path, lines, history)
    touches = {touch.id: touch for touch in touches_by_id(db, {c.change.id for c in claims.values()})}
    found = [BlameLine(n + 1, line.removesuffix("\r")) for n, line in enumerate(lines)]
    for n, claim in claims.items():
        confidence = "likely" if is_doubtful(claim) else claim.change.confidence
        found[n] = found[n]._replace(touch=touches[claim.change.id], confidence=confidence)
    return found


def claims_to(
    db: Store, path: str, lines: list[str], history: list[Change], revision: str = "HEAD"
) -> dict[int, Claim]:
    """By the line's index. `lines` are those of `path` in `revision`, or in a work tree that builds on it."""
    committed = Committed(path, lines, history, revision)
    claims = unwind(lines, history, committed)
    own = [change for change in history if not change.elsewhere]
    if own and len(own) < len(history):
        # Where two work trees got the same line, this one's change is the one that is known to be here.
        ours = unwind(lines, own, committed)
        claims |= {n: claim for n, claim in ours.items() if n not in claims or not is_doubtful(claim)}
    for n in _not_the_overwriters(db, lines, history, claims, committed):
        del claims[n]
    return claims


def _not_the_overwriters(
    db: Store, lines: list[str], history: list[Change], claims: dict[int, Claim], committed: Committed
) -> set[int]:
    """The lines that an overwrite left as they were; all of its lines, if what it replaced is unknown."""
    overwritten: dict[int, set[int]] = defaultdict(set)
    for n, claim in claims.items():
        if claim.overwrote:
            overwritten[claim.change.id].add(n)
    refused: set[int] = set()
    text_was_known = False
    removals: set[tuple[str, str]] = set()
    for change in reversed(history):
        actor = (change.session_id, change.path)
        if own := overwritten.get(change.id):
            shown = texts_shown(db, change)
            # To remove a file and write it again is to overwrite it.
            replaces = change.op == "modify" or actor in removals
            if replaces and not (
                text_was_known or committed.texts_before(change) or any(map(is_complete, shown))
            ):
                refused |= own
            else:
                refused |= (own & lines_within(lines, shown)) | {n for n in own if committed.held(change, n)}
        if change.op == "delete":
            removals.add(actor)
        text_was_known = text_was_known or (change.diff or "").startswith(WHOLE_FILE)
    return refused


def text_lines(content: bytes) -> list[str] | None:
    """None for a binary file."""
    return None if b"\0" in content else lines_of(content.decode(errors="replace"))


def is_doubtful(claim: Claim) -> bool:
    return claim.partial or (claim.overwrote and claim.change.op != "create")


def _read(path: str) -> list[str]:
    instead = "`touchlog who` lists the changes to it"
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise TouchlogError(f"{path} is not a regular file", instead)
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise NotFoundError(f"{path} does not exist", f"if it once did, {instead}") from None
    except OSError as error:
        raise TouchlogError(f"cannot read {path}: {error.strerror}", "check its permissions") from None
    if len(content) > MAX_BYTES:
        raise TouchlogError(f"{path} is larger than {byte_size(MAX_BYTES)}", instead)
    if (lines := text_lines(content)) is None:
        raise TouchlogError(f"{path} is a binary file", instead)
    return lines
