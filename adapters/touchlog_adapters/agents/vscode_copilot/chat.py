"""A chat as VS Code saves it: one JSON object, or a log of changes to that. Either is read whole."""

import re
from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.agents.vscode_copilot import operations, tools
from touchlog_adapters.agents.vscode_copilot.response import Invocation, Response, plain_id
from touchlog_adapters.agents.vscode_copilot.tools import EditCall
from touchlog_adapters.agents.vscode_copilot.uris import path_of
from touchlog_adapters.calls import Call
from touchlog_adapters.events import Kind
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState, Tokens
from touchlog_adapters.pictures import with_picture
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

_LOG = re.compile(rb'\W*kind"\s*:\s*0\s*,\s*"v"')
_EXPORT = re.compile(
    rb'\W*(?:version"\s*:\s*\d+\s*,\s*")?(?:requesterUsername|responderUsername|creationDate)"'
)
_COMMAND_PARTS = ("slash", "subcommand", "prompt")
_RUNNING = (0, 4)  # pending, waiting for the person


class Chat(DocumentParser[NoState]):
    rank = 1
    _session = ""
    _cwd: str | None = None
    _shell_cwd: str | None = None
    """Where the terminal is. It stays open between commands, so after a `cd` that is unknown."""
    _is_fork = False
    _request = ""
    _at: int | None = None
    _first_seq = 0

    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        return bool(_LOG.match(head) or _EXPORT.match(head))

    def read(self, document: bytes) -> None:
        replay = self._replayed(document)
        chat, created = replay.chat, as_time(replay.chat.get("creationDate"))
        self._session = as_text(chat.get("sessionId")) or self.path.stem
        self._cwd = self._shell_cwd = path_of(chat.get("workingDirectory")) or self._workspace()
        # A fork's copies are older than the fork.
        times = [as_time(request.get("timestamp")) for request in replay.requests.values()]
        self._is_fork = any(at and created and at < created for at in times)
        title = as_text(chat.get("customTitle"))
        self.facts(self._session, created, cwd=self._cwd, title=title, may_be_copy=self._is_fork or None)
        for n, (name, request) in enumerate(replay.requests.items(), 1):
            self._request, self._at = name, as_time(request.get("timestamp")) or self._at or created
            with self.one_record():
                self._read_request(request, is_last=n == len(replay.requests))
        if not isinstance(chat.get("requests"), list):
            self.skip("the chat holds no list of requests")
        elif not replay.requests:
            self.tally.records_since_output = 0  # a chat is saved as soon as it is opened

    def _replayed(self, document: bytes) -> operations.Replay:
        replay = operations.Replay()
        if not _LOG.match(document):
            replay.apply({"kind": operations.INITIAL, "v": jsontext.loads(document)})
            return replay
        lines = document.split(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                operation = jsontext.loads(line)
                if operation["kind"] in operations.KINDS:
                    replay.apply(operation)
                else:
                    self.unknown(f"operation/{operation['kind']}")
            except Exception as error:
                if line is not lines[-1]:  # without its newline, it is still being written
                    self.failed(error)
        return replay

    def _workspace(self) -> str | None:
        if self.path.parent.name != "chatSessions":
            return None
        return path_of(self.side_json(self.path.parent.with_name("workspace.json")).get("folder"))

    def _read_request(self, request: dict[str, Any], is_last: bool) -> None:
        result, response = as_dict(request.get("result")), Response(self.adapter, request)
        last = len(as_list(request.get("response")))
        self.agent_version = (
            as_text(as_dict(request.get("agent")).get("extensionVersion")) or self.agent_version
        )
        # A part's place in the response gives its order, which must not change as the response grows.
        self._first_seq = self.next_seq(self._at) + 1
        self._prompt(request)
        for prose in response.prose:
            self._say(self._session, prose.place, prose.kind, prose.text)
        state = as_dict(request.get("modelState")).get("value")
        has_ended = state not in _RUNNING if state is not None else bool(result or request.get("isCanceled"))
        self._calls(response, has_ended or not is_last)
        self._say(
            self._session, last, "notice", as_text(as_dict(result.get("errorDetails")).get("message")) or ""
        )
        self._usage(request, result)
        for kind in response.unknown:
            self.unknown(f"part/{kind}")
        self._seq = self._first_seq + 2 * last + 1

    def _prompt(self, request: dict[str, Any]) -> None:
        message = request.get("message")
        text = as_text(as_dict(message).get("text")) or as_text(message) or ""
        if request.get("isSystemInitiated") or request.get("confirmation"):  # such as a click on Continue
            return
        parts = as_list(as_dict(message).get("parts"))
        kind: Kind = (
            "command" if any(as_dict(part).get("kind") in _COMMAND_PARTS for part in parts) else "prompt"
        )
        attached = as_list(as_dict(request.get("variableData")).get("variables"))
        text = with_picture(text, any(as_dict(one).get("kind") == "image" for one in attached))
        seq = self._first_seq - 1
        self.message(self._session, self._request, self._at, kind, text, asks=True, shared=True, seq=seq)

    def _say(self, session: str, place: int, kind: Kind, text: str) -> None:
        key, seq = f"{self._request}/{place}/{kind}", self._first_seq + 2 * place + 1
        self.message(session, key, self._at, kind, text, shared=True, seq=seq, verbatim=True)

    def _calls(self, response: Response, has_ended: bool) -> None:
        edits: list[EditCall] = []
        for invocation in response.invocations:
            call, tool = self._call(invocation), self.adapter.tool(invocation.tool)
            if tool.modifies and not invocation.tool.startswith("mcp_"):  # a server's edits bypass the editor
                edits.append(EditCall(invocation, call, tools.asked_touches(self.adapter, call)))
            elif result := tools.result_of(invocation, bool(tool.command), has_ended):
                self.finish(call, result)
        makers, without_call = tools.Makers(edits), []
        for change in response.changes:
            if maker := makers.of(change):
                maker.changes.append(change)
            else:  # in edit mode the model calls no tool
                invocation = Invocation(change.place, "edit_files", arguments={"filePath": change.path})
                without_call.append(EditCall(invocation, self._call(invocation), changes=[change]))
        for edit in edits + without_call:
            if result := tools.edit_result(edit, has_ended):
                self.finish(edit.call, result)

    def _call(self, invocation: Invocation) -> Call:
        tool, arguments, cwd = invocation.tool, tools.arguments_of(invocation), self._cwd
        if command := self.adapter.tool_command(tool, arguments):
            cwd = path_of(invocation.data.get("cwd")) or self._shell_cwd
            self._shell_cwd = None if tools.changes_folder(command) else cwd
        caller = as_text(invocation.shown.get("subAgentInvocationId"))
        session = self._subagent_of(plain_id(caller)) if caller else self._session
        if invocation.data.get("kind") == "subagent":
            self._subagent(invocation)
        key, seq = f"{self._request}/{invocation.place}", self._first_seq + 2 * invocation.place
        at = invocation.at or self._at
        return self.call(
            session, invocation.id, at, tool, arguments, cwd, key=key, shared=True, seq=seq, wait=False
        )

    def _subagent(self, invocation: Invocation) -> None:
        session, data = self._subagent_of(invocation.id), invocation.data
        self.facts(session, self._at, title=as_text(data.get("description")))
        self._say(session, invocation.place, "prompt", as_text(data.get("prompt")) or "")

    def _subagent_of(self, call_id: str) -> str:
        """A subagent's calls are among its parent's parts, marked with the id of the call that began it."""
        session, is_copy = f"{self._session}/{call_id}", self._is_fork or None
        self.facts(
            session,
            self._at,
            parent=self._session,
            parent_call_id=call_id,
            cwd=self._cwd,
            may_be_copy=is_copy,
        )
        return session

    def _usage(self, request: dict[str, Any], result: dict[str, Any]) -> None:
        """Only recent releases total a turn's requests. Others have the input of its last one."""
        metadata = as_dict(result.get("metadata"))
        chosen = (as_text(request.get("modelId")) or "").split("/")
        vendor = chosen[0] if len(chosen) > 1 else None
        model = as_text(metadata.get("resolvedModel")) or chosen[-1]
        self.facts(self._session, self._at, model=model or None)
        used = (
            metadata
            | as_dict(result.get("usage"))
            | {k: v for k, v in request.items() if k.endswith("Tokens")}
        )
        last = {
            "inputTokens": used.get("promptTokens"),
            "outputTokens": used.get("completionTokens", used.get("outputTokens")),
        }
        for n, total in enumerate(as_list(request.get("modelTotals")) or [last]):
            given, cached = self.counts(total.get("inputTokens"), total.get("cachedTokens"))
            fresh = given - cached if given >= cached else given
            tokens = Tokens(fresh, total.get("outputTokens"), cached, provider=vendor)
            name = as_text(total.get("model")) or model or None
            self.usage(self._session, f"{self._request}/usage/{n}", self._at, name, tokens, shared=True)
