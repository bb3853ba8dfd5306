"""The one follower of renames: sort the steps in a work tree by the file that they happened to."""

import os
from collections import defaultdict
from collections.abc import Iterable

from touchlog.history.folders import Folders
from touchlog.history.steps import Recorded, Seen, TrackedFile, rename_by_nobody
from touchlog.repos.checkout import Checkout, Nowhere
from touchlog.repos.heads import HeadTimeline
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version
from touchlog.store.reading.changes import Change, changes_near
from touchlog_adapters.nesting import folders_above, is_under

_MAX_CHANGES = 20_000
_MAX_RENAMES = 20
_ONE_MOVE = 1000  # ms


def recorded_steps(db: Store, folders: Folders, names: set[str]) -> list[Recorded]:
    """Of these files and folders, the oldest first. `names` grows by what they were called at other times."""
    steps: dict[int, Recorded] = {}
    asked: set[str] = set()
    for _ in range(_MAX_RENAMES):
        if not (new := names - asked):
            break
        asked |= new
        for change in changes_near(db, folders.paths_for(new), _MAX_CHANGES):
            if change.id not in steps and (step := step_of(change, folders)):
                steps[change.id] = step
        names |= _other_names(names, steps.values())
    return sorted(steps.values(), key=lambda step: step.order)


def step_of(change: Change, folders: Folders) -> Recorded | None:
    """A move out of the work tree is a removal, and one into it a creation."""
    name, from_name, is_elsewhere = folders.place_of(change)
    if name and name != from_name:
        op = "write" if change.from_path and not from_name else change.op
        return Recorded(change, op, name, from_name, is_elsewhere)
    return Recorded(change, "delete", from_name, None, is_elsewhere) if from_name and not name else None


def follow(
    checkout: Checkout, timeline: HeadTimeline, wanted: set[str], steps: list[Recorded | Seen]
) -> list[TrackedFile]:
    """Every wanted file that exists, or that HEAD has, is among them even if nothing happened to it."""
    own = [step for step in steps if isinstance(step, Seen) or not step.is_elsewhere]
    files = _Files(checkout, timeline, wanted, own)
    # The journal sees a moved file under its new name before the call has ended.
    is_seen = any(isinstance(step, Seen) for step in own)
    moving = {step.change.call for step in own if is_seen and isinstance(step, Recorded) and step.from_name}

    def order(step: Recorded | Seen) -> tuple[int, ...]:
        is_early = isinstance(step, Recorded) and step.change.call in moving
        return (step.change.started_at * 1000, 0, *step.order) if is_early and step.change else step.order

    for step in sorted(own, key=order):
        files.follow(step)
    files.add_untouched()
    _add_steps_elsewhere(
        files.all, [step for step in steps if isinstance(step, Recorded) and step.is_elsewhere]
    )
    return files.all


def follow_records(steps: list[Recorded]) -> list[TrackedFile]:
    """As `follow`, from the records alone. The names may be whole paths."""
    names = {name for step in steps for name in (step.name, step.from_name) if name}
    return follow(Nowhere(), HeadTimeline("", [], ()), names, list(steps))


def _add_steps_elsewhere(files: list[TrackedFile], steps: list[Recorded]) -> None:
    """Another work tree's renames change no name here. They only say under which names to look."""
    moves = [step for step in reversed(steps) if step.from_name]
    by_name: dict[str, list[Recorded]] = defaultdict(list)
    for step in steps:
        by_name[step.name].append(step)
    for file in files if steps else ():
        names = file.names
        for move in moves:
            earlier = [_before(move, name) for name in names if is_under(name, move.name)]
            names += [name for both in earlier for name in both if name not in names]
        file.older_names = names[len(file.names) :]
        file.steps += [step for name in names for step in by_name.get(name, ())]


def _before(move: Recorded, name: str) -> list[str]:
    """What a file at or below the move's target was called. No record says whether `mv a b` made b/a."""
    old, rest = move.from_name or "", name.removeprefix(move.name)
    is_moved_into = is_under(rest, f"/{os.path.basename(old)}")
    return [old + rest, *([(os.path.dirname(old) + rest).lstrip("/")] if is_moved_into else [])]


def _other_names(names: set[str], steps: Iterable[Recorded]) -> set[str]:
    within = _by_folder(names)
    found: set[str] = set()
    for step in steps:
        if old := step.from_name:
            for name in {step.name, *within.get(step.name, ())}:
                found.update(_before(step, name) if name in names else ())
            found.update(step.name + name.removeprefix(old) for name in within.get(old, ()))
            for here, there in ((step.name, old), (old, step.name)):
                if not names.isdisjoint([here, *folders_above(here)]):
                    found.add(there)
    return found


def _by_folder(names: Iterable[str]) -> dict[str, set[str]]:
    """The names in each folder, at any depth."""
    within = defaultdict(set)
    for name in names:
        for folder in folders_above(name):
            within[folder].add(name)
    return within


