"""The editors that are built on VS Code. An extension keeps its data in whichever of them runs it."""

from collections.abc import Iterable

_PLACEHOLDER = "{editor}"

_SERVERS_BY_EDITOR = {
    "Code": ".vscode-server",
    "Code - Insiders": ".vscode-server-insiders",
    "Code - OSS": None,
    "VSCodium": ".vscodium-server",
    "VSCodium - Insiders": ".vscodium-server-insiders",
    "Antigravity": ".antigravity-server",
    "Antigravity IDE": ".antigravity-ide-server",
    "Cursor": ".cursor-server",
    "Kiro": ".kiro-server",
    "Positron": ".positron-server",
    "Qoder": ".qoder-server",
    "Trae": ".trae-server",
    "Trae CN": ".trae-cn-server",
    "Void": ".void-server",
    "Windsurf": ".windsurf-server",
    "Windsurf - Next": ".windsurf-server-next",
}
"""Each by the name of its folder on a desktop, with the folder that it uses on a remote host."""

_USER_FOLDERS = (
    *(f"${{XDG_CONFIG_HOME:-~/.config}}/{editor}/User" for editor in _SERVERS_BY_EDITOR),
    *(f"~/Library/Application Support/{editor}/User" for editor in _SERVERS_BY_EDITOR),
    *(f"~/{server}/data/User" for server in _SERVERS_BY_EDITOR.values() if server),
    "~/.vscode-remote/data/User",  # Codespaces
    "~/.openvscode-server/data/User",
    "${XDG_DATA_HOME:-~/.local/share}/code-server/User",
    "~/.var/app/com.visualstudio.code/config/Code/User",  # Flatpak
    "~/.var/app/com.vscodium.codium/config/VSCodium/User",
)


def in_every_editor(templates: Iterable[str]) -> list[str]:
    """A path that begins with `{editor}` stands for one in each editor's `User` folder."""
    found = []
    for template in templates:
        rest = template.removeprefix(_PLACEHOLDER)
        found += [template] if rest == template else [folder + rest for folder in _USER_FOLDERS]
    return found
