"""Which repositories `sync.repos` lists, and which of a session's folders lie in one of them."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.repos.identity import normalized_remote
from touchlog.store.connection import Store
from touchlog.store.exchange.outgoing import OwnFolder
from touchlog.store.order import LAST_SEQ
from touchlog.store.places import repositories
from touchlog.store.places.repositories import ROOT_KEY, KnownCheckout
from touchlog.store.places.stays import Stay
from touchlog.team.wire import Folder


class Patterns:
    """Normalized remotes, in which `*` stands for any text. A URL as git takes it is normalized first."""

    def __init__(self, given: Iterable[str]) -> None:
        names = (name.strip() for name in given)
        self.names = sorted(
            {normalized_remote(n) or n.lower().strip("/").removesuffix(".git") for n in names}
        )
        either = "|".join(".*".join(map(re.escape, name.split("*"))) for name in self.names)
        self._pattern = re.compile(either or "(?!)")

    def __contains__(self, remote: str) -> bool:
        return self._pattern.fullmatch(remote) is not None

    def for_like(self) -> list[str]:
        return [re.sub(r"[\\%_]", r"\\\g<0>", name).replace("*", "%") for name in self.names]


class Span(NamedTuple):
    """The records for which a folder is known to have been a listed repository."""

    first_seq: int
    last_seq: int
    folder: Folder


class Place(NamedTuple):
    """One of a session's folders. An unlisted one has no spans, and still hides the folder around it."""

    path: str
    spans: list[Span]
    is_whole: bool = False
    """It was listed in every stay."""

    def layout(self) -> object:
        """All of it that does not change as its session grows."""
        return self.path, self.is_whole, self.spans[:-1], [(s.first_seq, s.folder) for s in self.spans[-1:]]

    def listed_at(self, seq: int) -> Folder | None:
        for first_seq, last_seq, folder in self.spans:
            if first_seq <= seq <= last_seq:
                return folder
        return None


class Listing:
    """A fork is one repository with its origin, but it may be private. So a stay is judged by its own work
    tree's remotes, then and now. Nothing that another store has said counts. It holds for one view of the
    store.
    """

    def __init__(self, db: Store, patterns: Patterns) -> None:
        self._db, self._patterns = db, patterns
        self._checkouts: dict[str | None, dict[str, KnownCheckout]] = defaultdict(dict)
        for checkout in repositories.checkouts(db):
            self._checkouts[checkout.repo][checkout.root] = checkout
        self._root_commit = functools.cache(self._root_commit_of)
        self._name = functools.cache(normalized_remote)

    def place(self, folder: OwnFolder, stays: list[Stay], is_shared: bool) -> Place:
        """While git cannot be asked about a presumed stay, a session that is shared already stays so."""
        if folder.reason == "unlinked":
            return Place(folder.path, [])
        if folder.reason == "link":
            stays = [Stay(folder.session, folder.path, 0, LAST_SEQ, "proved", folder.repo)]
        spans = []
        for stay in stays:
            is_vouched = stay.standing in ("seen", "proved") or (stay.standing == "presumed" and is_shared)
            remotes = self._remotes(stay, None if folder.reason == "link" else folder.remote)
            if stay.repo and is_vouched and remotes and all(name in self._patterns for name in remotes):
                root = self._root_commit(stay.repo)
                listed = Folder(folder.path, remotes[0], root, folder.subfolder, bool(folder.is_home))
                spans.append(Span(stay.first_seq, stay.last_seq, listed))
        return Place(folder.path, spans, len(spans) == len(stays))

    def _remotes(self, stay: Stay, recorded: str | None) -> list[str]:
        """All of them must be listed, and the first is the name under which the folder is shared."""
        checkouts = self._checkouts[stay.repo]
        here = checkouts.get(stay.folder)
        if stay.standing != "proved" and stay.last_remote is not None:
            urls = [stay.last_remote]
        elif here and here.remote is not None:
            urls = [here.remote]
        elif self._name(recorded):
            urls = [recorded or ""]
        else:  # the folder may have been any of the repository's work trees
            known = (stay.last_remote, *(one.remote for one in checkouts.values()))
            urls = sorted({url for url in known if url and self._name(url)})
        if not urls or not self._name(urls[0]):  # a work tree without a remote stays private
            return []
        earlier = None if stay.standing == "proved" else stay.remote
        return list(filter(None, map(self._name, [*urls, earlier, recorded])))

    def _root_commit_of(self, repo: str) -> str | None:
        keys = repositories.keys_of(self._db, repo)
        return next((key.removeprefix(ROOT_KEY) for key in keys if key.startswith(ROOT_KEY)), None)


def unmatched_patterns(db: Store, patterns: Iterable[str]) -> list[str]:
    remotes, each = repositories.known_remotes(db), [Patterns([given]) for given in patterns]
    return [pattern.names[0] for pattern in each if not any(remote in pattern for remote in remotes)]
