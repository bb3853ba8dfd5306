"""This machine's side of a sync: its settings, its store, and the way to the store's one writer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar, get_args

from touchlog.errors import SyncError
from touchlog.settings import locations
from touchlog.settings.config import Config, Share, SyncSettings
from touchlog.store.connection import Store, transaction
from touchlog.store.opening import reading
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.writer import Writer
from touchlog.team.listing import Patterns
from touchlog.text.plain import short_path

T = TypeVar("T")


class WithWriter(Protocol):
    def __call__(self, job: Callable[[Writer], T], /) -> T:
        """Run a job that writes, and wait for it."""


@dataclass
class Local:
    """No transaction on the store stays open while the server is asked, so a slow one holds up nothing."""

    store: Path
    settings: SyncSettings
    policy: Policy
    with_writer: WithWriter
    is_recording: bool = False

    def __post_init__(self) -> None:
        self.patterns = Patterns(self.settings.repos)

    def shares_less_than(self, share: Share) -> bool:
        levels = get_args(Share)
        return levels.index(self.settings.share) < levels.index(share)

    def reading(self) -> AbstractContextManager[Store]:
        return reading(self.store)

    def write(self, job: Callable[[Store], T]) -> T:
        """In one transaction."""

        def run(writer: Writer) -> T:
            with transaction(writer.db):
                return job(writer.db)

        return self.with_writer(run)


def settings_of(config: Config) -> SyncSettings:
    if not config.sync:
        remedy = "add `sync: {url: postgresql://HOST/DATABASE, repos: [github.com/OWNER/*]}`"
        raise SyncError(f"{short_path(str(locations.config_file()))} has no `sync`", remedy)
    return config.sync
