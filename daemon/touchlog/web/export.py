"""A whole session as JSON, Markdown or one self-contained HTML file."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

from markupsafe import Markup

from touchlog.model import Json, Message, Work
from touchlog.queries.conversation import Conversation, subagents_conversations
from touchlog.store.connection import Store
from touchlog.text.json_text import json_parts
from touchlog.text.plain import in_blocks
from touchlog.web.agents import load_agents
from touchlog.web.censor import Censor
from touchlog.web.conversation import ShownCall, ShownConversation, prepared
from touchlog.web.export_markdown import as_markdown
from touchlog.web.templating import STATIC, render_parts

_STYLE_SHEETS = ("base.css", "session.css")


def _uncensored(value: Any) -> Any:
    return value


def session_document(conversation: Conversation, censor: Callable[[Any], Any] = _uncensored) -> Json:
    """What `touchlog show --json` prints, with an object for each file and the adapter's UI config."""
    document: Json = censor(conversation.document() | {"files": conversation.files()})
    return document | {"adapter_ui_config": load_agents().adapter(conversation.session.agent).ui_config()}


def export_session(db: Store, work: Work, form: str, temporary: bool, mask: bool = True) -> Iterator[str]:
    """`form` is `json`, `markdown` or `html`. The text comes in blocks, which no longer need `db`."""
    conversations = [Conversation(db, work, temporary), *subagents_conversations(db, work, temporary)]
    censor = Censor(db, conversations) if mask else _uncensored
    if form == "json":
        return in_blocks(json_parts(session_document(conversations[0], censor), indent=2))
    parts = (_shown(one, censor) for one in conversations)
    if form == "markdown":
        return in_blocks(as_markdown(parts, load_agents().name(work.session.agent)))
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)
    html = render_parts(
        "export.html",
        main=censor(work.session),
        parts=parts,
        agents=load_agents(),
        is_masked=mask,
        standalone=True,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    return in_blocks(html)


def _shown(conversation: Conversation, censor: Callable[[Any], Any]) -> ShownConversation:
    """Masking comes first, as markup could split a secret."""
    session, subagents = censor(conversation.session), censor(conversation.subagents)
    adapter = load_agents().adapter(conversation.session.agent)

    def entries() -> Iterator[Message | ShownCall]:
        for piece in map(censor, conversation.pieces()):
            yield from prepared(piece.entries, session, piece.touches, subagents, adapter)

    files = censor(conversation.files())
    return ShownConversation(session, censor(conversation.usage), subagents, files, entries())
