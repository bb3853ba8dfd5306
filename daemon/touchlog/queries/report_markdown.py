"""A report as Markdown for a pull request. It leaves the machine, so its text is masked."""

import re
from collections import Counter
from collections.abc import Sequence

from touchlog.queries.range_report import CreditedTurn
from touchlog.queries.reports import Report
from touchlog.queries.sums import Sums
from touchlog.store.connection import reading
from touchlog.store.reading.masker import masker_for
from touchlog.text.describe import compact, describe_cost, describe_pricing, group_label
from touchlog.text.markdown import plain
from touchlog.text.masking import Masker
from touchlog.text.plain import counted, safe, shorten

_PROMPT_LENGTH = 400
_FOLDED_ABOVE = 15  # items of a list


def as_markdown(report: Report) -> str:
    total, work, masker = report.total, report.work, _masker_of(report)
    facts = [
        counted(total.prompts, "prompt"),
        counted(total.sessions, "session"),
        counted(total.files, "file"),
    ]
    summary = f"{', '.join(facts)}. Cost: {describe_cost(total)}."
    blocks = ["## Agents' work", summary]
    if work:
        commits = f"{work.credited_commits} of {counted(work.commits, 'commit')} in {_code(work.revisions)}"
        blocks[1] = f"Agents worked on {commits}: {summary}"
        blocks += _section("Prompts", [_prompt(n, turn, masker) for n, turn in enumerate(work.turns, 1)])
        blocks += _section("Files", _files(work.turns), ["| File | Lines added | Prompts |", "|---|--:|---|"])
        blocks += ["### Cost"] if report.groups.items else []
    if report.groups.items:
        blocks += [_table(report, masker), plain(describe_pricing(total))]
    return "\n\n".join(blocks) + "\n"


def _masker_of(report: Report) -> Masker:
    quoted = [turn.session.id for turn in report.work.turns] if report.work else []
    titled = [session for group in report.groups.items if (session := group.names.get("session"))]
    with reading() as db:
        return masker_for(db, quoted + titled)


def _section(title: str, lines: list[str], head: Sequence[str] = ()) -> list[str]:
    body = "\n".join([*head, *lines])
    if len(lines) > _FOLDED_ABOVE:
        body = f"<details><summary>All {len(lines)}</summary>\n\n{body}\n\n</details>"
    return [f"### {title}", body] if lines else []


def _prompt(number: int, turn: CreditedTurn, masker: Masker) -> str:
    prompt = masker.data(turn.prompt)
    text = _prose(shorten(safe(prompt.text), _PROMPT_LENGTH)) if prompt.text else "*Not recorded*"
    answered = f" *(in reply to “{_prose(prompt.in_reply_to)}”)*" if prompt.in_reply_to else ""
    return f"{number}. {text}{answered} · {plain(turn.session.agent)}"


def _files(turns: list[CreditedTurn]) -> list[str]:
    lines: Counter[str] = Counter()
    for turn in turns:
        lines.update(turn.lines)
    prompts = {path: [str(n) for n, turn in enumerate(turns, 1) if path in turn.lines] for path in lines}
    return [f"| {_code(path)} | {lines[path]:,} | {', '.join(prompts[path])} |" for path in sorted(lines)]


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
    """A forge would notify whoever is called as `@name`, and take a leading sign for a list or a rule."""
    parts = re.split(r"((?<![\w`])@\w[\w./-]*)", text)
    line = "".join(_code(part) if n % 2 else plain(part) for n, part in enumerate(parts))
    return re.sub(r"\A(\d+(?=[.)])|(?=[-+=]))", r"\1\\", line)


def _code(text: str) -> str:
    return f"`{safe(text)}`" if not re.search(r"[`|]", text) else plain(text)
