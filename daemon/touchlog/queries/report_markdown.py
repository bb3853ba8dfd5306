"""A report as Markdown for a pull request. It leaves the machine, so its text is masked."""

import re
from collections import Counter, defaultdict

from touchlog.model import Session
from touchlog.queries.commits import quotable_sessions
from touchlog.queries.range_report import CreditedTurn, RangeWork, lines_of
from touchlog.queries.reports import Report
from touchlog.queries.sums import Sums
from touchlog.store.opening import reading
from touchlog.store.reading.masker import masker_for
from touchlog.text.describe import compact, describe_cost, describe_pricing, group_label
from touchlog.text.markdown import plain
from touchlog.text.masking import Masker
from touchlog.text.plain import counted, safe, shorten

# A comment on GitHub holds 65,536 characters.
_ROOM_FOR_PROMPTS = 30_000
_SHORTEST_PROMPT, _LONGEST_PROMPT = 60, 400
_MAX_FILES = 150
_FOLDED_ABOVE = 15  # files
_LIVE = re.compile(r"((?<!\w)@\w[\w./-]*|(?:https?://|www\.)[^\s`|]+)")


def as_markdown(report: Report) -> str:
    blocks = _of_range(report, report.work) if report.work else _of_period(report)
    return "\n\n".join(["## Agents' work", *blocks]) + "\n"


def _of_period(report: Report) -> list[str]:
    total = report.total
    facts = [
        counted(total.prompts, "prompt"),
        counted(total.sessions, "session"),
        counted(total.files, "file"),
    ]
    blocks = [f"{', '.join(facts)}. Cost: {describe_cost(total)}."]
    if report.groups.items:
        with reading() as db:
            masker = masker_for(db, _titled(report))
        blocks += [_table(report, masker), plain(describe_pricing(total))]
    return blocks


def _of_range(report: Report, work: RangeWork) -> list[str]:
    """What is explained comes first, and the cost last. A grouping other than by session adds a table."""
    stored = [turn.session for turn in work.turns if isinstance(turn.session, Session)]
    with reading() as db:
        masker = masker_for(db, [session.id for session in stored])
        quotable = quotable_sessions(db, work.tree, stored)
    blocks = [" ".join(work.summary(_code(work.revisions)))]
    if work.turns:
        length = min(max(_ROOM_FOR_PROMPTS // len(work.turns), _SHORTEST_PROMPT), _LONGEST_PROMPT)
        items = [
            f"{number}. {_words(turn, quotable, masker, length)} · {_facts(turn)}"
            for number, turn in enumerate(work.turns, 1)
        ]
        blocks += ["### Prompts", "\n".join(items)]
        blocks += ["### Files", _files(work.turns, work.added)] if work.added is not None else []
    if report.groups.items:
        blocks += [_table(report, masker)] if report.by != "session" else []
        noted = len(work.turns) - len(stored)
        without = f", without {counted(noted, 'turn')} known only from notes" if noted else ""
        blocks.append(f"Cost: {plain(describe_cost(report.total))} at list prices{without}.")
    return blocks


def _titled(report: Report) -> list[str]:
    return [session for group in report.groups.items if (session := group.names.get("session"))]


def _words(turn: CreditedTurn, quotable: set[str], masker: Masker, length: int) -> str:
    if not turn.prompt.text:
        name = _code(shorten(turn.session.agent_session_id, 40))
        return "*Not recorded*" if turn.session.id else f"*Not in the notes* (session {name})"
    if turn.session.id and turn.session.id not in quotable:
        return "*Left out: the session began in another project or an excluded folder*"
    prompt = masker.data(turn.prompt)
    text, reply = (_prose(shorten(safe(one).strip(), length)) for one in (prompt.text, prompt.in_reply_to))
    return f"{text} *(in reply to “{reply}”)*" if reply else text


def _facts(turn: CreditedTurn) -> str:
    lines = turn.lines.total()
    part = counted(lines, "line") if lines else "added no lines" if turn.lines else "committed"
    return f"{_prose(turn.session.agent)}, {part}"


def _files(turns: list[CreditedTurn], added: Counter[str]) -> str:
    """Those that no agent is known to have written to are listed too. Of very many, the largest are."""
    prompts = defaultdict(list)
    for number, turn in enumerate(turns, 1):
        for path in turn.lines:
            prompts[path].append(str(number))
    explained = lines_of(turns)
    paths = sorted(prompts.keys() | added.keys(), key=lambda path: (-added[path], path))
    rows = ["| File | Lines added | By agents | Prompts |", "|---|--:|--:|---|"]
    for path in sorted(paths[:_MAX_FILES]):
        rows.append(f"| {_code(path)} | {added[path]:,} | {explained[path]:,} | {', '.join(prompts[path])} |")
    if rest := paths[_MAX_FILES:]:
        total, known = sum(added[path] for path in rest), sum(explained[path] for path in rest)
        rows.append(f"| *{counted(len(rest), 'more file')}* | {total:,} | {known:,} | |")
    table = "\n".join(rows)
    if len(paths) > _FOLDED_ABOVE:
        return f"<details><summary>{counted(len(paths), 'file')}</summary>\n\n{table}\n\n</details>"
    return table


def _table(report: Report, masker: Masker) -> str:
    def row(name: str, sums: Sums) -> str:
        tokens = map(compact, (sums.input_tokens, sums.output_tokens, sums.cached_tokens))
        return (
            f"| {' | '.join([name, f'{sums.prompts:,}', f'{sums.files:,}', *tokens, describe_cost(sums)])} |"
        )

    groups = report.groups.items
    rows = [row(_prose(shorten(group_label(masker.data(one.names)), 100)), one.sums) for one in groups]
    rows += [row("**Total**", report.total)] if len(groups) > 1 or report.groups.more else []
    head = f"| {report.by.capitalize()} | Prompts | Files | Tokens in | Out | Cached | Cost |"
    return "\n".join([head, "|---|--:|--:|--:|--:|--:|--:|", *rows])


def _prose(text: str) -> str:
    """A forge would notify an `@name`, link an address, and take a leading sign for a list or a rule."""
    parts = _LIVE.split(text)
    line = "".join(_code(part) if n % 2 else plain(part) for n, part in enumerate(parts))
    return re.sub(r"\A(\d+(?=[.)])|(?=[-+=]))", r"\1\\", line)


def _code(text: str) -> str:
    return f"`{safe(text)}`" if not re.search(r"[`|]", text) else _prose(text)
