"""Deny a call once. What each session has been told is kept in memory, and lost when the daemon stops."""

import math
import os
import threading
import time
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from touchlog.guard.quoting import Quoter
from touchlog.guard.targets import Harm, Target, targets_of
from touchlog.guard.threats import Look, Threat, owned
from touchlog.guard.unkept import Unkept
from touchlog.model import Prompt, Session
from touchlog.queries.check import by_tree, live_sessions, rivals_among, touched_by
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.reading.selection import with_subagents
from touchlog.store.reading.sessions import sessions_known_as
from touchlog.text.plain import storable
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.dialect import command_in
from touchlog_adapters.hooks import HookEvent

_MAX_REMEMBERED = 20_000
_RETRY_WITHIN = 600  # seconds
_HEARD_AFTER = 10
"""A model makes several calls at once. Until then, only the retry of a call shows that it has heard."""


class Caller(NamedTuple):
    """One model's context. A subagent has not heard what its parent was told."""

    session: str
    subagent: str | None


class Finding(NamedTuple):
    caller: Caller
    wording: int
    targets: list[Target]
    session: Session | None
    """The caller's, if its transcript has been read."""
    threats: Sequence[Threat] = ()
    unkept: Sequence[Unkept] = ()
    quotes: Mapping[Prompt, str] = {}
    unexamined: int = 0
    edit: Hashable = None
    """For a call that only edits files: the caller, those files, and the rivals' changes to them."""

    @property
    def call(self) -> Hashable:
        return self.caller, self.wording, hash(frozenset(one.key for one in self.targets))


class _Denial(NamedTuple):
    at: float
    facts: list[Hashable]


class Verdicts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._heard_at: dict[Hashable, float] = {}
        self._denials: dict[Hashable, _Denial] = {}
        """The calls that may be repeated without a look."""
        self._quoter = Quoter()

    def prepare(self, db: Store, paths: Collection[str], window_minutes: int) -> None:
        """Look at files that have just been changed, so that no call has to wait for that."""
        if len(live := live_sessions(db, window_minutes)) < 2:
            return
        touched = touched_by(db, live, paths)
        for tree, names in by_tree(touched).items():
            checkout = Checkout(tree.real)
            files = owned(db, tree, checkout, checkout.status_of(names), touched)
            self._quoter.study({owner.prompt for file in files for owner in file.owners})

    def examine(self, db: Store, event: HookEvent, window_minutes: int) -> Finding:
        """Some editors run the hooks of other agents, so the session's id is looked for under every agent."""
        own = sessions_known_as(db, storable(event.session))
        if own and not event.cwd:
            event = event._replace(cwd=own[0].cwd)
        effects = event.effects()
        targets = targets_of(effects, event.cwd)
        wording = hash(command_in(event.tool, event.input) or repr(effects.touches))
        finding = Finding(Caller(event.session, event.subagent), wording, targets, next(iter(own), None))
        if not targets or self._is_retry(finding):
            return finding
        live, ids = live_sessions(db, window_minutes), [session.id for session in own]
        rivals, is_discard = rivals_among(db, live, ids), any(one.harm is Harm.DISCARD for one in targets)
        if not rivals and not is_discard:
            return finding
        touched = touched_by(db, {*live, *ids}, {target.path for target in targets})
        others = set(with_subagents(db, list(rivals)))
        theirs = {(path, one.id) for path in touched for one in touched[path] if one.session_id in others}
        if all(target.harm is Harm.EDIT and not os.path.isdir(target.path) for target in targets):
            files = frozenset(target.key for target in targets)
            finding = finding._replace(edit=(finding.caller, hash(files), hash(frozenset(theirs))))
        if self._has_heard(finding.edit):  # git could tell nothing new, so a run of edits does not wait
            return finding
        look = Look(db, targets, touched)
        look.find_claims(rivals, {path for path, _ in theirs})
        look.find_unkept(lambda session: not rivals_among(db, [session], ids))
        threats = list(look.threats.values())
        prompts = {threat.claim.owner.prompt for threat in threats}
        quotes = self._quoter.quotes(db, prompts, own[0].cwd if own else event.cwd)
        return finding._replace(
            threats=threats, unkept=look.unkept, quotes=quotes, unexamined=len(look.unexamined)
        )

    def denies(self, finding: Finding) -> bool:
        """The retry of a denied call passes even if the owner has done more in the meantime."""
        facts: list[Hashable] = [(finding.caller, _fact(threat)) for threat in finding.threats]
        facts += [(finding.caller, one.fact) for one in finding.unkept]
        with self._lock:
            if not facts and (denial := self._denials.pop(finding.call, None)):
                self._note_heard(denial.facts, at=0)
            now, is_denied = time.monotonic(), not all(map(self._has_heard, facts))
            if facts and finding.edit:
                facts.append(finding.edit)
            if is_denied:
                keep_recent(self._denials, finding.call, _Denial(now, facts), _MAX_REMEMBERED)
            self._note_heard(facts, at=now + _HEARD_AFTER if is_denied else 0)
        return is_denied

    def _is_retry(self, finding: Finding) -> bool:
        denial = self._denials.get(finding.call)
        return denial is not None and time.monotonic() < denial.at + _RETRY_WITHIN

    def _has_heard(self, fact: Hashable) -> bool:
        return self._heard_at.get(fact, math.inf) <= time.monotonic()

    def _note_heard(self, facts: list[Hashable], at: float) -> None:
        for fact in facts:
            keep_recent(self._heard_at, fact, min(at, self._heard_at.get(fact, at)), _MAX_REMEMBERED)


def _fact(threat: Threat) -> Hashable:
    """Two agents may take turns to edit one file, so there only a new turn of the owner is news. Before
    anything worse, each new change is.
    """
    file, owner = threat.claim.file, threat.claim.owner
    work = owner.prompt.seq if threat.harm is Harm.EDIT else max(owner.touch_ids, default=0)
    return file.path, owner.session.id, threat.harm, work
