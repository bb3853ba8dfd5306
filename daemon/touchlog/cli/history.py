"""The answer to `who`, and its table. Editors and scripts run it often, so this does not import click."""

import os
from typing import NamedTuple

from touchlog.cli.output import ORIGIN, Column, note_more, print_json, print_table
from touchlog.describe import (
    describe_lines,
    describe_op,
    describe_origin,
    describe_path,
    describe_prompt,
    turn_name,
)
from touchlog.model import Filters, Touch
from touchlog.queries.inputs import file_lines, here
from touchlog.queries.paging import DEFAULT_LIMIT
from touchlog.queries.touches import changes_to
from touchlog.store.connection import reading
from touchlog.text import local_time, short_path


class Question(NamedTuple):
    path: str
    filters: Filters
    as_json: bool


def plain_question(words: list[str]) -> Question | None:
    """Read one path, `--json` and `--limit N`. Anything else, every mistake included, is left to click."""
    paths, limit, as_json = [], DEFAULT_LIMIT, False
    rest = iter(words)
    for word in rest:
        if word == "--json":
            as_json = True
        elif word in ("--limit", "-n") and (number := next(rest, "")).isdecimal() and len(number) < 10:
            limit = int(number)
        elif word.startswith("-"):
            return None
        else:
            paths.append(word)
    return Question(paths[0], Filters(limit=limit or None), as_json) if len(paths) == 1 else None


def answer(path: str, filters: Filters, as_json: bool) -> None:
    target, span = file_lines(path)
    with reading() as db:
        if span:
            from touchlog.queries.blame import changes_behind

            touches, more = changes_behind(db, target, span, filters)
        else:
            touches, more = changes_to(db, target, filters)
        if not touches:
            from touchlog.cli.options import explain_empty, scan_advice

            advice = scan_advice(db) or ("" if os.path.lexists(target) else "Check the path.")
            nobody = f"No agent is known to have changed {short_path(target)}{' there' if span else ''}"
            explain_empty(db, filters, nobody, advice)
    if as_json:
        print_json(touches)
    elif touches:
        one_file = all(touch.path == target and not touch.from_path for touch in touches)
        print_touches(touches, None if one_file else here(), with_session=True)
    if more:
        note_more(len(touches))


def print_touches(touches: list[Touch], base: str | None, with_session: bool) -> None:
    """Without a `base` to make them relative to, the paths are left out."""
    columns = {
        Column("WHEN", "dim"): [local_time(touch.at) for touch in touches],
        Column("AGENT", "blue"): with_session and [touch.agent for touch in touches],
        ORIGIN: with_session and [describe_origin(touch) for touch in touches],
        Column("SESSION", "yellow"): with_session
        and [turn_name(touch.session_id, touch.prompt) for touch in touches],
        Column("CHANGE"): [f"{describe_op(touch)} {describe_lines(touch)}".strip() for touch in touches],
        Column("PATH", "bold", 1, cut_left=True): base and [describe_path(touch, base) for touch in touches],
        Column("PROMPT", None, 2): [describe_prompt(touch.prompt) for touch in touches],
    }
    shown = {column: cells for column, cells in columns.items() if isinstance(cells, list)}
    print_table(list(shown), list(zip(*shown.values(), strict=True)))
