"""Which of a project's files may start programs. Trust is in a file's place and content together."""

import hashlib
import json
from pathlib import Path

import msgspec

from touchlog.errors import TouchlogError
from touchlog.launch.project import Project
from touchlog.launch.rewrites import Rewrite, apply_all, read_text
from touchlog.settings import locations


def trust_file() -> Path:
    return locations.config_file().with_name("trusted.json")


def fingerprints(project: Project) -> dict[Path, str]:
    """The project's files that can start programs. Of config.yaml only the servers count, not `cli`."""
    contents: dict[Path, bytes] = {}
    if project.agents_file:
        contents[project.agents_file] = project.agents_file.read_bytes()
    if project.config_file and project.config.mcp_servers:
        contents[project.config_file] = msgspec.json.encode(project.config.mcp_servers, order="sorted")
    return {path: hashlib.sha256(content).hexdigest() for path, content in contents.items()}


def distrusted(project: Project) -> dict[Path, str]:
    """The files that do not count, each with the reason."""
    current = fingerprints(project)
    known = _load() if current else {}
    return {
        path: "has changed since you trusted it" if str(path) in known else "is not trusted"
        for path, fingerprint in current.items()
        if known.get(str(path)) != fingerprint
    }


def grant(project: Project) -> list[Path]:
    """Trust the project's files as they are now, and return them."""
    current = fingerprints(project)
    if current:
        _save(_load() | {str(path): fingerprint for path, fingerprint in current.items()})
    return list(current)


def revoke(project: Project) -> list[Path]:
    """Return the files that had been trusted."""
    known = _load()
    paths = [path for path in (project.agents_file, project.config_file) if path and str(path) in known]
    if paths:
        _save({name: fingerprint for name, fingerprint in known.items() if Path(name) not in paths})
    return paths


def _load() -> dict[str, str]:
    try:
        return msgspec.convert(json.loads(trust_file().read_bytes()), dict[str, str])
    except FileNotFoundError:
        return {}
    except (ValueError, msgspec.ValidationError):
        raise TouchlogError(
            f"{trust_file()} is damaged", "delete it and run `touchlog trust` again"
        ) from None


def _save(known: dict[str, str]) -> None:
    path = str(trust_file())
    apply_all([Rewrite(path, read_text(path), json.dumps(known, indent=2, sort_keys=True) + "\n")])
