"""Build small transcripts in the shapes that Claude Code and Codex write."""

import difflib
import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)


class Transcript:
    """Each record is a second after the last. `save` appends what was added since the last `save`."""

    def __init__(self, home, name, session, cwd, start):
        self.home, self.path, self.session, self.cwd = home, home.path / name, session, str(cwd)
        self.clock = start
        self.records = []
        self._saved = 0

    def tick(self):
        self.clock += timedelta(seconds=1)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def save(self):
        self.home.append(self.path, self.records[self._saved :])
        self._saved = len(self.records)
        return self


class Claude(Transcript):
    def __init__(self, home, session="claude-1", cwd="/work/shop", start=START, agent_id=None):
        name = f"{session}/subagents/agent-{agent_id}" if agent_id else session
        super().__init__(home, f".claude/projects/-work-shop/{name}.jsonl", session, cwd, start)
        self.agent_id = agent_id
        self.last_call = None

    def record(self, kind, **fields):
        common = {
            "type": kind,
            "uuid": f"{self.agent_id or self.session}-{len(self.records)}",
            "timestamp": self.tick(),
            "sessionId": self.session,
            "cwd": self.cwd,
            "gitBranch": "main",
            "version": "2.1.0",
            "isSidechain": bool(self.agent_id),
        }
        self.records.append(common | ({"agentId": self.agent_id} if self.agent_id else {}) | fields)
        return self

    def prompt(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def block(self, block, message_id=None, output_tokens=7, **fields):
        message = {
            "id": message_id or f"msg_{self.agent_id or self.session}_{len(self.records)}",
            "role": "assistant",
            "model": "claude-test",
            "content": [block],
            "usage": {
                "input_tokens": 3,
                "output_tokens": output_tokens,
                "cache_read_input_tokens": 100,
                "cache_creation_input_tokens": 20,
            },
        }
        return self.record("assistant", message=message, **fields)

    def reply(self, text, **fields):
        return self.block({"type": "text", "text": text}, **fields)

    def call(self, tool, **arguments):
        self.last_call = f"toolu_{self.agent_id or self.session}_{len(self.records)}"
        return self.block({"type": "tool_use", "id": self.last_call, "name": tool, "input": arguments})

    def result(self, text="ok", details=None, error=False, call=None, **fields):
        block = {"type": "tool_result", "tool_use_id": call or self.last_call, "content": text}
        fields |= {"toolUseResult": details} if details else {}
        return self.prompt([block | ({"is_error": True} if error else {})], **fields)

    def full(self, path):
        return str(path) if str(path).startswith("/") else f"{self.cwd}/{path}"

    def write(self, path, content="x = 1\n", before=None):
        """Create a file, or overwrite one that held `before`."""
        self.call("Write", file_path=self.full(path), content=content)
        if before is None:
            return self.result("File created successfully", {"type": "create", "structuredPatch": []})
        return self.result(
            "updated", {"type": "update", "structuredPatch": structured_patch(before, content)}
        )

    def edit(self, path, old="x = 1", new="x = 2", before=None):
        """Replace a string. With the file's text `before`, the result has hunks with line numbers."""
        self.call("Edit", file_path=self.full(path), old_string=old, new_string=new)
        details = before and {"structuredPatch": structured_patch(before, before.replace(old, new, 1))}
        return self.result("The file has been updated successfully.", details)

    def bash(self, command, output="", exit_code=0):
        self.call("Bash", command=command)
        if exit_code:
            return self.result(f"Exit code {exit_code}\n{output}", error=True)
        return self.result(output, {"stdout": output, "interrupted": False})


def structured_patch(before, after):
    hunks = []
    for line in list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]:
        if line.startswith("@@"):
            old, new = ([*map(int, side[1:].split(",")), 1] for side in line.split()[1:3])
            hunks.append(
                {"oldStart": old[0], "oldLines": old[1], "newStart": new[0], "newLines": new[1], "lines": []}
            )
        else:
            hunks[-1]["lines"].append(line)
    return hunks


class Codex(Transcript):
    """The legacy layout, unless `history_mode="paginated"` is among the fields of its first line."""

    def __init__(self, home, session="codex-1", cwd="/work/shop", start=START, **meta):
        name = f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{session}.jsonl"
        super().__init__(home, name, session, cwd, start)
        self.last_call = None
        self.record(
            "session_meta", id=session, cwd=self.cwd, cli_version="0.128.0", git={"branch": "main"}, **meta
        )
        self.record("turn_context", cwd=self.cwd, model="gpt-test")

    def record(self, envelope, /, **payload):
        self.records.append({"timestamp": self.tick(), "type": envelope, "payload": payload})
        return self

    def event(self, name, /, **fields):
        return self.record("event_msg", type=name, **fields)

    def item(self, name, /, **fields):
        return self.record("response_item", type=name, **fields)

    def prompt(self, text):
        self.item("message", role="user", content=[{"type": "input_text", "text": text}])
        return self.event("user_message", message=text)

    def reply(self, text):
        self.event("agent_message", message=text)
        return self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])

    def call(self, tool, arguments):
        self.last_call = f"call_{self.session}_{len(self.records)}"
        if isinstance(arguments, str):
            return self.item("custom_tool_call", call_id=self.last_call, name=tool, input=arguments)
        return self.item("function_call", call_id=self.last_call, name=tool, arguments=json.dumps(arguments))

    def output(self, output, call=None):
        return self.item("function_call_output", call_id=call or self.last_call, output=output)

    def patch(self, body):
        self.call("apply_patch", f"*** Begin Patch\n{body}\n*** End Patch")
        return self.output(
            "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\n"
        )

    def write(self, path, content="x = 1\n"):
        return self.patch("\n+".join([f"*** Add File: {path}", *content.splitlines()]))

    def edit(self, path, old="x = 1", new="x = 2"):
        lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
        return self.patch("\n".join([f"*** Update File: {path}", "@@", *lines]))

    def bash(self, command, output="", exit_code=0):
        self.call("exec_command", {"cmd": command})
        return self.output(f"Chunk ID: a1\nProcess exited with code {exit_code}\nOutput:\n{output}")
