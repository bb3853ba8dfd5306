"""Read a YAML file that a person wrote, naming the line of whatever is wrong in it."""

import difflib
import functools
import re
import types
import typing
from pathlib import Path
from typing import Any

import msgspec
import yaml

from touchlog_adapters.errors import ConfigError

_Loader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULL = "tag:yaml.org,2002:null"
_TEXT = "tag:yaml.org,2002:str"
_SLIPS = {
    b"\t": ("the line begins with a tab", "indent with spaces"),
    b"```": ("the line is a Markdown fence", "remove it"),
}
# YAML would take it for part of a key or value.
_NO_BREAK_SPACE = re.compile(rb"(?m)^(?:[^#\n]*[:-])? *\xc2\xa0")
_SPELLINGS: dict[object, str] = {
    bool: "write true or false",
    int: "write a whole number",
    str: "put it in quotes",
}


def load_yaml(path: Path, shape: Any, only: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return the file's plain data, checked against `shape` (a Struct, or a dict of them).

    Only the keys that the file sets are returned, so that files can be laid over each other.
    A missing or empty file sets none. With `only`, a Struct's other fields are passed over unchecked.
    """
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read ({error.strerror})", "check its permissions") from None
    if gap := _NO_BREAK_SPACE.search(data):
        cause = f"{path}:{_line_at(data, gap.start())}: the line has a no-break space"
        raise ConfigError(cause, "replace it with a plain space")
    try:
        root = yaml.compose(data, _Loader)
        if root is None or root.tag == _NULL:
            return {}
        return dict(_Checker(path, only).check(root, shape, "the file"))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        text = b"".join(data.split(b"\n")[line - 1 : line])
        slip = next((slip for start, slip in _SLIPS.items() if text.startswith(start)), None)
        problem, remedy = slip or (error.problem, None)
        raise ConfigError(f"{path}:{line}: not valid YAML: {problem}", remedy) from None
    except yaml.reader.ReaderError as error:
        cause = f"{path}:{_line_at(data, error.position)}: not valid UTF-8 text ({error.reason})"
        raise ConfigError(cause, "save the file as plain text in UTF-8") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{path}:1: not valid YAML: {str(error).splitlines()[0]}") from None


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


class _Checker:
    def __init__(self, path: Path, only: tuple[str, ...]) -> None:
        self._path = path
        self._only = only
        self._constructor = yaml.constructor.SafeConstructor()

    def check(self, node: yaml.Node, shape: Any, name: str) -> Any:
        shape = _alternative_for(node, shape)
        origin, arguments = typing.get_origin(shape), typing.get_args(shape)
        value: Any
        if origin is list:
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return [self.check(item, arguments[0], name) for item in items if item.tag != _NULL]
        if origin is dict or _is_struct(shape):
            value = self._mapping(node, shape, name)
        elif shape is str and isinstance(node, yaml.ScalarNode):
            return node.value  # `2024` and `no` are fine as a folder or an argument
        elif origin is typing.Literal and isinstance(node, yaml.ScalarNode):
            return self._choice(node, list(arguments), name)
        else:
            try:
                value = self._constructor.construct_object(node, deep=True)
            except (ValueError, LookupError, AttributeError):
                value = node.value  # it only looks like a date or a number, as 2026-13-45 does
        try:
            converted = msgspec.convert(value, shape, strict=False)  # "30" is a number too
        except msgspec.ValidationError as error:
            raise self._error(node, f"wrong value for {name}: {error}", _wanted(shape)) from None
        return value if isinstance(value, dict) else converted

    def _choice(self, node: yaml.ScalarNode, choices: list[str], name: str) -> str:
        word: str = node.value.strip().lower()
        if word not in choices:
            raise self._error(node, f"wrong value for {name}: {node.value!r}", suggest(word, choices))
        return word

    def _mapping(self, node: yaml.Node, shape: Any, name: str) -> dict[str, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, f"{name} must hold `key: value` lines")
        fields = _fields_of(shape) if _is_struct(shape) else None
        result: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = str(key_node.value)
            if fields and self._only and key not in self._only:
                continue
            if key == "<<":
                result = self.check(value_node, shape, name) | result
            elif sum(other.value == key for other, _ in node.value) > 1 and key in result:
                raise self._error(key_node, f"{key!r} is set twice", "keep one")
            elif fields is not None and key not in fields:
                raise self._error(key_node, f"unknown key {key!r}", suggest(key, list(fields)))
            elif value_node.tag != _NULL:
                inner = fields[key] if fields else typing.get_args(shape)[1]
                result[key] = self.check(value_node, inner, repr(key))
        return result

    def _error(self, node: yaml.Node, problem: str, remedy: str | None = None) -> ConfigError:
        return ConfigError(f"{self._path}:{node.start_mark.line + 1}: {problem}", remedy)


def line_of(path: Path, *keys: str) -> int:
    """Return the line of a nested key or list item, for faults that show only once files are combined."""
    node = yaml.compose(path.read_bytes(), _Loader)
    line = 1
    for key in keys:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        if isinstance(node, yaml.SequenceNode):
            pairs = [(item, item) for item in node.value]
        for key_node, value_node in pairs:
            if key_node.value == key:
                line, node = key_node.start_mark.line + 1, value_node
    return line


def suggest(wrong: str, known: list[str]) -> str:
    close = difflib.get_close_matches(wrong.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of: {', '.join(known)}"


def _wanted(shape: Any) -> str | None:
    """How to write a value of a plain type."""
    plain = typing.get_args(shape)[0] if typing.get_origin(shape) is typing.Annotated else shape
    return _SPELLINGS.get(plain)


@functools.cache
def _fields_of(shape: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(shape)}


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, msgspec.Struct)


def _alternative_for(node: yaml.Node, shape: Any) -> Any:
    """Of a union, pick the member that this node is meant as."""
    if typing.get_origin(shape) not in (types.UnionType, typing.Union):
        return shape
    members = [member for member in typing.get_args(shape) if member is not type(None)]
    words = [word for one in members if typing.get_origin(one) is typing.Literal for word in one.__args__]
    if words and bool in members and node.tag == _TEXT and node.value.lower() not in ("true", "false"):
        return typing.Literal[(*words, "true", "false")]  # the last two only for the message
    is_mapping = isinstance(node, yaml.MappingNode)
    return next((member for member in members if _is_struct(member) == is_mapping), members[0])
