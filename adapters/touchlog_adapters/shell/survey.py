"""Questions about everything that a script may run, whichever way its conditions turn out."""

import re
from collections.abc import Iterator

from touchlog_adapters.shell import git, nodes, syntax, wrappers
from touchlog_adapters.shell.calls import Arguments, is_file_name, name_set
from touchlog_adapters.shell.ledger import is_file
from touchlog_adapters.shell.redirects import names_file
from touchlog_adapters.shell.words import UNKNOWN, expand, substitutions
from touchlog_adapters.shell.wrappers import Invocation

MAX_SCRIPTS = 50

_UNREADABLE = Invocation(UNKNOWN, [], [])
_FILE_REDIRECT = Invocation(">", [], [])

_READERS = name_set(
    """: true false test [ let echo printf cat head tail wc ls pwd cd pushd popd grep egrep fgrep cut tr nl
    tac rev paste column comm cmp diff stat file du df which type whereis command basename dirname realpath
    readlink date whoami id uname hostname printenv env ps pgrep lsof sleep seq jq od hexdump strings md5sum
    sha1sum sha256sum shasum cksum fold expand set export unset local declare readonly read exit return
    break continue wait nproc uptime free"""
)
# Programs that only read, unless an argument matches.
_WRITING_ARGUMENT = {
    "rg": re.compile(r"--pre\b"),
    "find": re.compile(r"-(?:delete|exec|ok|fprint|fls)"),
    "fd": re.compile(r"-[a-zA-Z]*[xX]|--exec"),
    "sort": re.compile(r"-[a-zA-Z]*o|--output"),
    "tree": re.compile(r"-[a-zA-Z]*o"),
    "yq": re.compile(r"-[a-zA-Z]*[is]|--inplace|--split"),
    "awk": re.compile(r"-[fi]|.*(?:system|getline|print[^}]{0,500}[>|])", re.DOTALL),
    "sed": re.compile(
        r"-[a-zA-Z]*[iIf]|--(?:in-place|file)|(?:-e|.*[^a-zA-Z-]|)[gpI]*[wWe](?:[\s;}]|$)", re.DOTALL
    ),
}
_GIT_READERS = name_set(
    """status diff log show blame grep ls-files ls-tree ls-remote rev-parse rev-list cat-file describe
    shortlog merge-base name-rev show-ref for-each-ref check-ignore diff-tree range-diff cherry
    count-objects version"""
)
# Subcommands that only read when they have no operands, or start with one of these.
_GIT_LISTINGS = {
    "branch": (),
    "tag": (),
    "remote": ("show", "get-url"),
    "reflog": ("show",),
    "worktree": ("list",),
    "config": ("get", "list"),
}
_GIT_MOVERS = name_set(
    "checkout switch pull merge rebase reset stash cherry-pick revert am bisect clean sparse-checkout"
)
GIT_COMMITTERS = frozenset(["commit", "cherry-pick", "revert", "merge", "rebase"])


def may_write(script: str) -> bool:
    return not all(map(_only_reads, _invocations(script)))


def moves_head(script: str) -> bool:
    return any(map(_moves_head, _invocations(script)))


def makes_commits(script: str) -> bool:
    return any(
        call.program == "git" and git.split(call.args)[1] in GIT_COMMITTERS for call in _invocations(script)
    )


def _only_reads(call: Invocation) -> bool:
    if call.program == "git":
        return _git_only_reads(call.args)
    if call.program == "uniq":
        return len(Arguments(call.args, "-f -s -w").operands) < 2
    if call.program == "xargs":
        inner = Arguments(call.args, "-n -I -P -L -d -s", stop_at_operand=True).operands
        return not inner or inner[0] in _READERS - {"env", "command"}
    if call.program == "env":
        return not Arguments(call.args).has("-S")
    if writing := _WRITING_ARGUMENT.get(call.program):
        return not any(arg == UNKNOWN or writing.match(arg) for arg in call.args)
    return call.program in _READERS


def _git_only_reads(args: list[str]) -> bool:
    _, subcommand, rest = git.split(args)
    parsed = Arguments(rest, "--contains --merged --no-merged --points-at --sort --format")
    if subcommand == "stash":
        return rest[:1] in (["list"], ["show"])
    if subcommand in _GIT_LISTINGS:
        lists = parsed.has("-l --list --get --get-all --get-regexp")
        return lists or not parsed.operands or parsed.operands[0] in _GIT_LISTINGS[subcommand]
    return subcommand in _GIT_READERS and not parsed.has("--output")


def _moves_head(call: Invocation) -> bool:
    if call.program == "gh":
        return call.args[:2] in (["pr", "checkout"], ["pr", "merge"], ["repo", "sync"])
    if call.program != "git":
        return call is _UNREADABLE
    _, subcommand, args = git.split(call.args)
    if subcommand in ("restore", "checkout") and (subcommand == "restore" or "--" in args):
        paths = args[args.index("--") + 1 :] if "--" in args else Arguments(args, "-s --source").operands
        index_only = "--staged" in args and "--worktree" not in args
        return not index_only and not (paths and all(map(is_file_name, paths)))
    if subcommand == "submodule":
        return "update" in args
    return subcommand in _GIT_MOVERS and not _git_only_reads(call.args)


def _invocations(script: str) -> Iterator[Invocation]:
    """Yield every program in a script, including those in substitutions and nested shells."""
    scripts = [script]
    for _ in range(MAX_SCRIPTS):
        pending = [syntax.parse(scripts.pop())]
        while pending:
            node = pending.pop()
            pending += _children(node)
            if isinstance(node, nodes.Unparsed):
                yield _UNREADABLE
            elif isinstance(node, nodes.For):
                scripts += [inner for word in node.words for inner in substitutions(word)]
            elif isinstance(node, nodes.Command | nodes.Redirected):
                yield from _of_command(node, scripts)
        if not scripts:
            return
    yield _UNREADABLE


def _of_command(node: nodes.Command | nodes.Redirected, scripts: list[str]) -> Iterator[Invocation]:
    """Yield what one command runs, and add the scripts within it to `scripts`."""
    stdin = UNKNOWN
    for redirect in node.redirects:
        scripts += substitutions(redirect.target)
        if heredoc := redirect.heredoc:
            stdin = heredoc.text
            scripts += substitutions(stdin, in_heredoc=True) if heredoc.expands else []
        elif names_file(redirect) and is_file(redirect.target.strip("'\"")):
            yield _FILE_REDIRECT
    if isinstance(node, nodes.Command):
        scripts += [inner for word in node.assignments + node.words for inner in substitutions(word)]
        if argv := expand(node.words, {}):
            invocation = wrappers.unwrap(argv)
            if inner := wrappers.inner_script(invocation, stdin):
                scripts.append(inner[0])
            else:
                yield invocation


def _children(node: nodes.Node) -> list[nodes.Node]:
    match node:
        case nodes.Command() | nodes.Unparsed():
            return []
        case nodes.Block():
            return node.statements
        case nodes.Pipeline():
            return node.stages
        case nodes.Chain():
            return [step for _, step in node.steps]
        case nodes.If():
            return [node.condition, node.then, node.otherwise]
    return [node.body]
