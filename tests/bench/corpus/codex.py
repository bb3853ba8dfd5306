"""Write a session as Codex does, in the layout that most published transcripts have."""

import json
from datetime import UTC, datetime

from tests.bench.corpus.transcript import Transcript, hunk_lines


class Codex(Transcript):
    def __init__(self, text, cwd, clock, pace=8.0):
        super().__init__(text, cwd, clock, pace)
        day_and_time = datetime.fromtimestamp(clock, UTC).strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S")
        self.name = f".codex/sessions/{day_and_time}-{self.id}.jsonl"
        self._turn = None
        self._tokens = dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens"), 0)

    def prompt(self, text):
        self.messages += 1
        if not self.size:
            self._begin()
            rules = f"<INSTRUCTIONS>\n{self.text.prose(self.text.size(5000))}\n</INSTRUCTIONS>"
            self._message("user", f"# AGENTS.md instructions for {self.cwd}\n\n{rules}")
        self._turn = self.new_uuid()
        self._event("task_started", turn_id=self._turn)
        context = {"turn_id": self._turn, "cwd": self.cwd, "model": "gpt-5.5", "approval_policy": "never"}
        self._record("turn_context", context | {"user_instructions": self.text.prose(self.text.size(1200))})
        self._message("user", text)
        self._event("user_message", message=text, images=[])

    def think(self, text):
        summary = [{"type": "summary_text", "text": text[:80]}]
        self._item("reasoning", summary=summary, encrypted_content=self.text.opaque(len(text)))

    def reply(self, text, final=False):
        self.messages += 1
        phase = "final_answer" if final else "commentary"
        self._event("agent_message", message=text, phase=phase)
        self._message("assistant", text, phase=phase)
        if final:
            self._event("task_complete", turn_id=self._turn, last_agent_message=text)

    def shell(self, command, output, failed=False):
        call = self._call("exec_command", cmd=command, workdir=self.cwd, yield_time_ms=1000)
        # Only some front ends write the event.
        if self.random.random() < 0.35:
            ended = {"call_id": call, "turn_id": self._turn, "command": ["/bin/bash", "-lc", command]}
            ended |= {"cwd": self.cwd, "aggregated_output": output[:10_000], "exit_code": int(failed)}
            self._event("exec_command_end", **ended, status="failed" if failed else "completed")
        head = self.text.fill("Chunk ID: {h}\nWall time: 0.{d} seconds\n")
        output = f"{head}Process exited with code {int(failed)}\nOutput:\n{output}"
        self._item("function_call_output", call_id=call, output=output)

    def edit(self, path, old, new, failed=False):
        self.edit_files({path: (old, new)}, failed)

    def edit_files(self, edits, failed=False):
        """One patch for several files, given as path -> (old, new)."""
        body, changes = [], {}
        for path, (old, new) in edits.items():
            lines = hunk_lines(old, new, self.text.code(len(old) // 2), self.text.code(len(old) // 2))
            body += [f"*** Update File: {path}", "@@", *lines]
            old_count, new_count = (sum(line[0] != other for line in lines) for other in "+-")
            diff = "\n".join([f"@@ -20,{old_count} +20,{new_count} @@", *lines, ""])
            changes[f"{self.cwd}/{path}"] = {"type": "update", "unified_diff": diff, "move_path": None}
        self._patch(body, changes, "modify", failed)

    def create(self, path, content):
        body = [f"*** Add File: {path}", *hunk_lines("", content)]
        self._patch(body, {f"{self.cwd}/{path}": {"type": "add", "content": content}}, "create")

    def read(self, path, content):
        """Codex reads files through the shell. Its other calls mostly wait for a command's output."""
        call = self._call("write_stdin", session_id=self.random.randrange(99_999), chars="")
        self._item("function_call_output", call_id=call, output=f"Wall time: 1 seconds\nOutput:\n{content}")

    def bookkeeping(self):
        last = {name: self.random.randrange(200, 900) for name in self._tokens}
        last["input_tokens"] += last["cached_input_tokens"]
        self._tokens = {name: total + last[name] for name, total in self._tokens.items()}
        total, last = (
            usage | {"total_tokens": usage["input_tokens"] + usage["output_tokens"]}
            for usage in (self._tokens, last)
        )
        info = {"total_token_usage": total, "last_token_usage": last, "model_context_window": 258_400}
        window = {"used_percent": 12.0, "window_minutes": 300, "resets_at": int(self.clock)}
        self._event("token_count", info=info, rate_limits={"primary": window, "secondary": window})

    def copy_history(self, source):
        self._begin(forked_from_id=source.id)
        for record in source.records():
            self._record(record["type"], record["payload"])
        self._tokens = source._tokens

    def _begin(self, **fields):
        meta = {"id": self.id, **fields, "timestamp": self.tick(), "cwd": self.cwd, "source": "cli"}
        meta |= {"originator": "codex_cli_rs", "cli_version": "0.128.0", "git": {"branch": "main"}}
        self._record("session_meta", meta | {"base_instructions": {"text": self.text.prose(15_000)}})

    def _record(self, kind, payload):
        self.add({"timestamp": self.tick(), "type": kind, "payload": payload})

    def _event(self, kind, /, **fields):
        self._record("event_msg", {"type": kind} | fields)

    def _item(self, kind, /, **fields):
        self._record("response_item", {"type": kind} | fields)

    def _message(self, role, text, **fields):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        self._item("message", role=role, content=[part], **fields)

    def _call(self, tool, **arguments):
        self.calls += 1
        call = self.new_id("call")
        self._item("function_call", name=tool, arguments=json.dumps(arguments), call_id=call)
        return call

    def _patch(self, body, changes, op, failed=False):
        self.calls += 1
        call, patch = self.new_id("call"), "\n".join(["*** Begin Patch", *body, "*** End Patch\n"])
        self._item("custom_tool_call", status="completed", call_id=call, name="apply_patch", input=patch)
        if failed:
            output = "apply_patch verification failed: Failed to find expected lines"
        else:
            listed = "".join(f"{'A' if op == 'create' else 'M'} {path}\n" for path in changes)
            stdout = f"Success. Updated the following files:\n{listed}"
            ended = {"call_id": call, "turn_id": self._turn, "stdout": stdout, "success": True}
            self._event("patch_apply_end", **ended, changes=changes, status="completed")
            output = json.dumps({"output": stdout, "metadata": {"exit_code": 0, "duration_seconds": 0.0}})
            for path in changes:
                self.touched(op, path)
        self._item("custom_tool_call_output", call_id=call, output=output)
