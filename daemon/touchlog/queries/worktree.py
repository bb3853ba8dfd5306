"""Uncommitted work and its owners, and the work tree on which a command acts."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters, Json, Prompt, Session, Touch, Work
from touchlog.queries.repositories import recognize
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.places.aliases import repository_path
from touchlog.store.places.repositories import roots_of
from touchlog.store.reading.calls import summary_of
from touchlog.store.reading.sessions import is_own_session, main_session_of
from touchlog.store.reading.touches import touches_in
from touchlog.store.reading.turns import main_prompt_behind, stretches_of
from touchlog.text.plain import SHORT_ID, iso_time, short_path
from touchlog.trees import Tree, old_copies_in, work_tree_at
from touchlog_adapters.nesting import is_under

if TYPE_CHECKING:
    from touchlog.history.uncommitted import OwnedFile

_MAX_LOOKS = 20


class Owner(NamedTuple):
    """One turn's share of a file's uncommitted lines. A subagent's work counts as its parent's."""

    session: Session
    prompt: Prompt
    added: int
    removed: int
    confidence: str
    at: str | None
    touch_ids: list[int]
    rewritten: int = 0
    """The committed lines that it only laid out anew, or moved."""

    def json_fields(self) -> Json:
        session = self.session
        fields = {
            "session_id": session.id,
            "agent": session.agent,
            "agent_session_id": session.agent_session_id,
            "title": session.title,
        }
        own = {name: value for name, value in self._asdict().items() if name not in ("session", "prompt")}
        return fields | self.prompt.flattened() | own


class Candidate(NamedTuple):
    """A turn whose command was running when a file changed."""

    session: Session
    prompt: Prompt
    command: str

    def json_fields(self) -> Json:
        session = {"session_id": self.session.id, "agent": self.session.agent}
        return session | self.prompt.flattened() | {"command": self.command}


class DirtyFile(NamedTuple):
    path: str
    """Absolute."""
    relative_path: str
    from_path: str | None
    """Relative, if a session renamed it."""
    status: str
    """The two letters of `git status --short`."""
    owners: list[Owner]
    unowned_added: int
    unowned_removed: int
    """The lines that no session is known to have added and removed."""
    candidates: list[Candidate]
    was_watched: bool
    """The journal saw those lines change."""


def tree_around(db: Store, path: str) -> Tree:
    tree = work_tree_at(path if os.path.isdir(path) else os.path.dirname(os.path.realpath(path)))
    if not tree:
        raise NotFoundError(f"{short_path(path)} is not in a git repository", "run this inside one")
    recognize(db, tree.real)
    return tree


def names_in(tree: Tree, paths: Sequence[str]) -> list[str]:
    return names_under(tree.real, paths)


def names_under(root: str, paths: Sequence[str]) -> list[str]:
    """Relative to the work tree, which itself has the empty name."""
    names = []
    for path in paths:
        inside = [
            real
            for real in (
                os.path.realpath(path),
                os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)),
            )
            if is_under(real, root)
        ]
        if not inside:
            raise InputError(
                f"{short_path(path)} lies outside the work tree {short_path(root)}", "give a path in it"
            )
        names.append(inside[0][len(root) + 1 :])
    return names


class Listed(NamedTuple):
    """What `git status` lists in a work tree."""

    tree: Tree
    checkout: Checkout
    codes: dict[str, str]


def listed_in(db: Store, folder: str, paths: Sequence[str] = ()) -> Listed:
    """Of the work tree around a folder, all or only what lies at `paths`."""
    tree = tree_around(db, folder)
    checkout = Checkout(tree.real)
    codes = checkout.status_of(map(checkout.spelled, names_in(tree, paths))) if paths else checkout.status
    return Listed(tree, checkout, codes)


def dirty(db: Store, folder: str, paths: Sequence[str] = ()) -> list[DirtyFile]:
    return dirty_among(db, *listed_in(db, folder, paths))


def dirty_among(db: Store, tree: Tree, checkout: Checkout, codes: dict[str, str]) -> list[DirtyFile]:
    """`codes` are some of `checkout.status`."""
    if not codes:
        return []
    from touchlog.history.uncommitted import owned_files  # half of what a clean work tree would take

    files = sorted(owned_files(db, checkout, codes, tree.root), key=lambda file: file.name)
    return [_dirty_file(db, tree, file) for file in files]


def tree_of(db: Store, work: Work, here: str, any_tree: bool = False) -> Tree:
    """The work tree in which a session worked. From a sibling of that one, only with `any_tree`."""
    session = work.session
    if not is_own_session(db, session.id):
        raise NotFoundError(
            f"session {session.id[:SHORT_ID]} was recorded on another machine", "act on it there"
        )
    touches, ours = touches_in(db, stretches_of(db, work), Filters(temporary=True)), work_tree_at(here)
    tree = _tree_with(db, touches, [here, session.cwd or here]) or work_tree_at(session.cwd or "")
    if not tree:
        cause = f"session {session.id[:SHORT_ID]} changed no file in a git work tree that is here"
        raise NotFoundError(cause, "run this in its repository")
    there, place = repository_path(db, tree.real), ours and repository_path(db, ours.real)
    if not any_tree and ours and tree.real != ours.real and there and place and there.repo == place.repo:
        cause = f"session {session.id[:SHORT_ID]} worked in another work tree, {short_path(tree.root)}"
        raise NotFoundError(
            cause, "run this there, or bring its work here with `touchlog diff --patch` and `git apply`"
        )
    return tree


def _tree_with(db: Store, touches: list[Touch], first: list[str]) -> Tree | None:
    """A work tree in which some of the touches lie. Those around the folders `first` are tried first."""
    from touchlog.history.work import folders_for

    folders = dict.fromkeys([*first, *(os.path.dirname(touch.path) for touch in touches)])
    for tree in filter(None, dict.fromkeys(map(work_tree_at, folders))):
        recognize(db, tree.real)
        places = map(folders_for(db, Checkout(tree.real), tree, touches).place_of, touches)
        if any((place.name or place.from_name) and not place.is_elsewhere for place in places):
            return tree
    return None


def saved_copies(db: Store, sessions: Sequence[str]) -> list[str]:
    """The folders in which earlier releases saved files that may hold these sessions' lines."""
    return list(filter(None, map(old_copies_in, roots_of(db, sessions))))


