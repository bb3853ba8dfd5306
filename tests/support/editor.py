"""The editor's side of the language server protocol."""

import json
import subprocess
from contextlib import contextmanager

CAPABILITIES = {"workspace": {"inlayHint": {"refreshSupport": True}}}


class Editor:
    def __init__(self, server):
        self.server, self.told, self._count = server, [], 0

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def ask(self, method, params=None):
        self._count += 1
        self.send(id=self._count, method=method, params=params)
        while "method" in (message := self._read()):
            self.told.append(message)
            if "id" in message:
                self.send(id=message["id"], result=None)
        assert "error" not in message, message
        return message["result"]

    def _read(self):
        headers = dict(line.split(b": ") for line in iter(lambda: self.server.stdout.readline().strip(), b""))
        return json.loads(self.server.stdout.read(int(headers[b"Content-Length"])))

    def open(self, uri, text):
        document = {"uri": uri, "languageId": "text", "version": 0, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def type(self, uri, text):
        params = {"textDocument": {"uri": uri, "version": self._count}, "contentChanges": [{"text": text}]}
        self.send(method="textDocument/didChange", params=params)

    def hover(self, uri, line):
        params = {"textDocument": {"uri": uri}, "position": {"line": line, "character": 0}}
        answer = self.ask("textDocument/hover", params)
        return answer and answer["contents"]["value"]

    def hints(self, uri, first=0, last=10**6):
        span = {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}
        answer = self.ask("textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": span})
        return [(hint["position"]["line"], hint["position"]["character"], hint["label"]) for hint in answer]


@contextmanager
def editor_with(command, **options):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as server:
        try:
            editor = Editor(server)
            editor.ask("initialize", {"processId": None, "rootUri": None, "capabilities": CAPABILITIES})
            editor.send(method="initialized", params={})
            yield editor
            editor.ask("shutdown")
            editor.send(method="exit")
            assert server.wait(30) == 0
        finally:
            server.kill()
