"""Judge one program's run: did it work, and which of its changes were made?"""

from enum import Enum, IntEnum, auto

from msgspec import Struct

from touchlog_adapters.shell import files, formatters, git, in_place, inline_node, inline_python, patching
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, name_set
from touchlog_adapters.shell.output import is_file_error, is_refusal, names
from touchlog_adapters.shell.words import UNKNOWN


class Chance(IntEnum):
    """How sure it is that a step ran, or that it worked. `min` is "and", `max` is "or"."""

    NO = 0
    DOUBTFUL = 1
    LIKELY = 2
    SURE = 3

    def negated(self) -> "Chance":
        return (Chance.SURE, Chance.DOUBTFUL, Chance.DOUBTFUL, Chance.NO)[self]


class Known(Enum):
    """What the script's exit code says about one step."""

    NOTHING = auto()
    WORKED = auto()
    FAILED = auto()
    SUSPECT = auto()
    """This step or a later one failed."""


class Verdict(Struct):
    worked: Chance
    changes: list[Change] = []
    made: Chance = Chance.NO
    """The chance of those changes: `rm a b` can fail and still remove `a`."""
    unexplained: bool = False
    """It seems to have failed without a word, which this program never does."""


_RULES: dict[str, Rule] = {
    **files.RULES,
    **formatters.RULES,
    **in_place.RULES,
    **inline_node.RULES,
    **inline_python.RULES,
    **patching.RULES,
    "git": git.changes,
}

# These say so when they fail.
_DEPENDABLE = name_set(
    """: true echo printf cat tee cp mv rm unlink rmdir mkdir touch ln install truncate chmod sed gsed perl
    cd pushd popd pwd ls head tail wc sort date set export unset local declare readonly typeset"""
)
_DEPENDABLE_GIT = frozenset(["add", "mv", "rm", "restore", "checkout", "status", "log", "show"])
# These fail, silently, to give an answer.
_QUESTIONS = name_set("test [ let grep egrep fgrep rg cmp diff which type command hash pgrep read")
# These can leave a file alone and still exit with 0.
_DECLINE_SIGNS = {
    "perl": ("Can't open ", "Can't do inplace", " at -e line "),
    "cp": ("not overwritten", ": overwrite "),
    "mv": ("not overwritten", ": overwrite "),
    "apply_patch": ("verification failed", "patch rejected"),
}
_FAILURE_SIGNS = {
    "patch": ("FAILED", "hunks failed", "can't find file", "Skipping patch", "malformed", "patch: **"),
    "apply_patch": ("Failed to ", "Invalid "),
    "curl": ("curl: (",),
    "python": ("Traceback (most", "Error:"),
}
_PATCH_APPLIED = "Success. Updated the following files"


def is_dependable(call: Call) -> bool:
    if call.program == "git":
        return git.split(call.args)[1] in _DEPENDABLE_GIT
    return call.program in _DEPENDABLE


def is_slow(call: Call) -> bool:
    """Tell whether an interruption may have found this program still running."""
    if call.program in ("cp", "rm", "tail"):
        return Arguments(call.args).has("-f -F" if call.program == "tail" else "-r -R -a --recursive")
    return not is_dependable(call) and call.program not in ("test", "[", "false")


def only_looks(call: Call) -> bool:
    """Tell whether a program makes none of the paths among its arguments, other than by its rule."""
    if call.program == "git":
        return git.split(call.args)[1] not in ("clone", "init", "worktree")
    return call.program in _DEPENDABLE - {"cp"} or call.program in _QUESTIONS


def changes_of(call: Call) -> list[Change]:
    """Return what a program changes if it works."""
    rule = _RULES.get(call.program)
    return rule(call) if rule and "--help" not in call.args and "--version" not in call.args else []


