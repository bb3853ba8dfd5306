"""Find a session's working folder. Its records hold only `projectHash`, the SHA-256 of that path."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from touchlog_adapters import jsontext
from touchlog_adapters.agents.gemini import results
from touchlog_adapters.agents.gemini.records import Message, change_of, texts_of
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict

_PATH = re.compile(r"(?<![^\s\"'`(])(?:/|[A-Za-z]:\\)[^\n]*")
_END_OF_FOLDER = re.compile(r"[/\\\s\"'`:),.]|$")
_SEARCHED_LENGTH = 1000


def recorded_root(path: Path, project_hash: str, side_file: Callable[[Path], bytes | None]) -> str | None:
    """Return the working folder that the files around a transcript name."""
    chats = next((folder for folder in path.parents[:2] if folder.name == "chats"), None)
    if not chats:
        return None
    project = chats.parent
    if project.name != project_hash:
        return absolute((side_file(project / ".project_root") or b"").decode(errors="replace").strip("\r\n"))
    # An older release's folder. An upgrade copies it, and both copies must give the same paths.
    try:
        registry = jsontext.loads(side_file(project.parent.parent / "projects.json") or b"{}")
    except ValueError:
        return None
    return with_hash(as_dict(as_dict(registry).get("projects")), project_hash)


def mentioned_root(message: Message, project_hash: str) -> str | None:
    """Return the working folder, if a path in the message lies within it."""
    paths = (path for text in _texts(message) for path in _PATH.findall(text[:_SEARCHED_LENGTH]))
    folders = (path[: end.start()] for path in paths for end in _END_OF_FOLDER.finditer(path))
    return with_hash(folders, project_hash)


def with_hash(folders: Iterable[str], project_hash: str) -> str | None:
    for folder in folders:
        if hashlib.sha256(folder.encode()).hexdigest() == project_hash:
            return absolute(folder)
    return None


def _texts(message: Message) -> Iterator[str]:
    yield from texts_of(message.content)
    for call in message.tool_calls or []:
        yield from (value for value in as_dict(call.args).values() if isinstance(value, str))
        yield change_of(call).file_path or ""
        yield results.response_of(call)[0]
