"""The text of a note in git-ai's format, authorship/3.0.0: line ranges by file, a line `---`, then JSON.

The standard has no place for turns and prompts. They go under the key `touchlog`, which other readers pass
over, and which tells our notes from other tools'. Anyone who can push can write a note, so trust none of it.
"""

import functools
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta, Struct

from touchlog.history.noted import Note, NotedFiles, NotedSession, NotedTurn, NoteEntry, by_author, ranges_of
from touchlog.model import Json, Prompt
from touchlog.settings.known_agents import current_registry
from touchlog.text.plain import safe, shorten

if TYPE_CHECKING:
    from touchlog_adapters import Registry

SCHEMA = "authorship/3.0.0"
MAX_PROMPT = 2000  # characters
_MAX_NAME = 200
_DIVIDER = re.compile(rb"^---\r?$", re.MULTILINE)
_ENTRY = re.compile(r"  (\S+) ((?>(?:[0-9]{1,9}(?:-[0-9]{1,9})?(?:,|$))*))")
_UNWRITABLE = re.compile("[\r\n\ud800-\udfff]")  # in a path, git-ai would misread the whole note


class _AgentId(Struct):
    tool: str
    id: str
    model: str | None = None


class _Record(Struct):
    agent_id: _AgentId
    human_author: str | None = None


class _Turn(Struct, omit_defaults=True):
    agent: str
    model: str | None = None
    turn: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    prompt: str | None = None
    in_reply_to: str | None = None


class _Extension(Struct):
    turns: dict[str, _Turn]


class _Metadata(Struct):
    schema_version: str
    base_commit_sha: str = ""
    prompts: dict[str, _Record] = {}
    """The sessions of the keys from before git-ai 1.4."""
    sessions: dict[str, _Record] = {}
    touchlog: _Extension | None = None


def parse(data: bytes) -> Note | None:
    """None if it is damaged, or has another format."""
    if not (divider := _DIVIDER.search(data)):
        return None
    try:
        metadata = msgspec.json.decode(data[divider.end() :], type=_Metadata)
        listing = data[: divider.start()].decode()
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if not metadata.schema_version.startswith("authorship/3."):
        return None
    authors = _authors_in(metadata)
    files: dict[str, list[NoteEntry]] = {}
    entries = None
    for line in filter(None, map(str.rstrip, listing.split("\n"))):
        if not line.startswith("  "):
            entries = files.setdefault(line[1:-1] if line[0] == line[-1] == '"' else line, [])
            continue
        if entries is None or not (entry := _ENTRY.fullmatch(line)):
            return None
        key, ranges = entry.groups()
        author = authors.get(key) or authors.get(key.partition("::")[0])
        if author or key.startswith("h_"):
            entries.append(NoteEntry(author, ranges))
    if not metadata.touchlog:
        return Note(files, [], None)
    turns = [authors[key] for key in metadata.touchlog.turns if key in authors]
    return Note(files, turns, metadata.base_commit_sha)


def _authors_in(metadata: _Metadata) -> dict[str, NotedTurn]:
    """By the key of a session or, in our notes, of an entry."""
    found = {}
    agents = {} if metadata.touchlog else _agents_by_tool(current_registry())
    for key, record in (metadata.prompts | metadata.sessions).items():
        tool, user = _name(record.agent_id.tool), _name(record.human_author)
        session = NotedSession(agents.get(tool, tool), _name(record.agent_id.id), user or None)
        found[key] = NotedTurn(session, _model(record.agent_id.model))
    for key, turn in metadata.touchlog.turns.items() if metadata.touchlog else ():
        if known := found.get(key.partition("::")[0]):
            text, reply = (words and shorten(words, MAX_PROMPT) for words in (turn.prompt, turn.in_reply_to))
            prompt = Prompt(turn=turn.turn, text=text, in_reply_to=reply)
            found[key] = NotedTurn(
                known.session._replace(agent=_name(turn.agent)), _model(turn.model), prompt
            )
    return found


@functools.lru_cache(maxsize=1)
def _agents_by_tool(registry: "Registry") -> dict[str, str]:
    """Those that git-ai calls by another name."""
    return {agent.spec.git_ai_tool: agent.id for agent in registry if agent.spec.git_ai_tool}


def _name(text: str | None) -> str:
    return safe(shorten(text or "", _MAX_NAME))


def _model(name: str | None) -> str | None:
    return _name(name) if name and name != "unknown" else None


def can_hold(path: str) -> bool:
    return not _UNWRITABLE.search(path)


def render(sha: str, files: NotedFiles, turns: list[NotedTurn]) -> bytes:
    """`turns` are the lines' authors, in their order. The same facts always give the same text."""
    registry = current_registry()
    keys: dict[NotedTurn, str] = {}
    sessions: dict[str, Json] = {}
    details: dict[str, _Turn] = {}
    for number, turn in enumerate(turns):
        agent, id_, prompt = turn.session.agent, turn.session.agent_session_id, turn.prompt
        tool = (agent in registry and registry.get(agent).spec.git_ai_tool) or agent
        session = f"s_{_digest(f'{tool}:{id_}')}"
        keys[turn] = f"{session}::t_{_digest(f'{sha}:{number}')}"
        sessions.setdefault(session, {"agent_id": _AgentId(tool, id_, turn.model or "unknown")})
        details[keys[turn]] = _Turn(agent, turn.model, prompt.turn, prompt.text, prompt.in_reply_to)
    metadata = {
        "schema_version": SCHEMA,
        "base_commit_sha": sha,
        "prompts": {},
        "sessions": sessions,
        "touchlog": _Extension(details),
    }
    listing = "".join(_listed(path, lines, keys) for path, lines in sorted(files.items()) if lines)
    return f"{listing}---\n".encode() + msgspec.json.format(msgspec.json.encode(metadata)) + b"\n"


def _listed(path: str, lines: Mapping[int, NotedTurn], keys: Mapping[NotedTurn, str]) -> str:
    rows = [f'"{path}"' if re.search(r'\s|^"|^---$', path) else path]
    for turn, numbers in by_author(lines).items():
        spans = (f"{first}-{last}" if last > first else str(first) for first, last in ranges_of(numbers))
        rows.append(f"  {keys[turn]} {','.join(spans)}")
    return "".join(f"{row}\n" for row in rows)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:14]
