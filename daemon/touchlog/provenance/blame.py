"""For each line of a file, the session and prompt that wrote it."""

import functools
import math
import os
import stat
from typing import NamedTuple

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.model import Json, Prompt, Touch
from touchlog.provenance.committed import MAX_BYTES, Committed, EarlierTexts
from touchlog.provenance.discards import Survival
from touchlog.provenance.history import history_of, renamed_by_hand
from touchlog.provenance.hunks import comparable, hunks_in, loose, spaced_lines
from touchlog.provenance.matching import is_telling
from touchlog.provenance.overwrites import not_the_overwriters
from touchlog.provenance.unwinding import Claim, unwind
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.store.touches import touches_by_id
from touchlog.text import byte_size
from touchlog.worktrees import work_tree_at
from touchlog_adapters.diffs import lines_of


class BlameLine(NamedTuple):
    line: int
    text: str
    touch: Touch | None = None
    """The change that wrote it, if one is known to have."""
    confidence: str | None = None

    def json_fields(self) -> Json:
        return {"line": self.line, "text": self.text, **_author_fields(self.touch, self.confidence)}


@functools.lru_cache(maxsize=1)  # neighbouring lines mostly have one author
def _author_fields(touch: Touch | None, confidence: str | None) -> Json:
    names = ("agent", "agent_session_id", "session_id", "at", "user", "machine", "is_local")
    return (
        {name: touch and getattr(touch, name) for name in names}
        | {"touch_id": touch and touch.id, "confidence": confidence}
        | (touch.prompt if touch else Prompt()).flattened()
    )


def blame_file(db: Store, path: str) -> list[BlameLine]:
    """The lines of the file as it is now."""
    lines = _read(path)
    history = history_of(db, path)
    if not any(change.op == "create" for change in history):
        history += renamed_by_hand(db, path, lines, history[-1].started_at if history else math.inf)
    real = os.path.realpath(path)
    if tree := work_tree_at(os.path.dirname(real)):
        history = Survival(db, tree).lasting(history, os.path.relpath(real, tree.real))
    claims = claims_to(db, lines, history, Committed(path, lines, history), history)
    touches = {touch.id: touch for touch in touches_by_id(db, {c.change.id for c in claims.values()})}
    authors = {n: (touches[claim.change.id], confidence_of(claim)) for n, claim in claims.items()}
    return [BlameLine(n + 1, line.removesuffix("\r"), *authors.get(n, ())) for n, line in enumerate(lines)]


def claims_to(
    db: Store, lines: list[str], changes: list[Change], earlier: EarlierTexts, history: list[Change]
) -> dict[int, Claim]:
    """The claims of `changes`, which are all or some of the file's `history`, by the line's index."""
    claims = unwind(lines, changes, earlier)
    own = [change for change in changes if not change.elsewhere]
    if own and len(own) < len(changes):
        # Where two work trees got the same line, this one's change is the one that is known to be here.
        ours = unwind(lines, own, earlier)
        claims |= {n: claim for n, claim in ours.items() if n not in claims or not _is_doubtful(claim)}
    refused = not_the_overwriters(db, lines, history, claims, earlier) | _respaced_by_hand(
        lines, history, claims, earlier
    )
    return {n: claim for n, claim in claims.items() if n not in refused}


def confidence_of(claim: Claim) -> str:
    return "likely" if _is_doubtful(claim) else claim.change.confidence


def _respaced_by_hand(
    lines: list[str], history: list[Change], claims: dict[int, Claim], earlier: EarlierTexts
) -> set[int]:
    """A formatter moves whole blocks. One line that stands at another depth was edited, or typed anew."""
    recorded = {line for change in history for line in spaced_lines(change.diff)}
    respaced = _respaced(lines, recorded)
    if len(respaced) != 1 or not (claim := claims.get(respaced[0])) or claim.partial:
        return set()
    committed = {line for text in earlier.texts_before(claim.change) for line in comparable(lines_of(text))}
    if len(_respaced(lines, recorded | committed)) > 1:
        return set()
    was_formatted = any(
        c.diff is None and c.op in ("modify", "write") and c.order > claim.change.order for c in history
    )
    return (
        set()
        if was_formatted or _is_excerpts_first_line(claim, lines[respaced[0]], history)
        else set(respaced)
    )


def _respaced(lines: list[str], known: set[str]) -> list[int]:
    """The lines that are known, but only with other spacing."""
    unknown = {n: line for n, line in enumerate(comparable(lines)) if line not in known and is_telling(line)}
    bare = set(loose(list(known))) if unknown else set()
    return [n for n, line in zip(unknown, loose(list(unknown.values())), strict=True) if line in bare]


def _is_excerpts_first_line(claim: Claim, line: str, history: list[Change]) -> bool:
    """A replaced string may begin after the indentation, unless the line that it replaced had none."""
    recorded = {
        old for change in history if change.order < claim.change.order for old in spaced_lines(change.diff)
    }
    excerpts = [hunk for hunk in hunks_in(claim.change.diff) if hunk.kind == "excerpt"]
    return any(hunk.after[:1] == loose([line]) and recorded.isdisjoint(hunk.before[:1]) for hunk in excerpts)


def text_lines(content: bytes) -> list[str] | None:
    """None for a binary file."""
    return None if b"\0" in content else lines_of(content.decode(errors="replace"))


def _is_doubtful(claim: Claim) -> bool:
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
