"""For each line of a file, the session and prompt that wrote it."""

import math
import os
import stat
from collections import defaultdict

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.provenance.committed import Committed
from touchlog.provenance.history import history_of, renamed_by_hand
from touchlog.provenance.hunks import WHOLE_FILE
from touchlog.provenance.overwrites import is_complete, lines_within, texts_shown
from touchlog.provenance.unwinding import Claim, unwind
from touchlog.store.connection import Row, Store
from touchlog.store.touches import described, prompt_behind
from touchlog.text import byte_size
from touchlog_adapters.diffs import lines_of

MAX_BYTES = 5_000_000
_UNKNOWN = dict.fromkeys(
    (
        *("agent", "agent_session_id", "session_id", "touch_id", "at", "confidence"),
        *("prompt", "prompt_session_id", "prompt_seq"),
    )
)


def blame_file(db: Store, path: str) -> list[Row]:
    """Return a row per line of the file as it is now. Where the author is unknown, so is all but the text."""
    lines = _read(path)
    history = history_of(db, path)
    if not any(change["op"] == "create" for change in history):
        history += renamed_by_hand(db, path, lines, history[-1]["started_at"] if history else math.inf)
    claims = claims_to(db, path, lines, history)
    authors = authors_of(db, {claim.change["id"] for claim in claims.values()})
    found = []
    for n, line in enumerate(lines):
        row = {"line": n + 1, "text": line.removesuffix("\r")} | _UNKNOWN
        if claim := claims.get(n):
            row |= authors[claim.change["id"]] | ({"confidence": "likely"} if is_doubtful(claim) else {})
        found.append(row)
    return found


def claims_to(
    db: Store, path: str, lines: list[str], history: list[Row], revision: str = "HEAD"
) -> dict[int, Claim]:
    """By the line's index. `lines` are those of `path` in `revision`, or in a work tree that builds on it."""
    committed = Committed(path, lines, history, revision)
    claims = unwind(lines, history, committed)
    own = [change for change in history if not change["elsewhere"]]
    if own and len(own) < len(history):
        # Where two work trees got the same line, this one's change is the one that is known to be here.
        ours = unwind(lines, own, committed)
        claims |= {n: claim for n, claim in ours.items() if n not in claims or not is_doubtful(claim)}
    for n in _not_the_overwriters(db, lines, history, claims, committed):
        del claims[n]
    return claims


def _not_the_overwriters(
    db: Store, lines: list[str], history: list[Row], claims: dict[int, Claim], committed: Committed
) -> set[int]:
    """The lines that an overwrite left as they were; all of its lines, if what it replaced is unknown."""
    overwritten: dict[int, set[int]] = defaultdict(set)
    for n, claim in claims.items():
        if claim.overwrote:
            overwritten[claim.change["id"]].add(n)
    refused: set[int] = set()
    text_was_known = False
    removals: set[tuple[str, str]] = set()
    for change in reversed(history):
        actor = (change["session_id"], change["path"])
        if own := overwritten.get(change["id"]):
            shown = texts_shown(db, change)
            # To remove a file and write it again is to overwrite it.
            replaces = change["op"] == "modify" or actor in removals
            if replaces and not (
                text_was_known or committed.texts_before(change) or any(map(is_complete, shown))
            ):
                refused |= own
            else:
                refused |= (own & lines_within(lines, shown)) | {n for n in own if committed.held(change, n)}
        if change["op"] == "delete":
            removals.add(actor)
        text_was_known = text_was_known or (change["diff"] or "").startswith(WHOLE_FILE)
    return refused


def authors_of(db: Store, touches: set[int]) -> dict[int, Row]:
    authors = {}
    for touch in described(db, sorted(touches)):
        prompt = prompt_behind(db, touch["session_id"], touch["seq"])
        authors[touch["id"]] = {name: touch.get(name) for name in _UNKNOWN} | {
            "touch_id": touch["id"],
            "prompt_session_id": prompt["session_id"],
            "prompt_seq": prompt["seq"],
        }
    return authors


def text_lines(content: bytes) -> list[str] | None:
    """None for a binary file."""
    return None if b"\0" in content else lines_of(content.decode(errors="replace"))


def is_doubtful(claim: Claim) -> bool:
    return claim.partial or (claim.overwrote and claim.change["op"] != "create")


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
