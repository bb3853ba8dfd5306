"""The files that `python -c` or `python - <<EOF` changes, where the code spells out their paths.

The code is parsed, never run. Only statements that run whenever the program ends well are counted.
"""

import ast
import posixpath
import re
import warnings

from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, name_set
from touchlog_adapters.shell.python_branches import EXITS, fails, may_exit_well, only_guards_replacement
from touchlog_adapters.shell.python_files import FUNCTIONS, WRITING_METHODS, Files, lose_track
from touchlog_adapters.shell.python_values import (
    Contents,
    File,
    Path,
    Value,
    concatenated,
    dotted,
    joined,
    method_result,
    substituted,
    text_of,
)
from touchlog_adapters.shell.words import UNKNOWN

MAX_CODE = 200_000
MAX_STEPS = 20_000

_HOLE = "__unknown__"  # Stands for what the shell substituted, since the parser refuses NUL.
_UNUSABLE = re.compile(f"{_HOLE}|[\ud800-\udfff]")  # Half of a surrogate pair is in no UTF-8 file.
_CHARACTERS_PER_STEP = 50  # Long texts are costly to compare.
_PATH_TYPES = name_set("Path pathlib.Path PurePath")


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
        reader.files.forget_texts(only_open=True)
    return reader.files.changes()


