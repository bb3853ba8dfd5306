"""The fields of a Codex record that matter. The decoder passes over all others."""

from typing import Any

import msgspec
from msgspec import Struct

# Records that say nothing new: settings, and second copies of what other records hold.
IGNORED = frozenset({
    "additional_tools", "inter_agent_communication_metadata", "world_state", "thread_settings_applied",
    "ghost_snapshot", "state",
})  # fmt: skip
IGNORED_ITEMS = frozenset({
    "compaction", "compaction_summary", "context_compaction", "ghost_snapshot",
    "additional_tools", "image_generation_call", "other",
})  # fmt: skip
IGNORED_EVENTS = frozenset({
    "agent_reasoning", "agent_reasoning_raw_content", "agent_reasoning_section_break", "context_compacted",
    "task_complete", "turn_complete", "item_started", "undo_completed", "guardian_assessment",
    "web_search_end", "view_image_tool_call", "image_generation_end",
    "dynamic_tool_call_request", "dynamic_tool_call_response", "collab_agent_interaction_end",
    "collab_close_end", "collab_resume_end", "collab_waiting_end", "exec_command_begin", "patch_apply_begin",
    "Reasoning", "ContextCompaction", "CollabAgentToolCall", "DynamicToolCall", "WebSearch",
    "ImageView", "ImageGeneration", "HookPrompt", "Sleep",
})  # fmt: skip


class Payload(Struct, gc=False):
    """One shape for every payload, and for the item inside `item_completed`."""

    type: str | None = None
    id: Any = None
    turn_id: Any = None
    # The session and the turn
    timestamp: Any = None
    cwd: Any = None
    git: Any = None
    model: Any = None
    model_provider: Any = None
    cli_version: Any = None
    source: Any = None
    history_mode: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    subagent_history_start_ordinal: Any = None
    agent_path: Any = None
    thread_name: Any = None
    history_base: Any = None
    thread_settings: Any = None
    service_tier: Any = None
    # Messages
    role: Any = None
    author: Any = None
    content: Any = None
    summary: Any = None
    message: Any = None
    text: Any = None
    images: Any = None
    local_images: Any = None
    goal: Any = None
    goal_turn: Any = msgspec.field(default=None, name="turnId")
    # Calls
    call_id: Any = None
    name: Any = None
    namespace: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    status: Any = None
    success: Any = None
    changes: Any = None
    command: Any = None
    exit_code: Any = None
    process_id: Any = None
    server: Any = None
    tool: Any = None
    invocation: Any = None
    result: Any = None
    aggregated_output: Any = None
    item: "Payload | None" = None
    started_at_ms: Any = None
    kind: Any = None
    agent_thread_id: Any = None
    new_thread_id: Any = None
    # Usage
    info: Any = None
    usage: Any = None
    response_id: Any = None


class Record(Struct, gc=False):
    type: str | None = None
    timestamp: Any = None
    ordinal: Any = None
    payload: Payload | None = None
    record_type: Any = None


_record = msgspec.json.Decoder(Record).decode
_payload = msgspec.json.Decoder(Payload).decode


def decode_record(line: bytes) -> Record:
    """Rollouts from before September 2025 have bare items; they are given an envelope here."""
    record = _record(line)
    if record.payload is not None:
        return record
    if record.record_type:
        return Record(str(record.record_type), payload=Payload())
    payload = _payload(line)
    is_header = record.type is None and payload.id
    return Record("session_meta" if is_header else "bare_item", record.timestamp, payload=payload)
