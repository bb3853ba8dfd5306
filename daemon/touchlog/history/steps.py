"""What can happen to a file. A step's `order` is its time in microseconds, and then what breaks a tie."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from touchlog.lines.weave import NOBODY
from touchlog.store.journal.acts import Act
from touchlog.store.journal.versions import Version
from touchlog.store.reading.calls import TimedCall
from touchlog.store.reading.changes import Change

if TYPE_CHECKING:
    from touchlog_adapters.shell import Discard

Order = tuple[int, int]

CLOCK_TICK = 10
"""Milliseconds by which a file's time can lag behind the clock."""


class Recorded(NamedTuple):
    """What a record says that one change did to one file, or to each file in a folder."""

    change: Change
    op: str
    """As a touch's; `replace` if another file was moved over this one; `chmod`; `stage`; `discard`."""
    name: str
    from_name: str | None = None
    is_elsewhere: bool = False
    """It was made in another work tree or clone."""
    source: "TrackedFile | None" = None
    """For `replace`, the file that was moved."""
    is_executable: bool = False
    discard: "Discard | None" = None

    @property
    def order(self) -> Order:
        return self.change.order


class Seen(NamedTuple):
    """The journal has this version."""

    version: Version
    change: Change | None = None
    """The change that it was credited to."""

    @property
    def order(self) -> Order:
        return self.version.at * 1000, self.version.id


class Watched(NamedTuple):
    """From here on the journal has every version, or has no more."""

    order: Order
    begins: bool


class Moved(NamedTuple):
    """HEAD came to hold another version of the file."""

    order: Order
    number: int
    """Of the head in the timeline."""


class Acted(NamedTuple):
    """`undo` or `redo` acted on these changes."""

    act: Act
    changes: frozenset[int]
    staged: frozenset[int]
    """Those of them that it also took out of the index."""

    @property
    def order(self) -> Order:
        return self.act.at * 1000, -1  # between the versions that it saved just before and after


Step = Recorded | Seen | Watched | Moved | Acted


@dataclass(eq=False)
class TrackedFile:
    first_name: str
    steps: list[Recorded | Seen] = field(default_factory=list)
    predecessor: "TrackedFile | None" = None
    """The file that had its first name, and was moved away."""
    older_names: list[str] = field(default_factory=list)
    """What it was called in other work trees."""

    @property
    def names(self) -> list[str]:
        """The latest first."""
        own = [step.name for step in self.steps if isinstance(step, Recorded) and not step.is_elsewhere]
        return list(dict.fromkeys([*reversed(own), self.first_name, *self.older_names]))


def change_of(call: TimedCall, op: str, path: str = "") -> Change:
    """For what a call did that leaves no touch. It comes just after the call's touches."""
    at = call.ended_at or call.at
    return Change(
        id=-call.id,
        position=max(call.seq, at * 1000) + 1,
        path=path,
        op=op,
        from_path=None,
        confidence="confirmed",
        session_id=call.session_id,
        seq=call.seq,
        at=at,
        started_at=call.at,
        call=call.id,
        via="shell",
    )


def rename_by_nobody(like: Recorded, old: str, new: str, position: int) -> Recorded:
    at = position // 1000
    change = like.change._replace(
        id=NOBODY, position=position, at=at, started_at=at, diff=None, session_id=""
    )
    return Recorded(change, "rename", new, old, like.is_elsewhere)
