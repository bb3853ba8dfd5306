"""Walk a script in order, and work out from how it ended which of its steps ran.

Knowledge goes two ways. The exit code is handed down as `Known`: if `a && b` worked, both did. Each
step hands back the `Chance` that it worked, which becomes the chance that the step after `&&` ran.
"""

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.events import Touch
from touchlog_adapters.shell import nodes, syntax, verdict, wrappers
from touchlog_adapters.shell.calls import Call, Change, resolve
from touchlog_adapters.shell.ledger import Ledger
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.output import Output
from touchlog_adapters.shell.printed import printed
from touchlog_adapters.shell.redirects import Streams, open_streams
from touchlog_adapters.shell.scope import DECLARATIONS, Scope
from touchlog_adapters.shell.verdict import Chance, Known
from touchlog_adapters.shell.words import UNKNOWN, expand

MAX_STEPS = 3000
MAX_DEPTH = 60

_KILLED = (124, 130, 137, 143)  # By `timeout`, SIGINT, SIGKILL and SIGTERM.
_JUMPS = ("exit", "return", "break", "continue")
_USUAL_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/usr/bin", "/usr/local/bin", "/etc", "/opt")


class Step(Struct):
    call: Call
    ran: Chance
    worked: Chance
    """The chance that it both ran and worked."""


class Replay(Struct):
    touches: list[Touch]
    cwd: str | None
    steps: list[Step] = []
    """Every program that may have run, in order."""


class _Context(Struct):
    """What a step inherits from the constructs around it."""

    scope: Scope
    runs: Chance = Chance.SURE
    stdin: str = UNKNOWN
    silenced: bool = False
    unfinished: bool = False
    """A slow step may not have ended: the script was interrupted, or this is a background job."""


class _TooLongError(Exception):
    """The script takes more steps, or nests deeper, than is worth following."""


def replay(script: str, cwd: str | None, outcome: Outcome, home: str | None) -> Replay:
    if outcome.exit_code is not None and (outcome.exit_code < 0 or outcome.exit_code in _KILLED):
        outcome = replace(outcome, interrupted=True)
    walk = _Walk(script, outcome, {*_USUAL_FOLDERS, *filter(None, (cwd, home))})
    scope = Scope({"PWD": cwd or UNKNOWN, "HOME": home or UNKNOWN})
    if outcome.exit_code != 0 and walk.output.has_syntax_error():
        return Replay([], cwd)
    if outcome.interrupted:
        known = Known.NOTHING
    elif outcome.exit_code is None:
        known = Known.NOTHING if walk.output.troubled else Known.WORKED
    else:
        known = Known.FAILED if outcome.exit_code else Known.WORKED
    try:
        walk.run(syntax.parse(script), known, _Context(scope, unfinished=outcome.interrupted))
    except (_TooLongError, RecursionError, ValueError):
        return Replay([], None)
    if outcome.interrupted and not walk.met_slow_step:
        # Nothing here takes long enough to be interrupted, so it was probably stopped before it began.
        return Replay([], cwd)
    return Replay(walk.ledger.touches(), scope.cwd, walk.steps)


