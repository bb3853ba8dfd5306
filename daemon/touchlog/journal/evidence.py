"""What ties a change on the disk to a call, other than its time.

A folder or a glob is no evidence for added code, nor is a file's name in what a test run or `ls` prints.
"""

import functools
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from fnmatch import fnmatchcase
from itertools import chain, pairwise, takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

from touchlog.history.edits import edited
from touchlog.history.shell_steps import discards_in
from touchlog.journal.keeping import MAX_FILE
from touchlog.lines.rewrites import is_import
from touchlog.lines.text import File, is_header, is_text, joined, lines_for, split
from touchlog.lines.weave import Maker, Way
from touchlog.lines.weaving import Loom
from touchlog.store.exact import Edit
from touchlog.store.journal.versions import Cause
from touchlog.store.reading.calls import TimedCall
from touchlog.trees import Tree, ancestors
from touchlog_adapters import shell
from touchlog_adapters.nesting import is_under
from touchlog_adapters.shell.scripts import Command, with_scripts

_WORD = re.compile(r"\w+")
_PACKAGE = re.compile(r"@?\w[\w./-]*")
_CONTEXT = 50  # lines
_ENOUGH_LETTERS = 6
_DONE = "written|created|(?:re)?generated|updated|saved|emitted|patched|extracted|copied|removed|deleted"
_DOING = "wrote|writing|write|create|creating|generating|updating|saving|patching|inflating|extracting"
_SOURCE = "from|using|with|for|of|in|by|mode"  # `git commit` says "create mode 100644 FILE" of any new file
_THE_FILE = "\0"  # stands for its name in a line of output, so that the name's words are not read
_WROTE = re.compile(  # the file's name has been replaced with NUL
    rf"""(?<![\w./-])(?:{_DONE}|{_DOING})\b(?!:\ {{4}})  # as in `git status`
        (?:\W+(?!(?:{_SOURCE})\b)\w[\w./-]*){{0,5}}?\W*\0(?!\W*(?:[-=]>|→|to\b))
    | \0\W*(?:(?:was|has\ been|is|successfully)\ )*(?:{_DONE})\W*(?:$|\d|successfully|with\b|in\b)
    | [\w'"]\ +(?:[-=]>|→)\W*\0""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACE_IN_FILE = r""":\d|::|\(\d+,|", line"""
_FIXED = re.compile(r"(?<!\b0 )\bfix(?:ed|ing)\b(?! 0)", re.IGNORECASE)
_DID_NOT = re.compile(
    r"\b(?:not|would|unchanged|up.to.date|skip\w*|fail\w*|error|pass\w*|ok)\b", re.IGNORECASE
)
_MAY_DROP_LINES = re.compile(  # sed's `d`, a pattern that spans lines, or a choice of what to print
    r"""[/\d$}!,{;]\s*[dDq]\b|\\[nsR]|\.[*+]|\b(?:if|unless|print|next)\b|\s-[a-zA-Z]*[n0z]"""
)
_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|tar\.\w+)$")
_OUTPUT_OPTION = re.compile(r"-o|--out(?:put)?(?:-?file)?", re.IGNORECASE)
_READ_ONLY = ("ls", "grep", "rg", "unzip", "test", "[")  # their `-o` means something else
_MAX_ARCHIVE = 50_000_000


class Strength(IntEnum):
    NAMED = 1
    """It ties the file to the call, but not one of several changes to it."""
    WORDS = 2
    EXACT = 3


class Tie(NamedTuple):
    cause: Cause
    strength: Strength


class Difference(NamedTuple):
    """Two versions of a file, and the lines that are not merely rewritten between them."""

    before: File | None
    after: File | None
    added: list[str]
    removed: list[str]
    has_rewrites: bool

    @property
    def is_real(self) -> bool:
        return bool(self.added or self.removed)


def difference(before: File | None, after: File | None, way: Way = Way.EDIT) -> Difference:
    loom, (old, new) = Loom(), _without_common_ends(before, after)
    loom.change(lines_for(old), Maker())
    known = len(loom.weave.hunks)
    loom.change(lines_for(new), Maker(way))
    hunks = loom.weave.hunks[known:]
    real = [hunk for hunk in hunks if not hunk.is_rewrite]
    added = [line.text for hunk in real for line in hunk.added if line.text.strip()]
    removed = [line.text for hunk in real for line in hunk.removed if line.text.strip()]
    is_laid_out = len(real) < len(hunks) or (bool(hunks) and not added and not removed)
    return Difference(before, after, added, removed, is_laid_out)


def _without_common_ends(before: File | None, after: File | None) -> tuple[File | None, File | None]:
    """Weaving all of a large file, such as a log, would take long."""
    if not before or not after:
        return before, after
    old, new = split(before.text), split(after.text)
    start = sum(takewhile(bool, map(eq, old, new)))
    end = sum(takewhile(bool, map(eq, reversed(old[start:]), reversed(new[start:]))))
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)
    return (
        before._replace(text=joined(old[start : len(old) - end])),
        after._replace(text=joined(new[start : len(new) - end])),
    )


