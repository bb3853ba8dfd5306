"""Read one source: reader, parser, events, rows. This runs in the daemon or in a worker."""

import os
import sqlite3
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import zstandard
from msgspec import Struct

from touchlog.ingest.catalog import Catalog, Kind
from touchlog.ingest.readers import Reader, reader_for
from touchlog.ingest.stat import Stat, stat_source
from touchlog.store.writing.batch import Batch, Cursor, session_rows
from touchlog.trees import Tree, find_tree
from touchlog_adapters import UnsupportedFormatError
from touchlog_adapters.events import Event, SessionFacts
from touchlog_adapters.parser import Parser

_SILENT_RECORDS_FROM_THE_START = 25
_SILENT_RECORDS_AFTER_OUTPUT = 500


class Job(Struct):
    path: str
    kind: Kind
    stat: Stat
    """As it was when the change was noticed."""
    unread: int
    """At most this many bytes were left to read then."""
    cursor: Cursor | None = None
    retry: bool = False
    """Something was amiss last time, and it may be cured now."""


def read(job: Job, catalog: Catalog, stretch: int) -> Generator[Batch, None, None]:
    """Yield a batch for about every `stretch` bytes. The last is marked; nothing is raised."""
    try:
        yield from _read(job, catalog, stretch)
    except Exception as error:
        yield Batch(job.path, job.kind.agent, job.kind.parser, fault=_explain(error, job))


def _read(job: Job, catalog: Catalog, stretch: int) -> Generator[Batch, None, None]:
    agent, parser_type = job.kind.agent, catalog.parser(job.kind)
    # Taken first: whatever is written during the read then shows as a change.
    stat = stat_source(job.path, job.kind.is_database)
    recipe = catalog.recipe(agent)
    saved = job.cursor if job.cursor and job.cursor.recipe == recipe else None

    def new_parser() -> Parser[Any]:
        return parser_type(catalog.registry.get(agent), Path(job.path), stat.modified_at)

    with closing(reader_for(parser_type)(job.path, saved.position if saved else None)) as reader:
        parser = new_parser()
        from_start = not (saved and _resume(reader, parser, saved, job.retry))
        if from_start:
            reader.restart()
            parser = new_parser()
        offset, skipped = reader.position.offset, parser.tally.skipped

        def batch(last: bool) -> Batch:
            nonlocal offset, skipped, from_start
            events, parser.events, tally = parser.events, [], parser.tally
            trees = _locate(events)
            enough = _SILENT_RECORDS_AFTER_OUTPUT if tally.records else _SILENT_RECORDS_FROM_THE_START
            result = Batch(
                job.path,
                agent,
                job.kind.parser,
                last=last,
                from_start=from_start,
                cursor=Cursor(recipe, msgspec.json.encode(reader.position), *parser.save()),
                signature=stat.signature if last else 0,
                is_transcript=parser.is_transcript,
                rank=parser.rank,
                size=stat.size,
                unread=reader.unread,
                consumed=reader.position.offset - offset,
                yields_nothing=parser.is_transcript and tally.records_since_output >= enough,
                skipped=tally.skipped,
                newly_skipped=max(0, tally.skipped - skipped),
                skip_reason=tally.skip_reason if tally.skipped else None,
                unknown=dict(tally.unknown),
                awaited=list(tally.awaited),
                fault=tally.fault,
                sessions=session_rows(agent, parser.rank, events, catalog.policy),
                trees=trees,
            )
            offset, skipped, from_start = reader.position.offset, tally.skipped, False
            return result

        for _ in reader.read(parser, stretch):
            yield batch(last=False)
        final = batch(last=True)
    yield final


def _resume(reader: Reader, parser: Parser[Any], saved: Cursor, retry: bool) -> bool:
    if not reader.resumes():
        return False
    try:
        parser.restore(saved.state, saved.unfinished)
    except (ValueError, RecursionError):
        return False  # the state's shape changed; reading again is always safe
    cured = (retry and parser.tally.fault) or any(map(has_arrived, parser.tally.awaited))
    return not cured


def has_arrived(side_file: str) -> bool:
    try:
        return os.path.isfile(side_file) and os.path.getsize(side_file) > 0
    except OSError:
        return False


def _locate(events: list[Event]) -> list[Tree]:
    """Note each working folder's repository now, while it still exists."""
    trees: dict[str, Tree | None] = {}
    for event in events:
        if type(event) is SessionFacts and isinstance(event.cwd, str):
            if event.cwd not in trees:
                trees[event.cwd] = find_tree(event.cwd)
            if (tree := trees[event.cwd]) and tree.git_dir:
                event.repo = tree.repo
    return list({tree for tree in trees.values() if tree})


def _explain(error: Exception, job: Job) -> str:
    """Only messages that cannot quote a transcript are passed on."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    if isinstance(error, UnsupportedFormatError | sqlite3.Error | zstandard.ZstdError):
        return str(error)
    return f"the {job.kind.agent} adapter raised {type(error).__name__}"
