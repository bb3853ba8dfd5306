"""Deny a call once. What each session has been told is kept in memory, and lost when the daemon stops."""

import os
import threading
import time
from collections.abc import Hashable
from typing import NamedTuple

from touchlog.guard.threats import Harm, Target, Threat, targets_of, threats_to
from touchlog.queries.check import live_rivals, touched_by
from touchlog.store.connection import Store
from touchlog.store.reading.sessions import sessions_known_as
from touchlog.text.plain import storable
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.hooks import HookEvent

_MAX_REMEMBERED = 20_000
_RETRY_WITHIN = 600  # seconds


class Caller(NamedTuple):
    """One model's context. A subagent has not heard what its parent was told."""

    session: str
    subagent: str | None


class Finding(NamedTuple):
    caller: Caller
    targets: list[Target]
    threats: list[Threat]
    is_session_known: bool
    unexamined: int = 0
    edit: Hashable = None
    """For a call that only edits files: the caller, those files, and the rivals' changes to them."""

    @property
    def call(self) -> Hashable:
        """A retry may be worded otherwise, but does the same to the same files."""
        return self.caller, hash(frozenset((one.path, one.harm, one.scope) for one in self.targets))


class Verdicts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._told: dict[Hashable, None] = {}
        self._retries: dict[Hashable, float] = {}
        """Until when each denied call may be repeated without a look."""

    def examine(self, db: Store, event: HookEvent, window_minutes: int) -> Finding:
        """Some editors run the hooks of other agents, so the session's id is looked for under every agent."""
        own = sessions_known_as(db, storable(event.session))
        if own and not event.cwd:
            event = event._replace(cwd=own[0].cwd)
        targets = targets_of(event.effects(), event.cwd)
        finding = Finding(Caller(event.session, event.subagent), targets, [], bool(own))
        if not targets or time.monotonic() < self._retries.get(finding.call, 0):
            return finding
        if not (rivals := live_rivals(db, [session.id for session in own], window_minutes)):
            return finding
        touched = touched_by(db, rivals, {target.path for target in targets})
        if all(target.harm is Harm.EDIT and not os.path.isdir(target.path) for target in targets):
            finding = finding._replace(edit=(finding.caller, hash((touched.asked, touched.touch_ids))))
        if finding.edit in self._told:  # git could tell nothing new, so a run of edits does not wait for it
            return finding
        threats = threats_to(db, touched, targets)
        return finding._replace(threats=threats.found, unexamined=threats.unexamined)

    def denies(self, finding: Finding) -> bool:
        """The retry of a denied call passes even if the owner has done more in the meantime."""
        facts: list[Hashable] = [(finding.caller, _fact(threat)) for threat in finding.threats]
        with self._lock:
            is_denied = any(fact not in self._told for fact in facts)
            self._retries.pop(finding.call, None)
            if is_denied:
                keep_recent(self._retries, finding.call, time.monotonic() + _RETRY_WITHIN, _MAX_REMEMBERED)
            if facts and finding.edit:
                facts.append(finding.edit)
            for fact in facts:
                keep_recent(self._told, fact, None, _MAX_REMEMBERED)
        return is_denied


def _fact(threat: Threat) -> Hashable:
    """Two agents may take turns to edit one file, so there only a new turn of the owner is news. Before
    anything worse, each new change is.
    """
    file, owner = threat.claim.file, threat.claim.owner
    work = owner.prompt.seq if threat.harm is Harm.EDIT else max(owner.touch_ids, default=0)
    return file.path, owner.session.id, threat.harm, work
