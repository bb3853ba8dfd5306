"""What a forgotten session wrote also stands in the calls that later read or changed the same file.

That can be found only while the session is there, so `forget` notes those calls. It clears them on request.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from touchlog.store import exact
from touchlog.store.connection import Store
from touchlog.store.sql import among, listed
from touchlog.store.writing.credit import SAME
from touchlog.store.writing.sources import restrict
from touchlog_adapters.paths import absolute

_SHORTEST_LINE = 4
# Shorter words, outside quotes, are mostly the language's own.
_TELLING_WORD = re.compile(r"""\w{12,}|(?<=["'])\w{6,}(?=["'])""")
_PATH = re.compile(r"""[^\s"'`\\;|&<>()]+""")
_NOTED = "quoting_call q JOIN record r USING (key, session) WHERE NOT q.is_cleared"


class Quote(NamedTuple):
    record: int
    session: str
    path: str


class _Change(NamedTuple):
    id: int
    record: int
    session: str
    path: str
    from_path: str | None
    in_repository: str | None
    position: int


class _Written:
    """What the forgotten sessions added to one file. Its new words give away a line that was since edited."""

    def __init__(self, position: int) -> None:
        self.position = position
        self._lines: set[str] = set()
        self._words: set[str] = set()

    def add(self, old: str, new: str) -> None:
        added = _lines(new) - _lines(old)
        self._lines |= added
        self._words |= _words("\n".join(added)) - _words(old)

    def stands_in_file(self, text: str) -> bool:
        return not (self._lines.isdisjoint(_lines(text)) and self._words.isdisjoint(_words(text)))

    def stands_in_output(self, text: str) -> bool:
        """Tools put numbers or names before the lines."""
        return self.stands_in_file(text) or any(line in text for line in self._lines)


def find_quotes(db: Store, sessions: list[str]) -> list[Quote]:
    """A file is followed through renames, and into the repository's other work trees."""
    forgotten = set(sessions)
    files: dict[str, _Written] = {}  # by each of their names
    quotes = []
    for change in _changes(db) if sessions else ():
        names = [name for name in (change.from_path, change.path, change.in_repository) if name]
        written = next((files[name] for name in names if name in files), None)
        if change.session in forgotten:
            written = written or _Written(change.position)
            written.add(*_texts(db, change.id))
        elif written and written.stands_in_file("\n".join(_texts(db, change.id))):
            quotes.append(Quote(change.record, change.session, change.path))
        if written:
            files |= dict.fromkeys(names, written)
    return [*quotes, *_in_outputs(db, sessions, files)]


def note_quotes(db: Store, quotes: list[Quote]) -> None:
    """A fork's hidden copy of such a call holds the same text."""
    db.execute(
        f"""INSERT OR IGNORE INTO quoting_call (key, session, at)
        SELECT key, session, coalesce(at, 0) FROM record WHERE id {among("?1")}
        UNION SELECT o.key, o.session, coalesce(o.at, 0) FROM record r CROSS JOIN record o ON {SAME}
            WHERE r.id {among("?1")} AND r.shared""",
        (listed(quote.record for quote in quotes),),
    )


def count_quotes(db: Store, new: Sequence[Quote] = ()) -> int:
    """How many calls are noted and not yet cleared, with those that are about to be noted."""
    noted = {record for (record,) in db.execute(f"SELECT r.id FROM {_NOTED} AND NOT r.hidden")}
    return len(noted | {quote.record for quote in new})


def clear_quotes(db: Store) -> int:
    """Delete the text of the noted calls, and return how many they were. Their paths and counts stay."""
    count, records = count_quotes(db), f"SELECT r.id FROM {_NOTED}"
    db.execute(
        f"UPDATE record SET text = NULL, input = NULL, output = NULL, unspaced = 0 WHERE id IN ({records})"
    )
    db.execute(
        f"""UPDATE touch SET diff = NULL, before_hash = NULL, after_hash = NULL, edits_hash = NULL
        WHERE record IN ({records})"""
    )
    for (source,) in db.execute(f"SELECT DISTINCT r.source FROM {_NOTED}").fetchall():
        restrict(db, source)
    db.execute(f"UPDATE revision SET value = random() WHERE session IN (SELECT session FROM {_NOTED})")
    db.execute("UPDATE quoting_call SET is_cleared = 1")
    exact.drop_unused(db)
    return count


def _changes(db: Store) -> Iterator[_Change]:
    sql = """SELECT t.id, t.record, v.session_id, t.path, t.from_path, v.repo_id || ':' || v.relative_path,
        t.position FROM touch t JOIN touches v USING (id) ORDER BY t.position, t.id"""
    return map(_Change._make, db.execute(sql))


def _texts(db: Store, touch: int) -> tuple[str, str]:
    """All that is stored of the file before the change, and after it."""
    (diff,) = db.execute("SELECT coalesce(diff, '') FROM touch WHERE id = ?", (touch,)).fetchone()
    old = [line[1:] for line in diff.split("\n") if line.startswith((" ", "-"))]
    new = [line[1:] for line in diff.split("\n") if line.startswith("+")]
    for known in exact.exact_texts(db, [touch]).values():
        old += [known.before or "", *(edit.old for edit in known.edits)]
        new += [known.after or "", *(edit.new for edit in known.edits)]
    return "\n".join(old), "\n".join(new)


def _in_outputs(db: Store, sessions: list[str], files: dict[str, _Written]) -> Iterator[Quote]:
    """The calls that name one of the files, or whose output does, and that show some of those lines."""
    if not files:
        return
    file_names = {path.rpartition("/")[2] for path in files}
    sql = f"""SELECT id, session, cwd, coalesce(text, ''), input, coalesce(output, '') FROM record
        WHERE input IS NOT NULL AND NOT hidden AND seq >= ? AND session NOT {among("?")}"""
    first = min(written.position for written in files.values())
    for record, session, cwd, summary, given, output in db.execute(sql, (first, listed(sessions))):
        words = {summary, *(word.partition(":")[0] for word in _PATH.findall(f"{given} {output}"))}
        for word in (word for word in words if word.rpartition("/")[2] in file_names):
            path = absolute(word, cwd) or word
            if path in files and files[path].stands_in_output(f"{given}\n{output}"):
                yield Quote(record, session, path)


def _lines(text: str) -> set[str]:
    """A brace or a blank line is nobody's text."""
    stripped = map(str.strip, text.split("\n"))
    return {line for line in stripped if len(line) >= _SHORTEST_LINE and any(map(str.isalnum, line))}


def _words(text: str) -> set[str]:
    return set(_TELLING_WORD.findall(text))