class Evidence:
    """Of one call. `output` is what it printed."""

    def __init__(
        self, call: TimedCall, command: str, output: str, tree: Tree, hides: Callable[[str], bool]
    ) -> None:
        self._call, self._output, self._tree, self._hides = call, output, tree, hides
        self.commands = with_scripts(Command(command, call.cwd and os.path.realpath(call.cwd)), hides)
        self._programs = [program for one in self.commands for program in one.programs()]
        self._reaches = [reach for one in self.commands for reach in one.reaches()]
        touches = [one.touches() for one in self.commands]
        self._touches = list(chain(*touches))
        self._script_touches = list(chain(*touches[1:]))
        """Those that no record has."""
        self._moves_head = any(shell.moves_head(one.text) for one in self.commands)

    def tie(self, name: str, change: Difference, is_from_git: bool) -> Tie | None:
        """`is_from_git` says that the file is now gone, or as git has it."""
        path = os.path.join(self._tree.real, name)
        if is_from_git and (cause := self._discarding(name)):
            return Tie(cause, Strength.EXACT)
        if change.is_real and (strength := self._writing(path, change)):
            return Tie("edit", strength)
        tidiers = [reach for reach in self._reaches if reach.tidies and self._covers(reach, path)]
        if tidiers and change.before and change.after:
            is_fixer = not all(reach.keeps_words for reach in tidiers)
            way = Way.FIXER if is_fixer else Way.FORMATTER
            if change.has_rewrites or difference(*change[:2], way).has_rewrites:
                return Tie("fixer" if is_fixer else "formatter", Strength.WORDS)
            drops_imports = change.is_real and not change.added and all(map(is_import, change.removed))
            if is_fixer and drops_imports and _FIXED.search(self._output):
                return Tie("fixer", Strength.NAMED)
        if not change.is_real and (self._names_as_written(path) or self._says_it_wrote(path)):
            return Tie("formatter", Strength.WORDS)
        return Tie("git", Strength.WORDS) if self._moves_head else None

    def _discarding(self, name: str) -> Cause | None:
        tree, call = self._tree, self._call._replace(status="ok")
        for discard in discards_in(call):
            tops = [top for top in (tree.root, tree.real) if is_under(discard.folder or "", top)]
            if any(discard.covers(f"{top}/{name}", top) for top in tops):
                return "stash" if discard.recoverable else "discard"
        return None

    def _writing(self, path: str, change: Difference) -> Strength | None:
        editors = [reach for reach in self._reaches if reach.is_editor and self._covers(reach, path)]
        if self._is_copy(path, change) or self._is_edited_by(editors, change):
            return Strength.EXACT
        if self._holds_words(change, is_named=bool(editors) or self._names_as_written(path)):
            return Strength.WORDS
        if self._holds_package(path, change) or self._patches_away(change):
            return Strength.WORDS
        if editors:  # which add no words but those of the command
            adds_code = any(_WORD.search(line) for line in change.added if not is_header(line))
            drops_lines = len(change.removed) > len(change.added)
            if drops_lines and not any(_MAY_DROP_LINES.search(one.text) for one in self.commands):
                return None
            return None if adds_code or all(reach.exact for reach in editors) else Strength.NAMED
        is_tied = (
            self._names_as_written(path)
            or self._removes(path, change)
            or self._says_it_wrote(path)
            or self._is_known_to_write(path, change)
        )
        return Strength.NAMED if is_tied else None

    def _is_edited_by(self, editors: list[shell.Reach], change: Difference) -> bool:
        text = change.before and change.before.text
        for edits in (reach.exact.edits for reach in editors if reach.exact):
            text = text and edited(
                text, tuple(Edit(e.old, e.new, e.where, e.line, e.if_present) for e in edits)
            )
        return bool(editors and change.after and text == change.after.text)

    def _holds_words(self, change: Difference, is_named: bool) -> bool:
        """Whether all the words that were added stand in the command, or in the patch that it applies."""
        old = " ".join(change.removed)
        words = {word for line in change.added if is_text(line) for word in _WORD.findall(line)}
        words = {word for word in words if word not in old}
        source = "\n".join(
            [self.commands[0].text, *self._patches, *(one.text for one in self.commands if is_named)]
        )
        if is_named:  # a group of a pattern can join old text to new
            return bool(words) and all(word in source or _is_joined(word, old, source) for word in words)
        return sum(map(len, words)) >= _ENOUGH_LETTERS and words <= set(_WORD.findall(source))

    def _names_as_written(self, path: str) -> bool:
        """Not where the command spells out the text, since then only that text is its own."""
        given = [reach for reach in self._reaches if self._covers(reach, path)]
        if given and all(reach.tidies for reach in given):
            return False
        written = {touch.path for touch in self._touches if touch.op == "write" and not touch.exact}
        named = [one for one in self._touches if one.op != "delete" and not (one.exact or one.from_path)]
        named += (touch for touch in self._touches if touch.from_path in written)  # `jq . a > t && mv t a`
        named += (touch for touch in self._script_touches if touch.exact)
        return path in self._outputs or any(os.path.realpath(touch.path) == path for touch in named)

    def _removes(self, path: str, change: Difference) -> bool:
        """Or moves. A glob is enough for that, since no code is added."""
        if change.before and change.after:
            return False
        moves = [reach for reach in self._reaches if reach.moved_from]
        if change.after:
            return any(self._covers(reach, path) for reach in moves)
        return (
            any(reach.op == "delete" and self._covers(reach, path) for reach in self._reaches)
            or any(os.path.dirname(path) == reach.moved_from for reach in moves)
            or any(touch.op == "delete" and is_under(path, touch.path) for touch in self._script_touches)
        )

    def _says_it_wrote(self, path: str) -> bool:
        folders = {self._tree.real, *(program.folder or program.cwd for program in self._programs)}
        names = {path, *(os.path.relpath(path, folder) for folder in folders if folder)}
        names_file = re.compile(
            rf"(?<![\w./-])(?:\./)?(?:{'|'.join(map(re.escape, names))})(?![\w/-]|\.\w|{_PLACE_IN_FILE})"
        )
        lists_files = any(program.lists_files for program in self._programs)
        for line in self._output.split("\n"):
            rest, count = names_file.subn(_THE_FILE, line)
            is_listed = lists_files and rest.strip() == _THE_FILE
            if count and (is_listed or _WROTE.search(rest)) and not _DID_NOT.search(rest):
                return True
        return False

    def _is_known_to_write(self, path: str, change: Difference) -> bool:
        text = change.after.text if change.after else ""
        return path in self._unpacked or any(
            _is_near(path, program, program.writes)
            or _is_nearest(path, program, program.manifests)
            or (not change.before and path in map(os.path.realpath, program.creates))
            or (program.mark and re.search(program.mark, text, re.MULTILINE))
            for program in self._programs
        )

    def _holds_package(self, path: str, change: Difference) -> bool:
        """Whether a package manager's file gained or lost a package that it was given."""
        changed = set(_PACKAGE.findall("".join(change.added + change.removed).lower()))
        return any(
            _is_near(path, program, program.writes + program.manifests)
            and not changed.isdisjoint(map(str.lower, program.packages))
            for program in self._programs
        )

    def _patches_away(self, change: Difference) -> bool:
        marked = [f"\n-{line.rstrip()}" for line in change.removed if is_text(line) and not change.added]
        return bool(marked) and any(all(line in patch for line in marked) for patch in self._patches)

    def _is_copy(self, path: str, change: Difference) -> bool:
        """Whether it is now just like another file that the command names, by itself or by its folder."""
        if not change.after or not change.after.text.strip():
            return False
        parts = path.split("/")
        for named in self._named_paths:
            for source in [named, *(os.path.join(named, *parts[n:]) for n in range(1, len(parts)))]:
                is_target_named = any(is_under(path, other) for other in self._named_paths - {named})
                if source != path and is_target_named and self._data(source) == change.after.data:
                    return True
        return False

    @functools.cached_property
    def _named_paths(self) -> set[str]:
        paths = {
            os.path.realpath(os.path.join(program.cwd, os.path.expanduser(arg)))
            for program in self._programs
            for arg in program.args
            if program.cwd and not arg.startswith("-") and "\n" not in arg
        }
        return paths | {os.path.realpath(touch.path) for touch in self._touches}

    @functools.cached_property
    def _outputs(self) -> set[str]:
        """What a script or a target names, and any program's `--output FILE`."""
        named = [path for one in self.commands for path in one.outputs]
        for program in (one for one in self._programs if one.cwd and one.name not in _READ_ONLY):
            words = chain(*(arg.split("=", 1) if arg[:2] == "--" else [arg] for arg in program.args))
            values = (value for option, value in pairwise(words) if _OUTPUT_OPTION.fullmatch(option))
            named += [os.path.join(program.cwd or "", value) for value in values]
        return set(map(os.path.realpath, named))

    @functools.cached_property
    def _patches(self) -> list[str]:
        if not any(program.patches for program in self._programs):
            return []
        words = re.findall(r"""[^\s'"<>|;&=]+""", self.commands[0].text)
        paths = {os.path.join(self.commands[0].cwd or "", os.path.expanduser(word)) for word in words}
        texts = ((self._data(path) or b"").decode(errors="replace") for path in paths | self._named_paths)
        return [text for text in texts if "\n@@ " in text]

    @functools.cached_property
    def _unpacked(self) -> set[str]:
        return {
            os.path.normpath(os.path.join(program.folder, member))
            for program in self._programs
            for arg in program.args
            if program.unpacks and program.folder and program.cwd and _ARCHIVE.search(arg)
            for member in self._members(os.path.join(program.cwd, os.path.expanduser(arg)))
        }

    def _members(self, archive: str) -> Iterator[str]:
        with suppress(OSError, ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile):
            if not self._hides(archive) and os.path.getsize(archive) <= _MAX_ARCHIVE:
                if archive.endswith(".zip"):
                    with zipfile.ZipFile(archive) as zipped:
                        yield from zipped.namelist()
                else:
                    with tarfile.open(archive) as tar:
                        yield from tar.getnames()

    def _data(self, path: str) -> bytes | None:
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE and not self._hides(path):
                return Path(path).read_bytes()
        return None

    def _covers(self, reach: shell.Reach, path: str) -> bool:
        tree = self._tree
        return reach.covers(path) or reach.covers(tree.root + path.removeprefix(tree.real))


def _is_near(path: str, program: shell.Program, names: tuple[str, ...]) -> bool:
    """In the folder where it runs or, as in a workspace, above or below that."""
    (folder, name), here = os.path.split(path), program.folder
    is_near = here is not None and (is_under(folder, here) or is_under(here, folder))
    return is_near and any(fnmatchcase(name, pattern) for pattern in names)


def _is_nearest(path: str, program: shell.Program, names: tuple[str, ...]) -> bool:
    """Of the files of its name, it is the first on the way up from where the program runs."""
    if not program.folder or not _is_near(path, program, names):
        return False
    name = os.path.basename(path)
    above = (os.path.join(folder, name) for folder in reversed(ancestors(f"{program.folder}/{name}")))
    return next((one for one in above if one == path or os.path.exists(one)), None) == path


def _is_joined(word: str, old: str, source: str) -> bool:
    splits = ((word[:n], word[n:]) for n in range(1, len(word)))
    return any((a in old and b in source) or (a in source and b in old) for a, b in splits)
