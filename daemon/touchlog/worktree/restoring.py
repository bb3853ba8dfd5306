"""Put files back as the journal saw them at some time. Files that are newer than that stay."""

import stat
from collections import defaultdict
from collections.abc import Sequence

from touchlog.history.versions import changes_since, entries_at, kept_file
from touchlog.history.work import FileEdit
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version, has_open_watches, versions_at, watches_of
from touchlog.worktree.plans import Plan, Refusal, clashes

_STILL_WATCHED = 70_000  # ms; the daemon notes only now and then that a watch goes on


def plan_restore(db: Store, checkout: Checkout, names: Sequence[str], moment: int) -> Plan:
    """A file is removed only if it is named itself, and the journal saw that it was gone then."""
    by_name: dict[str, list[Version]] = defaultdict(list)
    for version in versions_at(db, checkout.root, names):
        by_name[version.name].append(version)
    begun = [one for one in watches_of(db, checkout.root) if one.since <= moment]
    watches = [one for one in begun if one.since < one.until]
    began = watches[-1].since if watches else 0
    goes_on = bool(begun) and not begun[-1].fault and has_open_watches(db)
    is_watched = bool(watches) and moment <= watches[-1].until + (_STILL_WATCHED if goes_on else 0)
    plan = Plan(checkout.root)
    status = checkout.status_of(names)
    changed = {name for name, code in status.items() if code != "??"}
    changed.update(
        [file.name for file in changes_since(checkout, names, moment) if file.old] if is_watched else ()
    )
    committed = entries_at(checkout, dict.fromkeys(by_name.keys() | changed, moment))
    for name in sorted(by_name.keys() | changed):
        earlier = [
            one for one in by_name[name] if one.at <= moment and (one.cause != "index" or one.at == moment)
        ]
        last = earlier[-1] if earlier and earlier[-1].at >= began else None
        try:
            now = checkout.on_disk(name)
            then = kept_file(db, checkout, last) if last else None
            if not last and name in committed:
                then = checkout.file(name, committed[name], now)
        except UnusableFileError as error:
            plan.left_out.append(Refusal(name, error.cause))
            continue
        first = next((one for one in by_name[name] if one.at > moment), None)
        is_known = is_watched or (first and first.follows) or (last and last.at == moment)
        if last and now != then and not is_known:
            plan.outdated.add(name)
        if not last and now and then and not is_known:
            if now != then:
                plan.left_out.append(Refusal(name, "the journal has no version of it from then"))
        elif then or (last and name in names):
            if now != then:
                plan.edits.append(FileEdit(now, then))
            if last and not last.blob and stat.S_ISREG(last.mode):
                plan.permissions[name] = stat.S_IMODE(last.mode)
    plan.refuse(list(clashes(checkout, plan, checks_filters=False)))
    return plan
