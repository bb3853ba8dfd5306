"""Stand-ins for two agents. They change real files, and write transcripts in the real agents' formats."""

import difflib
import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

_LENGTH = 45  # seconds, which is more than the story takes


class Clock:
    """The story's seconds last `pace` real ones. With a pace of 0 it is dated back, and takes no time."""

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._behind = timedelta(seconds=0 if pace else _LENGTH)

    def now(self) -> datetime:
        return datetime.now(UTC) - self._behind

    def wait(self, seconds: float) -> None:
        time.sleep(seconds * self._pace)
        self._behind -= timedelta(seconds=0 if self._pace else seconds)


class Actor:
    session: str
    """It is the same in every run, so that the manual can name it."""

    def __init__(self, project: Path, clock: Clock) -> None:
        self.project = project
        self.clock = clock
        self.transcript = Path()

    def append(self, record: dict[str, Any]) -> None:
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        timestamp = self.clock.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": timestamp} | record) + "\n")

    def replace_in_file(self, name: str, old: str, new: str) -> None:
        (self.project / name).write_text(self._texts(name, old, new)[1], encoding="utf-8")

    def hunks(self, name: str, old: str, new: str) -> list[str]:
        """Of the unified diff that the replacement will have."""
        before, after = self._texts(name, old, new)
        return list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]

    def _texts(self, name: str, old: str, new: str) -> tuple[str, str]:
        before = (self.project / name).read_text(encoding="utf-8")
        if old not in before:
            raise ValueError(f"the story edits text that {name} does not hold: {old!r}")
        return before, before.replace(old, new, 1)


class Claude(Actor):
    session = "5d0c7e1a-93b4-4f6e-8a21-c47e0b9d3f58"

    def __init__(self, home: Path, project: Path, clock: Clock) -> None:
        super().__init__(project, clock)
        folder = str(project).replace("/", "-")
        self.transcript = home / ".claude" / "projects" / folder / f"{self.session}.jsonl"

    def prompt(self, text: str) -> None:
        self._record("user", {"content": text})

    def reply(self, text: str) -> None:
        self._answer({"type": "text", "text": text})

    def plan(self, steps: list[str], done: int) -> None:
        todos = [{"content": step, "status": _status(n, done)} for n, step in enumerate(steps)]
        self._call("TodoWrite", {"todos": todos}, "The list is updated.")

    def ask(self, question: str, options: dict[str, str], answer: str) -> None:
        choices = [{"label": label, "description": text} for label, text in options.items()]
        self._call("AskUserQuestion", {"questions": [{"question": question, "options": choices}]}, answer)

    def read(self, name: str) -> None:
        path = self.project / name
        self._call("Read", {"file_path": str(path)}, path.read_text(encoding="utf-8"))

    def create(self, name: str, content: str) -> None:
        path = self.project / name
        arguments = {"file_path": str(path), "content": content}
        with self._calling("Write", arguments, "Created.", {"type": "create"}):
            path.write_text(content, encoding="utf-8")

    def edit(self, name: str, old: str, new: str) -> None:
        hunks: list[dict[str, Any]] = []
        for line in self.hunks(name, old, new):
            if line.startswith("@@"):
                was, now = ([*map(int, side[1:].split(",")), 1] for side in line.split()[1:3])
                sizes = {"oldStart": was[0], "oldLines": was[1], "newStart": now[0], "newLines": now[1]}
                hunks.append(sizes | {"lines": []})
            else:
                hunks[-1]["lines"].append(line)
        arguments = {"file_path": str(self.project / name), "old_string": old, "new_string": new}
        with self._calling("Edit", arguments, "Updated.", {"structuredPatch": hunks}):
            self.replace_in_file(name, old, new)

    def shell(self, command: str, output: str, exit_code: int = 0) -> None:
        output = f"Exit code {exit_code}\n{output}" if exit_code else output
        self._call("Bash", {"command": command}, output, is_error=bool(exit_code))

    def _call(self, tool: str, arguments: object, output: str, is_error: bool = False) -> None:
        with self._calling(tool, arguments, output, is_error=is_error):
            pass

    @contextmanager
    def _calling(
        self, tool: str, arguments: object, output: str, details: object = None, is_error: bool = False
    ) -> Iterator[None]:
        call = f"toolu_{uuid.uuid4().hex}"
        self._answer({"type": "tool_use", "id": call, "name": tool, "input": arguments})
        yield
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
        self._record("user", {"content": [result]}, toolUseResult=details)

    def _answer(self, block: dict[str, Any]) -> None:
        usage = {"input_tokens": 640, "output_tokens": len(str(block)), "cache_read_input_tokens": 14_200}
        message = {"id": f"msg_{uuid.uuid4().hex}", "model": "demo-model", "content": [block], "usage": usage}
        self._record("assistant", message)

    def _record(self, role: str, message: dict[str, Any], **more: object) -> None:
        ids = {"uuid": str(uuid.uuid4()), "sessionId": self.session}
        place = {"cwd": str(self.project), "gitBranch": "main"}
        self.append({"type": role, "message": {"role": role} | message} | ids | place | more)


