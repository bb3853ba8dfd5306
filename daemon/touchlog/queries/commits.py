"""The sessions and prompts behind commits."""

import os
from collections.abc import Iterable

from touchlog.errors import NotFoundError
from touchlog.history.commits import Credit, CreditedCommit, commits_named, credits_behind, with_note
from touchlog.history.notes import Notes
from touchlog.model import Filters, Page, Prompt, Session
from touchlog.queries.inputs import absolute
from touchlog.queries.paging import sliced
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.places.aliases import copies_here, repository_path
from touchlog.store.reading.scope import sessions_at_home
from touchlog.store.reading.sessions import main_session_of, recent_sessions, session_by_id
from touchlog.store.reading.turns import main_prompt_behind
from touchlog.text.plain import storable
from touchlog.trees import Tree, work_tree_at


def credited_commits(db: Store, revision: str, filters: Filters) -> Page[CreditedCommit]:
    """One commit or a range, the newest first. `filters.repo` says where, and `limit` counts commits."""
    tree = work_tree(db, filters.repo or absolute("."))
    commits = sliced(filters, commits_named(tree, revision, filters))
    notes = Notes(tree.real)
    noted = notes.of_commits(commits.items)
    found = []
    for known in credits_behind(db, tree, commits.items):
        commit, note = known.commit, noted.get(known.commit.sha)
        credits = with_note(known, note).credits if note else known.credits
        credits = [credit for credit in credits if filters.agent in (None, credit.session.agent)]
        found.append(CreditedCommit(commit, credits, commit.sha in notes.damaged))
    return Page(found, commits.more)


def main_turn(db: Store, credit: Credit) -> tuple[Session, Prompt]:
    """For a credit from the store. A subagent's work belongs to the prompt of its main session."""
    assert isinstance(credit.session, Session)
    prompt = credit.prompt
    if prompt.session_id and prompt.seq is not None:
        prompt = main_prompt_behind(db, prompt.session_id, prompt.seq)
    return session_by_id(db, prompt.session_id) or credit.session, prompt


def quotable_sessions(db: Store, tree: Tree, sessions: Iterable[Session]) -> set[str]:
    """Those whose words may be published with a repository: they began in it, in no excluded folder."""
    place = repository_path(db, storable(tree.real))
    at_home = sessions_at_home(db, place.repo if place else None, map(storable, (tree.real, tree.repo)))
    from touchlog.settings.config import load_config
    from touchlog.store.writing.policy import Policy

    policy = Policy(exclude=tuple(load_config().exclude))
    return {
        session.id
        for session in sessions
        if main_session_of(db, session.id).id in at_home and not policy.excludes(session.cwd or tree.real)
    }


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
