"""The exact text of changes. Each text is stored once, compressed, under the hash of its bytes.

A touch names up to three: the file before, the file after, and its edits as JSON.
"""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed

# Text with a lone surrogate must come back as it was, so that no caller takes a repaired text for exact.
_KEEP_SURROGATES = "surrogatepass"


class Edit(NamedTuple):
    """One replacement in a file. `touchlog_adapters.events.Edit` explains the fields."""

    old: str
    new: str
    where: Literal["once", "everywhere", "lines", "end", "first", "first_on_each_line"]
    line: int | None
    if_present: bool = False


class ExactText(NamedTuple):
    """As much of a change as its record gave to the byte. `after` may be None where the rest gives it."""

    before: str | None
    after: str | None
    edits: tuple[Edit, ...]


def exact_texts(db: Store, touches: Iterable[int]) -> dict[int, ExactText]:
    """The exact text of those touches that have any, by their ids."""
    sql = f"""SELECT t.id,
            (SELECT data FROM content WHERE hash = t.before_hash),
            (SELECT data FROM content WHERE hash = t.after_hash),
            (SELECT data FROM content WHERE hash = t.edits_hash)
        FROM touch t WHERE t.id {among("?")}
        AND coalesce(t.before_hash, t.after_hash, t.edits_hash) IS NOT NULL"""
    found = {}
    for touch, before, after, edits in db.execute(sql, (listed(touches),)):
        replaced = tuple(Edit(*fields) for fields in json.loads(_unpack(edits) or "[]"))
        found[touch] = ExactText(_unpack(before), _unpack(after), replaced)
    return found


def pack(text: str | None, contents: dict[bytes, bytes]) -> bytes | None:
    """Add a text to `contents`, the rows of the table `content`, and return its hash."""
    if text is None:
        return None
    from hashlib import blake2b

    import zstandard

    data = text.encode(errors=_KEEP_SURROGATES)
    name = blake2b(data, digest_size=16).digest()
    if name not in contents:
        contents[name] = zstandard.compress(data)
    return name


def pack_edits(edits: list[Edit], contents: dict[bytes, bytes]) -> bytes | None:
    return pack(json.dumps(edits, ensure_ascii=False), contents) if edits else None


def drop_unused(db: Store) -> None:
    """Delete the texts that no touch names any more."""
    columns = ("before_hash", "after_hash", "edits_hash")
    used = " UNION ALL ".join(f"SELECT {name} FROM touch WHERE {name} IS NOT NULL" for name in columns)
    db.execute(f"DELETE FROM content WHERE hash NOT IN ({used})")


def _unpack(data: bytes | None) -> str | None:
    import zstandard

    return None if data is None else zstandard.decompress(data).decode(errors=_KEEP_SURROGATES)
