"""VS Code names files by URI, as text or as an object. A remote one is a path on the other machine."""

from urllib.parse import quote

from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_text

_SCHEMES = ("file", "vscode-remote")


def path_of(uri: object) -> str | None:
    """None for what is no file, such as an untitled editor."""
    if isinstance(uri, str):
        scheme, _, rest = uri.partition("://")
    else:
        fields = as_dict(uri)
        scheme, rest = fields.get("scheme", "file"), quote(as_text(fields.get("path")) or "")
    return absolute(f"file://{rest}") if rest and scheme in _SCHEMES else None
