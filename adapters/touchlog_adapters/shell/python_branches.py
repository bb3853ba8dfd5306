"""What the form of a branch in inline Python says, without following it."""

import ast

from touchlog_adapters.shell.calls import name_set
from touchlog_adapters.shell.python_values import dotted

EXITS = name_set("exit quit sys.exit os._exit SystemExit")


def fails(branch: list[ast.stmt]) -> bool:
    """Tell whether a branch ends the program with an error, which would have shown in the exit code."""
    match branch:
        case [*_, ast.Raise(ast.Call() as call) | ast.Expr(ast.Call() as call)] if dotted(call.func) in EXITS:
            return not may_exit_well(call)
        case [*_, ast.Raise(ast.Call())]:
            return True
    return False


def may_exit_well(call: ast.Call) -> bool:
    """An exit with a message or a code other than 0 would have shown in the exit code."""
    match call.args:
        case [ast.Constant(code)]:
            return not code
        case [ast.JoinedStr() | ast.BinOp()]:
            return False
    return True


def only_guards_replacement(node: ast.If) -> bool:
    """`if old in text: text = text.replace(old, new)` comes to the same without its condition."""
    match node.test, _without_prints(node.body), _without_prints(node.orelse):
        case (
            ast.Compare(sought, [ast.In()], [ast.Name(name)]),
            [ast.Assign([ast.Name(target)], ast.Call(ast.Attribute(ast.Name(owner), "replace"), [old, *_]))],
            [],
        ):
            return name == target == owner and ast.dump(sought) == ast.dump(old)
    return False


def _without_prints(branch: list[ast.stmt]) -> list[ast.stmt]:
    return [
        statement
        for statement in branch
        if not (
            isinstance(statement, ast.Expr)
            and isinstance(call := statement.value, ast.Call)
            and dotted(call.func) == "print"
        )
    ]