class _Walk:
    def __init__(self, script: str, outcome: Outcome, folders: set[str]) -> None:
        self._text = script
        self.output = Output(outcome.output)
        self.ledger = Ledger()
        self.steps: list[Step] = []
        self.met_slow_step = False
        self._exit_code = outcome.exit_code
        self._assumed = outcome.exit_code is None and not outcome.interrupted
        self._folders = folders
        self._printed = UNKNOWN
        self._unexplained = False
        self._spent = 0
        self._depth = 0

    def run(self, node: nodes.Node, known: Known, context: _Context) -> Chance:
        """Record a step's changes, and return the chance that it worked if it ran."""
        if context.scope.reach(context.runs) is Chance.NO:
            return Chance.DOUBTFUL
        self._depth += 1
        self._spend(1)
        worked = self._dispatch(node, known, context)
        self._depth -= 1
        return Chance.NO if known is Known.FAILED else worked

    def _spend(self, steps: int) -> None:
        self._spent += steps
        if self._spent > MAX_STEPS or self._depth > MAX_DEPTH:
            raise _TooLongError

    def _dispatch(self, node: nodes.Node, known: Known, context: _Context) -> Chance:
        scope = context.scope
        match node:
            case nodes.Command():
                return self._command(node, known, context)
            case nodes.Chain():
                return self._chain(node.steps, known, context)
            case nodes.Pipeline():
                return self._pipeline(node, known, context)
            case nodes.Block():
                return self._block(node.statements, known, context)
            case nodes.Subshell(background=True):
                self.run(node.body, Known.NOTHING, replace(context, scope=scope.fork(), unfinished=True))
                return Chance.SURE
            case nodes.Subshell():
                return self._in_child(node.body, known, context, scope.fork())
            case nodes.Redirected():
                streams = self._open(node.redirects, context)
                self._record(streams.changes(UNKNOWN), streams.opened(known), context)
                inner = replace(context, silenced=streams.silenced)
                return Chance.NO if streams.refused else self.run(node.body, known, inner)
            case nodes.If():
                return self._if(node, known, context)
            case nodes.For():
                return self._for(node, known, context)
            case nodes.Maybe():
                self.run(node.body, Known.NOTHING, _with_chance(context, Chance.DOUBTFUL))
                scope.goes_on.pop("break", None)
                scope.goes_on.pop("continue", None)
                self._slow_step(context)
            case nodes.Function():
                defined = scope.reach(context.runs) is Chance.SURE
                scope.functions[node.name] = node.body if defined else nodes.Maybe(node.body)
                return Chance.SURE
            case nodes.Unparsed():
                scope.variables.clear()
                scope.limit("exit", Chance.DOUBTFUL)
        return Chance.SURE if known is Known.WORKED else Chance.DOUBTFUL

    def _block(self, statements: list[nodes.Node], known: Known, context: _Context) -> Chance:
        worked = Chance.SURE
        for position, statement in enumerate(statements, 1):
            worked = self._statement(statement, known, position == len(statements), context)
        return worked

    def _statement(self, node: nodes.Node, known: Known, is_last: bool, context: _Context) -> Chance:
        """Run one of several statements, of which `known` describes the last or, under `set -e`, all."""
        if is_last:
            return self.run(node, known, context)
        # `set -e` overlooks a failure before `&&`, and one after `!`.
        exempt = isinstance(node, nodes.Chain) or (isinstance(node, nodes.Pipeline) and node.negated)
        if "errexit" not in context.scope.options or (exempt and known is Known.WORKED):
            own = Known.NOTHING
        else:
            own = Known.SUSPECT if known is Known.FAILED else known
        worked = self.run(node, own, context)
        if "errexit" in context.scope.options and known is not Known.WORKED:
            context.scope.limit("exit", max(worked, Chance.DOUBTFUL) if exempt else worked)
        return worked

    def _chain(self, steps: list[tuple[str, nodes.Node]], known: Known, context: _Context) -> Chance:
        # Success proves the steps of a final run of `&&`, and failure those of a final run of `||`.
        knowledge = [Known.NOTHING] * len(steps)
        for position in reversed(range(len(steps))):
            operator = steps[position][0]
            if operator == "||" and known is not Known.FAILED:
                break
            knowledge[position] = known
            if operator == "&&" and known is Known.FAILED:
                known = Known.SUSPECT
        first_change = len(self.ledger.changes)
        worked = Chance.SURE
        for (operator, step), step_known in zip(steps, knowledge, strict=True):
            runs = worked if operator == "&&" else worked.negated()
            if step_known is Known.WORKED or (step_known is Known.FAILED and operator == "||"):
                runs = Chance.SURE
            result = self.run(step, step_known, _with_chance(context, runs))
            worked = min(runs, result) if operator == "&&" else max(worked, result if runs else Chance.NO)
        if self._unexplained and steps[-1][0] == "&&":
            # The error message is missing, so any of the steps may be the one that failed.
            del self.ledger.changes[first_change:]
        return worked

    def _pipeline(self, node: nodes.Pipeline, known: Known, context: _Context) -> Chance:
        if node.negated:
            flipped = {Known.WORKED: Known.FAILED, Known.FAILED: Known.WORKED}.get(known, Known.NOTHING)
            return self._pipeline(nodes.Pipeline(node.stages), flipped, context).negated()
        pipefail = "pipefail" in context.scope.options
        if pipefail and known is Known.FAILED:
            known = Known.SUSPECT
        stdin, results = context.stdin, [Chance.SURE]
        # The stages start together, so a slow one does not hold up the next.
        scopes = [context.scope.fork() for _ in node.stages]
        for stage, scope in zip(node.stages, scopes, strict=True):
            stage_known = known if pipefail or stage is node.stages[-1] else Known.NOTHING
            # In a compound stage, any of the commands may be the one that reads the input.
            inner = replace(context, stdin=stdin if isinstance(stage, nodes.Command) else UNKNOWN)
            results.append(self._in_child(stage, stage_known, inner, scope))
            stdin = self._printed if isinstance(stage, nodes.Command) else UNKNOWN
        return min(results) if pipefail else results[-1]

    def _in_child(self, node: nodes.Node, known: Known, context: _Context, scope: Scope) -> Chance:
        worked = self.run(node, known, replace(context, scope=scope))
        if "wait" in scope.goes_on:
            context.scope.limit("wait", scope.goes_on["wait"])
        if known is not Known.WORKED and scope.reach(Chance.SURE) < context.scope.reach(Chance.SURE):
            return Chance.DOUBTFUL
        return worked

    def _if(self, node: nodes.If, known: Known, context: _Context) -> Chance:
        holds = self.run(node.condition, Known.NOTHING, context)
        if holds is Chance.LIKELY:
            holds = Chance.DOUBTFUL  # The script's author expected either answer.
        then = self.run(node.then, known, _with_chance(context, holds))
        otherwise = self.run(node.otherwise, known, _with_chance(context, holds.negated()))
        if holds is Chance.DOUBTFUL:
            return Chance.SURE if known is Known.WORKED or min(then, otherwise) is Chance.SURE else holds
        return then if holds else otherwise

    def _for(self, node: nodes.For, known: Known, context: _Context) -> Chance:
        scope, worked = context.scope, Chance.SURE
        values = expand(node.words, scope.variables)
        for position, value in enumerate(values, 1):
            scope.store(node.variable, value, scope.reach(context.runs))
            # A glob or a substitution may give no words at all.
            inner = _with_chance(context, Chance.LIKELY) if UNKNOWN in value else context
            first_change = len(self.ledger.changes)
            worked = self._statement(node.body, known, position == len(values), inner)
            scope.goes_on.pop("continue", None)
            if UNKNOWN in value:
                for change in self.ledger.changes[first_change:]:
                    self.ledger.may_have_changed(change.touch.path)
        scope.goes_on.pop("break", None)
        return worked

    def _command(self, node: nodes.Command, known: Known, context: _Context) -> Chance:
        scope = context.scope
        runs = scope.reach(context.runs)
        argv = expand(node.words, scope.variables)
        streams = self._open(node.redirects, context)
        self._printed = UNKNOWN
        self._spend(len(argv) // 2 + (len(streams.stdin) + sum(map(len, argv + node.words))) // 2000)
        if self.output.zsh_gave_up_at(node.words):
            scope.limit("exit", Chance.DOUBTFUL)
        if streams.refused or self.output.has_unmatched_glob(argv):
            return Chance.NO
        if not argv or argv[0] in DECLARATIONS:
            self._record(
                streams.changes(""), Chance.NO if known is Known.FAILED else streams.opened(known), context
            )
            for word in node.assignments + node.words:
                scope.assign(word, runs)
            substitutes = not argv and any("$(" in word or "`" in word for word in node.assignments)
            return self._substitution(known, context) if substitutes else Chance.SURE
        invocation = wrappers.unwrap(argv)
        cwd = scope.cwd
        for folder in invocation.folders:
            cwd = resolve(folder, cwd)
        call = Call(
            invocation.program, invocation.args, cwd, streams.stdin, self.output, self._folders, self._text
        )
        call.launcher = argv[0] if len(argv) > len(call.args) + 1 else ""
        script = wrappers.inner_script(invocation, streams.stdin)
        if script is None and argv[0] not in scope.functions and argv[0] not in _JUMPS:
            worked = self._program(call, streams, known, context)
            if argv[0] == "exec" and invocation.program != "exec":
                scope.limit("exit", runs.negated())
            return worked
        self._record(streams.changes(UNKNOWN), streams.opened(known), context)
        inner = replace(context, silenced=streams.silenced, stdin=UNKNOWN)
        if script is not None:
            worked = self._script(call, *script, known, inner)
        elif argv[0] in _JUMPS:
            worked = self._jump(argv, runs, scope)
        else:
            worked = self._function(argv, known, inner)
        self._printed = UNKNOWN
        return worked

    def _program(self, call: Call, streams: Streams, known: Known, context: _Context) -> Chance:
        scope = context.scope
        runs = scope.reach(context.runs)
        judged = verdict.judge(call, known, streams.silenced)
        text = printed(call.program, call.args, call.stdin) if judged.worked > Chance.DOUBTFUL else UNKNOWN
        self._printed = UNKNOWN if streams.diverted else text
        self._unexplained = judged.unexplained and runs > Chance.DOUBTFUL
        # The shell opens a file before it starts the program, so the write stands whatever follows.
        self._record(
            streams.changes(text), Chance.NO if judged.unexplained else streams.opened(known), context
        )
        if context.unfinished and verdict.is_slow(call):
            self._slow_step(context)
        self.steps.append(Step(call, runs, min(runs, judged.worked, scope.trust)))
        scope.builtin(call.program, call.args, min(runs, judged.worked))
        self._note_arguments(call, scope)
        self._record(judged.changes, judged.made, context)
        return judged.worked

    def _note_arguments(self, call: Call, scope: Scope) -> None:
        if call.program in ("cd", "pushd"):
            self._folders.add(scope.cwd or "/")
        elif call.program == "mkdir":
            for path in filter(None, (call.path(arg) for arg in call.args if not arg.startswith("-"))):
                self.ledger.about_to_make(path)
                while path and path not in self._folders:
                    self._folders.add(path)
                    path = path.rpartition("/")[0]
        elif self.ledger.clears_paths and not verdict.only_looks(call):
            for path in filter(None, (call.path(arg.rpartition("=")[2]) for arg in call.args)):
                self.ledger.about_to_make(path)

    def _script(
        self, call: Call, script: str, arguments: list[str], known: Known, context: _Context
    ) -> Chance:
        self._spend(len(script) // 100)
        if call.program == "eval":
            # `eval "$(tool init)"` sets up an environment; it does not end the script.
            opaque = UNKNOWN in script
            return (
                self._substitution(known, context)
                if opaque
                else self.run(syntax.parse(script), known, context)
            )
        # Only exported variables reach the child, and which those are is not tracked.
        scope = Scope({"PWD": call.cwd or UNKNOWN, "HOME": context.scope.variables.get("HOME", UNKNOWN)})
        scope.trust, scope.is_child = context.scope.trust, True
        scope.set_arguments(arguments, 0)
        inner = _with_chance(context, context.scope.reach(context.runs))
        return self._in_child(syntax.parse(script), known, inner, scope)

    def _function(self, argv: list[str], known: Known, context: _Context) -> Chance:
        scope = context.scope
        before = dict(scope.variables)
        scope.set_arguments(argv[1:], 1)
        worked = self.run(scope.functions[argv[0]], known, context)
        # A variable that the function set may have been local to it.
        for name, value in scope.variables.items():
            if name.isdigit() or (name != "PWD" and value != before.get(name)):
                scope.variables[name] = before.get(name, UNKNOWN) if name.isdigit() else UNKNOWN
        returned = scope.goes_on.pop("return", Chance.SURE) is not Chance.SURE
        return Chance.DOUBTFUL if returned and known is not Known.WORKED else worked

    def _jump(self, argv: list[str], runs: Chance, scope: Scope) -> Chance:
        code = argv[1] if len(argv) > 1 else ""
        # The script's exit code shows that an `exit` with another code was not taken.
        other_code = self._exit_code is not None and code.isdecimal() and code != str(self._exit_code)
        if argv[0] == "exit" and other_code and runs is Chance.DOUBTFUL and not scope.is_child:
            return Chance.SURE
        scope.limit(argv[0], runs.negated())
        return Chance.DOUBTFUL

    def _substitution(self, known: Known, context: _Context) -> Chance:
        self._slow_step(context)
        if known is Known.WORKED:
            return Chance.SURE
        return Chance.DOUBTFUL if known is Known.SUSPECT or self.output.troubled else Chance.LIKELY

    def _slow_step(self, context: _Context) -> None:
        self.met_slow_step = True
        if context.unfinished:
            context.scope.limit("wait", Chance.DOUBTFUL)

    def _open(self, redirects: list[nodes.Redirect], context: _Context) -> Streams:
        return open_streams(redirects, context.scope, context.stdin, context.silenced, self.output)

    def _record(self, changes: list[Change], made: Chance, context: _Context) -> None:
        if not changes:
            return
        self._spend(len(changes) // 2)
        chance = min(made, context.scope.reach(context.runs), context.scope.trust)
        for change in changes:
            if chance > Chance.DOUBTFUL:
                self.ledger.add(change, sure=chance is Chance.SURE and not self._assumed)
            elif chance is Chance.DOUBTFUL:
                self.ledger.may_have_changed(change.touch.path)


def _with_chance(context: _Context, chance: Chance) -> _Context:
    return context if chance >= context.runs else replace(context, runs=chance)
