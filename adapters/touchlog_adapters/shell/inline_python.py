"""The files that `python -c` or `python - <<EOF` changes, where the code spells out their paths.

The code is parsed, never run. Only statements that run whenever the program ends well are counted.
"""

import ast
import posixpath
import warnings

from msgspec import Struct

from touchlog_adapters import diffs
from touchlog_adapters.events import Touch
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, has_extension, name_set
from touchlog_adapters.shell.words import MAX_VALUE, UNKNOWN

MAX_CODE = 200_000
MAX_STEPS = 20_000

_HOLE = "__unknown__"  # Stands for what the shell substituted, since the parser refuses NUL.
_OPENERS = name_set("open io.open codecs.open")
_PATH_TYPES = name_set("Path pathlib.Path PurePath")
_REMOVERS = name_set("os.remove os.unlink shutil.rmtree")
_MOVERS = name_set("os.rename os.replace shutil.move")
_COPIERS = name_set("shutil.copy shutil.copy2 shutil.copyfile")
_EXITS = name_set("exit quit sys.exit os._exit SystemExit")


class _Path(Struct, frozen=True):
    text: str


Value = str | _Path | list["Value"] | dict[str, "Value"] | None


class _StopError(Exception):
    """What follows may not run, or runs in a folder that is not known."""


