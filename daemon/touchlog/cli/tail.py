"""`touchlog tail`: a line for each thing that happens, and each turn's prompt before its first change."""

import os

import click

from touchlog.cli.output import ORIGIN, note, paint, print_json
from touchlog.errors import TouchlogError
from touchlog.model import Conflict, Destroyed, Filters, Json, Prompt, Touch
from touchlog.queries.inputs import here
from touchlog.queries.paging import DEFAULT_LIMIT
from touchlog.queries.touches import latest_changes
from touchlog.service import client
from touchlog.store.opening import reading
from touchlog.store.reading.selection import sessions_matching
from touchlog.store.reading.touches import last_touch_id, touches_after
from touchlog.text import describe
from touchlog.text.plain import SHORT_ID, counted, local_time, safe, short_path, shorten
from touchlog_adapters.nesting import is_under

_OP_COLOURS = {"create": "green", "delete": "red", "rename": "magenta"}
_MAX_PROMPT = 80


def follow(filters: Filters, as_json: bool) -> None:
    with reading() as db:
        last = last_touch_id(db)
        earlier = latest_changes(db, filters).items[::-1] if filters.limit or filters.since else []
    is_following, prompts = False, set[Prompt]()
    for event in client.subscribe():
        if event["event"] == "subscribed" and is_following:
            note("This command fell behind. The changes follow; `touchlog conflicts` lists any conflicts.")
        elif event["event"] == "subscribed":
            is_following = True
            note("Following changes; Ctrl-C stops.")
            _print_touches(earlier, prompts, as_json)
        elif event["event"] in _PRINTERS and _passes(event, filters):
            if as_json:
                print_json(event, compact=True)
            else:
                _PRINTERS[event["event"]](event)
        # Events only wake it. Read from the store, touches are filtered as in any list, and none is missed.
        if event["event"] in ("subscribed", "caught_up", "pulled") or (
            event["event"] == "touch" and event["id"] > last
        ):
            with reading() as db:
                touches = touches_after(db, last, filters._replace(limit=None))
                last = last_touch_id(db)
            if event["event"] in ("caught_up", "pulled") and len(touches) > DEFAULT_LIMIT:
                note(f"Caught up on {counted(len(touches), 'earlier change')}.")
            else:
                _print_touches(touches, prompts, as_json)
    raise TouchlogError("the daemon stopped", "start it again with `touchlog run`")


def _passes(event: Json, filters: Filters) -> bool:
    """What no session did, such as a `restore`, has only its work tree to go by."""
    sessions = [party["id"] for party in event["sessions"]] if "sessions" in event else [event["session_id"]]
    if all(sessions):
        with reading() as db:
            return bool(sessions_matching(db, sessions, filters))
    root, repo = event["root"], filters.repo or "/"
    is_inside = repo in ("/", os.path.basename(root)) or is_under(root, repo) or is_under(repo, root)
    return is_inside and not (filters.agent or filters.user or filters.machine)


def _print_touches(touches: list[Touch], prompts: set[Prompt], as_json: bool) -> None:
    """`prompts` are those that have been shown."""
    for touch in touches:
        if as_json:
            print_json({"event": "touch"} | touch.json_fields(), compact=True)
            continue
        # A subagent's work is a part of its parent's turn, and commands know it by that name.
        who = touch.agent, describe.turn_name(touch.prompt.session_id or touch.session_id, touch.prompt)
        if touch.prompt.text and touch.prompt not in prompts:
            prompts.add(touch.prompt)
            asked = shorten(safe(describe.describe_prompt(touch.prompt)), _MAX_PROMPT)
            _print_row(touch.at, *who, paint("prompt", "cyan"), paint(asked, "cyan"))
        _print_row(
            touch.at,
            *who,
            paint(safe(describe.describe_op(touch)).ljust(6), _OP_COLOURS.get(touch.op)),
            paint(safe(describe.describe_path(touch, here())), "bold"),
            paint(describe.describe_lines(touch), "dim"),
            paint(safe(describe.describe_origin(touch)), ORIGIN.colour),
        )


def _print_act(event: Json) -> None:
    work = (event["session_id"] or "")[:SHORT_ID] + (f":{event['turn']}" if event["turn"] else "")
    files = f"{counted(event['files'], 'file')} in {short_path(event['root'])}"
    _print_row(event["at"], "touchlog", work, paint(event["kind"].ljust(6), "magenta"), safe(files))


def _print_destroyed(event: Json) -> None:
    destroyed = Destroyed._make(event[name] for name in Destroyed._fields)
    _print_alarm(destroyed.at, describe.describe_destroyed(destroyed, here()), "red")


def _print_conflict(event: Json) -> None:
    conflict = Conflict.from_json(event)
    colour = "yellow" if conflict.is_coming or conflict.overlaps is False else "red"
    _print_alarm(conflict.at, describe.describe_conflict(conflict, here()), colour)


def _print_row(at: str | None, agent: str, work: str, *rest: str) -> None:
    who = paint(safe(agent).ljust(11), "blue"), paint(work.ljust(SHORT_ID + 3), "yellow")
    click.echo("  ".join([_time(at), *who, *rest]).rstrip())


def _print_alarm(at: str | None, text: str, colour: str) -> None:
    click.echo(f"{_time(at)}  {paint(safe(text), colour)}")


def _time(at: str | None) -> str:
    return paint(local_time(at, seconds=True), "dim")


_PRINTERS = {"act": _print_act, "conflict": _print_conflict, "destroyed": _print_destroyed}
