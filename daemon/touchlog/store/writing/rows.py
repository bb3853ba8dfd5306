"""The rows of the tables `record` and `touch`, and what happens when one is reported again.

A row's fields are its table's columns. The writer applies the reports one by one, in their order, to what
is stored, so the outcome cannot depend on how they were cut into batches. Flags are numbers, because
`sqlite3` binds a bool several times more slowly.
"""

from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace


class TouchRow(Struct, frozen=True, gc=False, array_like=True):
    path: str
    op: str
    from_path: str | None
    via: str
    confidence: str
    added: int | None
    removed: int | None
    at: int | None
    diff: str | None = None
    before_hash: bytes | None = None
    after_hash: bytes | None = None
    edits_hash: bytes | None = None
    from_disk: int = 0

    def merged(self, later: Self) -> Self:
        """A record that is read again takes nothing from what the daemon saw its command do."""
        if later.via == "observed" and self.via != "observed":
            return self
        if self.from_disk and later.via == "shell":
            return self
        has_text = later.diff is not None or any(later.hashes)
        if has_text or (later.added, later.removed) != (self.added, self.removed):
            return later
        before, after, edits = self.hashes
        return replace(later, diff=self.diff, before_hash=before, after_hash=after, edits_hash=edits)

    @property
    def hashes(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        return self.before_hash, self.after_hash, self.edits_hash


class Result(Struct, gc=False, array_like=True, tag=True):
    """How a call ended. It becomes part of the call's row."""

    key: int
    rank: int
    weight: int
    """A result that says less, such as `pending`, does not replace this one."""
    status: str
    ended_at: int | None
    commits: str | None
    output: str | None
    todos: str | None
    touches: tuple[TouchRow, ...]


class RecordRow(Struct, gc=False, array_like=True, tag=True):
    """Text that a later report leaves out is kept: it may only have been withheld by a setting."""

    CONDITION: ClassVar[str]
    """Tells this class's rows from the others in the table."""

    key: int
    rank: int
    seq: int
    at: int | None
    shared: int
    kind: str
    branch: str | None

    @classmethod
    def selected(cls) -> str:
        """Its columns, for a SELECT. A row from format 1 lacks one of the counts of tokens."""
        names = ", ".join(cls.__struct_fields__)
        return names.replace("cache_write_1h_tokens", "coalesce(cache_write_1h_tokens, 0)")

    def merge(self, later: Self) -> None:
        """A record stays where it was first seen, unless a source of a higher rank places it.

        It also stays on its first branch: a session that is resumed may write it again under another.
        """
        self.branch = self.branch or later.branch
        if later.rank < self.rank:
            return
        self._take_content(later)
        if later.rank > self.rank or later.seq < self.seq:
            self.rank, self.seq, self.at = later.rank, later.seq, later.at
        elif self.at is None:
            self.at = later.at

    def _take_content(self, later: Self) -> None:
        raise NotImplementedError


class MessageRow(RecordRow):
    CONDITION = "kind NOT IN ('call', 'usage')"

    starts_turn: int
    unspaced: int
    text: str | None
    output: str | None = None

    def _take_content(self, later: Self) -> None:
        self.kind, self.starts_turn = later.kind, later.starts_turn
        self.output = later.output or self.output
        if later.text is not None:
            self.text, self.unspaced = later.text, later.unspaced


class CallRow(RecordRow):
    CONDITION = "kind = 'call'"

    call_id: str | None
    tool: str | None
    tool_kind: str
    icon: str
    cwd: str | None
    unspaced: int
    text: str | None
    input: str | None
    """None if the call's text is withheld, which then goes for its output too."""
    todos: str | None
    weight: int = 0
    status: str = "pending"
    ended_at: int | None = None
    commits: str | None = None
    output: str | None = None

    def finish(self, result: Result) -> bool:
        """Return whether the result counts. One that does not may still have the only output."""
        if result.rank < self.rank:
            return False
        if self.input is not None:
            self.output = self.output or result.output
        if result.weight < self.weight:
            return False
        self.weight, self.status = result.weight, result.status
        self.ended_at, self.commits = result.ended_at, result.commits
        if self.input is not None:
            self.output = result.output or self.output
            self.todos = result.todos or self.todos
        return True

    def _take_content(self, later: Self) -> None:
        self.call_id, self.tool, self.cwd = later.call_id, later.tool, later.cwd
        self.tool_kind, self.icon = later.tool_kind, later.icon
        if later.input is not None:
            self.text, self.unspaced = later.text, later.unspaced
            self.input, self.todos = later.input, later.todos


class UsageRow(RecordRow):
    CONDITION = "kind = 'usage'"

    model: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    service_tier: str | None
    cost: float | None
    provider: str | None

    def _take_content(self, later: Self) -> None:
        """A response is reported while it grows, so the report with the most output is the last."""
        if later.output_tokens >= self.output_tokens or later.rank > self.rank:
            self.model, self.service_tier, self.cost = later.model, later.service_tier, later.cost
            self.provider = later.provider
            self.input_tokens, self.output_tokens = later.input_tokens, later.output_tokens
            self.cache_read_tokens = later.cache_read_tokens
            self.cache_write_tokens = later.cache_write_tokens
            self.cache_write_1h_tokens = later.cache_write_1h_tokens


def merged_touches(earlier: list[TouchRow], later: tuple[TouchRow, ...]) -> list[TouchRow]:
    """A call has one touch for each path and operation. A new result keeps those that were seen on disk."""
    known = {(touch.path, touch.op): touch for touch in earlier}
    kept = {name: t for name, t in known.items() if t.from_disk or t.via == "observed"}
    for touch in later:
        name = (touch.path, touch.op)
        kept[name] = known[name].merged(touch) if name in known else touch
    return list(kept.values())
