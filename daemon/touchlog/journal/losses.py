"""Which versions destroyed uncommitted work, whoever's it was."""

import os
import re

from touchlog.history.versions import committed_gists, held_by_git
from touchlog.journal.evidence import Difference
from touchlog.lines.rewrites import gist
from touchlog.lines.strays import is_distinctive
from touchlog.lines.text import is_text
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.exact import exact_texts
from touchlog.store.journal.versions import Version, version_before, versions_during
from touchlog.store.reading.calls import calls_during
from touchlog.store.reading.changes import changes_near

_EDITORS_OWN = re.compile(r"~$|\.sw[a-p]$|^\.?#|^\d+$|\.(?:tmp|bak|orig|lock|log|pyc)\b|^sed\w{6}$")
_MOVED_WITHIN = 2000  # ms
_LATEST_CHANGES = 50


def lost_among(db: Store, checkout: Checkout, changes: list[tuple[Version, Difference]]) -> list[Version]:
    """Work that a stash, a commit or another name holds is not lost, nor a session's own scratch file."""
    at_risk = {v: change.before for v, change in changes if _takes_work(db, checkout, v, change)}
    held = held_by_git(checkout, filter(None, at_risk.values()))
    return [version for version, file in at_risk.items() if file not in held or version.cause == "discard"]


def _takes_work(db: Store, checkout: Checkout, version: Version, change: Difference) -> bool:
    last = version_before(db, checkout.root, version.name, version.at, version.id)
    if not last or not last.hash or version.cause in ("stash", "git") or not change.removed:
        return False
    if version.cause == "discard" or _EDITORS_OWN.search(os.path.basename(version.name)):
        return version.cause == "discard"
    around = versions_during(db, checkout.root, version.at - _MOVED_WITHIN, version.at + _MOVED_WITHIN)
    if any(other.hash == last.hash and other.name != version.name for other in around):
        return False
    running = {call.session_id for call in calls_during(db, version.at, version.at)}
    recorded = changes_near(db, [checkout.path(version.name)], _LATEST_CHANGES)
    own = [one for one in recorded if one.session_id in running]
    made = [one for one in own if one.op in ("create", "write")]
    if not change.after:
        return not made
    writes = exact_texts(db, (one.id for one in own if one.started_at <= version.at <= one.at)).values()
    is_overwritten = any(text.after is not None and not text.edits for text in writes)
    if not is_overwritten and not version.blob:
        return False
    committed = committed_gists(checkout, {version.name: version.at})[version.name]
    lost = [line for line in change.removed if is_text(line) and gist(line) not in committed]
    if not is_overwritten:
        return is_distinctive(lost)
    added = (line[1:] for one in own for line in (one.diff or "").split("\n") if line.startswith("+"))
    written = "".join(map(gist, added))  # a formatter may have broken them up since
    return all(one.diff for one in made) and any(gist(line) not in written for line in lost)
