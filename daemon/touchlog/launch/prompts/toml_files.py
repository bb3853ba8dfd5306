"""Commands in TOML files, in the format of Gemini CLI's custom commands."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from touchlog.launch.prompts.command import Command, Loader
from touchlog.launch.prompts.templates import expand_template
from touchlog.launch.workspace import Workspace
from touchlog.settings import locations
from touchlog_adapters import jsontext
from touchlog_adapters.spec import expand
from touchlog_adapters.values import as_dict, as_text

_MAX_FILE_BYTES = 2**20


def file_loaders(workspace: Workspace) -> list[Loader]:
    return [Loader(str(folder), partial(_load_folder, folder)) for folder in _folders(workspace)]


def _folders(workspace: Workspace) -> list[Path]:
    """The user's, then the project's. In each, touchlog's own comes after the agents', and so wins."""
    project = workspace.project
    named = [template for adapter in workspace.registry for template in adapter.spec.command_folders]
    relative = [template for template in named if not template.startswith(("/", "~", "$"))]
    folders = [
        *(expand(template, os.environ) for template in named),
        locations.config_file().parent,
        *(base / template for base in (project.root, project.cwd) for template in relative),
        project.folder,
    ]
    # In the home folder, `.gemini` is the user's and not a project's too.
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders if folder))


def _load_folder(folder: Path) -> list[Command]:
    commands = _load_commands(folder / "commands", None)
    for extension in _entries(folder / "extensions"):
        commands += _load_commands(_content_of(extension) / "commands", _name_part(extension.name))
    return commands


def _content_of(extension: Path) -> Path:
    """The folder of a linked extension holds only a note of where it really is."""
    for note in extension.glob(".*-extension-install.json"):
        with suppress(OSError, ValueError):
            install = as_dict(jsontext.loads(note.read_bytes()))
            if install.get("type") == "link" and (source := as_text(install.get("source"))):
                return extension / source
    return extension


def _load_commands(folder: Path, extension: str | None) -> list[Command]:
    return [
        _load_file(file, ":".join(map(_name_part, file.relative_to(folder).with_suffix("").parts)), extension)
        for file in _toml_files(folder, frozenset())
    ]


def _toml_files(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in above:  # a loop of symlinks
        return
    for entry in _entries(folder):
        if os.path.isdir(entry):
            yield from _toml_files(entry, above | {real})
        elif entry.suffix.lower() == ".toml" and os.path.isfile(entry):
            yield entry


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if os.path.isdir(folder) else []


def _name_part(text: str) -> str:
    """A colon would pass for a folder, and a space for the start of the arguments."""
    return re.sub(r"[^\w.-]", "_", text)


def _load_file(file: Path, name: str, extension: str | None) -> Command:
    template, description, fault = "", "", None
    try:
        template, description = _read(file)
    except OSError as error:
        fault = f"{file}: cannot be read ({error.strerror}); check its permissions"
    except (ValueError, RecursionError) as error:
        fault = f"{file}: {error}; correct the file or remove it"
    description = description or template.strip().partition("\n")[0]
    expander = partial(expand_template, template)
    return Command(name, description, str(file), expander, namespace=extension, fault=fault)


def _read(file: Path) -> tuple[str, str]:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise ValueError("it is larger than 1 MiB")
    try:
        data = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"not valid TOML: {error}") from None
    template, description = data.get("prompt"), data.get("description", "")
    if not isinstance(template, str):
        raise ValueError('it needs a `prompt = "…"`')
    if not isinstance(description, str):
        raise ValueError("`description` must be a string")
    return template, description
