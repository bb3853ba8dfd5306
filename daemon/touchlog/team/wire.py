"""What goes to the server and comes back, as JSON. A field that is not here cannot leave the machine.

Decoding checks the bounds, which keep a made-up row from breaking a sum or the display of a time. The
server's views read these fields, so a change to them needs a new version of its schema. An optional field
can be added without one: earlier releases pass over it. Times are in milliseconds.
"""

from typing import Annotated

from msgspec import Meta, Struct

from touchlog_adapters.events import Confidence, Kind, Op, Status, Via

LATEST_TIME = 253_370_764_800_000  # the year 9999

Time = Annotated[int, Meta(ge=0, le=LATEST_TIME)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Flag = Annotated[int, Meta(ge=0, le=1)]
Name = Annotated[str, Meta(max_length=1000)]
Path = Annotated[str, Meta(max_length=4096)]
SessionId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{14}\Z")]


class Folder(Struct, frozen=True, omit_defaults=True):
    path: Path
    remote: Name
    root_commit: Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")] | None = None
    subfolder: Path = ""
    is_home: bool = False


class Head(Struct, omit_defaults=True):
    """What is known of a session apart from its records."""

    agent: Name
    agent_session_id: Name
    folders: list[Folder]
    rank: Count = 0
    started_at: Time | None = None
    updated_at: Time | None = None
    parent_id: SessionId | None = None
    parent_call_id: Name | None = None
    forked_from_id: SessionId | None = None
    cwd: Path | None = None
    branch: Name | None = None
    model: Name | None = None
    title: Name | None = None
    withheld: int = 0
    """A digest of the rules and settings that keep more back than the level does."""


class Touch(Struct, omit_defaults=True, gc=False):
    path: Path
    remote: Name
    relative_path: Path
    op: Op
    from_path: Path | None = None
    via: Via = "tool"
    confidence: Confidence = "confirmed"
    added: Count | None = None
    removed: Count | None = None
    at: Time | None = None
    diff: str | None = None


class CommitsMade(Struct, omit_defaults=True):
    """The commits that a call made."""

    folder: Path
    shas: list[Annotated[str, Meta(pattern=r"\A[0-9a-f]{4,64}\Z")]] = []
    subjects: list[Name] = []


class _Record(Struct, omit_defaults=True, gc=False):
    key: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    seq: Annotated[int, Meta(ge=0, lt=2**62)]
    at: Time | None = None
    rank: Count = 0
    shared: Flag = 1
    branch: Name | None = None


class Message(_Record, tag="message"):
    kind: Kind = "prompt"
    starts_turn: Flag = 1
    text: str | None = None


class Call(_Record, tag="call"):
    call_id: Name | None = None
    tool: Name | None = None
    tool_kind: Name = "edit"
    icon: Name = "edit"
    status: Status = "ok"
    ended_at: Time | None = None
    committed: CommitsMade | None = None
    touches: list[Touch] = []


class Usage(_Record, tag="usage"):
    model: Name | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    cache_write_1h_tokens: Count = 0
    service_tier: Name | None = None
    cost: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    provider: Name | None = None


Record = Message | Call | Usage
