"""One connection to the team's server, over which this store pushes and pulls."""

import select
import time
from collections.abc import Callable

from touchlog.errors import SyncError
from touchlog.team import claiming, wire
from touchlog.team.connection import Address, require_schema
from touchlog.team.local import Local
from touchlog.team.moved import Transfers
from touchlog.team.planning import Batch, Planner
from touchlog.team.pulling import Puller, drop_unlisted
from touchlog.team.server import CHANNEL, Offer, Overtaken, Server, StoreState

_ATTEMPTS = 3
_POLL_EVERY = 2  # seconds


class Sync:
    """After an error it is of no more use: a new one finds out afresh what the server has."""

    def __init__(
        self, local: Local, moved: Transfers, on_progress: Callable[[], None] = lambda: None
    ) -> None:
        self._local, self._address, self._on_progress = local, Address(local.settings.url), on_progress
        drop_unlisted(local, moved)
        self._server = Server(self._address.connect())
        self._claimed: tuple[StoreState, Planner] | None = None
        self._polled: dict[str, int] | None = None
        """Each store's version, where notifications cannot be had."""
        self._poll_at = 0.0

    def close(self) -> None:
        self._server.connection.close()

    def push(self, moved: Transfers, afresh: bool = True) -> None:
        with self._address.explained():
            for _ in range(_ATTEMPTS):
                try:
                    return self._push(moved, afresh)
                except Overtaken:
                    self._claimed = None
        remedy = "if this machine is a clone, give it a `sync.machine` of its own"
        raise SyncError("another program keeps pushing under this store's id", remedy)

    def pull(self, moved: Transfers, only: set[str] | None = None) -> None:
        """From all stores, or from some."""
        with self._address.explained():
            require_schema(self._server.connection)
            Puller(self._local, self._server, moved, self._on_progress).pull(only)

    def listen(self) -> None:
        """Behind a pooler, the notifications would go to whoever has the server's connection next."""
        with self._address.explained():
            if self._server.is_behind_pooler():
                self._polled = {}
            else:
                self._server.connection.execute(f"LISTEN {CHANNEL}")

    def wait_for_news(self, seconds: float, doorbell: int) -> set[str]:
        """The stores that may have some of a listed repository.

        It may return early, and does when `doorbell` can be read.
        """
        with self._address.explained():
            if not (stores := self._news()):
                longest = seconds if self._polled is None else min(seconds, _POLL_EVERY)
                select.select([self._server.connection.fileno(), doorbell], [], [], longest)
            return stores | self._news()

    def _poll(self, known: dict[str, int]) -> set[str]:
        if time.monotonic() < self._poll_at:
            return set()
        self._poll_at = time.monotonic() + _POLL_EVERY
        self._polled = {state.id: state.version for state in self._server.stores()}
        return {store for store, _ in self._polled.items() - known.items()}

    def _news(self) -> set[str]:
        connection = self._server.connection
        others = (one for one in connection.notifies(timeout=0) if one.pid != connection.info.backend_pid)
        news = [one.payload.partition(" ") for one in others]
        if self._polled is not None:
            return self._poll(self._polled)
        return {store for store, _, remote in news if not remote or remote in self._local.patterns}

    def _push(self, moved: Transfers, afresh: bool) -> None:
        local, server = self._local, self._server
        if self._claimed and afresh and not self._is_as_left(self._claimed[0]):
            raise Overtaken
        if not self._claimed:
            state, afresh = claiming.claim(local, server), True
            self._claimed = (state, Planner(local, server, state.id))
        state, planner = self._claimed
        for batch in planner.batches(afresh):
            require_schema(server.connection)
            version, offers = state.version, list[Offer]()
            if batch.uploads:
                version, offers, refused = server.upload(state.id, version, batch.uploads)
                batch = batch.without_refused(offers)
                moved.skipped_records += refused
            if batch.removed or batch.refused:
                version = server.remove(state.id, version, [*batch.removed, *batch.refused])
            if batch.unchanged:
                server.note_unchanged(batch.unchanged)
            state = self._advanced(state._replace(version=version), planner)
            planner.note_done(batch, offers)
            _count(batch, moved)
            self._on_progress()
        if not state.is_complete:
            version = server.mark_complete(state.id, state.version)
            self._advanced(state._replace(version=version, is_complete=True), planner)

    def _is_as_left(self, state: StoreState) -> bool:
        row = self._server.store(state.id)
        return row is not None and row.version == state.version

    def _advanced(self, state: StoreState, planner: Planner) -> StoreState:
        if (state, planner) != self._claimed:
            self._claimed = (state, planner)
            claiming.remember(self._local, claiming.as_owner(state))
        return state


def _count(batch: Batch, moved: Transfers) -> None:
    calls = (one for upload in batch.uploads for one in upload.records if isinstance(one, wire.Call))
    moved.pushed_touches += sum(len(call.touches) for call in calls)
    moved.pushed_sessions += len(batch.uploads)
    moved.withdrawn_sessions += len(batch.removed)
    moved.skipped_records += len(batch.refused)
