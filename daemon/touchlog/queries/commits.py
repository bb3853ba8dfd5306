"""The sessions and prompts behind commits."""

import os

from touchlog.errors import NotFoundError
from touchlog.history.commits import CreditedCommit, behind, commits_named
from touchlog.model import Filters, Page
from touchlog.queries.inputs import absolute
from touchlog.queries.paging import sliced
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.places.aliases import copies_here
from touchlog.store.reading.sessions import recent_sessions
from touchlog.trees import Tree, work_tree_at


def credited_commits(db: Store, revision: str, filters: Filters) -> Page[CreditedCommit]:
    """One commit or a range, the newest first. `filters.repo` says where, and `limit` counts commits."""
    tree = work_tree(db, filters.repo or absolute("."))
    commits = sliced(filters, commits_named(tree, revision, filters))
    found = [
        CreditedCommit(
            commit, [credit for credit in credits if filters.agent in (None, credit.session.agent)]
        )
        for commit, credits in behind(db, tree, commits.items)
    ]
    return Page(found, commits.more)


def work_tree(db: Store, folder: str) -> Tree:
    """`folder` may also be a repository's name, or a folder of it that is gone."""
    folders = [folder]
    if not (folder.startswith("/") and os.path.isdir(folder)):
        for session in recent_sessions(db, Filters(repo=folder, limit=1, is_local=True)):
            recorded = session.repo or session.cwd or folder
            folders = [*filter(os.path.isdir, [recorded, *copies_here(db, recorded)]), recorded]
    for tree in filter(None, map(work_tree_at, folders)):
        recognize(db, tree.real)
        return tree
    raise NotFoundError(f"{folders[0]} is not in a git repository", "run this inside one, or give --repo")