class Codex(Actor):
    session = "019b4a62-7c1e-7d30-b5f8-2e6a91c0d47b"

    def __init__(self, home: Path, project: Path, clock: Clock) -> None:
        super().__init__(project, clock)
        now = clock.now()
        name = f"{now:%Y/%m/%d}/rollout-{now:%Y-%m-%dT%H-%M-%S}-{self.session}.jsonl"
        self.transcript = home / ".codex" / "sessions" / name
        self._tokens = {"input_tokens": 0, "cached_input_tokens": 0, "output_tokens": 0, "total_tokens": 0}

    def prompt(self, text: str) -> None:
        if not self.transcript.exists():
            self._record("session_meta", id=self.session, cwd=str(self.project), git={"branch": "main"})
        self._record("turn_context", cwd=str(self.project), model="demo-model")
        self._message("user", "input_text", text)
        self._record("event_msg", type="user_message", message=text)

    def reply(self, text: str) -> None:
        self._record("event_msg", type="agent_message", message=text)
        self._message("assistant", "output_text", text)

    def edit(self, name: str, old: str, new: str) -> None:
        lines = ["@@" if line.startswith("@@") else line for line in self.hunks(name, old, new)]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {name}", *lines, "*** End Patch"])
        output = "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\n"
        with self._call({"type": "custom_tool_call", "name": "apply_patch", "input": patch}, output):
            self.replace_in_file(name, old, new)

    def shell(self, command: str, output: str, exit_code: int = 0) -> None:
        with self.running(command, output, exit_code):
            pass

    @contextmanager
    def running(self, command: str, output: str = "", exit_code: int = 0) -> Iterator[None]:
        """The block does what the command would. The transcript holds only the command and its output."""
        call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
        with self._call(call, f"Chunk ID: 1\nProcess exited with code {exit_code}\nOutput:\n{output}"):
            self.clock.wait(0.5)
            yield
            self.clock.wait(0.5)

    @contextmanager
    def _call(self, call: dict[str, str], output: str) -> Iterator[None]:
        call_id = f"call_{uuid.uuid4().hex}"
        self._record("response_item", call_id=call_id, **call)
        yield
        self._record("response_item", type=f"{call['type']}_output", call_id=call_id, output=output)
        last = {"input_tokens": 9800, "cached_input_tokens": 9100, "output_tokens": len(str(call))}
        last["total_tokens"] = last["input_tokens"] + last["output_tokens"]
        self._tokens = {name: total + last[name] for name, total in self._tokens.items()}
        usage = {"total_token_usage": self._tokens, "last_token_usage": last}
        self._record("event_msg", type="token_count", info=usage)

    def _message(self, role: str, kind: str, text: str) -> None:
        self._record("response_item", type="message", role=role, content=[{"type": kind, "text": text}])

    def _record(self, envelope: str, **payload: object) -> None:
        self.append({"type": envelope, "payload": payload})


def _status(step: int, done: int) -> str:
    return "completed" if step < done else "in_progress" if step == done else "pending"
