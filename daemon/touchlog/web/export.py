"""A whole session as JSON, Markdown or one self-contained HTML file."""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from touchlog.model import Json, Message, Work
from touchlog.queries.conversation import Conversation, subagents_conversations
from touchlog.store.connection import Store
from touchlog.store.reading.masker import masker_for
from touchlog.text.json_text import json_parts
from touchlog.text.masking import Masker
from touchlog.text.plain import in_blocks
from touchlog.web.agents import load_agents
from touchlog.web.conversation import ShownCall, ShownConversation, prepared
from touchlog.web.export_markdown import as_markdown
from touchlog.web.templating import STATIC, render_parts

_STYLE_SHEETS = ("base.css", "session.css")


def session_document(conversation: Conversation, masker: Masker | None = None) -> Json:
    """What `touchlog show --json` prints, with an object for each file and the adapter's UI config."""
    document = conversation.document() | {"files": conversation.files()}
    ui_config = load_agents().adapter(conversation.session.agent).ui_config()
    return (masker.data(document) if masker else document) | {"adapter_ui_config": ui_config}


def export_session(db: Store, work: Work, form: str, temporary: bool, mask: bool = True) -> Iterator[str]:
    """`form` is `json`, `markdown` or `html`. The text comes in blocks, which no longer need `db`."""
    main = Conversation(db, work, temporary)
    masker = masker_for(db, [work.session.id]) if mask else None
    if form == "json":
        return in_blocks(json_parts(session_document(main, masker), indent=2))
    parts = (_shown(one, masker) for one in (main, *subagents_conversations(db, work, temporary)))
    if form == "markdown":
        return in_blocks(as_markdown(parts, load_agents().name(work.session.agent)))
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)
    html = render_parts(
        "export.html",
        main=masker.data(work.session) if masker else work.session,
        parts=parts,
        agents=load_agents(),
        is_masked=mask,
        standalone=True,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    return in_blocks(html)


def _shown(conversation: Conversation, masker: Masker | None) -> ShownConversation:
    """Masking comes first, as markup could split a secret."""

    def fit_to_share(value: Any) -> Any:
        return masker.data(value) if masker else value

    session, subagents = fit_to_share(conversation.session), fit_to_share(conversation.subagents)
    adapter = load_agents().adapter(conversation.session.agent)

    def entries() -> Iterator[Message | ShownCall]:
        for piece in map(fit_to_share, conversation.pieces()):
            yield from prepared(piece.entries, session, piece.touches, subagents, adapter)

    files = fit_to_share(conversation.files())
    return ShownConversation(session, fit_to_share(conversation.usage), subagents, files, entries())
