"""A masker that knows the secrets in the store."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from touchlog.store.connection import Store
from touchlog.store.reading import texts
from touchlog.store.reading.texts import Progress
from touchlog.text.masking import calls
from touchlog.text.masking.blocks import KUBERNETES_SECRET
from touchlog.text.masking.masker import Masker

_MANIFESTS = (".yaml", ".yml", ".json", ".tpl")
_LARGEST_MANIFEST = 2**20
_VERSIONS = 50


class StoreMasker(Masker):
    """A process that lasts can keep one, because `study` reads only what is new."""

    def __init__(self) -> None:
        super().__init__()
        self._progress: dict[str, Progress] = {}
        self._last_touch = 0

    def study(self, db: Store, sessions: Iterable[str]) -> None:
        """Learn from all that these sessions and their families hold, and from any session's secret files."""
        for session in texts.families_of(db, sessions):
            before = self._progress.get(session, Progress())
            progress = texts.progress_of(db, session, before)
            self._note_manifests(db, session, before)
            for record in texts.records_after(db, session, before):
                self.learn(record)
            for diff in texts.diffs_after(db, session, before):
                self.learn_part(*diff)
            self._progress[session] = progress
        paths, last = texts.paths_touched_after(db, self._last_touch)
        for diff in texts.diffs_of(db, [path for path in paths if self.holds(path)], self._last_touch):
            self.learn_part(*diff)
        self._last_touch = last

    def _note_manifests(self, db: Store, session: str, after: Progress) -> None:
        """A Kubernetes Secret can have any name, so some version of the file must show what it is."""
        paths = texts.paths_touched_in(db, session, after)
        for call in texts.calls_naming(db, session, after, _MANIFESTS):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(call.input)
                named = calls.paths_in(arguments)
                for path in named if KUBERNETES_SECRET.search(call.output) else ():
                    if path.endswith(_MANIFESTS):
                        self.learn_file(os.path.join(call.cwd, path))
                paths |= {os.path.join(call.cwd, path) for path in named + calls.printed_paths(arguments)}
        for path in paths:
            if path.endswith(_MANIFESTS) and not self.holds(path):
                versions = [_on_disk(path), *texts.versions_of(db, path, _VERSIONS)]
                if any("Secret" in text and KUBERNETES_SECRET.search(text) for text in versions):
                    self.learn_file(path)


def masker_for(db: Store, sessions: Iterable[str]) -> Masker:
    """For whatever is sent of these sessions."""
    masker = StoreMasker()
    masker.study(db, sessions)
    return masker


def _on_disk(path: str) -> str:
    with suppress(OSError, ValueError):
        if os.path.isabs(path) and os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(_LARGEST_MANIFEST)
    return ""
