"""A whole session as JSON, Markdown or one self-contained HTML file."""

import base64
import hashlib
import json

from markupsafe import Markup

from touchlog.model import Conversation, Json, as_json
from touchlog.queries.touches import changed_files
from touchlog.web.agents import load_agents
from touchlog.web.conversation import prepared
from touchlog.web.export_markdown import as_markdown
from touchlog.web.masking import masked
from touchlog.web.templating import STATIC, render

_STYLE_SHEETS = ("base.css", "session.css")


def session_document(conversation: Conversation) -> Json:
    """What `touchlog show --json` prints, with an object for each file and the adapter's UI config."""
    ui_config = load_agents().adapter(conversation.session.agent).ui_config()
    return conversation.json_fields() | {
        "files": changed_files(conversation.touches),
        "adapter_ui_config": ui_config,
    }


def export_session(conversation: Conversation, form: str, mask: bool = True) -> str:
    """`form` is `json`, `markdown` or `html`. Masking comes first, as markup could split a secret."""
    if mask:
        conversation = masked(conversation)
    if form == "json":
        return json.dumps(as_json(session_document(conversation)), indent=2) + "\n"
    session, agents = conversation.session, load_agents()
    adapter = agents.adapter(session.agent)
    entries = prepared(conversation.entries(), session, conversation.touches, conversation.subagents, adapter)
    if form == "markdown":
        return as_markdown(conversation, entries, adapter.display_name)
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)
    return render(
        "export.html",
        session=session,
        conversation=conversation,
        files=changed_files(conversation.touches),
        entries=entries,
        agents=agents,
        is_masked=mask,
        standalone=True,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
