"""Write a session as Claude Code does."""

import re

from tests.bench.corpus.transcript import Transcript, hunk_lines


class Claude(Transcript):
    _last_uuid = None
    _response = None

    @property
    def name(self):
        return f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', self.cwd)}/{self.id}.jsonl"

    def prompt(self, text):
        self.messages += 1
        self._user(text)

    def think(self, text):
        signature = self.text.opaque(300 + len(text))
        self._block({"type": "thinking", "thinking": text, "signature": signature})

    def reply(self, text, final=False):
        self.messages += 1
        self._block({"type": "text", "text": text}, "end_turn" if final else "tool_use")

    def shell(self, command, output, failed=False):
        call = self._call("Bash", command=command, description=self.text.words(5))
        if failed:
            self._result(call, f"Exit code 1\n{output}", f"Error: Exit code 1\n{output}", failed)
        else:
            self._result(call, output, {"stdout": output, "stderr": "", "interrupted": False})

    def edit(self, path, old, new, failed=False, around=None):
        """`around` is the file's text before and after `old`; without it, some is made up."""
        path = f"{self.cwd}/{path}"
        call = self._call("Edit", file_path=path, old_string=old, new_string=new, replace_all=False)
        if failed:
            reason = "String to replace not found in file."
            self._result(call, f"<tool_use_error>{reason}</tool_use_error>", f"Error: {reason}", failed)
            return
        head, tail = around or [self.text.code(self.text.size(2200)) for _ in range(2)]
        above, below = head.splitlines(True)[-3:], tail.splitlines(True)[:3]
        start, context = head.count("\n") - len(above) + 1, len(above) + len(below)
        hunk = {
            "oldStart": start,
            "oldLines": context + old.count("\n"),
            "newStart": start,
            "newLines": context + new.count("\n"),
            "lines": hunk_lines(old, new, "".join(above), "".join(below)),
        }
        details = {"filePath": path, "oldString": old, "newString": new, "originalFile": head + old + tail}
        details |= {"structuredPatch": [hunk], "userModified": False, "replaceAll": False}
        self._result(call, f"The file {path} has been updated successfully.", details)
        self.touched("modify", path)

    def create(self, path, content):
        path = f"{self.cwd}/{path}"
        call = self._call("Write", file_path=path, content=content)
        details = {"type": "create", "filePath": path, "content": content, "structuredPatch": []}
        self._result(call, f"File created successfully at: {path}", details | {"originalFile": None})
        self.touched("create", path)

    def read(self, path, content):
        path, lines = f"{self.cwd}/{path}", content.splitlines()
        call = self._call("Read", file_path=path)
        file = {"filePath": path, "content": content, "numLines": len(lines), "startLine": 1}
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        self._result(call, numbered, {"type": "text", "file": file})

    def bookkeeping(self):
        """What is written between calls, and is no part of the conversation."""
        text, chance = self.text, self.random.random
        while chance() < 0.5:
            data = {"type": "bash_progress", "output": "", "fullOutput": text.output(text.size(380, 1.6))}
            self._record("progress", {"data": data, "toolUseID": self.new_id("bash")}, linked=False)
        if chance() < 0.2:
            attachment = {"type": "skill_listing", "content": text.prose(text.size(600, 1.4))}
            self._record("attachment", {"attachment": attachment})
        if chance() < 0.15:
            backups = {text.path(): {"backupFileName": text.fill("{h}{h}@v1")} for _ in range(8)}
            snapshot = {"trackedFileBackups": backups, "timestamp": self.tick()}
            self.add({"type": "file-history-snapshot", "messageId": self._last_uuid, "snapshot": snapshot})
        if chance() < 0.25:
            self.add({"type": "last-prompt", "lastPrompt": text.prose(120), "sessionId": self.id})
            self.add({"type": "permission-mode", "permissionMode": "default", "sessionId": self.id})

    def copy_history(self, source):
        for record in source.records():
            if "uuid" in record:
                origin = {"sessionId": source.id, "messageUuid": record["uuid"]}
                self.add(record | {"sessionId": self.id, "forkedFrom": origin})
        self._last_uuid = source._last_uuid

    def _record(self, kind, fields, linked=True):
        uuid = self.new_uuid()
        self.add(
            {"parentUuid": self._last_uuid, "isSidechain": False, "type": kind}
            | fields
            | {"uuid": uuid, "timestamp": self.tick(), "userType": "external", "entrypoint": "cli"}
            | {"cwd": self.cwd, "sessionId": self.id, "version": "2.1.100", "gitBranch": "main"}
        )
        if linked:
            self._last_uuid = uuid

    def _user(self, content, **fields):
        self._response = None
        self._record("user", {"message": {"role": "user", "content": content}} | fields)

    def _block(self, block, stop_reason="tool_use"):
        """Each block of a response is a line of its own, which repeats the response's ids and usage."""
        self._response = self._response or (self.new_id("msg"), self.new_id("req"), self._usage())
        message_id, request_id, usage = self._response
        message = {"model": "claude-sonnet-4-5", "id": message_id, "type": "message", "role": "assistant"}
        message |= {"content": [block], "stop_reason": stop_reason, "stop_sequence": None, "usage": usage}
        self._record("assistant", {"message": message, "requestId": request_id})

    def _usage(self):
        written = self.random.randrange(4000)
        return {
            "input_tokens": self.random.randrange(1, 9),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": self.random.randrange(150_000),
            "output_tokens": self.random.randrange(20, 900),
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": written, "ephemeral_5m_input_tokens": 0},
        }

    def _call(self, tool, **arguments):
        self.calls += 1
        call = self.new_id("toolu")
        self._block({"type": "tool_use", "id": call, "name": tool, "input": arguments})
        return call

    def _result(self, call, content, details, failed=False):
        block = {"tool_use_id": call, "type": "tool_result", "content": content, "is_error": failed}
        self._user([block], toolUseResult=details, sourceToolAssistantUUID=self._last_uuid)
