"""`touchlog stage --commit`."""

import os
import sys
from collections.abc import Sequence

from touchlog.cli import acting
from touchlog.cli.acting import Manner, work_name
from touchlog.cli.output import note, print_json
from touchlog.errors import InputError, NotFoundError
from touchlog.model import Json, Work
from touchlog.queries import worktree as queries
from touchlog.queries.commit_message import message_for
from touchlog.queries.inputs import absolute, here
from touchlog.queries.sessions import find_work
from touchlog.repos.checkout import Checkout
from touchlog.repos.heads import head_of
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.text.plain import counted, short_path
from touchlog.trees import Tree
from touchlog.worktree.committing import Attempt, Draft, check_idle, commit, drafts_for
from touchlog.worktree.porcelain import CommitMessage

_FEW_LINES = 5


def commit_each(words: Sequence[str], text: str | None, manner: Manner) -> int:
    acting.catch_up()
    with reading() as db:
        works, paths = _works_and_paths(db, words)
        tree, *others = dict.fromkeys(queries.tree_of(db, work, here()) for work in works)
        if others:
            places = f"{short_path(tree.root)} and {short_path(others[0].root)}"
            raise InputError(f"these sessions worked in {places}", "commit them one work tree at a time")
        run = _Run(db, tree, queries.names_in(tree, [absolute(path) for path in paths]), text, manner)
        with acting.locked(tree.real):
            check_idle(tree.real)
            is_done = run.commit_all(works)
    if manner.as_json:
        print_json(run.results)
    return int(not is_done)


def _works_and_paths(db: Store, words: Sequence[str]) -> tuple[list[Work], list[str]]:
    """The paths begin with the first word that names no session, and looks like a path."""
    works = [find_work(db, words[0])]
    for number, word in enumerate(words[1:], 1):
        try:
            works.append(find_work(db, word))
        except (NotFoundError, InputError):
            if os.path.lexists(word) or "/" in word or "." in word:
                return list(dict.fromkeys(works)), list(words[number:])
            raise
        if os.path.lexists(word):
            remedy = f"write ./{word} for the path, or {work_name(works[-1])} for the session"
            raise InputError(f"{word!r} names both a path and a session", remedy)
    return list(dict.fromkeys(works)), []


class _Run:
    def __init__(self, db: Store, tree: Tree, names: list[str], text: str | None, manner: Manner) -> None:
        self._db, self._tree, self._names, self._text, self._manner = db, tree, names, text, manner
        self.results: list[Json] = []

    def commit_all(self, works: list[Work]) -> bool:
        """Nothing is committed unless all can be. If a hook changes a commit, the rest is redrafted."""
        head, skips = head_of(self._tree.real), self._manner.skip_refused
        drafts = drafts_for(self._db, self._tree, works, self._names, skips)
        if (last := drafts[-1]).plan.refusals and not skips:
            self._report(last)
            if last.blocker:
                note("These build on each other in turn. Name their turns, as SESSION:N, to commit those.")
            nothing = "Nothing more" if self.results else "Nothing"
            note(f"{nothing} was committed. To go on without what is refused, add --skip-refused.")
            self._note_result(last, None)
            return False
        for number, draft in enumerate(drafts, 1):
            rest = [later.work for later in drafts[number:]]
            if not (attempt := self._commit(draft, head)):
                continue
            if not (head := attempt.sha):
                names = ", ".join(map(work_name, [draft.work, *rest]))
                note(f"git made no commit. The work of {names} is still uncommitted.")
                return False
            if rest and attempt.amended:
                return self.commit_all(rest)
        return True

    def _commit(self, draft: Draft, head: str | None) -> Attempt | None:
        """None if there is nothing to attempt."""
        name, edits, root = work_name(draft.work), draft.plan.index_edits, self._tree.real
        self._report(draft)
        for line in draft.plan.passing[:_FEW_LINES]:
            note(acting.explained(self._db, line, root, name))
        if more := len(draft.plan.passing[_FEW_LINES:]):
            note(f"It holds {counted(more, 'more such line')}, which --dry-run shows.")
        attempt = None
        if not edits:
            note(f"{name} has no change here that is not committed.")
        elif self._manner.dry_run:
            note(f"Would commit {name} in {acting.files_named(edits)}")
            note(f"Its message: {self._message(draft.work).text}")
            acting.show(Checkout(root), () if self._manner.as_json else edits)
        else:
            attempt = commit(self._db, root, draft, head, self._message(draft.work))
            if attempt.sha:
                note(f"Committed {name} as {attempt.sha[:7]} in {acting.files_named(edits)}")
            if attempt.amended:
                note(f"A hook changed that commit, in {acting.names_listed(attempt.amended)}")
            if changed := attempt.rewritten:
                back = acting.restore_command(root, attempt.saved_at, changed)
                note(f"{counted(len(changed), 'file')} changed while the hooks ran. To go back: {back}")
        self._note_result(draft, attempt)
        return attempt

    def _report(self, draft: Draft) -> None:
        """Staging the lines that a work builds on would not help, since each commit begins with HEAD."""
        refusals = draft.plan.refusals
        for number, one in enumerate(refusals):
            if one.remedy == "stage it first":
                refusals[number] = one._replace(
                    reason="it builds on lines that are not committed yet",
                    remedy="stage both" if one.culprit and not draft.blocker else None,
                )
        acting.report_refusals(self._db, draft.plan, work_name(draft.work), self._manner.skip_refused)

    def _message(self, work: Work) -> CommitMessage:
        if self._text is not None:
            return CommitMessage(self._text)
        message = message_for(self._db, self._tree, work)
        is_seen = sys.stdin.isatty() and sys.stdout.isatty()
        return message if is_seen else CommitMessage(message.text)

    def _note_result(self, draft: Draft, attempt: Attempt | None) -> None:
        work, sha = draft.work, attempt and attempt.sha
        own = {"session_id": work.session.id, "turn": work.turn and work.turn.number, "commit": sha}
        self.results.append(
            acting.as_json(draft.plan, draft.plan.index_edits, None) | own | {"done": bool(sha)}
        )
