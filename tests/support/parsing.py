"""Run an adapter's parser on one source, without a store."""

import sqlite3
from contextlib import closing
from pathlib import Path

from touchlog_adapters import DatabaseParser, LineParser, Registry
from touchlog_adapters.events import ToolResult


def events_of(agent, path, kind=object):
    adapter, path = Registry().get(agent), Path(path)
    parser = adapter.parser_for(str(path))(adapter, path)
    if isinstance(parser, LineParser):
        for line in path.read_bytes().splitlines(keepends=True):
            parser.feed(line)
    elif isinstance(parser, DatabaseParser):
        with closing(sqlite3.connect(path)) as db:
            list(parser.read(db))
    else:
        parser.read(path.read_bytes())
    assert not parser.tally.skipped, parser.tally.skip_reason
    return [event for event in parser.events if isinstance(event, kind)]


def exact_texts(agent, path):
    """The exact text of each touch, by the last result of each call."""
    results = {result.key: result for result in events_of(agent, path, ToolResult)}
    return [touch.exact for result in results.values() for touch in result.touches]
