"""For each line of a file, the session and prompt that wrote it."""

import math
import os
import stat
from collections import defaultdict

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.provenance.history import history_of, renamed_by_hand
from touchlog.provenance.hunks import WHOLE_FILE
from touchlog.provenance.overwrites import earlier_texts, is_complete, lines_within
from touchlog.provenance.unwinding import Claim, unwind
from touchlog.store.connection import Row, Store
from touchlog.store.touches import described, prompt_behind
from touchlog.text import byte_size
from touchlog_adapters.diffs import lines_of

MAX_BYTES = 5_000_000
_MAX_QUESTIONS_TO_GIT = 3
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
    claims = claims_to(db, lines, history)
    authors = authors_of(db, {claim.change["id"] for claim in claims.values()})
    found = []
    for n, line in enumerate(lines):
        row = {"line": n + 1, "text": line.removesuffix("\r")} | _UNKNOWN
        if claim := claims.get(n):
            row |= authors[claim.change["id"]] | ({"confidence": "likely"} if _is_doubtful(claim) else {})
        found.append(row)
    return found


def claims_to(db: Store, lines: list[str], history: list[Row]) -> dict[int, Claim]:
    """By the line's index."""
    claims = unwind(lines, history)
    own = [change for change in history if not change["elsewhere"]]
    if own and len(own) < len(history):
        # Where two work trees got the same line, this one's change is the one that is known to be here.
        claims |= {
            n: claim for n, claim in unwind(lines, own).items() if n not in claims or not _is_doubtful(claim)
        }
    for n in _not_the_overwriters(db, lines, history, claims):
        del claims[n]
    return claims


def _not_the_overwriters(
    db: Store, lines: list[str], history: list[Row], claims: dict[int, Claim]
) -> set[int]:
    """The lines that an overwrite left as they were; all of its lines, if what it replaced is unknown."""
    overwritten: dict[int, set[int]] = defaultdict(set)
    for n, claim in claims.items():
        if claim.overwrote:
            overwritten[claim.change["id"]].add(n)
    refused: set[int] = set()
    questions, text_was_known = 0, False
    # The oldest first: they are the ones that may have replaced a person's file.
    for change in reversed(history):
        if own := overwritten.get(change["id"]):
            questions += 1
            texts = earlier_texts(db, change, ask_git=questions <= _MAX_QUESTIONS_TO_GIT)
            is_blind = change["op"] == "modify" and not text_was_known and not any(map(is_complete, texts))
            refused |= own if is_blind else own & lines_within(lines, texts)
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


def _is_doubtful(claim: Claim) -> bool:
    return claim.partial or (claim.overwrote and claim.change["op"] != "create")


def _read(path: str) -> list[str]:
    instead = "`touchlog who` lists the changes to it"
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise TouchlogError(f"{path} is not a regular file; {instead}")
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise NotFoundError(f"{path} does not exist; if it once did, {instead}") from None
    except OSError as error:
        raise TouchlogError(f"cannot read {path}: {error.strerror}; check its permissions") from None
    if len(content) > MAX_BYTES:
        raise TouchlogError(f"{path} is larger than {byte_size(MAX_BYTES)}; {instead}")
    if (lines := text_lines(content)) is None:
        raise TouchlogError(f"{path} is a binary file; {instead}")
    return lines
