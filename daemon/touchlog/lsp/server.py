"""The language server, on stdin and stdout. Importing it needs the `lsp` extra.

Blame runs on another thread, when a file is opened and whenever its answer may have changed. A request only
aligns the last answer with the editor's text, and so waits for nothing but a file's first blame.
"""

import asyncio
import time
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from touchlog import __version__
from touchlog.errors import StoreError
from touchlog.lsp.authors import fenced
from touchlog.lsp.buffers import Blamed, Buffer, Stamp, blamed_at, stamp_of
from touchlog.text.plain import safe

_PAUSE = 0.25  # seconds between looks at the stamps
_REST = 9  # times as long as a blame took, before one that only the store or git has made due
_FOLLOWED = 8  # the files that were asked about last; the others catch up when they are asked about


@dataclass
class _File:
    path: str
    blamed: Blamed = field(default_factory=list)
    stamp: Stamp | None = None
    blamed_at: float = 0
    buffer: Buffer | None = None
    is_blamed: asyncio.Event = field(default_factory=asyncio.Event)


class Server(LanguageServer):
    def __init__(self) -> None:
        # With partial changes, pygls would count a form feed as the end of a line.
        super().__init__("touchlog", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._files: dict[str, _File] = {}
        """By their URIs, the one that was asked about last at the end."""
        self._is_due = asyncio.Event()
        self._follower: asyncio.Task[None] | None = None
        self._rested_at = 0.0
        self._complaint = ""

    def open(self, uri: str) -> None:
        if path := to_fs_path(uri):
            self._files[uri] = _File(path)
            self._follower = self._follower or asyncio.create_task(self._follow())
            self._is_due.set()

    def close(self, uri: str) -> None:
        if file := self._files.pop(uri, None):
            file.is_blamed.set()

    async def buffer(self, uri: str) -> Buffer | None:
        if not (file := self._files.pop(uri, None)):
            return None
        self._files[uri] = file
        await file.is_blamed.wait()
        if uri not in self._files:
            return None
        text = self.workspace.get_text_document(uri).source
        if not file.buffer or file.buffer.text != text or file.buffer.blamed is not file.blamed:
            file.buffer = Buffer(text, file.blamed)
        return file.buffer

    async def _follow(self) -> None:
        while True:
            self._is_due.clear()
            if due := self._next_due():
                await self._blame(*due)
            else:
                timer = asyncio.get_running_loop().call_later(_PAUSE, self._is_due.set)
                await self._is_due.wait()
                timer.cancel()

    def _next_due(self) -> tuple[_File, Stamp] | None:
        """A new or written file comes first. While agents work, the store changes all the time."""
        stamps = [(file, stamp_of(file.path)) for file in [*reversed(self._files.values())][:_FOLLOWED]]
        stale = [(file, stamp) for file, stamp in stamps if stamp != file.stamp]
        written = [
            (file, stamp) for file, stamp in stale if file.stamp is None or file.stamp[:1] != stamp[:1]
        ]
        waiting = (
            sorted(stale, key=lambda due: due[0].blamed_at) if time.monotonic() > self._rested_at else []
        )
        return next(iter(written or waiting), None)

    async def _blame(self, file: _File, stamp: Stamp) -> None:
        began, blamed = time.monotonic(), []
        try:
            blamed = await asyncio.to_thread(blamed_at, file.path)
        except Exception as error:  # one file must not end the following of all
            self._complain(str(error) if isinstance(error, StoreError) else f"{file.path}: {error!r}")
        file.stamp, file.blamed_at = stamp, time.monotonic()
        self._rested_at = file.blamed_at + _REST * (file.blamed_at - began)
        if blamed != file.blamed:
            file.blamed = blamed
            workspace = self.client_capabilities.workspace
            hints = workspace and workspace.inlay_hint
            if hints and hints.refresh_support and file.is_blamed.is_set():
                self.workspace_inlay_hint_refresh(None)
        file.is_blamed.set()

    def _complain(self, message: str) -> None:
        if message != self._complaint:
            shown = types.ShowMessageParams(types.MessageType.Warning, f"touchlog: {safe(message)}")
            self.window_show_message(shown)
        self._complaint = message


def build_server() -> Server:
    server = Server()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.open(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.close(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        buffer = await server.buffer(params.text_document.uri)
        if not (author := buffer and buffer.author_at(params.position.line)):
            return None
        abilities = server.client_capabilities.text_document
        formats = abilities.hover.content_format if abilities and abilities.hover else None
        if formats and types.MarkupKind.Markdown not in formats:
            return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, author.details))
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, fenced(author.details)))

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        if not (buffer := await server.buffer(params.text_document.uri)):
            return []
        width = server.workspace.position_codec.client_num_units
        return [
            types.InlayHint(types.Position(n, width(buffer.lines[n])), author.label, padding_left=True)
            for n, author in buffer.beginnings(params.range.start.line, params.range.end.line)
        ]

    return server
