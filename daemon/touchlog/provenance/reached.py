"""Resolve the globs and folders that a command names against what changed on disk while it ran."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from touchlog.provenance import versions
from touchlog.provenance.commands import command_of, start_of
from touchlog.provenance.observed import MAX_FILES, listed_files, moved_head
from touchlog.provenance.versions import CLOCK_TICK, Version, Versions, stamp_of
from touchlog.store.calls import TimedCall, calls_before, calls_during, output_of, paths_touched_by
from touchlog.store.connection import Store
from touchlog.worktrees import ancestors, work_tree_at
from touchlog_adapters import Registry, Touch, diffs, shell
from touchlog_adapters.events import ExactText

POLL = 100
"""Milliseconds between two looks at a file that an agent has just changed."""
_GAP = 2 * POLL
_LAST_STEP = 10_000  # Before that, the call was waiting for permission or running its other steps.
_WORD = re.compile(r"[^\W\d]+")


class _Candidate(NamedTuple):
    path: str
    blob: str | None
    """Its hash in git's index."""


class Finding(NamedTuple):
    call: TimedCall
    trees: set[str]
    touches: list[Touch]


class Resolver:
    """Used by one thread. `hides` says which files must not be read."""

    def __init__(self, registry: Registry, seen: Versions, hides: Callable[[str], bool]) -> None:
        self._registry, self._seen, self._hides = registry, seen, hides

    def prepare(self, call: TimedCall) -> None:
        """Read the files that a call may be about to change, those that were changed last first."""
        reaches = [reach for reach in self._reaches(call, None) if reach.op == "modify"]
        for reach in reaches:
            if reach.is_named and not self._hides(reach.pattern):
                self._seen.look_at(reach.pattern)
        stamps = {file.path: stamp for file in self._candidates(reaches) if (stamp := stamp_of(file.path))}
        room = versions.MAX_BYTES // 2
        for path in sorted(stamps, key=lambda path: -stamps[path].changed_ns)[: versions.MAX_FILES // 2]:
            room -= min(stamps[path].size, versions.MAX_FILE)
            if room > 0:
                self._seen.look_at(path)

    def look(self, db: Store, call: TimedCall) -> Finding | None:
        """Look at the disk as soon as a call has ended. Raise a GitError if that fails."""
        outcome = shell.Outcome(int(call.status != "ok"), output_of(db, call.id))
        if not (reaches := self._reaches(call, outcome)):
            return None
        call = call._replace(at=start_of(db, self._registry, call))
        files = self._candidates(reaches)
        hits = {reach: _hit_by(reach, files, call) for reach in reaches}
        told = defaultdict(list)
        for own in shell.touches(command_of(self._registry, call) or "", call.cwd, outcome):
            told[own.path].append(own)
        # Some agents time a call only as it ends, so its start proves less than the end of the one before.
        ends = (other.ended_at for other in calls_before(db, call.session_id, call.seq))
        quiet_since = max((end for end in ends if end and end <= call.at), default=0)
        touches = []
        for file in files:
            if causes := [reach for reach in reaches if file.path in hits[reach]]:
                touches.append(self._touch(file, causes, call, told[file.path]))
            elif [(own.op, own.diff) for own in told[file.path]] == [("modify", None)]:
                touches.append(_left_as_it_was(file.path, quiet_since))
        trees = {tree.real for reach in reaches if (tree := work_tree_at(reach.folder))}
        found = [touch for touch in touches if touch][:MAX_FILES]
        return Finding(call, trees, found) if found else None

    def unrivalled(self, db: Store, finding: Finding) -> list[Touch]:
        """Leave out what another call may have changed. Ask once other transcripts have been read."""
        call = finding.call
        start, end = call.at - CLOCK_TICK, call.ended_at or call.at
        if any(moved_head(tree, start, end) for tree in finding.trees):
            return []
        others = [
            other for other in calls_during(db, start, end) if other.id != call.id and not other.other_store
        ]
        named = {os.path.realpath(path) for path in paths_touched_by(db, [other.id for other in others])}
        reaches = [reach for other in others for reach in self._reaches(other, None)]
        editing = [other.input for other in others if other.kind == "edit" and other.status == "pending"]
        return [
            touch
            for touch in finding.touches
            if named.isdisjoint(map(os.path.realpath, [touch.path, *ancestors(touch.path)]))
            and not any(reach.covers(touch.path) for reach in reaches)
            and not any(os.path.basename(touch.path) in text for text in editing)
        ]

    def _reaches(self, call: TimedCall, outcome: shell.Outcome | None) -> list[shell.Reach]:
        command = command_of(self._registry, call)
        found = shell.reaches(command, call.cwd, outcome) if command else []
        return [] if not found or shell.moves_head(command or "") else found

    def _candidates(self, reaches: list[shell.Reach]) -> list[_Candidate]:
        """The files that are named, and those within reach that git does not ignore."""
        blobs: dict[str, str | None] = {reach.pattern: None for reach in reaches if reach.is_named}
        trees = {work_tree_at(reach.folder) for reach in reaches if not reach.is_named}
        for tree in filter(None, trees):
            for name, blob in listed_files(tree).items():
                path = os.path.join(tree.root, name)
                if any(reach.covers(path) for reach in reaches):
                    blobs[path] = blob
        return [_Candidate(path, blob) for path, blob in sorted(blobs.items()) if not self._hides(path)]

    def _touch(
        self, file: _Candidate, causes: list[shell.Reach], call: TimedCall, told: list[Touch]
    ) -> Touch | None:
        """`told` is what the command's own text says of the file."""
        last = causes[-1]
        if last.op != "modify":
            source = last.moved_from and os.path.join(last.moved_from, os.path.basename(file.path))
            return None if told else Touch(file.path, last.op, source, via="shell", confidence="likely")
        texts = self._texts(file.path, min(_start(reach, call) for reach in causes), call, told)
        if len(texts) > 1:
            before, after = texts[0], texts[-1]
            if before == after and all(own.op != "modify" for own in told):
                return None
            # One version more than the command has steps for is somebody else's.
            if len(texts) <= len(causes) + 1 and _explains(causes, before, after):
                return _modified(file.path, diffs.between(before, after), ExactText(before, after))
            if all(reach.keeps_words or reach.exact for reach in causes):
                return None
        if told or (all(reach.rewrites for reach in causes) and not _shows_edit(file, causes)):
            return None
        return _modified(file.path, last.diff, last.exact) if len(causes) == 1 else _modified(file.path)

    def _texts(self, path: str, start: int, call: TimedCall, told: list[Touch]) -> list[str]:
        """What a file held from before its steps until the call ended, if both ends are certain."""
        self._seen.look_at(path)
        known = self._seen.since(path, start, _GAP)
        last = known[-1] if known else versions.read(path)
        if not last or last.stamp != stamp_of(path) or last.stamp.changed_at > (call.ended_at or 0):
            return []
        texts = list(map(_text, known))
        if written := [own for own in told if own.op != "modify"]:
            texts = [written[-1].exact.after if written[-1].exact else None, _text(last)]
        return [] if None in texts else [text for text in texts if text is not None]


def _start(reach: shell.Reach, call: TimedCall) -> int:
    start = call.at - CLOCK_TICK
    return max(start, (call.ended_at or 0) - _LAST_STEP) if reach.ends_command else start


def _hit_by(reach: shell.Reach, files: list[_Candidate], call: TimedCall) -> set[str]:
    """If more files changed than the program says that it changed, somebody else was writing too."""
    paths = {file.path for file in files if _was_hit(file, reach, call)}
    return paths if reach.at_most is None or len(paths) <= reach.at_most else set()


def _was_hit(file: _Candidate, reach: shell.Reach, call: TimedCall) -> bool:
    if not reach.covers(file.path):
        return False
    try:
        if reach.op == "delete":
            if file.blob is None or os.path.lexists(file.path):
                return False
            # All that a removal leaves is the time of the folder above.
            moment = os.lstat(next(filter(os.path.isdir, reversed(ancestors(file.path))))).st_mtime_ns
        else:
            info = os.lstat(file.path)
            moment = info.st_mtime_ns if reach.op == "modify" else info.st_ctime_ns
    except (OSError, StopIteration):
        return False
    return _start(reach, call) <= moment // 10**6 <= (call.ended_at or 0)


def _left_as_it_was(path: str, quiet_since: int) -> Touch | None:
    """A formatter was given this file, and found nothing to do."""
    version = versions.read(path)
    text = _text(version) if version and version.stamp.changed_at <= quiet_since else None
    return None if text is None else _modified(path, "", ExactText(text, text))


def _explains(causes: list[shell.Reach], before: str, after: str) -> bool:
    """Tell whether the steps can have made the whole of a change, as far as they say what they do."""
    text: str | None = before
    for reach in causes:
        if reach.exact and reach.exact.edits and text is not None:
            text = diffs.applied(text, reach.exact.edits)
        elif not reach.keeps_words:
            return text is not None
    if any(reach.keeps_words for reach in causes):
        return text is not None and _words(text) == _words(after)
    return text == after


def _shows_edit(file: _Candidate, causes: list[shell.Reach]) -> bool:
    """`sed -i` writes every file that it is given, so the time of a file says nothing of its text."""
    version = versions.read(file.path)
    if version is None or (file.blob and _blob_hash(version.data, len(file.blob)) == file.blob):
        return False
    text = version.data.decode(errors="replace")
    added = [list(_added_lines(reach.diff or "")) for reach in causes]
    return any(not lines or any(line in text for line in lines) for lines in added)


def _added_lines(diff: str) -> Iterator[str]:
    return (line[1:] for line in diffs.lines_of(diff) if line.startswith("+"))


def _blob_hash(data: bytes, digits: int) -> str:
    return hashlib.new("sha1" if digits == 40 else "sha256", b"blob %d\0" % len(data) + data).hexdigest()


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.lower()))


def _text(version: Version) -> str | None:
    try:
        return None if b"\0" in version.data else version.data.decode()
    except UnicodeDecodeError:
        return None


def _modified(path: str, diff: str | None = None, exact: ExactText | None = None) -> Touch:
    return Touch(path, "modify", diff=diff, via="shell", confidence="likely", exact=exact)
