"""Which versions destroyed uncommitted work, whoever's it was."""

import os
import re

from touchlog.history.versions import blob_id
from touchlog.journal.evidence import Difference
from touchlog.lines.diffs import is_whole
from touchlog.lines.rewrites import gist, gists_of
from touchlog.lines.strays import is_distinctive
from touchlog.lines.text import File, is_text
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version, version_before, versions_during
from touchlog.store.reading.calls import calls_during
from touchlog.store.reading.changes import changes_near

_EDITORS_OWN = re.compile(r"~$|\.sw[a-p]$|^\.?#|^\d+$|\.(?:tmp|bak|orig|lock|log|pyc)\b|^sed\w{6}$")
_MOVED_WITHIN = 2000  # ms
_LATEST_CHANGES = 50


def lost_among(db: Store, checkout: Checkout, changes: list[tuple[Version, Difference]]) -> list[Version]:
    """Work that a stash, a commit or another name holds is not lost, nor a session's own scratch file."""
    at_risk = [
        (version, change.before)
        for version, change in changes
        if change.before and _takes_work(db, checkout, version, change)
    ]
    if not at_risk:
        return []
    blobs = {blob_id(file.data, checkout.head or "0" * 40): version for version, file in at_risk}
    kept = git.blobs(checkout.root, blobs, 2**31).keys()
    safe = {version for blob, version in blobs.items() if blob in kept and version.cause != "discard"}
    return [version for version, _ in at_risk if version not in safe]


def _takes_work(db: Store, checkout: Checkout, version: Version, change: Difference) -> bool:
    last = version_before(db, checkout.root, version.name, version.at, version.id)
    if not last or not last.hash or version.cause in ("stash", "git") or not change.removed:
        return False
    if _EDITORS_OWN.search(os.path.basename(version.name)) and version.cause != "discard":
        return False
    if version.cause == "discard":
        return True
    around = versions_during(db, checkout.root, version.at - _MOVED_WITHIN, version.at + _MOVED_WITHIN)
    if any(other.hash == last.hash and other.name != version.name for other in around):
        return False
    running = {call.session_id for call in calls_during(db, version.at, version.at)}
    recorded = changes_near(db, [checkout.path(version.name)], _LATEST_CHANGES)
    if not change.after:
        return not any(one.op in ("create", "write") and one.session_id in running for one in recorded)
    is_overwritten = any(is_whole(one.diff) and one.started_at <= version.at <= one.at for one in recorded)
    lost = _uncommitted(checkout, version.name, change.removed) if is_overwritten or version.blob else []
    writers = {one.session_id for one in recorded if one.at < version.at}
    return is_distinctive(lost) if version.blob else bool(lost) and not (writers and writers <= running)


def _uncommitted(checkout: Checkout, name: str, lines: list[str]) -> list[str]:
    entry = git.entries_in(checkout.root, checkout.head, [name]).get(name) if checkout.head else None
    file = checkout.file(name, entry, File(name, "")) if entry and entry.is_file else None
    committed = gists_of(file)
    return [line for line in lines if is_text(line) and gist(line) and gist(line) not in committed]
