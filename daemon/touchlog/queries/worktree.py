"""Uncommitted work and its owners, and the work tree on which a command acts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters, Json, Prompt, Session, Work
from touchlog.queries.repositories import recognize
from touchlog.repos.reflog import git_dir_of
from touchlog.store.aliases import repository_path
from touchlog.store.connection import Store
from touchlog.store.repositories import roots_of
from touchlog.store.sessions import is_own_session, main_session_of
from touchlog.store.touches import touches_by_id, touches_in
from touchlog.store.turns import main_prompt_behind, stretches_of
from touchlog.text import SHORT_ID, iso_time, short_path
from touchlog.worktree.checkout import Checkout
from touchlog.worktree.owners import OwnedFile, Share, owned_files
from touchlog.worktree.swap import SAVED
from touchlog.worktree.weave import NOBODY
from touchlog.worktree.work import folders_of
from touchlog.worktrees import Tree, is_under, work_tree_at


class Owner(NamedTuple):
    """One turn's share of a file's uncommitted lines. A subagent's work counts as its parent's."""

    session: Session
    prompt: Prompt
    added: int
    removed: int
    confidence: str
    at: str | None
    touch_ids: list[int]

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


def tree_around(db: Store, path: str) -> Tree:
    tree = work_tree_at(path if os.path.isdir(path) else os.path.dirname(os.path.realpath(path)))
    if not tree:
        raise NotFoundError(f"{short_path(path)} is not in a git repository", "run this inside one")
    recognize(db, tree.real)
    return tree


def names_in(tree: Tree, paths: Sequence[str]) -> list[str]:
    """Relative to the work tree, which itself has the empty name."""
    names = []
    for path in paths:
        inside = [
            real
            for real in (
                os.path.realpath(path),
                os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)),
            )
            if is_under(real, tree.real)
        ]
        if not inside:
            raise InputError(
                f"{short_path(path)} lies outside the work tree {short_path(tree.root)}", "give a path in it"
            )
        names.append(inside[0][len(tree.real) + 1 :])
    return names


def dirty(db: Store, folder: str, paths: Sequence[str] = ()) -> list[DirtyFile]:
    """The files that `git status` lists in the work tree around a folder, or those of them at `paths`."""
    tree = tree_around(db, folder)
    checkout, wanted = Checkout(tree.real), names_in(tree, paths)
    names = [
        one.name
        for one in checkout.status
        if not wanted or any(not top or is_under(one.name, top) for top in wanted)
    ]
    files = sorted(owned_files(db, tree, checkout, names), key=lambda file: file.name)
    return [_dirty_file(db, tree, file) for file in files]


def tree_of(db: Store, work: Work, here: str, any_tree: bool = False) -> Tree:
    """The work tree in which a session worked. From a sibling of that one, only with `any_tree`."""
    session = work.session
    if not is_own_session(db, session.id):
        raise NotFoundError(
            f"session {session.id[:SHORT_ID]} was recorded on another machine", "act on it there"
        )
    touches = touches_in(db, stretches_of(db, work), Filters(temporary=True))
    folders = dict.fromkeys(
        [here, *filter(None, [session.cwd]), *(os.path.dirname(touch.path) for touch in touches)]
    )
    trees = [tree for tree in dict.fromkeys(map(work_tree_at, folders)) if tree]
    ours = work_tree_at(here)
    for tree in trees:
        recognize(db, tree.real)
        known = folders_of(db, tree, touches)
        if not any(
            known.name_of(touch.path) and touch.session_id not in known.strangers for touch in touches
        ):
            continue
        there, place = repository_path(db, tree.real), ours and repository_path(db, ours.real)
        if not any_tree and ours and tree.real != ours.real and there and place and there.repo == place.repo:
            cause = f"session {session.id[:SHORT_ID]} worked in another work tree, {short_path(tree.root)}"
            raise NotFoundError(
                cause, "run this there, or bring its work here with `touchlog diff --patch` and `git apply`"
            )
        return tree
    if not touches and trees:
        return trees[0]
    raise NotFoundError(
        f"session {session.id[:SHORT_ID]} changed no file in a git work tree that is here",
        "run this in its repository",
    )


def saved_copies(db: Store, sessions: Sequence[str]) -> list[str]:
    """The folders in which `undo` and `redo` have saved files that may hold these sessions' lines."""
    folders = (Path(git_dir_of(root), SAVED) for root in roots_of(db, sessions))
    return [str(folder) for folder in folders if any(folder.glob("*"))]


def _dirty_file(db: Store, tree: Tree, file: OwnedFile) -> DirtyFile:
    owners: dict[tuple[str, Prompt], Owner] = {}
    for touch in sorted(touches_by_id(db, file.shares), key=lambda touch: (touch.position, touch.id)):
        share, prompt = file.shares[touch.id], main_prompt_behind(db, touch.session_id, touch.seq)
        session = main_session_of(db, touch.session_id)
        earlier = owners.get((session.id, prompt)) or Owner(session, prompt, 0, 0, "confirmed", None, [])
        owners[session.id, prompt] = Owner(
            session,
            prompt,
            earlier.added + share.added,
            earlier.removed + share.removed,
            "likely" if share.is_likely else earlier.confidence,
            touch.at,
            [*earlier.touch_ids, touch.id],
        )
    if chmod := file.chmod:
        session = main_session_of(db, chmod.session_id)
        prompt = main_prompt_behind(db, chmod.session_id, chmod.seq)
        owners.setdefault(
            (session.id, prompt), Owner(session, prompt, 0, 0, "confirmed", iso_time(chmod.at), [])
        )
    unowned = file.shares.get(NOBODY, Share())
    path = os.path.join(tree.root, file.name)
    return DirtyFile(
        path, file.name, file.from_name, file.code, list(owners.values()), unowned.added, unowned.removed
    )
