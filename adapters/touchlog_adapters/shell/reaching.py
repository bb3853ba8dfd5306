"""Which files a command's steps may change, where only the disk can tell which of them did."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from touchlog_adapters.shell import flow, formatters, verdict, wrappers
from touchlog_adapters.shell.answers import Reach
from touchlog_adapters.shell.calls import Arguments, Call
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance
from touchlog_adapters.shell.words import UNKNOWN

# The rules leave out a path that holds `UNKNOWN`, so they are run again with these marks in its place.
_WILDCARD, _SUBSTITUTED = "\ue001", "\ue002"
_MARKED_WILDCARD = re.compile(r"(?<=[*?\[])\0")
_EDITORS = ("sed", "gsed", "perl", "touch")


def reaches(script: str, cwd: str | None, outcome: Outcome, home: str | None) -> list[Reach]:
    found: list[Reach] = []
    for step in flow.replay(script, cwd, outcome, home).steps:
        if step.ran > Chance.DOUBTFUL or outcome.exit_code == 0:
            call = _started_by(step.call)
            found += formatters.reaches(call) or _of_rule(call)
    return found


def _of_rule(call: Call) -> Iterator[Reach]:
    args = [_MARKED_WILDCARD.sub(_WILDCARD, arg).replace(UNKNOWN, _SUBSTITUTED) for arg in call.args]
    is_editor = call.program in _EDITORS
    for change in verdict.changes_of(replace(call, args=args)):
        touch = change.touch
        pattern, source = touch.path.replace(_WILDCARD, ""), posixpath.dirname(touch.from_path or "")
        is_named = _WILDCARD not in touch.path
        if _SUBSTITUTED in touch.path:
            # Which files these are is anybody's guess, unless the text that they get can be looked for.
            if not (is_editor and touch.op == "modify" and touch.diff):
                continue
            pattern, is_named = posixpath.dirname(touch.path.partition(_SUBSTITUTED)[0]), False
        if is_named and touch.op != "modify" and not is_editor:
            continue
        keeps_name = touch.from_path == posixpath.join(source, posixpath.basename(touch.path))
        if source and (_WILDCARD in source or _SUBSTITUTED in source or not keeps_name):
            continue
        reach = Reach(pattern, touch.op, is_named, moved_from=source or None, is_editor=is_editor)
        if not any(mark in (touch.diff or "") for mark in (_WILDCARD, _SUBSTITUTED)):
            yield replace(reach, exact=touch.exact)
        elif _SUBSTITUTED not in touch.path:
            yield reach


def _started_by(call: Call) -> Call:
    """See through `xargs` and `find`, which give another program its files."""
    if call.program == "xargs":
        parsed = Arguments(call.args, "-n -I -P -L -d -s", stop_at_operand=True)
        mark = parsed.value("-I")
        argv = (
            [arg.replace(mark, UNKNOWN) for arg in parsed.operands] if mark else [*parsed.operands, UNKNOWN]
        )
    elif call.program == "find":
        argv = _run_by_find(call.args)
    else:
        return call
    inner = wrappers.unwrap(argv or [UNKNOWN])
    return replace(call, program=inner.program, args=inner.args)


def _run_by_find(args: list[str]) -> list[str]:
    first_test = next((n for n, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    is_plain = {"!", "-not", "-prune"}.isdisjoint(args)
    names = [name for test, name in pairwise(args) if test == "-name" and is_plain]
    files = [
        f"{folder}/**{UNKNOWN}/{name}" for folder in args[:first_test] or ["."] for name in names or ["*"]
    ]
    if "-exec" not in args:
        return ["rm", *files] if "-delete" in args and names else []
    argv = []
    for arg in args[args.index("-exec") + 1 :]:
        if arg in (";", "+"):
            break
        argv += files if arg == "{}" else [arg]
    return argv
