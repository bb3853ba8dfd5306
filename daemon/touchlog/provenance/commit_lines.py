"""Which changes wrote the lines that a commit adds to one file.

Times only suggest which changes to try first, because rebases, picks and squashes move work between
commits. The text decides.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from touchlog.provenance.blame import claims_to
from touchlog.provenance.history import is_whole
from touchlog.provenance.hunks import hunks_in, lines_within, loose, written_lines
from touchlog.provenance.revisions import CommitFiles, FileChange
from touchlog.provenance.unwinding import Claim
from touchlog.store.changes import Change
from touchlog.store.connection import Store

_WORD = re.compile(r"\w\w")
_LONG_AGO = 12 * 3_600_000  # ms; the commits into which one change is split follow each other sooner
_SLIDE = 60  # lines by which two diffs of one change may disagree on where it is


def has_word(line: str) -> bool:
    return _WORD.search(line) is not None


def added_claims(db: Store, source: CommitFiles, file: FileChange, history: list[Change]) -> dict[int, Claim]:
    """By the line's index. `history` holds the changes until the commit was made, the newest first."""
    text = _Commit(source, file, history)
    if not text.added:
        return {}
    relevant = [change for change in history if not change.diff or text.may_hold(change)]
    authored = [change for change in relevant if change.started_at <= source.authored_until]
    # Work that went into other commits can mislead the unwinding, so each change is also tried alone.
    attempts = [authored, relevant] if len(authored) < len(relevant) else [relevant]
    attempts += [[change] for change in relevant if change.diff] if len(relevant) > 1 else []
    claims: dict[int, Claim] = {}
    for changes in attempts:
        missing = {text.after[n] for n in file.added if n not in claims}
        if (
            any(has_word(line) for change in changes for line in missing & written_lines(change.diff))
            or not claims
        ):
            claims = text.accepted(claims_to(db, file.after, changes, text, history)) | claims
    return claims


def took_away(change: Change, file: FileChange) -> bool:
    """Whether it removed the file or renamed it, or only removed lines, as the commit does."""
    if change.op == "delete":
        return file.is_deleted
    if change.op == "rename" and file.name != file.old_name:
        return True
    hunks = [hunk for hunk in hunks_in(change.diff) if not hunk.added()] if file.removed else []
    removed = set(loose([file.before[n] for n in file.removed])) if hunks else set()
    return any(
        (lines := set(filter(has_word, hunk.removed()))) and len(lines & removed) * 2 > len(lines)
        for hunk in hunks
    )


class _Commit:
    """One file of a commit. As `EarlierTexts`, it offers the parent's text."""

    def __init__(self, source: CommitFiles, file: FileChange, history: list[Change]) -> None:
        self._source, self._file = source, file
        # git takes a file that was renamed and much changed for a removal and an addition.
        self._renamed = self._gone_among(change.from_path for change in history if change.from_path)
        self.after, before = loose(file.after), loose(file.before)
        self.added = {self.after[n] for n in file.added}
        self._new = set(filter(has_word, self.added)).difference(before)
        self._old = set(filter(has_word, before))
        self._removed = {before[n] for n in file.removed}
        removed = "\n".join(file.before[n] for n in sorted(file.removed))
        self._moved = functools.cache(
            lambda loosely: lines_within(file.after, [removed, *self._renamed], loosely)
        )

    def may_hold(self, change: Change) -> bool:
        written = written_lines(change.diff)
        # After a rebase, a later overwrite holds this commit's lines too, and is told by having more.
        if is_whole(change) and change.started_at > self._source.authored_until:
            return written.issubset(self.after)
        if self._is_recent(change) or not self._new.isdisjoint(written):
            return True
        if (change.diff or "").startswith("@@ excerpt"):  # whose lines may be parts of lines
            return any(part in line for part in written if len(part) > 3 for line in self._new)
        return bool(written) and written <= self.added

    def accepted(self, claims: dict[int, Claim]) -> dict[int, Claim]:
        """Keep the claims to added lines, of the changes that brought something to this commit."""
        by_change: dict[int, list[int]] = defaultdict(list)
        for n, claim in sorted(claims.items()):
            by_change[claim.change.id].append(n)
        kept = {
            n: claims[n]
            for lines in by_change.values()
            if self._brings(claims[lines[0]].change, lines)
            for n in lines
        }
        added = {n: claim for n, claim in kept.items() if n in self._file.added}
        return self._slid({n: claim for n, claim in kept.items() if n not in added}, added) | added

    def texts_before(self, change: Change) -> list[str]:
        return ["\n".join(self._file.before)] if self._file.before else self._renamed

    def sources_before(self, change: Change) -> list[str]:
        return self._gone_among(change.sources)

    def held(self, change: Change, line: int, loosely: bool) -> bool:
        return line not in self._file.added or line in self._moved(loosely)

    def text_after(self, change: Change) -> str:
        return "\n".join(self._file.after)

    def _gone_among(self, paths: Iterable[str]) -> list[str]:
        """The texts of those files that the commit deletes."""
        gone = self._source.gone
        return ["\n".join(gone[name]) for path in paths for name in gone if path.endswith(f"/{name}")]

    def _is_recent(self, change: Change) -> bool:
        return (
            self._source.parent_authored_at <= change.at and change.started_at <= self._source.authored_until
        )

    def _brings(self, change: Change, lines: list[int]) -> bool:
        """An older change may be in an earlier commit already, and its lines only moved or look alike."""
        added = [self.after[n] for n in lines if n in self._file.added]
        if self._was_committed_long_ago(change, added):
            return False
        if self._is_recent(change) or not self._new.isdisjoint(added):
            return bool(added)
        is_wholly_new = not any(has_word(self.after[n]) for n in lines if n not in self._file.added)
        return is_wholly_new and any(has_word(line) and line not in self._removed for line in added)

    def _was_committed_long_ago(self, change: Change, added: list[str]) -> bool:
        """Most of it is in the parent, so the few of its lines that are added have been typed again."""
        if change.at > self._source.parent_authored_at - _LONG_AGO:
            return False
        written = written_lines(change.diff)
        if is_whole(change) and written.issubset(self.after):  # an overwrite repeats the parent's lines
            return False
        return len(written & self._old) > sum(map(has_word, added))

    def _slid(self, spare: dict[int, Claim], added: dict[int, Claim]) -> dict[int, Claim]:
        """Where a new block begins or ends like its neighbour, git may take the other one's lines for new."""
        found: dict[int, Claim] = {}
        used: Counter[int] = Counter()
        for n in sorted(self._file.added - added.keys()) if spare else ():
            near = range(n - _SLIDE, n + _SLIDE)
            twins = (m for m in near if m in spare and not used[m] and self.after[m] == self.after[n])
            for m in twins:
                if self._block_of(n) & {k for k, claim in added.items() if claim.change == spare[m].change}:
                    found[n], used[m] = spare[m], 1
                    break
        return found

    def _block_of(self, line: int) -> set[int]:
        block = {line}
        for step in (-1, 1):
            n = line + step
            while n in self._file.added:
                block.add(n)
                n += step
        return block
