"""The answers to `who`, `files` and `sessions`. `quick.py` calls them too, so this does not import click."""

import os
from collections.abc import Iterable

from touchlog.cli.advice import explain_empty, scan_advice
from touchlog.cli.output import ORIGIN, Column, note, note_more, print_json, print_table
from touchlog.model import Filters, Session, Touch
from touchlog.queries.inputs import file_lines, here
from touchlog.queries.touches import change_ids_in, change_ids_to, count_subagents_changes, read_touches
from touchlog.store.opening import reading
from touchlog.text.describe import (
    describe_lines,
    describe_op,
    describe_origin,
    describe_path,
    describe_prompt,
    turn_name,
)
from touchlog.text.plain import SHORT_ID, counted, local_time, short_path


def who(path: str, filters: Filters, as_json: bool) -> None:
    target, span = file_lines(path)
    with reading() as db:
        if span:
            from touchlog.queries.blame import changes_behind

            behind, more = changes_behind(db, target, span, filters)
            ids = [touch.id for touch in behind]
        else:
            ids, more = change_ids_to(db, target, filters)
        found = read_touches(ids, db)
        if not ids:
            advice = scan_advice(db) or ("" if os.path.lexists(target) else "Check the path.")
            nobody = f"No agent is known to have changed {short_path(target)}{' there' if span else ''}"
            explain_empty(db, filters, nobody, advice)
    if as_json:
        print_json(found)
    elif ids:
        touches = [touch._replace(diff=None) for touch in found]
        one_file = all(touch.path == target and not touch.from_path for touch in touches)
        _print_touches(touches, None if one_file else here(), with_session=True)
    if more:
        note_more(len(ids))


def files(session: str, subagents: bool, filters: Filters, as_json: bool) -> None:
    from touchlog.queries.sessions import find_work

    with reading() as db:
        work = find_work(db, session)
        ids, more = change_ids_in(db, work, filters, subagents=subagents)
        found = read_touches(ids, db)
        if not ids:
            advice = f"`touchlog show {work.session.id[:SHORT_ID]}` shows what it did."
            advice += "" if filters.temporary else " `--all` includes temporary files."
            explain_empty(db, filters, f"This {'turn' if work.turn else 'session'} changed no files", advice)
        delegated = 0 if subagents else count_subagents_changes(db, work, filters)
    if as_json:
        print_json(found)
    elif ids:
        _print_touches(found, work.session.cwd or "/", with_session=subagents)
    if delegated:
        note(f"Its subagents made {counted(delegated, 'change')} more; add `--subagents`.")
    if more:
        note_more(len(ids))


def sessions(filters: Filters, as_json: bool) -> None:
    from touchlog.queries.sessions import list_sessions

    with reading() as db:
        found, more = list_sessions(db, filters)
        if not found:
            explain_empty(db, filters, "No sessions", "Run `touchlog scan`.")
    if as_json:
        print_json(found)
    elif found:
        print_sessions(found)
    if more:
        note_more(len(found))


def print_sessions(found: list[Session]) -> None:
    def row(one: Session) -> list[str]:
        names = [one.id[:SHORT_ID], one.agent, describe_origin(one)]
        title = ("↳ " if one.parent_id else "") + (one.title or "")
        return [*names, local_time(one.updated_at), short_path(one.cwd), title]

    columns = [Column("SESSION", "yellow"), Column("AGENT", "blue"), ORIGIN, Column("LAST ACTIVE", "dim")]
    columns += [Column("FOLDER", None, 3, cut_left=True), Column("TITLE", None, 1)]
    print_table(columns, [row(one) for one in found])


def _print_touches(touches: Iterable[Touch], base: str | None, with_session: bool) -> None:
    """Without a `base` to make them relative to, the paths are left out."""

    def row(touch: Touch) -> list[str]:
        session = [touch.agent, describe_origin(touch), turn_name(touch.session_id, touch.prompt)]
        return [
            local_time(touch.at),
            *(session if with_session else []),
            f"{describe_op(touch)} {describe_lines(touch)}".strip(),
            *([describe_path(touch, base)] if base else []),
            describe_prompt(touch.prompt),
        ]

    columns = [
        Column("WHEN", "dim"),
        *([Column("AGENT", "blue"), ORIGIN, Column("SESSION", "yellow")] if with_session else []),
        Column("CHANGE"),
        *([Column("PATH", "bold", 1, cut_left=True)] if base else []),
        Column("PROMPT", None, 2),
    ]
    print_table(columns, [row(touch) for touch in touches])
