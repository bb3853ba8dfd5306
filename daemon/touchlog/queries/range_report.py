"""The work behind a range of commits: the turns that wrote their lines or made them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.history.commits import Credit, CreditedCommit
from touchlog.history.noted import NotedSession
from touchlog.history.notes import DEEPEN, damaged_notes, is_shallow
from touchlog.model import FileId, Filters, Json, Prompt, Session, Work
from touchlog.queries.commits import credited_commits, main_turn, work_tree
from touchlog.queries.inputs import absolute
from touchlog.queries.ledger import LedgerEntry, configured_prices, priced_entries
from touchlog.queries.sums import Sums
from touchlog.repos import git
from touchlog.repos.branches import range_of
from touchlog.repos.git import Commit
from touchlog.store.connection import Store
from touchlog.store.places.repositories import checkouts
from touchlog.store.reading.turns import Stretch, nth_turn, stretches_of
from touchlog.store.writing.tallying import Tally, pack_file, tally_up
from touchlog.text.plain import counted
from touchlog.trees import Tree


class CreditedTurn(NamedTuple):
    session: Session | NotedSession
    prompt: Prompt
    """For a subagent's work, the prompt of its main session."""
    lines: Counter[str]
    """By file, the lines that the commits add and that the turn wrote."""


class RangeWork(NamedTuple):
    revisions: str
    tree: Tree
    commits: list[CreditedCommit]
    cut_off: int
    """How many more commits there are, whose parents a shallow clone lacks."""
    added: Counter[str] | None
    """By file, all the lines that the commits add. None where a partial clone lacks the texts."""
    turns: list[CreditedTurn]
    """The oldest first. Those that only notes know come last."""
    entries: list[LedgerEntry]
    """All that the store's turns did, but of the files only those that the commits hold."""

    def summary(self, revisions: str) -> list[str]:
        """Sentences on how much is explained. `revisions` is the range as it is to be shown."""
        sentences = self._share(revisions)
        credits = [credit for commit in self.commits for credit in commit.credits]
        if likely := sum(credit.likely_lines for credit in credits):
            sentences.append(f"The author of {counted(likely, 'line')} is only likely.")
        if noted := sum(credit.lines for credit in credits if credit.from_notes):
            sentences.append(f"Git notes are the source for {counted(noted, 'line')}.")
        if damaged := sum(commit.has_damaged_note for commit in self.commits):
            sentences.append(damaged_notes(damaged))
        if self.cut_off:
            sentences.append(f"This leaves out {counted(self.cut_off, 'commit')}: {DEEPEN}.")
        return sentences

    def noted_sessions(self) -> list[Json]:
        """As a report's groups by session, for the turns that only notes know. Their cost is not known."""
        turns: dict[NotedSession, list[CreditedTurn]] = defaultdict(list)
        for turn in self.turns:
            if isinstance(turn.session, NotedSession):
                turns[turn.session].append(turn)
        groups = []
        for session, some in turns.items():
            lines = lines_of(some)
            names = dict.fromkeys(("session", "title", "repo", "repo_id")) | {"agent": session.agent}
            sums = Sums(prompts=len(some), added=lines.total()).json_fields()
            known = {"sessions": 1, "files": len(lines), "cost_is_partial": True, "from_notes": True}
            groups.append(names | sums | known)
        return groups

    def _share(self, revisions: str) -> list[str]:
        explained, commits = lines_of(self.turns), counted(len(self.commits), "commit")
        known = explained.total()
        if self.added is None:
            found = [f"Agents wrote at least {counted(known, 'line')} in {revisions}."] if known else []
            return [*found, "The agents' share is not known: this clone lacks some of the files' versions."]
        if not (added := self.added.total()):
            return (
                [f"No lines are added in {revisions} ({commits})."]
                if self.commits or not self.cut_off
                else []
            )
        share = f"{_percent(known, added)} of the lines that {revisions} adds"
        files = f"{len(+explained):,} of {counted(len(+self.added), 'file')}"
        rest = [f"No agent is known for the other {added - known:,}."] if added > known else []
        return [f"Agents wrote {share}: {known:,} of {added:,}, in {files}, over {commits}.", *rest]


