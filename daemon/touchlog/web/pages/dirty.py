"""Uncommitted: `git status` with owners, and the commands that act on their work. The page only reads."""

import shlex
from collections import defaultdict
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import TouchlogError
from touchlog.model import Session
from touchlog.queries.projects import work_trees
from touchlog.queries.worktree import DirtyFile, Owner, dirty
from touchlog.text.plain import SHORT_ID
from touchlog.web import params
from touchlog.web.pages.paging import numbered
from touchlog.web.reading import reading
from touchlog.web.responses import page

_FILES_PER_PAGE = 200
_ACTS = ("stage", "undo --uncommitted")  # a card shows no committed work, so its commands leave that alone


class Author(NamedTuple):
    session: Session
    files: int
    added: int
    removed: int
    commands: list[str]


def uncommitted(request: Request) -> Response:
    """`session` narrows the list to the lines of one session."""
    with reading() as db:
        trees = work_trees(db)
        root = params.work_tree(request, db) if params.text(request, "path") else next(iter(trees), None)
        try:
            files, problem = dirty(db, root) if root else [], None
        except TouchlogError as error:
            files, problem = [], str(error)
    authors, total = _authors(files, root or ""), len(files)
    chosen = next((one for one in authors if one.session.id == params.text(request, "session")), None)
    if chosen:
        files = [own for file in files if (own := _share_of(file, chosen.session)).owners]
    return page(
        request,
        "dirty.html",
        trees=trees,
        root=root,
        problem=problem,
        files=numbered(request, files, _FILES_PER_PAGE),
        total=total,
        authors=authors,
        chosen=chosen,
    )


def _share_of(file: DirtyFile, session: Session) -> DirtyFile:
    owners = [owner for owner in file.owners if owner.session.id == session.id]
    return file._replace(owners=owners, unowned_added=0, unowned_removed=0)


def _authors(files: list[DirtyFile], root: str) -> list[Author]:
    """The newest first. They go by their start, so that no command moves away while it is being copied."""
    shares: dict[Session, list[tuple[str, Owner]]] = defaultdict(list)
    for file in files:
        for owner in file.owners:
            shares[owner.session].append((file.path, owner))
    return [
        Author(
            session,
            len({path for path, _ in some}),
            sum(owner.added for _, owner in some),
            sum(owner.removed for _, owner in some),
            [f"cd {shlex.quote(root)} && touchlog {act} {session.id[:SHORT_ID]}" for act in _ACTS],
        )
        for session, some in sorted(shares.items(), key=lambda pair: pair[0].started_at or "", reverse=True)
    ]
