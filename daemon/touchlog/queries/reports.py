"""What the agents did in some time, or for some commits, and what it cost."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from touchlog.errors import InputError
from touchlog.model import Filters, Json, Page
from touchlog.queries.ledger import LedgerEntry, configured_prices, entries_in, summed_by
from touchlog.queries.paging import sliced
from touchlog.queries.projects import projects
from touchlog.queries.sums import Sums, total_of
from touchlog.store.connection import Store
from touchlog.store.reading.sessions import titles_of

if TYPE_CHECKING:
    from touchlog.queries.range_report import RangeWork

GROUPINGS = ("day", "repo", "branch", "agent", "model", "session", "user", "machine")


class Group(NamedTuple):
    names: dict[str, str | None]
    """What its entries have in common. The first is the one that the report is grouped by."""
    sums: Sums

    def json_fields(self) -> Json:
        return {**self.names, **self.sums.json_fields()}


class Report(NamedTuple):
    by: str
    groups: Page[Group]
    total: Sums
    """Of all groups, also those beyond the page."""
    entries: list[LedgerEntry]
    work: "RangeWork | None" = None


def report_on(db: Store, revisions: str | None, by: str | None, filters: Filters) -> Report:
    """On all work within the filters, or on that behind some commits. `limit` counts groups."""
    if not revisions:
        return grouped(db, entries_in(db, filters, prices=configured_prices()), by or "day", filters)
    from touchlog.queries.range_report import work_behind

    work = work_behind(db, revisions, filters)
    return grouped(db, work.entries, by or "session", filters)._replace(work=work)


def grouped(db: Store, entries: list[LedgerEntry], by: str, filters: Filters) -> Report:
    """Days come with the latest first, and other groups with the dearest first. `filters` choose the page."""
    if by not in GROUPINGS:
        raise InputError(f"a report cannot be grouped by {by!r}", f"use one of: {', '.join(GROUPINGS)}")
    groups = _groups(db, entries, by)
    groups.sort(key=lambda group: [name or "" for name in group.names.values()], reverse=by == "day")
    if by != "day":
        groups.sort(key=lambda group: (-(group.sums.cost or 0), -group.sums.prompts))
    page = sliced(filters, groups)
    for group in page.items:
        group.sums.count_files()  # before the total does, which then need not count them again
    return Report(by, page, total_of(group.sums for group in groups), entries)


def _groups(db: Store, entries: list[LedgerEntry], by: str) -> list[Group]:
    simple: dict[str, Callable[[LedgerEntry], str | None]] = {
        "day": lambda entry: entry.day,
        "agent": lambda entry: entry.session.agent,
        "model": lambda entry: entry.tally.model or entry.session.model,
        "user": lambda entry: entry.session.user,
        "machine": lambda entry: entry.session.machine,
    }
    if by in simple:
        return [Group({by: name}, sums) for name, sums in summed_by(entries, simple[by]).items()]
    known = projects(db)

    def repo(key: str | None) -> dict[str, str | None]:
        project = known.get(key or "")
        return {"repo": project.name if project else None, "repo_id": project.repo_id if project else None}

    if by == "repo":
        found = summed_by(entries, lambda entry: entry.main.project)
        folders = {key: known[key].folder for key in found if key in known}
        return [Group(repo(key) | {"folder": folders.get(key or "")}, sums) for key, sums in found.items()]
    if by == "branch":
        branches = summed_by(entries, lambda entry: (entry.branch, entry.main.project))
        return [Group({"branch": branch} | repo(key), sums) for (branch, key), sums in branches.items()]
    sessions = summed_by(entries, lambda entry: entry.main)
    titles = titles_of(db, (main.id for main in sessions))
    return [
        Group({"session": main.id, "agent": main.agent, "title": titles[main.id]} | repo(main.project), sums)
        for main, sums in sessions.items()
    ]
