"""The values that inline Python is followed with. None stands for any value that is not known."""

import ast
import posixpath

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.events import Edit, Where
from touchlog_adapters.shell.texts import Rewrite
from touchlog_adapters.shell.words import MAX_VALUE, UNKNOWN


class Path(Struct, frozen=True):
    text: str


class Contents(Struct, frozen=True):
    """What was read from a file, with the replacements that have been made in it since."""

    path: str
    version: int
    """How many times the program had changed the file when it read it."""
    rewrite: Rewrite
    present: frozenset[str] = frozenset()
    """The strings that the program has checked it to hold."""
    unique: frozenset[str] = frozenset()
    """Those that it has checked it to hold just once."""

    def replaced(self, old: str, new: str, first_only: bool) -> "Contents":
        if old in self.unique:
            return self.after(Edit(old, new))
        where: Where = "first" if first_only else "everywhere"
        return self.after(Edit(old, new, where, if_present=old not in self.present))

    def after(self, edit: Edit) -> "Contents":
        return Contents(self.path, self.version, self.rewrite.then(edit))

    def roughly(self, inserted: str = "") -> "Contents":
        return Contents(self.path, self.version, self.rewrite.roughly(inserted))

    def holding(self, text: str, once: bool) -> "Contents":
        return replace(
            self, present=self.present | {text}, unique=self.unique | {text} if once else self.unique
        )


class File(Struct, eq=False):
    """An open file."""

    path: str
    mode: str
    version: int
    is_plain: bool
    """It holds UTF-8 text, with Python's usual treatment of line endings."""
    written: "str | Contents | None" = ""
    is_open: bool = True


Value = str | int | Path | Contents | File | list["Value"] | dict[str, "Value"] | None


def dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def text_of(value: Value) -> str | None:
    return value.text if isinstance(value, Path) else value if isinstance(value, str) else None


def file_name(value: Value) -> str:
    text = text_of(value)
    return UNKNOWN if text is None or text.startswith("~") else text


def concatenated(values: list[Value]) -> str | Contents | None:
    match values:
        case ["", Contents() as contents]:
            return contents
        case [Contents(rewrite=Rewrite(edits=None)) as contents, str(more)] | [
            str(more),
            Contents() as contents,
        ]:
            return contents.roughly(more)
        case [Contents() as contents, str(more)]:
            return contents.after(Edit("", more, "end"))
        case [Contents() as start, Contents() as end] if (start.path, start.version) == (
            end.path,
            end.version,
        ):
            return start.roughly()
    texts = [value for value in values if isinstance(value, str)]
    return "".join(texts) if len(texts) == len(values) and sum(map(len, texts)) <= MAX_VALUE else None


def joined(values: list[Value]) -> Path | None:
    texts = [text for text in map(text_of, values) if text is not None]
    if not texts or len(texts) < len(values) or sum(map(len, texts)) > MAX_VALUE:
        return None
    return Path(posixpath.join(*texts))


def substituted(args: list[Value]) -> Contents | None:
    """The result of `re.sub`, whose replacement is known unless it refers to the match."""
    match args:
        case [_, new, Contents() as contents, *_]:
            return contents.roughly(new if isinstance(new, str) and "\\" not in new else "")
    return None


def method_result(owner: Value, method: str, args: list[Value]) -> Value:
    """The result of a method that changes nothing."""
    match owner, method, args:
        case Contents() as contents, "replace", [str(old), str(new)] | [str(old), str(new), 1] if old:
            return contents.replaced(old, new, first_only=len(args) == 3)
        case str(text), "replace", [str(old), str(new)] if text.count(old) * len(new) <= MAX_VALUE:
            return text.replace(old, new)
        case str(text), "strip" | "lstrip" | "rstrip", [] | [str()]:
            return str(getattr(text, method)(*args))
        case dict(items), "items", []:
            return [[key, value] for key, value in items.items()]
        case Path(), "joinpath", _:
            return joined([owner, *args])
        case Path(), "resolve" | "absolute" | "expanduser", _:
            return owner
    return None
