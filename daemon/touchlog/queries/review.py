"""A session's or a turn's work file by file, as a reviewer reads it. Subagents' work is included."""

from typing import NamedTuple

from touchlog.describe import doubt
from touchlog.model import FileId, Prompt, Touch, Work
from touchlog.queries.net_diff import net_diffs
from touchlog.store.connection import Store
from touchlog.store.exact import exact_texts
from touchlog.store.files import Naming, last_names
from touchlog.store.turns import main_prompt_behind
from touchlog_adapters import diffs


class FileChanges(NamedTuple):
    """All the changes to one file, in order."""

    touches: list[Touch]

    @property
    def first(self) -> Touch:
        return self.touches[0]

    @property
    def last(self) -> Touch:
        return self.touches[-1]

    @property
    def from_path(self) -> str | None:
        origin = next((touch.from_path for touch in self.touches if touch.from_path), None)
        return None if origin == self.last.path or self.first.op == "create" else origin

    @property
    def op(self) -> str:
        """Their net effect."""
        if self.last.op == "delete":
            return "delete"
        if self.first.op == "create":
            return "create"
        return "rename" if self.from_path else "write" if self.first.op == "write" else "modify"

    @property
    def evidence(self) -> Touch:
        """A file is in doubt only while all of its touches are."""
        return next((touch for touch in self.touches if not doubt(touch)), self.last)

    @property
    def unrecorded(self) -> list[Touch]:
        """The changes of text that the diffs lack."""
        return [
            touch for touch in self.touches if touch.diff is None and touch.op not in ("rename", "delete")
        ]

    @property
    def is_fleeting(self) -> bool:
        """It was made and deleted again."""
        return self.first.op == "create" and self.last.op == "delete"


class NetFile(NamedTuple):
    """What is left of all the changes to one file."""

    file: FileChanges
    diffs: list[str]
    """There are several if the file was changed in some other way between them."""
    added: int
    removed: int

    @property
    def left_nothing(self) -> bool:
        is_changed_back = self.file.op == "modify" and not self.diffs and not self.file.unrecorded
        return self.file.is_fleeting or is_changed_back


class TurnTouches(NamedTuple):
    prompt: Prompt
    touches: list[Touch]


def by_file(work: Work, touches: list[Touch]) -> list[FileChanges]:
    """By their last names. Those outside the project come later, and those that were deleted again last."""
    histories: dict[FileId, list[Touch]] = {}
    names = [Naming(FileId(t.repo_id, t.relative_path or t.path), t.path, t.from_path) for t in touches]
    for touch, file in zip(touches, last_names(names), strict=True):
        histories.setdefault(file, []).append(touch)

    def place(file: FileId) -> tuple[bool, bool, str]:
        is_outside = not file.repo_id and not file.path.startswith(f"{work.session.cwd}/")
        return FileChanges(histories[file]).is_fleeting, is_outside, file.path

    return [FileChanges(histories[file]) for file in sorted(histories, key=place)]


def by_turn(db: Store, work: Work, touches: list[Touch]) -> list[TurnTouches]:
    """A subagent's touches belong to the turn that started it."""
    turns: dict[Prompt, list[Touch]] = {}
    started_by: dict[str, Prompt] = {}
    for touch in touches:
        if touch.session_id != work.session.id and touch.session_id not in started_by:
            started_by[touch.session_id] = main_prompt_behind(db, touch.session_id, touch.seq)
        turns.setdefault(started_by.get(touch.session_id, touch.prompt), []).append(touch)
    return [TurnTouches(*pair) for pair in turns.items()]


def net_file(db: Store, file: FileChanges) -> NetFile:
    """It takes time in proportion to the changes, so ask only for the files that are shown."""
    is_deleted = file.op == "delete"
    if file.is_fleeting or (is_deleted and file.last.diff is None):
        return NetFile(file, [], 0, 0)
    parts = net_diffs(file.touches, exact_texts(db, [touch.id for touch in file.touches]))
    counts = [diffs.count(part) for part in parts]
    # Without stored diffs, the touches' own counts are all there is.
    counts += [(t.added or 0, t.removed or 0) for t in file.touches if t.diff is None and not is_deleted]
    return NetFile(file, parts, sum(n for n, _ in counts), sum(n for _, n in counts))