def _dirty_file(db: Store, tree: Tree, file: "OwnedFile") -> DirtyFile:
    owners: dict[tuple[str, Prompt], Owner] = {}
    for change in sorted(file.shares, key=lambda change: change.order):
        share, prompt = file.shares[change], main_prompt_behind(db, change.session_id, change.seq)
        session = main_session_of(db, change.session_id)
        earlier = owners.get((session.id, prompt)) or Owner(session, prompt, 0, 0, "confirmed", None, [])
        owners[session.id, prompt] = Owner(
            session=session,
            prompt=prompt,
            added=earlier.added + share.added,
            removed=earlier.removed + share.removed,
            confidence="likely" if share.is_likely and not share.rewritten else earlier.confidence,
            at=iso_time(change.at),
            touch_ids=[*earlier.touch_ids, change.id] if change.id > 0 else earlier.touch_ids,
            rewritten=earlier.rewritten + share.rewritten,
        )
    return DirtyFile(
        path=os.path.join(tree.root, file.name),
        relative_path=file.name,
        from_path=file.from_name,
        status=file.code,
        owners=list(owners.values()),
        unowned_added=file.unowned.added,
        unowned_removed=file.unowned.removed,
        candidates=_candidates(db, tree, file.unowned_at[-_MAX_LOOKS:]),
        was_watched=bool(file.unowned_at),
    )


def _candidates(db: Store, tree: Tree, moments: list[int]) -> list[Candidate]:
    if not moments:
        return []
    from touchlog.history.candidates import running_at

    found = (
        Candidate(
            main_session_of(db, call.session_id),
            main_prompt_behind(db, call.session_id, call.seq),
            summary_of(db, call.id) or call.tool,
        )
        for moment in moments
        for call in running_at(db, tree, moment)
    )
    return list(dict.fromkeys(found))
