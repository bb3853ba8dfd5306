"""Parse a PowerShell script with tree-sitter, and write its statements as bash."""

import re
from collections.abc import Iterator

import tree_sitter_pwsh
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.powershell import cmdlets
from touchlog_adapters.shell.powershell.cmdlets import doubtful, path_word, writing
from touchlog_adapters.shell.powershell.values import Contents, Evaluator, Value, innermost, variable_name
from touchlog_adapters.shell.syntax import MAX_CODE, MAX_OPERATORS, MAX_SCRIPT, UNSAFE, operators
from touchlog_adapters.shell.words import UNKNOWN

MAX_STATEMENTS = 1000

_LANGUAGE = Language(tree_sitter_pwsh.language())
_UNREADABLE = "fi"  # A syntax error, after which nothing counts.
_NOT_PARSED = ("ParserError", "not a valid statement separator")
_HERE_STRING = re.compile(r"""(@(['"])[ \t]*\r?\n)(.*?)(\n\2@|\Z)""", re.DOTALL)
# The grammar takes the dashes of `git checkout -- a` and `python -` for operators.
_DASHES = re.compile(r"(?<=\s)(?:--(?=\s)|-(?= *(?:[\n;|]|$)))")
_REDIRECT = re.compile(r"([\d*]?)(>>?)(?!&)\s*(.*)", re.DOTALL)
_CHANGES_FOLDER = re.compile(r"-location|\b(?:cd|chdir|sl|pushd)\b", re.IGNORECASE)
_AS_IN_BASH = re.compile(r"exit \d+|break|continue")
_REMOVES_IF_PRESENT = re.compile(r"if ?\(test-path [^(){}]*\)\s*\{\s*(?:remove-item|rm) [^;\n{}]*\s*\}")
_FILE_METHODS = {"delete": "rm -f", "move": "mv -T", "copy": "cp -T"}


def as_bash(script: str, outcome: Outcome) -> str:
    if any(sign in outcome.output for sign in _NOT_PARSED):
        return ":"
    if len(script) > MAX_SCRIPT:
        return _UNREADABLE
    code = _HERE_STRING.sub(lambda text: text[1] + "_" * len(text[3]) + text[4], script)
    if len(code) - code.count("_") > MAX_CODE or operators(code) > MAX_OPERATORS:
        return _UNREADABLE
    masked = _DASHES.sub(lambda dashes: "_" * len(dashes[0]), UNSAFE.sub("_", code.replace("\r", " ")))
    root = Parser(_LANGUAGE).parse(f"{masked}\n".encode()).root_node
    if root.is_error or (root.has_error and outcome.exit_code):
        return _UNREADABLE  # PowerShell runs no part of a script that has a syntax error.
    try:
        return "_start=$PWD\n" + _Translator(script, outcome.output).block(root)
    except RecursionError:
        return _UNREADABLE


