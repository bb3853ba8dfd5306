"""Parse a script with tree-sitter, and keep from it the input that it cannot cope with."""

import functools
import re
import threading

import tree_sitter_bash
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from touchlog_adapters.shell import heredocs
from touchlog_adapters.shell.nodes import (
    Block,
    Chain,
    Command,
    For,
    Function,
    If,
    Maybe,
    Node,
    Pipeline,
    Redirect,
    Redirected,
    Subshell,
    Unparsed,
)

MAX_SCRIPT = 2_000_000
# Error recovery takes quadratic time and memory, so code apart from heredocs has tighter limits.
MAX_CODE = 64_000
MAX_OPERATORS = 1500
MAX_DEPTH = 30

_LANGUAGE = Language(tree_sitter_bash.language())
# Some high code points crash the scanner (tree-sitter-bash#337). One `_` for each character also makes
# the tree's byte offsets valid in the original string.
UNSAFE = re.compile(r"[^\t\n -~]")
# The grammar joins a line that starts with a backslash, as in `\rm`, to the line before it.
_ESCAPED_NAME = re.compile(rb"\n\\(?=\w)")
_KEYWORDS = ("{", "}", "!", "if", "then", "else", "fi", "for", "while", "until", "do", "done", "case")
_JOINERS = ("&&", "||", "|", "|&", "!")
_per_thread = threading.local()


@functools.lru_cache(maxsize=1)
def parse(script: str) -> Node:
    """Several questions about one command share its tree, so callers must not change it."""
    if len(script) > MAX_SCRIPT:
        return Unparsed()
    code, bodies = heredocs.extract(script)
    if len(code) > MAX_CODE or (len(code) > MAX_OPERATORS and operators(code) > MAX_OPERATORS):
        return Unparsed()
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = Parser(_LANGUAGE)
    masked = _ESCAPED_NAME.sub(b"\n_", UNSAFE.sub("_", code).encode())
    # The grammar rejects a here-string after another redirect, where it accepts `<`.
    masked = masked.replace(b"<<<", b"<  ")
    root = _per_thread.parser.parse(masked + b"\n").root_node
    return Unparsed() if root.is_error else _Builder(code, bodies).block(root.children, 0)


def operators(code: str) -> int:
    return sum(map(code.count, "|&;(){[<>`"))


