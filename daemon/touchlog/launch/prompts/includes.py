"""`@{path}`: the text of a file or of a folder's files, from inside the project only."""

import codecs
import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.launch.prompts.command import Request
from touchlog.launch.prompts.ignores import Ignores
from touchlog.launch.prompts.shell import ARGS
from touchlog.text.masking import Masker

MAX_FILE_BYTES = 250_000
MAX_TOTAL_BYTES = 1_000_000


class Includer:
    """One serves all the includes of a prompt, which share a budget."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._root = request.workspace.project.root
        self._room = MAX_TOTAL_BYTES
        self._masker = Masker()

    @cached_property
    def _ignores(self) -> Ignores:
        registry = self._request.workspace.registry
        return Ignores(self._root, [name for adapter in registry for name in adapter.spec.ignore_files])

    def include(self, name: str) -> str:
        spelled, real = self._locate(name)
        if self._ignores.covers(spelled) or self._ignores.covers(real):
            return self._notice(f"{name} is not included: the project ignores it")
        if not real.is_dir():
            return self._text(real, name)
        sections = []
        for file in self._files(real):
            if self._room <= 0:
                sections.append(self._notice(f"the rest of {name} is not included: the prompt is full"))
                break
            label = str(file.relative_to(self._root))
            section = f"--- {label} ---\n{self._text(file, label)}"
            self._room -= len(label)
            sections.append(section.removesuffix("\n") + "\n")
        return "\n".join(sections)

    def _locate(self, name: str) -> tuple[Path, Path]:
        """The path as it is spelled and with symlinks resolved. It is looked for in the root, then here."""
        where = f"/{self._request.name}: @{{{name}}}"
        if ARGS in name:
            raise TouchlogError(f"{where}: arguments cannot name a file", f"use !{{cat -- {ARGS}}}")
        if not name or "\0" in name:
            raise TouchlogError(f"{where} names no file", "put a path between the braces")
        candidates = [base / name for base in (self._root, self._request.workspace.project.cwd)]
        path = next(filter(os.path.exists, candidates), candidates[0])
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self._root):
            raise TouchlogError(f"{where} leads out of the project {self._root}", "name a path inside it")
        if not os.path.exists(path):
            raise TouchlogError(f"{where} does not exist in {self._root}", "correct the path")
        return Path(os.path.normpath(path)), real

    def _files(self, folder: Path) -> Iterator[Path]:
        """Links to folders are not followed, so there are no loops."""
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            self._notice(f"{folder} is not included: {error.strerror}")
            return
        for entry in entries:
            if self._ignores.covers(entry):
                continue
            if os.path.isdir(entry) and not os.path.islink(entry):
                yield from self._files(entry)
            else:
                yield entry

    def _text(self, file: Path, name: str) -> str:
        real = Path(os.path.realpath(file))
        if not real.is_relative_to(self._root) or self._ignores.covers(real):
            return self._notice(f"{name} is not included: it links to an ignored file or out of the project")
        if not os.path.isfile(real):
            return self._notice(f"{name} is not included: it is no regular file")
        limit = min(MAX_FILE_BYTES, max(self._room, 0))
        try:
            with open(real, "rb") as stream:
                data, size = stream.read(limit), os.fstat(stream.fileno()).st_size
        except OSError as error:
            return self._notice(f"{name} is not included: {error.strerror}")
        text = _decoded(data, whole=size <= limit)
        if text is None:
            return f"[{name} is a binary file of {size:,} bytes]"
        self._room -= len(data)
        text = self._masked(text, str(real), name)
        if size > limit:
            return f"{text}\n" + self._notice(f"{name} is cut after {limit:,} of {size:,} bytes")
        return text

    def _masked(self, text: str, path: str, name: str) -> str:
        if (masked := self._masker.text(text, path)) != text:
            self._request.warn(f"Secrets in {name} are masked.")
        return masked

    def _notice(self, message: str) -> str:
        """Both the person and the model should know what is missing."""
        self._request.warn(f"{message}.")
        return f"[{message}]"


def _decoded(data: bytes, whole: bool) -> str | None:
    """None for a binary file. A few bytes of an older encoding do not make one."""
    text = codecs.getincrementaldecoder(json.detect_encoding(data))("replace").decode(data, whole)
    return None if "\0" in text or text.count("\ufffd") > max(len(text) // 10, 2) else text
