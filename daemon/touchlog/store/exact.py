"""The exact text of changes. Each text is stored once, compressed, under the hash of its bytes.

A touch names up to three: the file before, the file after, and its edits as JSON.
"""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from threading import get_ident
from typing import Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed

# Text with a lone surrogate must come back as it was, so that no caller takes a repaired text for exact.
_KEEP_SURROGATES = "surrogatepass"
_LARGEST = 2**30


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


class _Packed(Mapping[int, ExactText]):
    """Whole texts are unpacked as they are asked for, since all those of a long history fill the memory."""

    def __init__(self, rows: Iterable[tuple[int, bytes | None, bytes | None, bytes | None]]) -> None:
        self._rows = {touch: (before, after, _edits_in(edits)) for touch, before, after, edits in rows}
        self._unpack = functools.lru_cache(maxsize=8)(_unpack)

    def __getitem__(self, touch: int) -> ExactText:
        before, after, edits = self._rows[touch]
        return ExactText(self._unpack(before), self._unpack(after), edits)

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def exact_texts(db: Store, touches: Iterable[int]) -> Mapping[int, ExactText]:
    """The exact text of those touches that have any, by their ids."""
    sql = f"""SELECT t.id,
            (SELECT data FROM content WHERE hash = t.before_hash),
            (SELECT data FROM content WHERE hash = t.after_hash),
            (SELECT data FROM content WHERE hash = t.edits_hash)
        FROM touch t WHERE t.id {among("?")}
        AND coalesce(t.before_hash, t.after_hash, t.edits_hash) IS NOT NULL"""
    return _Packed(db.execute(sql, (listed(touches),)))


def pack(text: str | None, contents: dict[bytes, bytes]) -> bytes | None:
    """Add a text to `contents`, the rows of the table `content`, and return its hash."""
    if text is None:
        return None
    return _pack(text.encode(errors=_KEEP_SURROGATES), contents)


def pack_edits(edits: list[Edit], contents: dict[bytes, bytes]) -> bytes | None:
    import msgspec

    try:
        return _pack(msgspec.json.encode(edits), contents) if edits else None
    except UnicodeEncodeError:
        return pack(json.dumps(edits), contents)


def drop_unused(db: Store) -> None:
    """Delete the texts that no touch names any more."""
    columns = ("before_hash", "after_hash", "edits_hash")
    used = " UNION ALL ".join(f"SELECT {name} FROM touch WHERE {name} IS NOT NULL" for name in columns)
    db.execute(f"DELETE FROM content WHERE hash NOT IN ({used})")


def is_text_of(name: bytes, data: bytes) -> bool:
    import zstandard

    try:
        return zstandard.frame_content_size(data) <= _LARGEST and digest(unpacked(data)) == name
    except zstandard.ZstdError:
        return False


def digest(data: bytes) -> bytes:
    import hashlib

    return hashlib.blake2b(data, digest_size=16).digest()


def packed(data: bytes) -> bytes:
    return _compressor(get_ident())(data)


def unpacked(data: bytes) -> bytes:
    import zstandard

    return zstandard.decompress(data)


def _pack(data: bytes, contents: dict[bytes, bytes]) -> bytes:
    name = digest(data)
    if name not in contents:
        contents[name] = packed(data)
    return name


@functools.lru_cache(maxsize=2)
def _compressor(_thread: int) -> Callable[[bytes], bytes]:
    """Making one takes as long as compressing a small text, and two threads cannot share it."""
    import zstandard

    return zstandard.ZstdCompressor(level=1).compress


def _edits_in(data: bytes | None) -> tuple[Edit, ...]:
    return tuple(Edit(*fields) for fields in json.loads(_unpack(data) or "[]"))


def _unpack(data: bytes | None) -> str | None:
    return None if data is None else unpacked(data).decode(errors=_KEEP_SURROGATES)
