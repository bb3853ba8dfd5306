"""The subjects of the commits that a call made. They stand in for its command, which is never shared."""

import json
import re

from touchlog.store.reading.calls import TimedCall

_KEY = "commit_subjects"
_LONGEST = 300
_PRINTED = re.compile(r"^\[[^\]\n]+ [0-9a-f]{7,64}\] (.+)", re.MULTILINE)
_HEREDOC = r"""<<-?\s*['"]?\w+['"]?[^\n]*\n\s*([^\n]+)"""
_TYPED = re.compile(
    rf"""\bgit\b[^;&|\n]*?\scommit\b[^;&|\n]*?\s(?:
        (?:-[a-zA-Z]*m|--message)[ =]*(?:"\$\(\s*cat\s*{_HEREDOC}|"((?:[^"\\\n]|\\.)+)|'([^'\n]+)|([^\s;&|]+))
        |(?:-[a-zA-Z]*F|--file)[ =]*-[^\n<]*{_HEREDOC})""",
    re.VERBOSE,
)


def subjects_in(command: str, output: str) -> list[str]:
    """As git printed them or, after `git commit -q`, as the command gave them."""
    typed = (
        re.sub(r"""\\(["`$\\])""", r"\1", match[2]) if match[2] else match[match.lastindex or 0]
        for match in _TYPED.finditer(command.replace("\\\n", " "))
    )
    return list(dict.fromkeys(one.strip()[:_LONGEST] for one in (*_PRINTED.findall(output), *typed)))


def as_input(subjects: list[str]) -> str:
    """What a pulled call has as its input."""
    return json.dumps({_KEY: subjects}, ensure_ascii=False)


def names_subject(call: TimedCall, subject: str) -> bool:
    """Whether a pulled call made a commit with this subject."""
    is_pulled = call.other_store and call.input.startswith(f'{{"{_KEY}": [')
    return bool(is_pulled) and json.dumps(subject[:_LONGEST], ensure_ascii=False) in call.input