class _Translator:
    def __init__(self, script: str, output: str) -> None:
        self._values = Evaluator(script)
        self._errors = cmdlets.Errors(output)
        self._statements = self._size = 0
        self._may_have_moved = _CHANGES_FOLDER.search(script) is not None

    def block(self, node: Syntax) -> str:
        lines = []
        for child in node.named_children:
            self._statements += 1
            if child.type == "statement_list":
                lines.append(self.block(child))
            elif child.has_error or self._statements > MAX_STATEMENTS or self._size > MAX_SCRIPT:
                return "\n".join([*lines, _UNREADABLE])
            elif child.type not in ("comment", "empty_statement"):
                lines.append(self._statement(innermost(child)))
                self._size += len(lines[-1])
        return "\n".join(lines) or ":"

    def _statement(self, node: Syntax) -> str:
        text = self._values.text(node).strip().lower()
        match node.type:
            case "pipeline":
                parts = map(innermost, node.children)
                return " ".join(p.type if p.type in ("&&", "||") else self._statement(p) for p in parts)
            case "assignment_expression":
                return self._assignment(node)
            case "flow_control_statement" | "exit" | "return" | "throw" | "break" | "continue":
                if _AS_IN_BASH.fullmatch(text):
                    return text
                return "exit 1" if text.startswith("throw") else "exit"
            case "foreach_statement":
                return self._foreach(node)
            case "try_statement" if "catch_clauses" not in [child.type for child in node.children]:
                return "\n".join(map(self.block, _within(node, "statement_block")))
            case "if_statement" if _REMOVES_IF_PRESENT.fullmatch(text):
                return re.sub(r"(?m)^rm ", "rm -f ", self.block(next(_within(node, "statement_block"))))
        if node.type.endswith("_statement"):
            return self._maybe(node)
        return self._pipeline(node.named_children if node.type == "pipeline_chain" else [node])

    def _maybe(self, node: Syntax) -> str:
        """Code that runs an unknown number of times, if at all."""
        self._forget_assigned(node)
        body = "\n".join(map(self.block, _within(node, "statement_list")))
        self._forget_assigned(node)
        return doubtful(body)

    def _forget_assigned(self, node: Syntax) -> None:
        for name in re.findall(r"\$\{?(\w+)\}?\s*(?:[-+*]?=|\+\+|in\b)", self._values.text(node)):
            if name.lower() != "null":
                self._values.variables.pop(name.lower(), None)

    def _foreach(self, node: Syntax) -> str:
        variable, *_, items, body = node.named_children
        values = self._values.value(items)
        if not isinstance(values, list) or "break" in self._values.text(body).lower():
            return self._maybe(node)
        rounds = []
        for value in values:
            self._values.variables[variable_name(self._values.text(variable))] = value
            rounds.append(f"for _ in 1; do\n{self.block(body)}\ndone")
        return "\n".join(rounds)

    def _assignment(self, node: Syntax) -> str:
        target, operator, source = node.children[0], node.children[1], innermost(node.children[-1])
        name, value = variable_name(self._values.text(target)), self._values.value(source)
        if name == "erroractionpreference":
            return {"stop": "set -e", "continue": "set +e"}.get(str(value).lower(), _UNREADABLE)
        script = self._statement(source)
        if name != "null":
            is_plain = self._values.text(operator).strip() == "=" and name.isidentifier()
            self._values.variables[re.split(r"[.\[]", name.rpartition("$")[2])[0]] = (
                value if is_plain else UNKNOWN
            )
        return script

    def _pipeline(self, stages: list[Syntax]) -> str:
        steps = []
        piped: Value | None = None
        for stage in map(innermost, stages):
            if stage.type == "command":
                words = self._values.words(stage)
                steps.append(cmdlets.translated(words, piped, self._errors))
                if next(_within(stage, "script_block_expression"), None):
                    steps.append(self._maybe(stage))
                read = self._values.value(stage)
                piped = read if isinstance(read, Contents) else cmdlets.printed_by(words)
            elif stage.type == "invocation_expression" and (step := self._file_method(stage)):
                steps.append(doubtful(step) if self._errors.may_concern("method", []) else step)
            elif stage.type not in ("redirection", "redirections", "merging_redirection_operator"):
                piped = self._values.value(stage)
            steps[:0] = self._redirects(stage, piped)
        # A last stage such as `Out-Null` does not decide whether the pipeline worked.
        steps = [step for step in steps if step != "cat _"] or steps
        return steps[0] if len(steps) == 1 else "{\n" + "\n".join(steps or [":"]) + "\n}"

    def _redirects(self, stage: Syntax, printed: Value | None) -> Iterator[str]:
        for redirect in [stage] if stage.type == "redirection" else _within(stage, "redirection"):
            if parts := _REDIRECT.fullmatch(self._values.text(redirect).strip()):
                name = redirect.children[-1]
                path = self._values.value(name.children[-1] if name.type == "redirected_file_name" else name)
                if isinstance(path, str) and path != "/dev/null":
                    text = printed if printed is not None and parts[1] in ("", "1") else UNKNOWN
                    step = writing(path, text, appends=parts[2] == ">>")
                    yield doubtful(step) if self._errors.may_concern("out-file", [path]) else step

    def _file_method(self, node: Syntax) -> str | None:
        """.NET resolves a relative path in the folder where PowerShell started, whatever `cd` did."""
        owner, method, args = self._values.invocation(node)
        paths = [arg if isinstance(arg, str) else UNKNOWN for arg in args[: 1 + (method in ("move", "copy"))]]
        if owner != "io.file":
            return None
        if method in _FILE_METHODS:
            step = " ".join(
                [_FILE_METHODS[method], *(path_word(path, has_wildcards=False) for path in paths)]
            )
        elif method.startswith(("writeall", "appendall")) and len(args) > 1:
            text = UNKNOWN if method.endswith("bytes") else args[1]
            step = writing(
                paths[0], text, method.startswith("append"), "\n" if method.endswith("lines") else ""
            )
        else:
            return None
        return f'(cd "$_start"; {step})' if self._may_have_moved else step


def _within(node: Syntax, kind: str) -> Iterator[Syntax]:
    """Yield the outermost nodes of a kind. The redirects in a nested block are not this command's."""
    for child in node.children:
        if child.type == kind:
            yield child
        elif kind != "redirection" or child.type not in (
            "script_block_expression",
            "parenthesized_expression",
            "sub_expression",
        ):
            yield from _within(child, kind)
