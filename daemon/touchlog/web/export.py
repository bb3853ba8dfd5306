"""A whole session as JSON, Markdown or one self-contained HTML file."""

import base64
import hashlib
import json

from markupsafe import Markup

from touchlog.masking import masked
from touchlog.model import Conversation, Json, Work, as_json
from touchlog.queries import sessions as queries
from touchlog.queries.touches import changed_files
from touchlog.store.connection import Store
from touchlog.web.agents import load_agents
from touchlog.web.conversation import ShownConversation, prepared
from touchlog.web.export_markdown import as_markdown
from touchlog.web.templating import STATIC, render

_STYLE_SHEETS = ("base.css", "session.css")


def session_document(conversation: Conversation) -> Json:
    """What `touchlog show --json` prints, with an object for each file and the adapter's UI config."""
    ui_config = load_agents().adapter(conversation.session.agent).ui_config()
    return conversation.json_fields() | {
        "files": changed_files(conversation.touches),
        "adapter_ui_config": ui_config,
    }


def export_session(db: Store, work: Work, form: str, temporary: bool, mask: bool = True) -> str:
    """`form` is `json`, `markdown` or `html`. Masking comes first, as markup could split a secret."""
    found = [queries.conversation(db, work, temporary)]
    if form != "json":
        found += queries.subagents_conversations(db, work, temporary)
    if mask:
        found = masked(found)
    if form == "json":
        return json.dumps(as_json(session_document(found[0])), indent=2) + "\n"
    agents = load_agents()
    adapter = agents.adapter(work.session.agent)
    parts = [
        ShownConversation(one, prepared(one.entries(), one.session, one.touches, one.subagents, adapter))
        for one in found
    ]
    if form == "markdown":
        return as_markdown(parts, adapter.display_name)
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)
    return render(
        "export.html",
        parts=parts,
        changed_files=changed_files,
        agents=agents,
        is_masked=mask,
        standalone=True,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
