"""One chat of the IDE: which bubbles it has, and where each belongs."""

from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

from touchlog_adapters.agents.cursor.ide_records import USER, Bubble, Composer, Header, decode
from touchlog_adapters.agents.cursor.ide_rows import Rows
from touchlog_adapters.values import as_dict, as_text, as_time

COMPOSER, HEADERS, BUBBLE = "composerData:", "composerConvHeaders:", "bubbleId:"
_RECORDS_IN_A_BUBBLE = 3
"""Thinking, text and a call, each with a `seq` of its own."""


class Spot(NamedTuple):
    seq: int
    at: int | None
    model: str | None


class Chat:
    def __init__(self, rows: Rows, chat_id: str, composer: Composer, headers: list[Header]) -> None:
        self.id = chat_id
        self.composer = composer
        self.cwd: str | None = None
        self.created_at = as_time(composer.created_at)
        self.rejected, self.creating = composer.reviews()
        self.calls = composer.calls()
        self.inline = {str(b.bubble_id or n): b for n, b in enumerate(composer.conversation or [])}
        self._rows = rows
        self._prompts: dict[str | None, Bubble] = {None: Bubble()}
        self.listed: dict[str, tuple[int, str | None]] = {}
        """Each bubble's position, and the prompt that began its turn."""
        self._last_prompt: str | None = None
        headers = headers or [Header(name, bubble.type) for name, bubble in self.inline.items()]
        for position, header in enumerate(headers):
            if header.type == USER:
                self._last_prompt = header.bubble_id
            self.listed.setdefault(header.bubble_id, (position, self._last_prompt))

    def key_of(self, bubble_id: str) -> str:
        return f"{BUBBLE}{self.id}:{bubble_id}"

    def stored(self) -> dict[str, int]:
        """The bubbles that have rows, listed or not, with their rowids."""
        prefix = self.key_of("")
        return {key[len(prefix) :]: rowid for key, rowid in self._rows.under(prefix).items()}

    def spot(self, bubble_id: str, bubble: Bubble) -> Spot:
        """Turns are ordered by time, because a rewind frees positions; within one, times are not in order."""
        if bubble_id not in self.listed:
            return Spot((bubble.created or 0) * 1000, bubble.at, bubble.model)
        position, prompt_id = self.listed[bubble_id]
        prompt = self._prompt(prompt_id)
        began = prompt.created or bubble.created or self.created_at
        seq = (began or 0) * 1000 + position * _RECORDS_IN_A_BUBBLE
        return Spot(seq, bubble.at or began, bubble.model or prompt.model)

    def is_past(self, bubble_id: str) -> bool:
        """Whether a later turn than the bubble's own has begun."""
        return bubble_id in self.listed and self.listed[bubble_id][1] != self._last_prompt

    def is_early(self, bubble_id: str, bubble: Bubble) -> bool:
        """Whether a bubble may have been written ahead of the list that will name it."""
        if bubble_id in self.listed:
            return False
        return (bubble.created or 0) >= (self._prompt(self._last_prompt).created or 0)

    def is_dropped(self, bubble_id: str) -> bool:
        return bubble_id not in self.listed and not self.is_early(bubble_id, self._peek(bubble_id))

    def find_copies(self) -> Generator[None, None, set[str]]:
        """Return the unlisted bubbles that repeat listed ones. The others are rewound turns."""
        listed: set[int] = set()
        dropped = []
        for bubble_id in self.stored():
            bubble = self._peek(bubble_id)
            call_id = as_text(as_dict(bubble.tool_former_data).get("toolCallId"))
            content = hash((bubble.words, call_id))
            if bubble_id in self.listed:
                listed.add(content)
            elif call_id or any(bubble.words):
                dropped.append((bubble.created or 0, bubble.type != USER, bubble_id, content))
            yield from self._rows.pace.pause()
        copies: set[str] = set()
        prompt = ""
        for _, is_answer, bubble_id, content in sorted(dropped):
            if not is_answer:
                prompt = bubble_id
            if content in listed:
                copies.add(bubble_id)
            else:
                copies.discard(prompt)  # the same words were sent again, and got another answer
        return copies

    def _prompt(self, bubble_id: str | None) -> Bubble:
        if bubble_id is not None and bubble_id not in self._prompts:
            self._prompts[bubble_id] = self._peek(bubble_id)
        return self._prompts[bubble_id]

    def _peek(self, bubble_id: str) -> Bubble:
        """A bad row is counted when its own turn comes."""
        with suppress(ValueError, RecursionError):
            return self.inline.get(bubble_id) or decode(
                self._rows.get(self.key_of(bubble_id)) or b"{}", Bubble
            )
        return Bubble()


def chat_rows(rows: Rows, chat_id: str) -> dict[str, bytes | None]:
    """Return a chat's own row, then the chunks that list its bubbles from Cursor 3.26 on."""
    return {key: rows.get(key) for key in [COMPOSER + chat_id, *rows.under(f"{HEADERS}{chat_id}:")]}


def load_chat(rows: Rows, chat_id: str, own_rows: dict[str, bytes | None]) -> Chat:
    """Raises ValueError or RecursionError."""
    value, *chunks = own_rows.values()
    composer = decode(value or b"{}", Composer)
    headers = composer.full_conversation_headers_only or []
    if value and not headers:
        headers = [header for chunk in chunks for header in decode(chunk or b"[]", list[Header])]
    return Chat(rows, chat_id, composer, headers)