class _Reader:
    def __init__(self, call: Call, argv: list[str]) -> None:
        self.files = Files(call)
        self._call = call
        self._names: dict[str, Value] = {"sys.argv": list(argv)}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._steps = 0
        self._repeats = 0

    def block(self, statements: list[ast.stmt]) -> bool:
        """Follow the statements, and tell whether control surely reaches their end."""
        for position, statement in enumerate(statements, 1):
            if not self._statement(statement):
                for later in statements[position:]:
                    self._skip(later)
                return False
        return True

    def _repeated(self, body: list[ast.stmt]) -> bool:
        self._repeats += 1
        passes = self.block(body)
        self._repeats -= 1
        return passes

    def _step(self, cost: int = 1) -> None:
        self._steps += cost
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
            case ast.AugAssign(ast.Name(name), ast.Add(), value):
                self._names[name] = concatenated([self._names.get(name), self._value(value)])
            case ast.With():
                return self._with(node)
            case ast.For():
                return self._for(node)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), body):
                return self.block(body)
            case ast.If():
                return self._if(node)
            case ast.Try(body, [], [], finalbody):
                return self.block(body + finalbody)
            case ast.FunctionDef(name):
                self._functions[name] = node
            case ast.Return(value) if value:
                self._value(value)
                return False
            case ast.Raise():
                raise _StopError
            case ast.Assert(test):
                self._learn(test, holds=True)
            case ast.Import() | ast.ImportFrom():
                pass
            case _:
                return self._skip(node)
        return True

    def _with(self, node: ast.With) -> bool:
        values = [self._value(item.context_expr) for item in node.items]
        files = [value if isinstance(value, File) else None for value in values]
        for item, file in zip(node.items, files, strict=True):
            if item.optional_vars:
                self._bind(item.optional_vars, file)
        passes = self.block(node.body)
        for file in files:
            self.files.file_method(file, "close", [])
        return passes

    def _if(self, node: ast.If) -> bool:
        """Follow a branch if the other would have ended in an error, or if the output shows that it ran."""
        for holds, taken, other in ((True, node.body, node.orelse), (False, node.orelse, node.body)):
            if fails(other) or (self._has_printed(taken) and not self._has_printed(other)):
                self._skip(node.test)
                self._learn(node.test, holds)
                return self.block(taken)
        return self.block(node.body) if only_guards_replacement(node) else self._skip(node)

    def _has_printed(self, branch: list[ast.stmt]) -> bool:
        """In a loop or a function, a line of output does not say in which round it was printed."""
        for statement in () if self._repeats else branch:
            match statement:
                case ast.Expr(ast.Call(ast.Name("print"), [ast.Constant(str(line))], [])) if line.strip():
                    return self._call.script.count(line) == 1 and line in self._call.output.text.splitlines()
        return False

    def _learn(self, test: ast.expr, holds: bool) -> None:
        """Note what a check such as `old in text` or `text.count(old) == 1` has shown."""
        match test:
            case ast.Compare(part, [ast.In() | ast.NotIn() as operator], [ast.Name(name)]):
                is_there, once = holds == isinstance(operator, ast.In), False
            case ast.Compare(
                ast.Call(ast.Attribute(ast.Name(name), "count"), [part]),
                [ast.Eq() | ast.NotEq() as comparison],
                [number],
            ):
                is_there = once = holds == isinstance(comparison, ast.Eq) and self._value(number) == 1
            case _:
                return
        contents, text = self._names.get(name), self._value(part)
        if is_there and isinstance(contents, Contents) and isinstance(text, str):
            self._names[name] = contents.holding(text, once)

    def _for(self, node: ast.For) -> bool:
        items = self._value(node.iter)
        if not isinstance(items, list | dict) or node.orelse:
            return self._skip(node)
        for item in list(items):
            self._bind(node.target, item)
            if not self._repeated(node.body) and not self._only_continues(node):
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
            elif isinstance(inner, ast.Name) and isinstance(file := self._names.get(inner.id), File):
                lose_track(file)
            elif isinstance(inner, ast.Continue | ast.Break):
                passes &= isinstance(node, ast.For | ast.While)
            elif isinstance(inner, ast.Global | ast.Nonlocal | ast.Yield | ast.YieldFrom):
                raise _StopError
            elif isinstance(inner, ast.Return):
                passes = False
            elif isinstance(inner, ast.Call):
                name = dotted(inner.func)
                if name == "os.chdir" or (name in EXITS and may_exit_well(inner)):
                    raise _StopError
                if name in self._functions or name.rpartition(".")[2] in WRITING_METHODS:
                    self.files.forget_texts()
                self._forget_container(inner.func)
        return passes

    def _forget_container(self, method: ast.expr) -> None:
        """A method may change the list or dict that it is called on."""
        owner = dotted(method.value) if isinstance(method, ast.Attribute) else ""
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
            self._names.pop(dotted(target.value), None)

    def _value(self, node: ast.expr) -> Value:
        """Evaluate an expression as far as it is literal, recording the changes that it makes."""
        value = self._evaluated(node)
        self._step(1 + len(value) // _CHARACTERS_PER_STEP if isinstance(value, str) else 1)
        return value

    def _evaluated(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return None if _UNUSABLE.search(text) else text
            case ast.Constant(int(number)):
                return number
            case ast.Attribute(owner, "parent"):
                path = self._value(owner)
                return Path(posixpath.dirname(path.text) or ".") if isinstance(path, Path) else None
            case ast.Name() | ast.Attribute():
                value = self._names.get(dotted(node))
                if isinstance(file := value or self._names.get(dotted(node).partition(".")[0]), File):
                    lose_track(file)
                return value
            case ast.List(elements) | ast.Tuple(elements):
                return [self._value(element) for element in elements]
            case ast.Dict(keys, values):
                pairs = [
                    (key and self._value(key), self._value(v)) for key, v in zip(keys, values, strict=True)
                ]
                return {key: value for key, value in pairs if isinstance(key, str)}
            case ast.Subscript(ast.Name(name), ast.Slice()) if isinstance(
                whole := self._names.get(name), Contents
            ):
                return whole.roughly()
            case ast.Subscript(owner, ast.Constant(int(index))):
                items = self._value(owner)
                return items[index] if isinstance(items, list) and index < len(items) else None
            case ast.JoinedStr(parts):
                return concatenated([self._value(part) for part in parts])
            case ast.FormattedValue(inner, -1, None):
                return text_of(self._value(inner))
            case ast.BinOp(left, ast.Add(), right):
                return concatenated([self._value(left), self._value(right)])
            case ast.BinOp(left, ast.Div(), right):
                return joined([self._value(left), self._value(right)])
            case ast.Call():
                return self._called(node)
        self._skip(node)
        return None

    def _called(self, node: ast.Call) -> Value:
        name, method = dotted(node.func), node.func.attr if isinstance(node.func, ast.Attribute) else ""
        owner = self._owner(node.func.value) if isinstance(node.func, ast.Attribute) else None
        args = [self._value(arg) for arg in node.args]
        keywords = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        for argument in [*args, *keywords.values()]:
            if isinstance(argument, File):
                lose_track(argument)
        if name in EXITS or name == "os.chdir":
            raise _StopError
        if name in self._functions:
            return self._enter(self._functions[name], args, keywords)
        if name in _PATH_TYPES:
            return joined(args)
        if name in ("os.path.join", "str"):
            return text_of(joined(args))
        if name == "re.sub":
            return substituted(args)
        if name in FUNCTIONS:
            return self.files.function(name, args, keywords)
        if isinstance(owner, File):
            return self.files.file_method(owner, method, args)
        if not keywords and (result := method_result(owner, method, args)) is not None:
            return result
        self._forget_container(node.func)
        return self.files.path_method(owner, method, args, keywords) if isinstance(owner, Path) else None

    def _owner(self, node: ast.expr) -> Value:
        """Calling a method is the one use of an open file that can be followed."""
        return self._names.get(node.id) if isinstance(node, ast.Name) else self._value(node)

    def _enter(self, function: ast.FunctionDef, args: list[Value], keywords: dict[str, Value]) -> Value:
        if function.decorator_list:
            self._skip(function)
            return None
        outer = self._names
        parameters = [parameter.arg for parameter in function.args.args]
        defaults = dict(zip(parameters[::-1], map(self._value, function.args.defaults[::-1]), strict=False))
        given = dict(zip(parameters, args, strict=False))
        self._names = outer | dict.fromkeys(parameters) | defaults | given | keywords
        match function.body:
            case [*body, ast.Return(ast.expr() as last)]:
                result = self._value(last) if self._repeated(body) else None
            case body:
                self._repeated(body)
                result = None
        self._names = outer
        return result


RULES: dict[str, Rule] = {"python": _python}
