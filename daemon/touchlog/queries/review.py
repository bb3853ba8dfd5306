"""A session's or a turn's work file by file, as a reviewer reads it. Subagents' work is included."""

from typing import NamedTuple

from touchlog.describe import doubt
from touchlog.model import FileId, Filters, Prompt, Touch, Work
from touchlog.queries.net_diff import net_diffs
from touchlog.queries.touches import changes_in
from touchlog.store.connection import Store
from touchlog.store.exact import exact_texts
from touchlog.store.turns import main_prompt_behind
from touchlog_adapters import diffs


class NetFile(NamedTuple):
    """What is left of all the changes to one file."""

    op: str
    from_path: str | None
    diffs: list[str]
    """There are several if the file was changed in some other way between them."""
    added: int
    removed: int
    touches: list[Touch]

    @property
    def last(self) -> Touch:
        return self.touches[-1]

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
    def left_nothing(self) -> bool:
        """It was made and deleted again, or all its changes were taken back."""
        if self.op == "delete":
            return self.touches[0].op == "create"
        return self.op == "modify" and not self.diffs and not self.unrecorded


class TurnTouches(NamedTuple):
    prompt: Prompt
    touches: list[Touch]


def net_files(db: Store, work: Work, temporary: bool = False) -> list[NetFile]:
    """By their paths, with those outside the project last. A renamed file is listed under its last name."""
    histories: dict[FileId, list[Touch]] = {}
    names: dict[str, FileId] = {}
    touches = changes_in(db, work, Filters(temporary=temporary), subagents=True).items
    for touch in touches:
        file = names[touch.path] = FileId(touch.repo_id, touch.relative_path or touch.path)
        if (earlier := names.get(touch.from_path or "")) in histories and file not in histories:
            histories[file] = histories.pop(earlier)
        histories.setdefault(file, []).append(touch)
    home = f"{work.session.cwd}/"
    ordered = sorted(
        histories, key=lambda file: (not (file.repo_id or file.path.startswith(home)), file.path)
    )
    return [_net(db, histories[file]) for file in ordered]


def by_turn(db: Store, work: Work, touches: list[Touch]) -> list[TurnTouches]:
    """A subagent's touches belong to the turn that started it."""
    turns: dict[Prompt, list[Touch]] = {}
    for touch in touches:
        is_own = touch.session_id == work.session.id
        prompt = touch.prompt if is_own else main_prompt_behind(db, touch.session_id, touch.seq)
        turns.setdefault(prompt, []).append(touch)
    return [TurnTouches(*pair) for pair in turns.items()]


def _net(db: Store, touches: list[Touch]) -> NetFile:
    parts = net_diffs(touches, exact_texts(db, [touch.id for touch in touches]))
    first, last = touches[0], touches[-1]
    origin = next((touch.from_path for touch in touches if touch.from_path), None)
    origin = None if origin == last.path or first.op == "create" else origin
    if last.op == "delete" or first.op == "create":
        op = "delete" if last.op == "delete" else "create"
    else:
        op = "rename" if origin else "write" if first.op == "write" else "modify"
    if op == "delete" and (first.op == "create" or last.diff is None):
        parts = []
    counts = [diffs.count(part) for part in parts]
    # Without stored diffs, the touches' own counts are all there is.
    counts += [(t.added or 0, t.removed or 0) for t in touches if t.diff is None and op != "delete"]
    return NetFile(op, origin, parts, sum(n for n, _ in counts), sum(n for _, n in counts), touches)