def lines_of(turns: list[CreditedTurn]) -> Counter[str]:
    """By file, the added lines that they wrote."""
    lines: Counter[str] = Counter()
    for turn in turns:
        lines.update(turn.lines)
    return lines


def work_behind(db: Store, revisions: str, filters: Filters) -> RangeWork:
    """`revisions` is a commit, a range or a branch. `filters.repo` says where; the times choose commits."""
    tree = work_tree(db, filters.repo or absolute("."))
    found = credited_commits(db, range_of(tree.real, revisions), filters._replace(limit=None, offset=0)).items
    commits = [one for one in found if not _is_cut_off(tree, one.commit)]
    turns = _turns(db, [credit for commit in reversed(commits) for credit in commit.credits])
    try:
        # git counts no lines in a file that its attributes call binary, but an agent may have written some.
        added = _count_added(tree, [one.commit for one in commits]) | lines_of(turns)
    except GitError:
        added = None
    entries = _entries(db, tree, turns, filters)
    return RangeWork(revisions, tree, commits, len(found) - len(commits), added, turns, entries)


def _turns(db: Store, credits: list[Credit]) -> list[CreditedTurn]:
    """A turn that both the store and a note name is listed once, as the store has it."""
    turns: dict[tuple[str, str, int | None], CreditedTurn] = {}
    for credit in sorted(credits, key=lambda credit: credit.from_notes):
        session, prompt = (credit.session, credit.prompt) if credit.from_notes else main_turn(db, credit)
        key = (session.agent, session.agent_session_id, prompt.turn)
        turn = turns.setdefault(key, CreditedTurn(session, prompt, Counter()))
        if prompt.text and not turn.prompt.text and isinstance(turn.session, NotedSession):
            turns[key] = turn._replace(prompt=prompt)  # an earlier note was written without prompts
        for file in credit.files:
            turn.lines[file.path] += sum(last - first + 1 for first, last in file.ranges)
    return sorted(
        turns.values(), key=lambda one: (isinstance(one.session, NotedSession), one.prompt.at or "")
    )


def _entries(db: Store, tree: Tree, turns: list[CreditedTurn], filters: Filters) -> list[LedgerEntry]:
    repo = next((checkout.repo for checkout in checkouts(db, [tree.real])), None)
    seen: set[Stretch] = set()
    tallies: list[Tally] = []
    # A turn's stretches include its subagents', so that none of these is counted apart.
    for session, prompt, lines in turns:
        if isinstance(session, NotedSession):
            continue
        work = Work(session, nth_turn(db, session.id, prompt.turn or 0))
        stretches = [one for one in stretches_of(db, work) if not {one, Stretch(one.session)} & seen]
        seen.update(stretches)
        own = [tally for one in stretches for tally in tally_up(db, one)]
        files = b"".join(pack_file(FileId(repo, path)) for path in lines)
        for tally in own:
            tally.files = files if tally.touches else b""
        tallies += own
    return priced_entries(db, tallies, configured_prices(), filters.temporary)


def _count_added(tree: Tree, commits: list[Commit]) -> Counter[str]:
    """A merge adds none."""
    options = ("--stdin", "--no-commit-id", "--root", "-r", "-M", "-z", "--numstat", "--no-textconv")
    shas = "".join(f"{commit.sha}\n" for commit in commits).encode()
    listing = iter(git.fields(git.run(tree.real, "diff-tree", *options, stdin=shas)))
    added: Counter[str] = Counter()
    for field in listing:
        count, _, name = field.split("\t", 2)
        if not name:  # the old and the new name follow
            _, name = next(listing), next(listing)
        added[name] += int(count) if count != "-" else 0
    return added


def _is_cut_off(tree: Tree, commit: Commit) -> bool:
    if commit.parents or not is_shallow(tree):
        return False
    return b"\nparent " in git.run(tree.real, "cat-file", "commit", commit.sha).partition(b"\n\n")[0]


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * part // whole}%" if 100 * part >= whole or not part else "under 1%"
