"""Transcripts' text as HTML. The text is hostile: it gives no tag of its own, and loads nothing."""

import re
from collections.abc import Sequence
from html import unescape

from markdown_it.token import Token
from markupsafe import Markup, escape

from touchlog.text.markdown import MAX_MARKDOWN, as_read, reply_parser
from touchlog.text.plain import safe, safe_lines
from touchlog.text.terms import Term, best_span, spans_in

_MAX_MARKS = 200
_INLINE_TAG = re.compile(r"</?(?:a|code|em|s|span|strong)\b")
_WEB_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_OUTWARD = {"rel": "noopener noreferrer nofollow", "target": "_blank"}


def markdown(text: str) -> Markup:
    text = safe_lines(text)
    if len(text) > MAX_MARKDOWN:
        return Markup("<pre>{}</pre>").format(text)
    parser = reply_parser()
    tokens = parser.parse(text)
    for token in tokens:
        if style := token.attrs.pop("style", None):  # a column's alignment; the policy forbids styles
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type in ("heading_open", "heading_close"):  # below the page's own headings
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if token.type == "fence":
            token.info = ""
        _disarm(token.children or [])
    # Entities such as &#x202e; are decoded by the parser, so its output is made safe too.
    return Markup(safe_lines(parser.renderer.render(tokens, parser.options, {})))


def gist(text: str) -> str:
    """The first line, as it reads."""
    return as_read(text.lstrip()[:200].partition("\n")[0])


def highlight(text: str, terms: Sequence[Term]) -> Markup:
    """One line, with each of the terms marked."""
    return marked(escape(safe(text)), terms)


def highlight_lines(text: str, terms: Sequence[Term]) -> Markup:
    return marked(escape(safe_lines(text)), terms, is_target=True)


def marked(html: Markup, terms: Sequence[Term], is_target: bool = False) -> Markup:
    """Mark the terms in HTML that we made. A phrase that runs across tags is marked piece by piece.

    In the target of a search's hit, the match that the snippet showed gets the class `best`.
    """
    if not terms:
        return html
    pieces = re.split("(<[^>]*>)", str(html))
    texts = [("" if _INLINE_TAG.match(p) else "\n") if n % 2 else unescape(p) for n, p in enumerate(pieces)]
    whole = "".join(texts)
    spans, start = spans_in(whole, terms)[:_MAX_MARKS], 0
    best = best_span(whole, spans) if is_target else None
    for n, text in enumerate(texts):
        end = start + len(text)
        if n % 2 == 0 and text.strip() and (own := [s for s in spans if s.start < end and s.end > start]):
            parts, done = [], 0
            for span in own:
                first, last = max(span.start - start, 0), span.end - start
                tag = '<mark class="best">' if span == best else "<mark>"
                parts += [escape(text[done:first]), tag, escape(text[first:last]), "</mark>"]
                done = last
            pieces[n] = "".join([*parts, escape(text[done:])])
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
