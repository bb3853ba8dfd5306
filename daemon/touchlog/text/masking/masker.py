"""Apply all the rules to a text, or to the texts in some data."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from touchlog.text.masking import calls
from touchlog.text.masking.blocks import kubernetes_data, private_keys, table_cells
from touchlog.text.masking.files import Holds, holds_by_name, quoted_files, secrets_of_file
from touchlog.text.masking.found import MASK, Secret, looks_random
from touchlog.text.masking.known import KnownValues
from touchlog.text.masking.named import named_secrets
from touchlog.text.masking.names import CUE, Hint, hint_of
from touchlog.text.masking.patterns import placed_secrets, shaped_secrets

# A terminal's colour codes, as they are or as a program's source spells them.
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
# Where touchlog or an agent has left out the middle of a text, or its end.
_CUT = re.compile(
    r"\n{0,2}\[?(?:…|\.\.\.) ?\[?\d{1,12} \w{1,12} (?:left out|truncated)\]? ?(?:…|\.\.\.)\]?\n{0,2}"
    r"|(?:…|\.\.\.)\Z"
)
# It completes the beginning of any secret to one that the rules know.
_CONTINUATION = "A1" * 25 + "@"
_BROKEN_LINE = re.compile(r"[^\n]{1,200}[^\s\"']*")
_BROKEN_WORD = re.compile(r"\A…\S*[\d_=@]\S*")
_HEADERS = ("authorization", "cookie")
_MAX_HARMLESS = 16_000


class _Origin(NamedTuple):
    """What is known of a text apart from its words."""

    holds: Holds = Holds.NOTHING
    is_mixed: bool = False
    """Only some of its lines are the file's."""
    is_secret: bool = False


_UNKNOWN = _Origin()
_Visit = Callable[[str, _Origin], str]