def judge(call: Call, known: Known, silenced: bool) -> Verdict:
    """`silenced` says that the program's error messages did not reach the output."""
    changes = changes_of(call)
    if call.program == "false":
        return Verdict(Chance.NO)
    if _shows(call, _DECLINE_SIGNS):
        return Verdict(Chance.SURE if known is Known.WORKED else Chance.DOUBTFUL)
    if known is Known.WORKED:
        return Verdict(Chance.SURE, changes, Chance.SURE)
    if _shows(call, _FAILURE_SIGNS):
        return Verdict(Chance.DOUBTFUL)
    dependable = is_dependable(call)
    if silenced:
        # Any error message in the output is another step's.
        return Verdict(Chance.NO if known is Known.FAILED else Chance.DOUBTFUL)
    verdict = _from_shell_errors(call) or (_from_complaints(call, changes) if dependable else None)
    if call.output.overflows:
        return Verdict(Chance.DOUBTFUL)
    if verdict:
        return verdict
    if known is Known.FAILED:
        return Verdict(Chance.NO, unexplained=dependable)
    if _is_question(call, dependable):
        worked = Chance.DOUBTFUL
    elif dependable or (call.program == "apply_patch" and _PATCH_APPLIED in call.output.text):
        worked = Chance.SURE
    elif changes and _fails_with_traceback(call):
        worked = Chance.LIKELY
    else:
        worked = Chance.DOUBTFUL if known is Known.SUSPECT or call.output.troubled else Chance.LIKELY
    return Verdict(worked, changes, worked)


def _shows(call: Call, signs: dict[str, tuple[str, ...]]) -> bool:
    return call.program in signs and any(sign in call.output.text for sign in signs[call.program])


def _fails_with_traceback(call: Call) -> bool:
    return call.program == "python" and not any("exit" in code.lower() for code in [call.stdin, *call.args])


def _from_shell_errors(call: Call) -> Verdict | None:
    output = call.output
    if call.launcher and (output.complaints(call.launcher) or output.shell_refused(call.launcher)):
        return Verdict(Chance.DOUBTFUL)
    if not output.shell_errors:
        return None
    if call.program not in ("cd", "pushd"):
        return Verdict(Chance.NO) if output.shell_refused(call.program) else None
    lines = [line for line in output.shell_errors if f"{call.program}:" in line]
    if failures := sum(names(line, call.args) for line in lines):
        # In `cd lib; cd lib` it is probably the second that failed.
        attempts = call.script.count(" ".join([call.program, *call.args]))
        return Verdict(Chance.NO if failures >= attempts else Chance.DOUBTFUL)
    vague = len(call.args) != 1 or UNKNOWN in call.args[0]
    return Verdict(Chance.DOUBTFUL) if lines and vague else None


def _is_question(call: Call, dependable: bool) -> bool:
    is_check = not dependable and not {"-q", "--quiet", "--exit-code", "--check"}.isdisjoint(call.args)
    return is_check or call.program in _QUESTIONS


def _from_complaints(call: Call, changes: list[Change]) -> Verdict | None:
    """Judge by the program's error messages, if it left any that may be about this run."""
    if call.program == "git":
        lines = call.output.complaints("fatal") + call.output.complaints("error")
        if any(names(line, call.args[1:]) for line in lines):
            return Verdict(Chance.NO)
        return Verdict(Chance.DOUBTFUL) if lines else None
    lines = call.output.complaints(call.program)
    if not lines:
        return None
    operands = [arg for arg in call.args if not arg.startswith("-")]
    operands += [operand for change in changes for operand in change.operands]
    own = [line for line in lines if names(line, operands, or_below=True)]
    if not all(map(is_file_error, lines)):
        # A bad option or script. The message does not say which run of the program it came from.
        return Verdict(Chance.NO if own else Chance.DOUBTFUL)
    if not own and any(map(is_refusal, lines)):
        return Verdict(Chance.DOUBTFUL)
    if not own:
        # With a glob among the arguments, the message may name any file.
        vague = any(UNKNOWN in arg for arg in call.args)
        return Verdict(Chance.DOUBTFUL, changes, Chance.LIKELY) if vague else None
    if not all(any(names(line, change.operands, or_below=True) for change in changes) for line in own):
        return Verdict(Chance.NO)
    spared = [
        change for change in changes if not any(names(line, change.operands, or_below=True) for line in own)
    ]
    return Verdict(Chance.NO, spared, Chance.SURE)
