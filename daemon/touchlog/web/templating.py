"""The Jinja environment, and the filters that templates use."""

import functools
import os
import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from touchlog import __version__
from touchlog.text import plain as text
from touchlog.text.describe import (
    compact,
    describe_cost,
    describe_loss,
    describe_meeting,
    describe_pricing,
    describe_prompt,
    doubt,
    group_label,
    turn_name,
)
from touchlog.web import prose
from touchlog.web.diffview import read_diff

STATIC = Path(__file__).with_name("static")


def render(template: str, **values: Any) -> str:
    return "".join(render_parts(template, **values))


def render_parts(template: str, **values: Any) -> Iterator[str]:
    return _environment().get_template(template).generate({"standalone": False} | values)


def brief_time(iso: str) -> str:
    """The time of day, with as much of the date as tells it from today."""
    moment, now = datetime.fromisoformat(iso).astimezone(), datetime.now()
    if moment.date() == now.date():
        return f"{moment:%H:%M:%S}"
    year = "" if moment.year == now.year else f" {moment.year},"
    return f"{moment:%b} {moment.day},{year} {moment:%H:%M}"


def session_url(session: str, seq: int | None = None, **more: object) -> str:
    query = _query({"at": seq} | more)
    return f"/sessions/{quote(session, safe='')}{query}" + ("" if seq is None else f"#s{seq}")


def changes_url(session: str, turn: int | None = None, touch: int | None = None, **more: object) -> str:
    """With a `touch`, it leads to that one's file."""
    work = session_url(session) + (f":{turn}" if turn else "")
    return f"{work}/changes{_query({'file': touch} | more)}"


def file_url(
    path: str, session: str | None = None, view: str = "file", line: object = None, **more: object
) -> str:
    """The `session` that recorded the path tells which project's file is meant."""
    query = _query(more | {"of": session, "line": line, "path": path})
    return f"/{view}{query}" + (f"#L{line}" if line else "")


def _query(values: dict[str, object]) -> str:
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return f"?{urlencode(given, safe='/', quote_via=quote)}" if given else ""


def _printable(value: object) -> object:
    """Every value passes here before it is escaped, so that none can reorder the text around it."""
    if value is None:
        return ""
    return text.safe_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        ago=text.ago,
        basename=os.path.basename,
        brief_time=brief_time,
        command_line=shlex.join,
        compact=compact,
        counted=text.counted,
        describe_loss=describe_loss,
        describe_meeting=describe_meeting,
        describe_prompt=describe_prompt,
        cost=describe_cost,
        pricing=describe_pricing,
        group_label=group_label,
        highlight_lines=prose.highlight_lines,
        marked=prose.marked,
        doubt=doubt,
        gist=prose.gist,
        highlight=prose.highlight,
        iso_time=text.iso_time,
        local_time=text.local_time,
        markdown=prose.markdown,
        read_diff=read_diff,
        short_path=text.short_path,
        shorten=text.shorten,
        with_code=prose.with_code,
    )
    environment.tests.update(doubtful=doubt)
    environment.globals.update(
        changes_url=changes_url,
        turn_name=turn_name,
        file_url=file_url,
        session_url=session_url,
        version=__version__,
    )
    return environment