class Masker:
    """Masks what the rules find, and what it has learnt from other texts."""

    def __init__(self) -> None:
        self._known = KnownValues()
        self._secret_files: set[str] = set()
        """Those that only their content gives away, by their paths and by their names alone."""
        self._harmless: set[int] = set()
        """The hashes of texts in which no rule finds anything. Most are learnt from and then masked."""

    def text(self, text: str, path: str | None = None) -> str:
        """With `path`, the text is a part of that file, or of its diff."""
        return self._mask(text, _Origin(self.holds(path or "")))

    def data(self, value: Any, name: str = "") -> Any:
        """A copy of JSON data or of a named tuple, with every string masked. `name` is the value's field.

        A `diff` belongs to the `path` beside it, and an `output` to the `input` beside it.
        """
        return self._walk(value, name, _UNKNOWN, self._mask)

    def learn(self, value: Any) -> None:
        """Note the secrets in a text, or in anything that `data` takes."""
        self._walk(value, "", _UNKNOWN, self._note)

    def learn_part(self, path: str, text: str) -> None:
        """The same for a part of a file, or of its diff."""
        self._note(text, _Origin(self.holds(path)))

    def learn_file(self, path: str) -> None:
        """Note a file whose values are secrets, although its name does not say so."""
        self._secret_files |= {path, _base_name(path)}
        self._harmless.clear()

    def learnt(self) -> int:
        """It grows whenever a text that was masked before may now be masked further."""
        return len(self._known) + len(self._secret_files)

    def holds(self, path: str) -> Holds:
        if (holds := holds_by_name(path)) or not self._secret_files:
            return holds
        is_learnt = (path if path.startswith("/") else _base_name(path)) in self._secret_files
        return Holds.SETTINGS if is_learnt else Holds.NOTHING

    def _mask(self, text: str, origin: _Origin) -> str:
        """Colour codes can stand between a name and its value, so text that holds a secret loses them."""
        plain = _COLOUR.sub("", text)
        found = [*self._find(plain, origin), *self._known.places_in(plain), *self._at_cuts(plain)]
        return _replaced(plain, found) if found else text

    def _note(self, text: str, origin: _Origin) -> str:
        plain = _COLOUR.sub("", text)
        for found in self._find(plain, origin):
            if found.is_sure and not _CUT.match(plain, found.end):
                self._known.add(plain[found.start : found.end])
        return text

    def _find(self, text: str, origin: _Origin) -> list[Secret]:
        if (key := hash((text, origin))) in self._harmless:
            return []
        found = [*quoted_files(text, self.holds), *private_keys(text), *_within_lines(text)]
        if origin.is_secret:
            found.append(Secret(0, len(text), looks_random(text) or " " not in text))
        if origin.holds:
            found += secrets_of_file(text, origin.holds, 0, len(text), origin.is_mixed)
        if "Secret" in text:
            found += kubernetes_data(text)
        if not found and len(self._harmless) < _MAX_HARMLESS:
            self._harmless.add(key)
        return found

    def _at_cuts(self, text: str) -> Iterator[Secret]:
        """A cut can split a secret, or part it from the name or prefix that would give it away."""
        start = 0
        for cut in _CUT.finditer(text) if "left out" in text or "truncated" in text else _end_cut(text):
            start = max(start, cut.start() - 1000)
            before = text[start : cut.start()]
            continued = before + _CONTINUATION
            for found in (
                *_within_lines(continued),
                *private_keys(continued),
                *self._known.cut_off_in(before),
            ):
                if found.start < len(before) <= found.end:
                    yield Secret(start + found.start, cut.start())
            if line := _BROKEN_LINE.match(text, start := cut.end()):
                yield Secret(*line.span())

    def _walk(self, value: Any, name: str, origin: _Origin, visit: _Visit) -> Any:
        if isinstance(value, str):
            return self._visit_field(value, name, origin, visit) if value else value
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return type(value)(*self._walk_fields(value._asdict(), origin, visit))
        if isinstance(value, dict):
            keys = [visit(key, _UNKNOWN) for key in value]
            return dict(zip(keys, self._walk_fields(value, origin, visit), strict=True))
        if isinstance(value, list):
            return [self._walk(item, name, origin, visit) for item in value]
        if isinstance(value, Iterator):
            return (self._walk(item, name, origin, visit) for item in value)
        return value

    def _walk_fields(self, fields: dict[str, Any], origin: _Origin, visit: _Visit) -> list[Any]:
        special: dict[str, Any] = {}
        if isinstance(diff := fields.get("diff"), str):
            holds = self._most(fields.get(name) for name in ("path", "from_path"))
            special["diff"] = visit(diff, _Origin(max(holds, origin.holds)))
        if isinstance(fields.get("input"), str):
            special |= self._walk_call(fields, visit)
        elif isinstance(fields.get("output"), str):  # of a command that the person typed
            special["output"] = visit(fields["output"], self._output_of(fields.get("text"), is_read=False))
        label = fields.get("name") or fields.get("key")
        if isinstance(label, str) and "value" in fields and hint_of(label) > Hint.WEAK:
            special["value"] = self._walk(fields["value"], "", _Origin(is_secret=True), visit)
        return [
            special[name] if name in special else self._walk(item, name, origin, visit)
            for name, item in fields.items()
        ]

    def _walk_call(self, call: dict[str, Any], visit: _Visit) -> dict[str, Any]:
        """Its input is JSON in a string, whose escapes would hide secrets and which must stay valid."""
        text = call["input"]
        try:
            arguments = json.loads(text)
            safe = self._walk(arguments, "", _Origin(self._most(calls.paths_in(arguments))), visit)
            fields = {"input": text if safe == arguments else json.dumps(safe, ensure_ascii=False)}
        except (ValueError, RecursionError):
            arguments, safe = text, visit(text, _UNKNOWN)
            fields = {"input": safe}
        if output := call.get("output"):
            fields["output"] = visit(output, self._output_of(arguments, call.get("kind") == "read"))
        if safe != arguments and (summary := call.get("summary")):
            # It is the input on one line, which no longer shows where a file's text begins and ends.
            hidden = calls.words_in(arguments) - calls.words_in(safe)
            fields["summary"] = calls.without_words(visit(summary, _UNKNOWN), hidden)
        return fields

    def _output_of(self, arguments: object, is_read: bool) -> _Origin:
        named, printed = self._most(calls.paths_in(arguments)), self._most(calls.printed_paths(arguments))
        if any(hint_of(name) > Hint.WEAK for name in calls.printed_secrets(arguments)):
            printed = Holds.ONLY_SECRETS
        return _Origin(max(named, printed), is_mixed=not (named and is_read))

    def _visit_field(self, text: str, name: str, origin: _Origin, visit: _Visit) -> str:
        if hint_of(name) > Hint.WEAK or name.lower().endswith(_HEADERS):
            return visit(text, _Origin(is_secret=True))
        if name == "title" and not _CUT.search(text):  # the store can cut one without a mark
            return visit(f"{text}…", origin).removesuffix("…")
        if name == "in_reply_to":  # the name before a secret may be cut off
            return _BROKEN_WORD.sub(f"…{MASK}", visit(text, origin))
        return visit(text, _UNKNOWN if origin.holds and calls.is_path_field(name) else origin)

    def _most(self, paths: Iterable[object]) -> Holds:
        return max((self.holds(path) for path in paths if isinstance(path, str)), default=Holds.NOTHING)


def _within_lines(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    if len(lowered) != len(text):  # a few letters become two
        lowered = text.encode("ascii", "replace").decode().lower()
    yield from shaped_secrets(text)
    yield from placed_secrets(text, lowered)
    if CUE.search(lowered):
        yield from named_secrets(text, lowered)
        yield from table_cells(text)


def _end_cut(text: str) -> Iterator[re.Match[str]]:
    return _CUT.finditer(text, max(len(text) - 3, 0))


def _base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _replaced(text: str, secrets: list[Secret]) -> str:
    """Secrets that overlap become one mask."""
    parts: list[str] = []
    done = 0
    for start, end, _ in sorted(secrets):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]