class _Files:
    def __init__(
        self, checkout: Checkout, timeline: HeadTimeline, wanted: set[str], steps: list[Recorded | Seen]
    ):
        self.all: list[TrackedFile] = []
        self._checkout, self._timeline, self._wanted = checkout, timeline, wanted
        self._at: dict[str, TrackedFile] = {}
        self._left: dict[str, TrackedFile] = {}
        """The names that files have been moved away from."""
        self._versions: dict[str, list[Version]] = defaultdict(list)
        for version in sorted(
            (step.version for step in steps if isinstance(step, Seen)), key=lambda v: (v.at, v.id)
        ):
            self._versions[version.name].append(version)
        self._on_disk = {name for name in wanted if _is_file(checkout.path(name))}
        targets = {step.name for step in steps if isinstance(step, Recorded) and step.from_name}
        for name in targets - self._on_disk:
            self._on_disk.update(_files_in(checkout, name))
        self._files = {*timeline.names, *self._on_disk}
        self._files.update(
            step.version.name if isinstance(step, Seen) else step.name for step in steps if _is_text(step)
        )
        named = self._files | {
            s.name for s in steps if isinstance(s, Recorded) and s.op not in ("rename", "delete")
        }
        self._folders = set(_by_folder(named))
        """A folder's name may be a file's too, at another time."""
        self._names = {name for name in named | wanted if not wanted.isdisjoint([name, *folders_above(name)])}
        self._names -= self._folders - self._files

    def follow(self, step: Recorded | Seen) -> None:
        if isinstance(step, Seen):
            name = step.version.name
            moved = self._left.get(name) if name not in self._at else None
            is_same = moved and (not step.version.mode or self._is_gone(moved.names[0], step.version.at))
            (moved if moved and is_same else self._file(name)).steps.append(step)
        elif step.from_name:
            self._follow_move(step, step.from_name)
        elif step.op == "delete":
            for name in self._members(step.name, step):
                self._file(name).steps.append(step._replace(name=name))
        elif step.name in self._names:
            if step.op == "modify":
                self._bring_back(step)
            self._file(step.name).steps.append(step)

    def add_untouched(self) -> None:
        for name in sorted(self._names - self._at.keys()):
            moved = self._left.get(name)
            is_back = moved and not _is_file(self._checkout.path(moved.names[0]))
            if (name in self._on_disk and not is_back) or (name in self._timeline.names and not moved):
                self._file(name)

    def _bring_back(self, step: Recorded) -> None:
        """A file is changed under a name that it has left. If it is nowhere else, the move was taken back."""
        if step.name in self._at or not (file := self._left.get(step.name)):
            return
        new, timeline = file.names[0], self._timeline
        if new not in self._on_disk and not timeline.entry(new, timeline.number_at(step.change.started_at)):
            file.steps.append(rename_by_nobody(step, new, step.name, step.change.position - 1000))
            self._at[step.name] = self._left.pop(step.name)
            self._at.pop(new, None)

    def _is_gone(self, name: str, moment: int) -> bool:
        """Whether the journal saw a name vanish by then. Its file may be back under an old one."""
        seen = [version for version in self._versions[name] if version.at <= moment + _ONE_MOVE]
        return bool(seen) and not seen[-1].mode

    def _follow_move(self, step: Recorded, old: str) -> None:
        is_file = not self._is_folder(old, step)
        into = f"{step.name}/{os.path.basename(old)}"
        new = into if into in self._folders or (is_file and into in self._files) else step.name
        if is_file and new not in self._folders:
            members = [old]
        else:
            arrived = (
                name for name in self._on_disk if name.startswith(f"{new}/") and self._predates(name, step)
            )
            unknown = {old + name.removeprefix(new) for name in arrived} - self._at.keys()
            members = sorted({*self._members(old, step), *unknown})
        for name in members:
            target, file = new + name.removeprefix(old), self._file(name)
            self._names.add(target)
            self._folders.update(folders_above(target))
            if step.change.id and self._exists(target, step):
                self._file(target).steps.append(Recorded(step.change, "replace", target, source=file))
                file.steps.append(Recorded(step.change, "delete", name))
            else:
                file.steps.append(step._replace(name=target, from_name=name))
                self._at[target] = self._left[name] = self._at.pop(name)

    def _predates(self, name: str, move: Recorded) -> bool:
        """Whether a file that nothing else knows of came along. Moving its folder leaves its times alone."""
        changed_at = os.lstat(self._checkout.path(name)).st_ctime_ns // 10**6
        return changed_at < move.change.started_at and not self._exists(name, move)

    def _members(self, name: str, step: Recorded) -> list[str]:
        """A file, or the files that a folder held."""
        if not self._is_folder(name, step):
            return [name] if name in self._names else []
        return [other for other in self._names if other.startswith(f"{name}/") and self._exists(other, step)]

    def _is_folder(self, name: str, step: Recorded) -> bool:
        return name in self._folders and not (name in self._files and self._exists(name, step))

    def _exists(self, name: str, step: Recorded) -> bool:
        """Just before the step, or until its call removed it."""
        if file := self._at.get(name):
            last = file.steps[-1] if file.steps else None
            if isinstance(last, Seen):
                return bool(last.version.mode) or last.version.at >= step.change.started_at
            return not last or last.op != "delete"
        timeline = self._timeline
        # Whatever the clocks say, a file of the last commit that is missing now was there.
        is_missing = timeline.entry(name, len(timeline.heads)) and not os.path.lexists(
            self._checkout.path(name)
        )
        then = timeline.entry(name, timeline.number_at(step.change.started_at))
        return name not in self._left and bool(is_missing or then)

    def _file(self, name: str) -> TrackedFile:
        if name not in self._at:
            self.all.append(file := TrackedFile(name, predecessor=self._left.get(name)))
            self._at[name] = file
            self._folders.update(folders_above(name))
        return self._at[name]


def _is_text(step: Recorded | Seen) -> bool:
    return isinstance(step, Seen) or bool(step.change.diff)


def _is_file(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)


def _files_in(checkout: Checkout, folder: str) -> Iterable[str]:
    for path, folders, files in os.walk(checkout.path(folder)):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (os.path.join(path, name)[len(checkout.root) + 1 :] for name in files)