def _python(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-c -m -W -X", stop_at_operand=True)
    code = parsed.value("-c")
    if code is not None:
        argv = ["-c", *parsed.operands]
    elif parsed.operands[:1] in ([], ["-"]) and not parsed.has("-m"):
        code, argv = call.stdin, parsed.operands
    else:
        return []
    if code == UNKNOWN or len(code) > MAX_CODE:
        return []
    reader = _Reader(call, argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A SyntaxWarning would print a piece of the transcript.
            module = ast.parse(code.replace(UNKNOWN, _HOLE))
        reader.block(module.body)
    except (SyntaxError, ValueError, MemoryError, RecursionError, _StopError):
        pass
    return reader.changes


class _Reader:
    def __init__(self, call: Call, argv: list[str]) -> None:
        self.changes: list[Change] = []
        self._call = call
        self._names: dict[str, Value] = {"sys.argv": list(argv)}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._steps = 0

    def block(self, statements: list[ast.stmt]) -> bool:
        """Follow the statements, and tell whether control surely reaches their end."""
        return all(map(self._statement, statements))

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise _StopError

    def _statement(self, node: ast.stmt) -> bool:
        self._step()
        match node:
            case ast.Expr(value):
                self._value(value)
            case ast.Assign(targets, value):
                result = self._value(value)
                for target in targets:
                    self._bind(target, result)
            case ast.With(items, body):
                for item in items:
                    self._value(item.context_expr)
                    if item.optional_vars:
                        self._bind(item.optional_vars, None)
                return self.block(body)
            case ast.For():
                return self._for(node)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), body):
                return self.block(body)
            case ast.Try(body, [], [], finalbody):
                return self.block(body + finalbody)
            case ast.FunctionDef(name):
                self._functions[name] = node
            case ast.Return(value) if value:
                self._value(value)
                return False
            case ast.Raise():
                raise _StopError
            case ast.Import() | ast.ImportFrom() | ast.Assert():
                pass
            case _:
                return self._skip(node)
        return True

    def _for(self, node: ast.For) -> bool:
        items = self._value(node.iter)
        if not isinstance(items, list | dict) or node.orelse:
            return self._skip(node)
        for item in list(items):
            self._bind(node.target, item)
            if not self.block(node.body) and not self._only_continues(node):
                return self._skip(node)
        return True

    def _only_continues(self, loop: ast.For) -> bool:
        for inner in ast.walk(loop):
            self._step()
            if isinstance(inner, ast.Break | ast.Return):
                return False
        return True

    def _skip(self, node: ast.AST) -> bool:
        """Pass over code that may or may not run, and tell whether control surely gets past it."""
        passes = True
        for inner in ast.walk(node):
            self._step()
            if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                self._names.pop(inner.id, None)
            elif isinstance(inner, ast.Continue | ast.Break):
                passes &= isinstance(node, ast.For | ast.While)
            elif isinstance(inner, ast.Global | ast.Nonlocal | ast.Yield | ast.YieldFrom):
                raise _StopError
            elif isinstance(inner, ast.Return):
                passes = False
            elif isinstance(inner, ast.Call):
                name = _dotted(inner.func)
                if name == "os.chdir" or (name in _EXITS and _may_exit_well(inner)):
                    raise _StopError
                self._forget_container(inner.func)
        return passes

    def _forget_container(self, method: ast.expr) -> None:
        """A method may change the list or dict that it is called on."""
        owner = _dotted(method.value) if isinstance(method, ast.Attribute) else ""
        if isinstance(self._names.get(owner), list | dict):
            del self._names[owner]

    def _bind(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, list) and len(value) == len(target.elts)
            for position, element in enumerate(target.elts):
                self._bind(element, value[position] if fits and isinstance(value, list) else None)
        elif isinstance(target, ast.Subscript | ast.Starred):
            self._names.pop(_dotted(target.value), None)

    def _value(self, node: ast.expr) -> Value:
        """Evaluate an expression as far as it is literal, recording the changes that it makes."""
        self._step()
        match node:
            case ast.Constant(str(text)):
                return None if _HOLE in text else text
            case ast.Attribute(owner, "parent"):
                path = self._value(owner)
                return _Path(posixpath.dirname(path.text) or ".") if isinstance(path, _Path) else None
            case ast.Name() | ast.Attribute():
                return self._names.get(_dotted(node))
            case ast.List(elements) | ast.Tuple(elements):
                return [self._value(element) for element in elements]
            case ast.Dict(keys, values):
                pairs = [
                    (key and self._value(key), self._value(v)) for key, v in zip(keys, values, strict=True)
                ]
                return {key: value for key, value in pairs if isinstance(key, str)}
            case ast.Subscript(owner, ast.Constant(int(index))):
                items = self._value(owner)
                return items[index] if isinstance(items, list) and index < len(items) else None
            case ast.JoinedStr(parts):
                return _concatenated([self._value(part) for part in parts])
            case ast.FormattedValue(inner, -1, None):
                return _text(self._value(inner))
            case ast.BinOp(left, ast.Add(), right):
                return _concatenated([self._value(left), self._value(right)])
            case ast.BinOp(left, ast.Div(), right):
                return _joined([self._value(left), self._value(right)])
            case ast.Call():
                return self._called(node)
        self._skip(node)
        return None

    def _called(self, node: ast.Call) -> Value:
        name = _dotted(node.func)
        owner = self._value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        args = [self._value(arg) for arg in node.args]
        keywords = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        first, second = [*args, None, None][:2]
        if name in _EXITS or name == "os.chdir":
            raise _StopError
        if name in self._functions:
            self._enter(self._functions[name], args, keywords)
        elif name in _PATH_TYPES:
            return _joined(args)
        elif name in ("os.path.join", "str"):
            return _text(_joined(args))
        elif name in _OPENERS:
            self._open(first, keywords.get("mode", second))
        elif name in _REMOVERS:
            self._remove(first, if_present=bool(keywords) or len(args) > 1)
        elif name in _MOVERS:
            self._move(first, second, may_be_folder=name == "shutil.move")
        elif name in _COPIERS and has_extension(_text(second) or ""):
            self._open(second, "w")
        elif isinstance(node.func, ast.Attribute):
            if isinstance(owner, dict) and node.func.attr == "items":
                return [[key, value] for key, value in owner.items()]
            self._forget_container(node.func)
            if isinstance(owner, _Path):
                return self._path_method(owner, node.func.attr, first, keywords)
        return None

    def _path_method(self, path: _Path, method: str, argument: Value, keywords: dict[str, Value]) -> Value:
        if method == "write_text":
            diff = diffs.whole_file(argument) if isinstance(argument, str) else None
            self.changes += self._call.change(path.text, "write", diff)
        elif method in ("write_bytes", "touch"):
            self._open(path, "w")
        elif method == "open":
            self._open(path, keywords.get("mode", argument))
        elif method == "unlink":
            self._remove(path, if_present=bool(keywords))
        elif method in ("rename", "replace"):
            self._move(path, argument, may_be_folder=False)
        elif method == "joinpath":
            return _joined([path, argument])
        return path if method in ("resolve", "absolute", "expanduser") else None

    def _enter(self, function: ast.FunctionDef, args: list[Value], keywords: dict[str, Value]) -> None:
        if function.decorator_list:
            self._skip(function)
            return
        outer = self._names
        parameters = [parameter.arg for parameter in function.args.args]
        self._names = outer | dict.fromkeys(parameters) | dict(zip(parameters, args, strict=False)) | keywords
        self.block(function.body)
        self._names = outer

    def _open(self, path: Value, mode: Value) -> None:
        if isinstance(mode, str) and mode[:1] in ("w", "a", "x"):
            self.changes += self._call.change(_file(path), "write")

    def _remove(self, path: Value, if_present: bool) -> None:
        for change in self._call.change(_file(path), "delete"):
            change.if_present = if_present
            self.changes.append(change)

    def _move(self, source: Value, target: Value, may_be_folder: bool) -> None:
        old, new = self._call.path(_file(source)), self._call.path(_file(target))
        if old and new and (has_extension(new) or not may_be_folder):
            self.changes.append(Change(Touch(new, "rename", from_path=old, via="shell")))


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _may_exit_well(call: ast.Call) -> bool:
    """An exit with a message or a code other than 0 would have shown in the exit code."""
    match call.args:
        case [ast.Constant(code)]:
            return not code
        case [ast.JoinedStr() | ast.BinOp()]:
            return False
    return True


def _text(value: Value) -> str | None:
    return value.text if isinstance(value, _Path) else value if isinstance(value, str) else None


def _file(value: Value) -> str:
    text = _text(value)
    return UNKNOWN if text is None or text.startswith("~") else text


def _concatenated(values: list[Value]) -> str | None:
    texts = [value for value in values if isinstance(value, str)]
    return "".join(texts) if len(texts) == len(values) and sum(map(len, texts)) <= MAX_VALUE else None


def _joined(values: list[Value]) -> _Path | None:
    texts = [text for text in map(_text, values) if text is not None]
    if not texts or len(texts) < len(values) or sum(map(len, texts)) > MAX_VALUE:
        return None
    return _Path(posixpath.join(*texts))


RULES: dict[str, Rule] = {"python": _python}
