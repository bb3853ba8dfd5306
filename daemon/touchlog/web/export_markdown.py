"""A session as Markdown. It will be rendered elsewhere, so no stored text may act as markup there."""

import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt

from touchlog.model import ChangedFile, Json, Message, Todo, Touch
from touchlog.text.describe import describe_lines, describe_op, describe_span, describe_tokens
from touchlog.text.markdown import MAX_MARKDOWN, plain
from touchlog.text.plain import fence_for, local_time, safe_lines, short_path
from touchlog.web.conversation import ShownCall, ShownConversation

_ACTIVE = ("html_block", "html_inline", "image")
_HARMLESS_LINK = re.compile(r"https?://|mailto:|[^:]*(?:/|\Z)|[\w.-]+:[\d:-]+\Z", re.IGNORECASE)


class _TrustingParser(MarkdownIt):
    """Reads text as the least careful renderer would."""

    def validateLink(self, url: str) -> bool:
        return True


_PARSER = _TrustingParser("commonmark").enable("table")


def as_markdown(parts: Iterable[ShownConversation], agent: str) -> Iterator[str]:
    """The first part is the session itself, and the others are its subagents."""
    blocks = (block for n, part in enumerate(parts) for block in _session(part, agent, is_subagent=n > 0))
    for n, block in enumerate(blocks):
        yield f"\n{block}\n" if n else f"{block}\n"


def _session(part: ShownConversation, agent: str, is_subagent: bool) -> Iterator[str]:
    session = part.session
    label = f"Subagent {session.id}: " if is_subagent else ""
    yield f"# {label}{plain(session.title or 'Untitled session')}"
    yield _facts(part, agent)
    if part.files:
        yield "## Files"
        yield "\n".join(f"- {_change(file, session.cwd)}" for file in part.files)
    yield "## Conversation"
    for entry in part.entries:
        yield from _call(entry, session.cwd) if isinstance(entry, ShownCall) else _message(entry, agent)


def _facts(conversation: ShownConversation, agent: str) -> str:
    session = conversation.session
    facts = {
        "Agent": agent,
        "Session": f"{session.id} ({session.agent_session_id})",
        "Model": session.model,
        "Folder": short_path(session.cwd),
        "Branch": session.branch,
        "Active": describe_span(session),
        "Tokens": describe_tokens(conversation.usage),
        "Subagents": ", ".join(subagent.id for subagent in conversation.subagents),
    }
    return "\n".join(f"- **{name}:** {plain(value)}" for name, value in facts.items() if value)


def _message(message: Message, agent: str) -> list[str]:
    speaker = agent if message.kind == "reply" else message.kind.capitalize()
    heading = " · ".join(filter(None, (plain(speaker), local_time(message.at))))
    text = _quoted(message.text) if message.text else "*Text not stored.*"
    return [f"### {heading}", text, *([_fenced(message.output, "text")] if message.output else [])]


def _call(call: ShownCall, cwd: str | None) -> list[str]:
    status = "" if call.status == "ok" else f" ({call.status})"
    blocks = [f"**{plain(call.tool)}** {plain(call.summary)}".rstrip() + status]
    if call.command and call.command != call.summary:
        blocks.append(_fenced(call.command, "sh"))
    if call.task:
        blocks.append(_quoted(call.task.prompt))
    if call.todos:
        blocks.append("\n".join(map(_todo, call.todos)))
    if not call.shows_its_input:
        fields = [f"{name}: {value}" for name, value in call.arguments.items() if value != call.summary]
        blocks += [_fenced("\n".join(fields), "text")] if fields else []
    blocks += [f"Its work is below, as subagent {subagent.id}." for subagent in call.subagents]
    for question in call.questions:
        options = (f"- {plain(option.label)}" for option in question.options)
        blocks.append("\n".join([f"Question: {plain(question.text)}", *options]))
    for touch in call.touches:
        blocks.append(_change(touch, cwd))
        if touch.diff:
            blocks.append(_fenced(touch.diff, "diff"))
    if call.output and call.shows_its_output:
        blocks.append(_fenced(call.output, "text"))
    return blocks


def _todo(todo: Todo) -> str:
    state = "" if todo.status in ("completed", "pending") else f" ({todo.status.replace('_', ' ')})"
    return f"- [{'x' if todo.status == 'completed' else ' '}] {plain(todo.text + state)}"


def _change(touch: Touch | ChangedFile, cwd: str | None) -> str:
    earlier = touch.from_path if isinstance(touch, Touch) else None
    paths = (plain(short_path(path, cwd)) for path in (earlier, touch.path) if path)
    return " ".join(filter(None, (describe_op(touch), " → ".join(paths), describe_lines(touch))))


def _quoted(text: str) -> str:
    """A quote ends whatever the text leaves open. Text with HTML, images or odd links is set as code."""
    quote = "\n".join(f"> {line}".rstrip() for line in safe_lines(text).split("\n"))
    return quote if len(text) <= MAX_MARKDOWN and _is_inert(quote) else _fenced(text, "text")


def _is_inert(text: str) -> bool:
    found: Json = {}
    tokens = [token for block in _PARSER.parse(text, found) for token in (block, *(block.children or ()))]
    links = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
    return (
        not found.get("references")  # a definition would apply to the other messages too
        and not any(token.type in _ACTIVE for token in tokens)
        and all(_HARMLESS_LINK.match(link) for link in links)
    )


def _fenced(text: str, language: str) -> str:
    text = safe_lines(text).rstrip("\n")
    fence = fence_for(text)
    return f"{fence}{language}\n{text}\n{fence}"
