"""Write `cli: NAME` into a config.yaml, and leave the rest of the file as the person wrote it."""

import json
import re
from pathlib import Path

import yaml

from touchlog.errors import TouchlogError
from touchlog.launch.rewrites import Rewrite, apply_all, read_text


def save_choice(path: Path, name: str) -> None:
    try:
        text = read_text(str(path))
        before = (text or "").removeprefix("\ufeff")
        after = _with_choice(before, name if re.fullmatch(r"[A-Za-z][\w.-]*", name) else json.dumps(name))
        # Anchors and other rare YAML can defeat an edit of the text, so the result is read back.
        kept = _settings(after) == _settings(before) | {"cli": name}
    except (ValueError, yaml.YAMLError):
        kept = False
    if not kept:
        raise TouchlogError(f"cannot edit {path} without disturbing it", f"set `cli: {name}` there yourself")
    mark = (text or "").removesuffix(before)
    apply_all([Rewrite(str(path), text, mark + after)])


def _settings(text: str) -> dict[str, object]:
    return dict(yaml.load(text, yaml.BaseLoader) or {})


def _with_choice(text: str, value: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    root = yaml.compose(text, yaml.SafeLoader)
    end, indent = len(text), ""
    if isinstance(root, yaml.MappingNode):
        for key, node in root.value:
            if key.value == "cli":
                start, end = node.start_mark.index, node.end_mark.index
                return text[:start] + (" " if start == end else "") + value + text[end:]
        if root.flow_style:
            inside = root.start_mark.index + 1
            return f"{text[:inside]}cli: {value}{', ' if root.value else ''}{text[inside:]}"
        end, indent = root.end_mark.index, " " * root.start_mark.column
    head = text[:end]
    if head and not head.endswith("\n"):
        head += newline
    return f"{head}{indent}cli: {value}{newline}{text[end:]}"