class _Builder:
    def __init__(self, code: str, bodies: dict[str, heredocs.Heredoc]) -> None:
        self._code = code
        self._bodies = bodies
        self._misread = False

    def block(self, children: list[Syntax], depth: int) -> Node:
        statements: list[Node] = []
        for child in children:
            if child.has_error or depth > MAX_DEPTH:
                # What the parser makes of the text after an error is a guess.
                return Block([*statements, Unparsed()])
            if child.is_named:
                if child.type != "comment":
                    statements.append(self._statement(child, depth + 1))
                if self._misread:
                    return Block([*statements[:-1], Unparsed()])
            elif child.type == "&" and statements:
                statements[-1] = Subshell(statements[-1], background=True)
        return statements[0] if len(statements) == 1 else Block(statements)

    def _statement(self, syntax: Syntax, depth: int) -> Node:
        steps: list[tuple[str, Node]] = []
        operator, pipeline = "&&", Pipeline([])
        for item in [*self._flattened(syntax, depth), "&&"]:
            if not isinstance(item, str):
                pipeline.stages.append(item)
            elif item == "!":
                pipeline.negated = not pipeline.negated
            elif item in ("&&", "||"):
                alone = len(pipeline.stages) == 1 and not pipeline.negated
                steps.append((operator, pipeline.stages[0] if alone else pipeline))
                operator, pipeline = item, Pipeline([])
        return steps[0][1] if len(steps) == 1 else Chain(steps)

    def _flattened(self, syntax: Syntax, depth: int) -> list[Node | str]:
        """List commands and operators in order. The grammar hangs the `> f` of `a && b > f` on both."""
        items: list[Node | str] = []
        pending = [syntax]
        while pending:
            part = pending.pop()
            kind = part.type
            if kind in ("list", "pipeline", "negated_command", "redirected_statement"):
                pending += reversed(part.children)
            elif kind in _JOINERS:
                items.append(kind)
            elif kind == "file_redirect":
                last = items.pop() if items and not isinstance(items[-1], str) else Command([])
                assert not isinstance(last, str)
                items.append(self._redirected(last, part))
            elif kind == "heredoc_redirect":
                return [Unparsed()]
            elif kind != "comment":
                items.append(self._single(part, depth))
        return items

    def _single(self, syntax: Syntax, depth: int) -> Node:
        children = syntax.children
        match syntax.type:
            case "command":
                return self._command(children, depth)
            case "variable_assignment":
                return Command([], [self._text(syntax)])
            case "variable_assignments":
                return Command([], self._words(children))
            case "declaration_command" | "unset_command":
                return Command(self._words(children))
            case "test_command":
                return Command(["test", self._text(syntax)])
            case "compound_statement" if children[0].type == "((":
                return Command(["let", self._text(syntax)])
            case "compound_statement" | "do_group":
                return Block([self.block(children, depth)])
            case "subshell":
                return Subshell(self.block(children, depth))
            case "if_statement":
                return self._if(children, depth)
            case "for_statement" if children[0].type == "for":
                words = self._words(syntax.children_by_field_name("value")) or ['"$@"']
                return For(self._text(children[1]), words, self.block(children[-1:], depth))
            case "while_statement":
                return Maybe(self.block(children, depth))
            case "for_statement" | "c_style_for_statement":
                return Maybe(self.block(children[-1:], depth))
            case "case_statement":
                return self._case(children, depth)
            case "function_definition":
                name = self._words(syntax.children_by_field_name("name"))[0]
                return Function(name, self.block(syntax.children_by_field_name("body"), depth))
        return Unparsed()

    def _command(self, children: list[Syntax], depth: int) -> Node:
        command = Command([])
        end = -1
        for child in children:
            kind = child.type
            if kind == "variable_assignment":
                command.assignments.append(self._text(child))
            elif kind == "file_redirect":
                self._redirected(command, child)
            elif kind == "subshell":
                return self._single(child, depth) if command.words == ["time"] else Unparsed()
            else:
                start = child.start_byte
                joined = command.words.pop() if start == end else ""
                end = child.end_byte
                command.words.append(joined + self._code[start:end])
        # After `!` and `time`, the grammar takes the keyword of a compound command for a program.
        name = next((word for word in command.words if word != "time"), "")
        self._misread |= name.partition(" ")[0] in _KEYWORDS
        return command

    def _redirected(self, node: Node, syntax: Syntax) -> Node:
        children = syntax.children
        descriptor = self._text(children.pop(0)) if children[0].type == "file_descriptor" else ""
        target, *arguments = self._words(children[1:]) or [""]
        operator = "<<<" if self._code.startswith("<<<", children[0].start_byte) else children[0].type
        redirect = Redirect(descriptor, operator, target, self._bodies.get(target))
        if not isinstance(node, Command | Redirected):
            return Redirected(node, [redirect])
        node.redirects.append(redirect)
        if isinstance(node, Command):
            node.words += arguments  # The grammar takes the `b` of `echo a > f b` for a second target.
        return node

    def _if(self, children: list[Syntax], depth: int) -> Node:
        kinds = [child.type for child in children]
        clauses = [child for child in children if child.type in ("elif_clause", "else_clause")]
        if len(clauses) > MAX_DEPTH:
            return Unparsed()
        own = children[: kinds.index(clauses[0].type)] if clauses else children
        node: Node = Block([])
        for parts in reversed([own, *(clause.children for clause in clauses)]):
            then = next((n for n, part in enumerate(parts) if part.type == "then"), None)
            if then is None:
                node = self.block(parts, depth)
            else:
                node = If(self.block(parts[:then], depth), self.block(parts[then:], depth), node)
        return node

    def _case(self, children: list[Syntax], depth: int) -> Node:
        branches: list[Node] = [Command(["test", self._text(children[1])])]
        for item in children:
            if item.type == "case_item":
                parts = item.children
                start = next((n for n, part in enumerate(parts) if part.type == ")"), 0)
                branches.append(self.block(parts[start:], depth))
        return Maybe(Block(branches))

    def _words(self, parts: list[Syntax]) -> list[str]:
        """Return the parts' text. The grammar splits some words, so parts that adjoin are one."""
        words: list[str] = []
        end = -1
        for part in parts:
            joined = words.pop() if part.start_byte == end else ""
            words.append(joined + self._text(part))
            end = part.end_byte
        return words

    def _text(self, syntax: Syntax) -> str:
        return self._code[syntax.start_byte : syntax.end_byte]
