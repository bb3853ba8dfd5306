"""What the rows share: the corpora, and scratch homes with a tracker in each."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.bench.corpus import homes, shape
from tests.bench.measure import BenchError
from tests.bench.trackers import Touchlog

TIMES = 10
_TRANSCRIPT_FOLDERS = (*shape.FOLDERS.values(), ".codex/archived_sessions")


class Corpus(NamedTuple):
    folder: Path
    totals: dict
    """Its `files` and `bytes`; if it was generated, also its `messages` and `touches`."""

    @property
    def megabytes(self):
        return self.totals["bytes"] / 1e6


def note(text):
    print(text, file=sys.stderr, flush=True)


class Workspace:
    def __init__(self, programs, folder, scale, seed, given_corpus, blamed):
        self.programs = programs
        """Tracker class -> its program, touchlog's first."""
        self.folder, self.scale, self.seed = folder, scale, seed
        self.blamed = blamed and blamed.resolve()
        self._given_corpus = given_corpus
        self._scratch = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        self._trackers = []

    def close(self):
        for tracker in self._trackers:
            tracker.remove()
        shutil.rmtree(self._scratch)

    def scaled(self, amount, least=1):
        return max(least, round(amount * self.scale))

    @cached_property
    def corpus(self):
        """The folder that was given, or else the typical corpus."""
        if not self._given_corpus:
            return self.typical
        copy = self._scratch / "given"
        _fill(copy, self._given_corpus, shutil.copy2)
        sizes = [path.stat().st_size for path in copy.rglob("*.jsonl")]
        if not sizes:
            raise BenchError(f"no transcripts in {' or '.join(_TRANSCRIPT_FOLDERS)} of {self._given_corpus}")
        return Corpus(copy, {"files": len(sizes), "bytes": sum(sizes)})

    @cached_property
    def typical(self):
        return self.generated(homes.typical, self.scaled(300_000_000))

    @cached_property
    def tenfold(self):
        def repeated(folder, size, seed):
            return homes.repeated(folder, *self.typical, TIMES)

        return self.generated(repeated, self.scaled(300_000_000) * TIMES)

    def generated(self, generate, amount):
        """Make a corpus, unless an earlier run left one from the same code and seed."""
        folder = self.folder / f"{generate.__name__}-{amount}"
        sources = b"".join(path.read_bytes() for path in sorted(Path(homes.__file__).parent.glob("*.py")))
        recipe = [hashlib.sha256(sources).hexdigest(), self.seed, str(folder)]
        manifest = folder / "manifest.json"
        if not manifest.exists() or json.loads(manifest.read_text())["recipe"] != recipe:
            note(f"  generating {folder.name}")
            shutil.rmtree(folder, ignore_errors=True)
            totals = generate(folder, amount, self.seed)
            manifest.write_text(json.dumps({"recipe": recipe, "totals": totals}))
        return Corpus(folder, json.loads(manifest.read_text())["totals"])

    def tracker(self, kind, corpus=None, place=os.link):
        """A tracker with no store yet, in a new home whose transcripts are in the page cache."""
        home = Path(tempfile.mkdtemp(prefix="home-", dir=self._scratch))
        self._trackers.append(kind(self.programs[kind], home))
        if corpus:
            _fill(home, corpus.folder, place)
            for path in home.rglob("*.jsonl"):
                with open(path, "rb") as file:
                    while file.read(2**20):
                        pass
            # Or the kernel would be writing out the corpus during the measurement.
            os.sync()
        return self._trackers[-1]

    @contextmanager
    def temporary(self, kind=Touchlog, corpus=None, place=os.link):
        """The same, removed at once afterwards, since stores are large."""
        tracker = self.tracker(kind, corpus, place)
        try:
            yield tracker
        finally:
            tracker.remove()

    def trackers(self, corpus):
        return [self.tracker(kind, corpus) for kind in self.programs]

    @cached_property
    def with_history(self):
        """Trackers for the rows on live sessions, which should not meet an empty store."""
        return self.trackers(self.corpus)

    @cached_property
    def crowd(self):
        return self.generated(homes.many_transcripts, self.scaled(20_000))

    @cached_property
    def crowded(self):
        return self.trackers(self.crowd)


def _fill(home, source, place):
    for name in _TRANSCRIPT_FOLDERS:
        if (source / name).is_dir():
            shutil.copytree(source / name, home / name, copy_function=place)
            # A read-only original would give folders in which nothing can be added or removed.
            for folder, _, _ in os.walk(home / name):
                os.chmod(folder, 0o700)


def check_complete(tracker, corpus):
    """A quick scan is worth nothing if it skipped something. Only a generated corpus can tell."""
    if "touches" not in corpus.totals:
        return
    found = {"sessions": tracker.count("sessions")}
    if isinstance(tracker, Touchlog):
        found |= {what: tracker.count(what) for what in ("messages", "touches")}
    for what, count in found.items():
        expected = corpus.totals["files" if what == "sessions" else what]
        if count != expected:
            raise BenchError(f"{tracker.name} stored {count:,} {what} of {expected:,}")
