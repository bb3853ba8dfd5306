"""A whole session as JSON, Markdown or one self-contained HTML file."""

import base64
import hashlib
import json

from markupsafe import Markup

from touchlog.store.connection import Row, Store
from touchlog.store.selection import find_session
from touchlog.store.sessions import conversation
from touchlog.web.agents import load_agents
from touchlog.web.conversation import interleaved, prepared, touched_files
from touchlog.web.export_markdown import as_markdown
from touchlog.web.masking import masked
from touchlog.web.templating import STATIC, render

_STYLE_SHEETS = ("base.css", "session.css")


def session_document(db: Store, name: str, temporary: bool = False) -> Row:
    """What `touchlog show --json` prints, with a row for each file and the adapter's UI config."""
    session = conversation(db, find_session(db, name), temporary)
    ui_config = load_agents().adapter(session["agent"]).ui_config()
    return session | {"files": touched_files(session["touches"]), "adapter_ui_config": ui_config}


def export_session(document: Row, form: str, mask: bool = True) -> str:
    """`form` is `json`, `markdown` or `html`. Masking comes first, as markup could split a secret."""
    if mask:
        document = masked(document) | {"adapter_ui_config": document["adapter_ui_config"]}
    if form == "json":
        return json.dumps(document, indent=2) + "\n"
    agents = load_agents()
    adapter = agents.adapter(document["agent"])
    entries = prepared(interleaved(document), document, adapter)
    if form == "markdown":
        return as_markdown(document, entries, adapter.display_name)
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLE_SHEETS)
    return render(
        "export.html",
        session=document,
        entries=entries,
        agents=agents,
        is_masked=mask,
        standalone=True,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
