"""Transcripts' text as HTML. The text is hostile: it gives no tag of its own, and loads nothing."""

import re
from collections.abc import Sequence
from html import unescape
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from touchlog.terms import Term, spans_in
from touchlog.text import safe, safe_lines

MAX_MARKDOWN = 50_000  # characters; longer texts are pasted logs, and slow to parse

_MAX_MARKS = 200
_INLINE_TAG = re.compile(r"</?(?:a|code|em|s|span|strong)\b")
_WEB_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_OUTWARD = {"rel": "noopener noreferrer nofollow", "target": "_blank"}
_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])


def markdown(text: str) -> Markup:
    text = safe_lines(text)
    if len(text) > MAX_MARKDOWN:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        if style := token.attrs.pop("style", None):  # a column's alignment; the policy forbids styles
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type in ("heading_open", "heading_close"):  # below the page's own headings
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if token.type == "fence":
            token.info = ""
        _disarm(token.children or [])
    # Entities such as &#x202e; are decoded by the parser, so its output is made safe too.
    return Markup(safe_lines(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def gist(text: str) -> str:
    """The first line, without the commonest marks of Markdown."""
    line = text.lstrip()[:200].partition("\n")[0]
    return line.lstrip("# ").replace("**", "").replace("`", "")


def highlight(text: str, terms: Sequence[Term]) -> Markup:
    """One line, with each of the terms marked."""
    return marked(escape(safe(text)), terms)


def highlight_lines(text: str, terms: Sequence[Term]) -> Markup:
    return marked(escape(safe_lines(text)), terms)


def marked(html: Markup, terms: Sequence[Term]) -> Markup:
    """Mark the terms in HTML that we made. A phrase that runs across tags is marked piece by piece."""
    if not terms:
        return html
    pieces = re.split("(<[^>]*>)", str(html))
    texts = [("" if _INLINE_TAG.match(p) else "\n") if n % 2 else unescape(p) for n, p in enumerate(pieces)]
    spans, start = spans_in("".join(texts), terms)[:_MAX_MARKS], 0
    for n, text in enumerate(texts):
        end = start + len(text)
        edges = [
            min(max(at - start, 0), len(text)) for a, b in spans if a < end and b > start for at in (a, b)
        ]
        if edges and text.strip() and n % 2 == 0:
            parts = [escape(text[a:b]) for a, b in pairwise([0, *edges, len(text)])]
            pieces[n] = "".join(f"<mark>{part}</mark>" if k % 2 else part for k, part in enumerate(parts))
        start = end
    return Markup("".join(pieces))


def with_code(message: str) -> Markup:
    """One of touchlog's own messages as a sentence, with its `commands` set as code."""
    if message.partition(" ")[0].isalpha():
        message = message[0].upper() + message[1:]
    parts = f"{safe(message).rstrip('.')}.".split("`")
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(parts))


def _disarm(inline: list[Token]) -> None:
    """Turn images into text, and keep only the links that lead to the web."""
    tags = []
    for token in inline:
        if token.type == "image":
            token.type, token.children = "text", None
            token.content = f"[image: {token.content or token.attrs['src']}]"
        elif token.type == "link_open":
            target = str(token.attrs["href"])
            if _WEB_LINK.match(target):
                token.attrs = {"href": target, "title": target, **_OUTWARD}
            else:
                token.tag, token.attrs = "span", {"class": "reference", "title": target}
            tags.append(token.tag)
        elif token.type == "link_close":
            token.tag = tags.pop()
