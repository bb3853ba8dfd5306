"""Renames that no record shows: a file is gone, and a new one holds what agents wrote in it."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from touchlog.history.folders import Folders
from touchlog.history.names import follow_records, recorded_steps
from touchlog.history.renames import Rename
from touchlog.history.steps import Recorded, rename_by_nobody
from touchlog.history.versions import changes_since, committed_at, committed_gists, version_file
from touchlog.lines.diffs import gists_in, is_whole
from touchlog.lines.rewrites import gists_of
from touchlog.lines.strays import is_most
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version, versions_at

_MAX_CANDIDATES = 50
_MAX_ARRIVALS = 500


def renames_by_hand(
    db: Store, checkout: Checkout, folders: Folders, names: Collection[str], steps: list[Recorded]
) -> list[Recorded]:
    """Those from or to any of these files, whose recorded `steps` are given."""
    histories = _by_last_name(steps)
    made = {name for name, own in histories.items() if any(step.op in ("create", "rename") for step in own)}
    arrived = [name for name in names if name not in made and os.path.isfile(checkout.path(name))]
    gone = _gone(checkout, histories)
    if asked := [name for name in gone if name in names]:
        arrived += _arrivals(checkout, min(gone[name][0].change.started_at for name in asked))
    if any(name in names for name in arrived):
        missing = [name for name in folders.recorded_names() if not os.path.lexists(checkout.path(name))]
        basenames = set(map(os.path.basename, arrived))
        missing.sort(key=lambda name: (os.path.basename(name) not in basenames, -_nearness(name, arrived[0])))
        gone |= _gone(checkout, _by_last_name(recorded_steps(db, folders, set(missing[:_MAX_CANDIDATES]))))
    texts = dict(_texts(db, checkout, set(arrived) - made)) if gone else {}
    found = []
    gone = {old: [step for step in own if not step.is_elsewhere] or own for old, own in gone.items() if texts}
    committed = committed_gists(checkout, {old: own[-1].change.started_at for old, own in gone.items()})
    for old, history in sorted(gone.items(), key=lambda item: item[1][-1].order, reverse=True):
        written, at = _written(history), history[-1].change.started_at
        if seen := _until_it_left(db, checkout, history[-1]):
            whole = gists_of(version_file(db, checkout, seen[-1]))
            written &= whole
        else:
            whole = written | committed[old]
        new = max(texts, key=lambda name: _size(whole & texts[name]))
        is_back = any(step.from_name == new for step in history)
        is_match = (old in names or new in names) and _is_same_text(written, whole, texts[new])
        if is_match and not is_back and not committed_at(checkout, new, at):
            found.append(_rename(db, checkout, folders, history[-1], new))
            del texts[new]
        if not texts:
            break
    return found


def renames_by_git(steps: list[Recorded], renames: Iterable[Rename]) -> list[Recorded]:
    """Those of git's renames that concern recorded files, and that no record shows."""
    found: list[Recorded] = []
    for old, new, position in renames:
        for step in reversed(steps):  # the records may show the last part of its way
            new = step.from_name if step.from_name and step.name == new != old else new
        earlier = [step for step in (*steps, *found) if step.name == old]
        earlier = [step for step in earlier if step.change.started_at * 1000 <= position]
        last = max(earlier, key=lambda step: step.order, default=None)
        if last and last.op != "delete" and new != old:
            found.append(rename_by_nobody(last, old, new, last.change.position + 1000))
    return found


def _gone(checkout: Checkout, histories: dict[str, list[Recorded]]) -> dict[str, list[Recorded]]:
    """The steps of each file that is missing, although no record removes it."""
    return {name: own for name, own in histories.items() if not os.path.lexists(checkout.path(name))}


def _by_last_name(steps: list[Recorded]) -> dict[str, list[Recorded]]:
    files = follow_records([step._replace(is_elsewhere=False) for step in steps])
    histories = ([step for step in file.steps if isinstance(step, Recorded)] for file in files)
    elsewhere = {step.change.id for step in steps if step.is_elsewhere}
    return {
        own[-1].name: [step._replace(is_elsewhere=step.change.id in elsewhere) for step in own]
        for own in histories
        if own and own[-1].op != "delete"
    }


def _arrivals(checkout: Checkout, since: int) -> list[str]:
    """The files that are new since then, committed or not."""
    found = [name for name, code in checkout.status.items() if code == "??" or "A" in code]
    found += [file.name for file in changes_since(checkout, (), since) if not file.old]
    return found[:_MAX_ARRIVALS]


def _texts(db: Store, checkout: Checkout, names: set[str]) -> Iterator[tuple[str, set[str]]]:
    """What each file held when the journal first saw it, or else what it holds now."""
    first = {one.name: one for one in reversed(versions_at(db, checkout.root, names)) if _is_on_disk(one)}
    for name in sorted(names):
        with suppress(UnusableFileError):
            earliest = version_file(db, checkout, first[name]) if name in first else None
            file = earliest or checkout.on_disk(name)
            if file and not file.is_binary:
                yield name, gists_of(file)


def _written(history: list[Recorded]) -> set[str]:
    """What agents wrote and did not remove again."""
    written: set[str] = set()
    for change in (step.change for step in history):
        written = set() if is_whole(change.diff) else written - gists_in(change.diff, "-")
        written |= gists_in(change.diff, "+")
    return written


def _until_it_left(db: Store, checkout: Checkout, last: Recorded) -> list[Version]:
    """The versions under the name of the last record. A stash may bring that name back for a while."""
    seen = versions_at(db, checkout.root, [last.name])
    left = min((one.at for one in seen if not one.mode and one.at > last.change.at), default=math.inf)
    return [one for one in seen if one.at < left and _is_on_disk(one)]


def _is_on_disk(version: Version) -> bool:
    return bool(version.mode) and version.cause != "index" and not version.gap


def _is_same_text(written: set[str], whole: set[str], text: set[str]) -> bool:
    """Unrelated files share imports and other boilerplate, so a small match must be most of both."""
    shared = _size(whole & text)
    is_nearly_all = shared > 0.9 * max(_size(whole), _size(text)) and bool(whole - written)
    if written and not is_nearly_all and not is_most(_size(written & text), _size(written)):
        return False
    return shared * 2 > _size(whole) and (is_most(shared, shared * 3 // 2) or shared * 2 > _size(text))


def _rename(db: Store, checkout: Checkout, folders: Folders, last: Recorded, new: str) -> Recorded:
    """It came after all that is known under the old name, and just before the first sign of the new one."""
    seen = versions_at(db, checkout.root, [last.name, new])
    since = max([last.change.position // 1000, *(one.at for one in _until_it_left(db, checkout, last))])
    signs = [
        os.lstat(checkout.path(new)).st_ctime_ns // 10**6,
        *(version.at for version in seen if version.at > since),
        *(step.change.started_at for step in recorded_steps(db, folders, {new})),
    ]
    return rename_by_nobody(last, last.name, new, max(since + 1, min(signs) - 1) * 1000)


def _size(gists: set[str]) -> int:
    return sum(map(len, gists))


def _nearness(name: str, other: str) -> int:
    return len(os.path.commonpath([name, other])) + 100 * name.endswith(os.path.splitext(other)[1])
