"""Rules for the programs that copy, move, remove and download files."""

import posixpath
import re

from touchlog_adapters.events import Touch
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule, has_extension, is_file_name
from touchlog_adapters.shell.texts import written
from touchlog_adapters.shell.words import UNKNOWN

_TARGET = "-t --target-directory"
_MAY_DECLINE = "-i -n -u --interactive --no-clobber --update"
_URL = re.compile(r"https?://[^/]+(/[^?#{}\[\]]*)(?:[?#].*)?")


def _remove(call: Call) -> list[Change]:
    parsed = Arguments(call.args)
    if parsed.has("-i -I --interactive"):
        return []
    operands = [name for name in parsed.operands if posixpath.basename(name.rstrip("/")) not in (".", "..")]
    changes = call.changes(operands, "delete")
    for change in changes:
        change.if_present = parsed.has("-f --force")
    return changes


def _tee(call: Call) -> list[Change]:
    parsed = Arguments(call.args)
    appends = parsed.has("-a --append")
    text = written(call.stdin, appends)
    changes = [change for name in parsed.operands for change in call.change(name, "write", text)]
    for change in changes:
        change.appends = appends
    return changes


def _touch(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-d -r -t --date --reference")
    only_times = parsed.has("-c --no-create -a -m -d -r -t --date --reference")
    return [] if only_times else call.changes(parsed.operands, "write")


def _truncate(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-s -r --size --reference")
    return call.changes(parsed.operands, "write", sure=not parsed.has("-c --no-create"))


def _copy(call: Call) -> list[Change]:
    parsed = Arguments(call.args, f"{_TARGET} -S --suffix")
    if parsed.has(f"{_MAY_DECLINE} --parents"):
        return []
    pairs = _destinations(call, parsed)
    if parsed.has("-r -R -a --recursive --archive"):
        # Which files a folder held is not known.
        pairs = [(source, target) for source, target in pairs if has_extension(source)]
    return _written(call, parsed, pairs)


def _install(call: Call) -> list[Change]:
    parsed = Arguments(call.args, f"{_TARGET} -m -o -g -S --mode --owner --group --suffix")
    if parsed.has("-d --directory -C --compare"):
        return []
    return _written(call, parsed, _destinations(call, parsed, exact=parsed.has("-D")))


def _link(call: Call) -> list[Change]:
    parsed = Arguments(call.args, f"{_TARGET} -S --suffix")
    if len(parsed.operands) == 1 and not parsed.has(_TARGET):
        parsed.operands.append(".")
    return _written(call, parsed, _destinations(call, parsed, exact=parsed.has("-n -h")))


def move(call: Call) -> list[Change]:
    parsed = Arguments(call.args, f"{_TARGET} -S --suffix")
    if parsed.has(f"{_MAY_DECLINE} --dry-run -k"):
        return []
    changes = []
    # Leaving out `mv a.py lib` would hide that `a.py` is gone, so it counts as a likely rename.
    for source, target in _destinations(call, parsed, exact=True):
        old, new = call.path(source), call.path(target)
        if old is None:
            changes += _written(call, parsed, [(source, target)]) if _is_name(source, target) else []
        elif new and new != old:
            # `mv a b` moves `a` into `b` if that is a folder, which only the disk could tell.
            sure = target != parsed.operands[-1] or is_file_name(target) or parsed.has("-T")
            touch = Touch(new, "rename", old, via="shell", confidence="confirmed" if sure else "likely")
            changes.append(Change(touch, (source, target, parsed.operands[-1])))
    return changes


def _written(call: Call, parsed: Arguments, pairs: list[tuple[str, str]]) -> list[Change]:
    return [
        Change(change.touch, (source, target, parsed.operands[-1]))
        for source, target in pairs
        for change in call.change(target, "write")
    ]


def _destinations(call: Call, parsed: Arguments, exact: bool = False) -> list[tuple[str, str]]:
    """Pair each source with the path that it gets, unless that depends on what is on the disk."""
    sources, folder = parsed.operands, parsed.value(_TARGET)
    if folder is None:
        if len(sources) < 2:
            return []
        *sources, last = sources
        if parsed.has("-T --no-target-directory"):
            return [(sources[0], last)]
        is_folder = _is_folder(call, last) or (
            not _is_name(sources[0], last) and _is_shown_as_folder(call, last)
        )
        if not is_folder and sum(UNKNOWN not in source for source in sources) < 2:
            return [(sources[0], last)] if len(sources) == 1 and (exact or _is_name(sources[0], last)) else []
        folder = last
    return [(source, f"{folder}/{posixpath.basename(source.rstrip('/'))}") for source in sources]


def _is_folder(call: Call, operand: str) -> bool:
    return posixpath.basename(operand) in ("", ".", "..") or call.path(operand) in call.folders


def _is_shown_as_folder(call: Call, operand: str) -> bool:
    """The command or its output goes on to name a path in it, as `mv -v` and `git status` do."""
    inside = re.compile(rf"(?<![\w./-])(?:\./)?{re.escape(operand.removeprefix('./'))}/")
    return bool(inside.search(call.script) or inside.search(call.output.text))


def _is_name(source: str, target: str) -> bool:
    """Tell whether `target` is the new name of `source`: `a.py lib` more likely names a folder."""
    old, new = posixpath.basename(source), posixpath.basename(target)
    if is_file_name(new) or new == old:
        return True
    return UNKNOWN not in old and (not is_file_name(old) or old.startswith(f"{new}."))


def _yq(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-o -p -I --output-format --input-format --indent")
    files = [name for name in parsed.operands if name.endswith((".yaml", ".yml", ".json", ".toml", ".xml"))]
    return call.changes(files[:1], "modify") if parsed.has("-i --inplace") else []


def _sort(call: Call) -> list[Change]:
    return call.changes(Arguments(call.args, "-o -k -t -S -T --output").values("-o --output"), "write")


def _dd(call: Call) -> list[Change]:
    return call.changes([arg[3:] for arg in call.args if arg.startswith("of=")], "write")


def _curl(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-o -H -X -d -u -A -e -F -w -m -b -c -D -T -x --output --output-dir")
    names = [name for name in parsed.values("-o --output") if name != "-" and "#" not in name]
    if parsed.has("-O --remote-name") and not parsed.has("-J --remote-header-name"):
        urls = list(filter(None, map(_URL.fullmatch, parsed.operands)))
        names += [posixpath.basename(url[1]) for url in urls[:1]]
    folder = parsed.value("--output-dir")
    return call.changes([f"{folder}/{name}" if folder else name for name in names if name], "write")


def _wget(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-O -o -P -U -T -t --output-document")
    return call.changes([name for name in parsed.values("-O --output-document") if name != "-"], "write")


RULES: dict[str, Rule] = {
    "rm": _remove,
    "unlink": _remove,
    "tee": _tee,
    "touch": _touch,
    "truncate": _truncate,
    "cp": _copy,
    "install": _install,
    "ln": _link,
    "mv": move,
    "yq": _yq,
    "sort": _sort,
    "dd": _dd,
    "curl": _curl,
    "wget": _wget,
}
