"""Deny a call once. What each session has been told is kept in memory, and lost when the daemon stops."""

import os
import threading
from collections.abc import Hashable
from typing import NamedTuple

from touchlog.guard.threats import Harm, Target, Threat, targets_of, threats_to
from touchlog.queries.check import claims_in, live_rivals, touched_by
from touchlog.store.connection import Store
from touchlog.store.sessions import sessions_known_as
from touchlog.text import storable
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.hooks import HookEvent

_MAX_REMEMBERED = 20_000


class Listener(NamedTuple):
    """One model's context. A subagent has not heard what its parent was told."""

    session: str
    subagent: str | None


class Finding(NamedTuple):
    listener: Listener
    targets: list[Target]
    threats: list[Threat]
    is_session_known: bool
    edit: Hashable = None
    """For a call that only edits files: the listener, those files, and the rivals' changes to them."""


class Verdicts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._told: dict[Hashable, None] = {}
        self._retries: dict[Hashable, None] = {}

    def examine(self, db: Store, event: HookEvent, window_minutes: int) -> Finding:
        """Some editors run the hooks of other agents, so the session's id is looked for under every agent."""
        own = sessions_known_as(db, storable(event.session))
        if own and not event.cwd:
            event = event._replace(cwd=own[0].cwd)
        targets = targets_of(event.effects(), event.cwd)
        finding = Finding(Listener(event.session, event.subagent), targets, [], bool(own))
        if not targets or not (rivals := live_rivals(db, [session.id for session in own], window_minutes)):
            return finding
        touched = touched_by(db, rivals, {target.path for target in targets})
        if all(target.harm is Harm.EDIT and not os.path.isdir(target.path) for target in targets):
            finding = finding._replace(edit=(finding.listener, hash((touched.asked, touched.touch_ids))))
        if finding.edit in self._told:  # git could tell nothing new, so a run of edits does not wait for it
            return finding
        return finding._replace(threats=threats_to(claims_in(db, touched), targets))

    def denies(self, finding: Finding) -> bool:
        """The retry of a denied call passes even if the owner has done more in the meantime."""
        call = (finding.listener, hash(frozenset((target.path, target.harm) for target in finding.targets)))
        facts: list[Hashable] = [(finding.listener, _fact(threat)) for threat in finding.threats]
        with self._lock:
            is_retry = call in self._retries
            is_denied = not is_retry and any(fact not in self._told for fact in facts)
            self._retries.pop(call, None)
            if is_denied:
                keep_recent(self._retries, call, None, _MAX_REMEMBERED)
            for fact in [*facts, finding.edit] if facts and finding.edit else facts:
                keep_recent(self._told, fact, None, _MAX_REMEMBERED)
        return is_denied


def _fact(threat: Threat) -> Hashable:
    """Two agents may take turns to edit one file, so there only a new turn of the owner is news. Before
    anything worse, each new change is.
    """
    file, owner = threat.claim.file, threat.claim.owner
    work = owner.prompt.seq if threat.harm is Harm.EDIT else max(owner.touch_ids)
    return file.path, owner.session.id, threat.harm, work
