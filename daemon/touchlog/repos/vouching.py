"""Ask git about what a look at the disk left in doubt. Only `sync` needs that, so no scan waits for it.

If git fails, the doubt stays, and is taken up again the next time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256

from touchlog.errors import GitError
from touchlog.repos import evidence, git
from touchlog.repos.evidence import Findings
from touchlog.repos.examining import nearest_witness
from touchlog.repos.identity import present_checkouts
from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.store.places import repositories, stays, strays, traces
from touchlog.store.places.repositories import KnownCheckout, briefly_writing
from touchlog.store.places.stays import Stay
from touchlog.store.places.strays import Stray
from touchlog.trees import ancestors
from touchlog_adapters.nesting import is_under

_MAX_COMMITS = 5000


def vouch(db: Store, sessions: set[str], is_wanted: Callable[[KnownCheckout], bool]) -> None:
    """Only for the repositories that have a work tree which is wanted."""
    doubtful: dict[str | None, list[Stay]] = defaultdict(list)
    for stay in stays.doubtful(db, sessions):
        doubtful[stay.repo].append(stay)
    gone = _gone_folders(db, sessions)
    for repo in filter(None, {*doubtful, *gone}):
        known = [checkout for checkout in repositories.checkouts(db) if checkout.repo == repo]
        if known and not any(map(is_wanted, known)):
            continue
        present = present_checkouts(db, known)
        if not all(checkout.is_current for checkout in present):
            continue
        state = " ".join(checkout.fingerprint for checkout in present)
        state = sha256(state.encode()).hexdigest()[:16]
        with suppress(GitError):
            _weigh_stays(db, [one for one in doubtful[repo] if one.weighed != state], present, state)
            folders = {one: name for one, name in gone[repo].items() if one.weighed != state}
            _weigh_folders(db, folders, present, state)


def _weigh_stays(db: Store, doubtful: list[Stay], present: list[KnownCheckout], state: str) -> None:
    """Each is weighed in the work tree at its own folder, or else in one of each clone."""
    roots, clones = {one.root for one in present}, {one.copy: one for one in reversed(present)}.values()
    verdicts = {stay[:3]: stay for stay in doubtful}
    for checkout in present:
        due = [
            stay
            for stay in verdicts.values()
            if stay.standing in ("presumed", "unproven")
            and (stay.folder == checkout.root if stay.folder in roots else checkout in clones)
        ]
        verdicts |= {stay[:3]: stay for stay in _verdicts(db, checkout, due)}
    # Nothing is left that could contradict a work tree which is gone with all its clones.
    settled = [
        one._replace(standing="seen") if one.standing == "presumed" else one for one in verdicts.values()
    ]
    if changed := {one._replace(weighed=state) for one in settled}.difference(doubtful):
        with briefly_writing(db):
            stays.settle(db, changed)


def _verdicts(db: Store, checkout: KnownCheckout, due: list[Stay]) -> Iterator[Stay]:
    found = _findings(db, checkout, due)
    for folder in {stay.folder for stay in due}:
        own = {stay: one for stay, one in found.items() if stay.folder == folder}
        # An older project can have been moved here only before the first session that is proved.
        proved_from = min((stay.first_seq for stay, one in own.items() if one.proves), default=2**63)
        witnesses = [one for one in own.values() if one.has_paths or one.proves or one.refutes]
        witnesses.sort(key=lambda one: one.visit.at)
        for stay, one in own.items():
            if stay.standing == "unproven":
                yield stay.in_checkout(checkout, "proved") if one.proves else stay
            elif stay.first_seq < proved_from and (near := nearest_witness(witnesses, one)) and near.refutes:
                yield stay._replace(standing="unproven")
            elif stay.folder == checkout.root and not stay.copy:  # it is from store format 2
                yield stay.in_checkout(checkout, "seen")
            else:
                yield stay._replace(standing="seen")


def _findings(db: Store, checkout: KnownCheckout, due: list[Stay]) -> dict[Stay, Findings]:
    """Each from its own records alone, so a session's several stays are weighed in turns."""
    found: dict[Stay, Findings] = {}
    if due:  # a listing that fails would pass for files that contradict nothing
        git.run(checkout.root, "ls-files", "-z")
    remotes = repositories.remotes_of(db, checkout.repo)
    while turn := {stay.session: stay for stay in due if stay not in found}:
        visits = [
            visit._replace(at=stay.first_seq // SEQ_PER_MILLISECOND, seqs=(stay.first_seq, stay.last_seq))
            for visit in traces.visits(db, turn)
            if (stay := turn[visit.session])
        ]
        folders = {stay.folder for stay in turn.values()}
        needs_proof = any(stay.standing == "unproven" for stay in turn.values())
        by_folder = evidence.gather(db, checkout.root, remotes, visits, folders, briefly=not needs_proof)
        gathered = {(one.visit.session, top): one for top, own in by_folder.items() for one in own}
        for visit in visits:
            stay = turn[visit.session]
            found[stay] = gathered.get((stay.session, stay.folder), Findings(visit))
    return found


def _gone_folders(db: Store, sessions: set[str]) -> dict[str | None, dict[Stray, str]]:
    """By repository, each with its path there."""
    gone, tops = strays.gone_folders(db, sessions), defaultdict(list)
    for placement in repositories.placements_of(db, {one.session for one in gone}):
        if placement.reason != "unknown":
            tops[placement.session].append(placement)
    found: dict[str | None, dict[Stray, str]] = defaultdict(dict)
    for one in gone:
        around = [top for top in tops[one.session] if is_under(one.path, top.folder)]
        top = max(around, key=lambda top: len(top.folder), default=None)
        if top and top.folder != one.path:
            found[top.repo][one] = top.subfolder + one.path[len(top.folder) + 1 :]
    return found


def _weigh_folders(db: Store, gone: dict[Stray, str], present: list[KnownCheckout], state: str) -> None:
    """A folder in which the repository has had a file was no repository of its own."""
    if not gone or not present:
        return
    since = traces.earliest_start(db, {one.session for one in gone})
    clones = {one.copy: one.root for one in present}.values()
    names = {name for root in clones for name in _tracked_names(root, since)}
    tracked = {folder[1:] for name in names for folder in ancestors(f"/{name}")}
    with briefly_writing(db):
        strays.clear(db, [one for one, name in gone.items() if name in tracked])
        strays.note_weighed(db, [one._replace(weighed=state) for one in gone])


def _tracked_names(root: str, since: int) -> list[str]:
    """Those in the index, and those that a commit has changed since a time."""
    limits = (f"--max-count={_MAX_COMMITS}", git.made_since(since))
    commits = git.run(root, "rev-list", "--all", "--reflog", "--no-merges", *limits)
    listing = ("diff-tree", "--stdin", "--root", "-r", "-z", "--name-only", "--no-commit-id")
    return git.fields(git.run(root, "ls-files", "-z") + git.run(root, *listing, stdin=commits))
