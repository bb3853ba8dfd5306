"""Mask secrets in text that leaves the machine. It is best effort: docs/export.md says what is recognized."""

import json
import re
from collections.abc import Iterator
from typing import Any

from touchlog.masking.blocks import MASK, mask_kubernetes_data, mask_private_keys
from touchlog.masking.rules import CUES, NAME_CUE, NAME_REACH, RULES, SECRET_FIELD, Rule

__all__ = ["MASK", "mask_text", "masked"]

# A terminal's colour codes, as they are or as a program's source spells them.
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
# Where touchlog or an agent has left out the middle of a text, or its end.
_CUT = re.compile(
    r"(\n{0,2}\[?(?:…|\.\.\.) ?\[?\d{1,12} \w{1,12} (?:left out|truncated)\]? ?(?:…|\.\.\.)\]?\n{0,2}"
    r"|(?:…|\.\.\.)\Z)"
)
# It completes the beginning of any secret to one that the rules know.
_CONTINUATION = "A1" * 25 + "@"
_BROKEN_LINE = re.compile(r"\A[^\n]{1,200}[^\s\"']*")


def mask_text(text: str) -> str:
    """Colour codes can stand between a name and its value, so text that holds a secret loses them."""
    plain = _COLOUR.sub("", text)
    whole = mask_kubernetes_data(mask_private_keys(plain))
    parts = _CUT.split(whole) if "…" in whole or "..." in whole else [whole]
    for index in range(0, len(parts), 2):
        part = _mask_up_to_cut(parts[index]) if index + 1 < len(parts) else _mask_whole(parts[index])
        # After a cut, the name or prefix that would give a secret away may be gone.
        parts[index] = _BROKEN_LINE.sub(MASK, part) if index else part
    return text if (safe := "".join(parts)) == plain else safe


def masked(value: Any, name: str = "") -> Any:
    """A copy of JSON data or of a named tuple, with every string masked. `name` is the value's field."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return type(value)(*(masked(item, field) for field, item in value._asdict().items()))
    if isinstance(value, dict):
        return {mask_text(key): masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name) for item in value]
    if isinstance(value, Iterator):
        return (masked(item, name) for item in value)
    if not isinstance(value, str) or not value:
        return value
    if SECRET_FIELD.search(name):
        return MASK
    if name == "title" and not _CUT.search(value):  # the store can cut one without a mark
        return mask_text(f"{value}…").removesuffix("…")
    if name == "in_reply_to" and value.startswith("…"):  # the name before a secret may be cut off
        return "…" + re.sub(r"\A\S*[\d_=@]\S*", MASK, mask_text(value[1:]))
    return _mask_json(value) if name == "input" else mask_text(value)


def _mask_whole(text: str) -> str:
    lowered = text.lower()
    present = {cue for cue in CUES if cue in lowered}
    for rule in RULES if present else ():
        if not present.isdisjoint(rule.cues):
            text = _masked_near_names(rule, text) if rule.begins_at_name else rule.pattern.sub(_kept, text)
    return text


def _masked_near_names(rule: Rule, text: str) -> str:
    """The same as `sub`, which would try a long list of names at every character."""
    lowered = text.lower()
    if len(lowered) != len(text):
        return rule.pattern.sub(_kept, text)
    parts, done, tried = [], 0, 0
    for cue in NAME_CUE.finditer(lowered):
        for start in range(max(cue.start() - NAME_REACH, tried), cue.end()):
            if start >= done and (match := rule.pattern.match(text, start)):
                parts += [text[done:start], _kept(match)]
                done = match.end()
        tried = cue.end()
    return "".join(parts) + text[done:]


def _kept(match: re.Match[str]) -> str:
    return match["lead"] + MASK


def _mask_up_to_cut(text: str) -> str:
    """Its end is masked too if it could be the beginning of a secret."""
    continued = _mask_whole(mask_private_keys(text + _CONTINUATION))
    if continued.endswith(_CONTINUATION):
        return continued.removesuffix(_CONTINUATION)
    before, whole = continued.rpartition(MASK)[0], _mask_whole(text)
    return whole if before == whole else before + MASK


def _mask_json(text: str) -> str:
    """A call's input is JSON in a string, whose escapes would hide secrets and which must stay valid."""
    try:
        data = json.loads(text)
        safe = masked(data)
    except (ValueError, RecursionError):
        return mask_text(text)
    return text if safe == data else json.dumps(safe, ensure_ascii=False)
