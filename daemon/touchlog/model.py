"""The values that the store, the queries and the interfaces pass around.

They are named tuples, because a library of structs would double the time that a quick command takes to
start. A time is text as the SQL views write it, unless its field says that it is in milliseconds.
"""

from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Json = dict[str, Any]
"""An object on its way to or from JSON text. Nothing else is passed as a dictionary."""

LIVE_FOR = 300_000
"""A session counts as live for this many milliseconds after its last record."""


class Filters(NamedTuple):
    agent: str | None = None
    repo: str | None = None
    """An absolute folder, or a repository's name."""
    since: int | None = None
    until: int | None = None
    """Both in milliseconds since the epoch; `until` is not included."""
    limit: int | None = None
    offset: int = 0
    temporary: bool = False
    """Include the files in temporary folders outside a session's project."""
    user: str | None = None
    machine: str | None = None
    is_local: bool | None = None
    """Only the sessions that this store recorded, or only the others."""
    project: str | None = None
    """The key of a `Project`. Unlike `repo`, a folder here does not stand for the projects below it."""

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def narrows(self) -> bool:
        return any((self.agent, self.repo, self.project, self.since, self.until, self.user, self.machine))


class Page(NamedTuple, Generic[Item]):
    items: list[Item]
    more: bool


class Session(NamedTuple):
    """A row of the view `sessions`."""

    id: str
    agent: str
    agent_session_id: str
    parent_id: str | None
    parent_call_id: str | None
    forked_from_id: str | None
    cwd: str | None
    repo: str | None
    branch: str | None
    model: str | None
    title: str | None
    started_at: str | None
    updated_at: str | None
    transcript: str | None
    transcript_gone: bool
    remote: str | None
    repo_id: str | None
    machine: str | None
    user: str | None
    handoff_from_id: str | None
    is_local: bool


class Turn(NamedTuple):
    """One prompt and all that followed from it."""

    session: str
    number: int
    seq: int
    """Of the message that started it."""
    end: int
    """The turn holds the session's records from `seq` up to this one, which is not included."""


class Work(NamedTuple):
    """What `SESSION` or `SESSION:N` names."""

    session: Session
    turn: Turn | None = None


class Prompt(NamedTuple):
    """The message that started a turn. Where none is recorded, every field is None."""

    session_id: str | None = None
    seq: int | None = None
    turn: int | None = None
    at: str | None = None
    text: str | None = None
    in_reply_to: str | None = None
    """For a prompt as short as "yes", the end of the reply that it answers."""
    main_turn: tuple[str, int] | None = None
    """Behind a subagent's work, the session and the turn that it is a part of."""

    def flattened(self) -> Json:
        """The keys by which any JSON object names its prompt."""
        return {
            "prompt": self.text,
            "prompt_session_id": self.session_id,
            "prompt_seq": self.seq,
            "turn": self.turn,
            "in_reply_to": self.in_reply_to,
        }


class Message(NamedTuple):
    """A row of the view `messages`."""

    session_id: str
    seq: int
    role: str
    kind: str
    text: str | None
    at: str | None
    output: str | None = None
    """What a `!` command printed. The view does not have it."""


class Todo(NamedTuple):
    text: str
    status: str


class Call(NamedTuple):
    """A row of the view `tool_calls`, and the to-dos that the call set."""

    session_id: str
    seq: int
    call_id: str
    tool: str
    icon: str | None
    summary: str | None
    status: str
    at: str | None
    ended_at: str | None
    cwd: str | None
    input: str | None
    output: str | None
    commits: str | None
    kind: str | None
    todos: list[Todo]


class Touch(NamedTuple):
    """A row of the view `touches`, with its session's agent and the prompt behind it."""

    id: int
    session_id: str
    seq: int
    call_id: str
    prompt_seq: int | None
    """Within the same session, which a subagent's `prompt` need not be."""
    path: str
    op: str
    from_path: str | None
    via: str
    confidence: str
    diff: str | None
    added: int | None
    removed: int | None
    at: str | None
    repo_id: str | None
    relative_path: str | None
    position: int
    agent: str
    agent_session_id: str
    user: str
    machine: str
    is_local: bool
    prompt: Prompt

    def json_fields(self) -> Json:
        return self._asdict() | self.prompt.flattened() | {"prompt_seq": self.prompt_seq}


class FileId(NamedTuple):
    """What tells a file from all others."""

    repo_id: str | None
    path: str
    """Relative to the repository or, where that is not known, as it was recorded."""


class ChangedFile(NamedTuple):
    """The touches of one file, summed up. `op` is their net effect."""

    path: str
    op: str
    touches: int
    added: int
    removed: int
    via: str
    confidence: str
    at: str | None


class Tokens(NamedTuple):
    model: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class Hit(NamedTuple):
    """A record that a search found. One of the kind `title` has the `seq` of its session's first record."""

    session_id: str
    seq: int
    role: str
    kind: str
    tool: str | None
    text: str
    at: str | None
    agent: str
    agent_session_id: str
    title: str | None
    snippet: str
    turn: int | None
    user: str
    machine: str
    is_local: bool


class LineRange(NamedTuple):
    """Lines count from 1."""

    first: int
    last: int


class Party(NamedTuple):
    """A session in a conflict, with its latest change to the file."""

    id: str
    agent: str
    agent_session_id: str
    title: str | None
    parent_id: str | None
    touch_id: int | None
    """None for the op `discard`: a git command that threw the file's changes away."""
    op: str
    at: str | None
    path: str
    """The file in its own work tree."""
    lines: list[LineRange]
    """Where its changes meet another's, in that file as it is now."""


class Loss(NamedTuple):
    """One session's uncommitted work on a file, which another destroyed."""

    session_id: str
    destroyed_by: str
    op: str
    """`discard` for a git command, `delete` or `overwrite`."""
    restore: str
    """The command that brings the work back."""


class Conflict(NamedTuple):
    path: str
    at: str | None
    since: str | None
    sessions: list[Party]
    losses: list[Loss]
    overlaps: bool | None
    """Whether they changed the same lines. None where the lines are not known."""
    is_coming: bool
    """They work in different work trees, so it will show when those are merged."""

    @classmethod
    def from_json(cls, fields: Json) -> "Conflict":
        """As the daemon sends it."""
        parties = [
            Party(**party | {"lines": [LineRange(**lines) for lines in party["lines"]]})
            for party in fields["sessions"]
        ]
        given = fields | {"sessions": parties, "losses": [Loss(**loss) for loss in fields["losses"]]}
        return cls._make(given[name] for name in cls._fields)


class Destroyed(NamedTuple):
    """Uncommitted work that the journal saw destroyed, whoever's it was."""

    root: str
    at: str
    paths: list[str]
    session_id: str | None
    turn: int | None
    """Of the session whose command did it, if one is known to have."""
    restore: str
    """The command that brings it back."""


class RemoteWork(NamedTuple):
    """A session on another machine, with its latest change to a file."""

    id: str
    agent: str
    agent_session_id: str
    title: str | None
    user: str | None
    machine: str | None
    op: str
    at: str | None


class Notice(NamedTuple):
    """A file here, on which other machines have uncommitted work too."""

    path: str
    at: str
    sessions: list[RemoteWork]


_PLAIN = frozenset({str, int, bool, type(None)})


def as_json(value: Any) -> Any:
    """Turn named tuples into objects, at any depth. One with a `json_fields` method chooses its own form."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = getattr(value, "json_fields", value._asdict)()
    if isinstance(value, dict):
        return {name: item if type(item) in _PLAIN else as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value
