"""The work behind a range of commits: the turns that wrote their lines or made them."""

from collections import Counter
from typing import NamedTuple

from touchlog.history.commits import Credit
from touchlog.model import FileId, Filters, Prompt, Session, Work
from touchlog.queries.commits import credited_commits, work_tree
from touchlog.queries.inputs import absolute
from touchlog.queries.ledger import Entry, configured_prices, priced_entries
from touchlog.repos.branches import range_of
from touchlog.store.connection import Store
from touchlog.store.places.repositories import checkouts
from touchlog.store.reading.sessions import session_by_id
from touchlog.store.reading.turns import Stretch, main_prompt_behind, nth_turn, stretches_of
from touchlog.store.writing.tallying import Tally, pack_file, tally_up


class CreditedTurn(NamedTuple):
    session: Session
    prompt: Prompt
    """For a subagent's work, the prompt of its main session."""
    lines: Counter[str]
    """By file, the lines that the commits add and that the turn wrote."""


class RangeWork(NamedTuple):
    revisions: str
    commits: int
    credited_commits: int
    turns: list[CreditedTurn]
    """The oldest first."""
    entries: list[Entry]
    """All that these turns did, but of the files only those that the commits hold."""


def work_behind(db: Store, revisions: str, filters: Filters) -> RangeWork:
    """`revisions` is a commit, a range or a branch. `filters.repo` says where; the times choose commits."""
    top = work_tree(db, filters.repo or absolute(".")).real
    commits = credited_commits(db, range_of(top, revisions), filters._replace(limit=None, offset=0)).items
    turns: dict[tuple[str, int | None], CreditedTurn] = {}
    for credit in (credit for commit in commits for credit in commit.credits):
        found = _turn_of(db, credit)
        turn = turns.setdefault((found.session.id, found.prompt.seq), found)
        for file in credit.files:
            turn.lines[file.path] += sum(last - first + 1 for first, last in file.ranges)
    repo = next((checkout.repo for checkout in checkouts(db, [top])), None)
    counted: set[Stretch] = set()
    tallies: list[Tally] = []
    # A turn's stretches include its subagents', so that none of these is counted apart.
    for turn in turns.values():
        work = Work(turn.session, nth_turn(db, turn.session.id, turn.prompt.turn or 0))
        stretches = [one for one in stretches_of(db, work) if not {one, Stretch(one.session)} & counted]
        counted.update(stretches)
        own = [tally for one in stretches for tally in tally_up(db, one)]
        files = b"".join(pack_file(FileId(repo, path)) for path in turn.lines)
        for tally in own:
            tally.files = files if tally.touches else b""
        tallies += own
    return RangeWork(
        revisions,
        len(commits),
        sum(bool(commit.credits) for commit in commits),
        sorted(turns.values(), key=lambda turn: turn.prompt.at or ""),
        priced_entries(db, tallies, configured_prices(), filters.temporary),
    )


def _turn_of(db: Store, credit: Credit) -> CreditedTurn:
    prompt = credit.prompt
    if prompt.session_id and prompt.seq is not None:
        prompt = main_prompt_behind(db, prompt.session_id, prompt.seq)
    return CreditedTurn(session_by_id(db, prompt.session_id) or credit.session, prompt, Counter())
