"""The fields of Copilot CLI's events that matter. The decoders pass over all others."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

BOOKKEEPING = frozenset({
    "assistant.turn_start", "external_tool.completed", "external_tool.requested",
    "hook.end", "hook.start", "model.call_failure", "model.message", "model.messages_snapshot",
    "model.model_call_failure", "model.model_call_started", "model.model_call_success", "model.response",
    "model.turn_ended", "model.turn_started", "session.auto_mode_resolved",
    "session.autopilot_objective_changed", "session.binary_asset", "session.canvas.recorded",
    "session.canvas.removed", "session.context_cleared", "session.compaction_start", "session.handoff",
    "session.mode_changed", "session.permissions_changed", "session.plan_changed",
    "session.remote_steerable_changed", "session.schedule_cancelled", "session.schedule_created",
    "session.schedule_rearmed", "session.session_limits_changed", "session.truncation",
    "session.usage_checkpoint", "session.warning", "session.workspace_file_changed",
    "skill.context_delivered", "skill.context_delivered_ref", "subagent.completed", "subagent.configured",
    "subagent.deselected", "subagent.failed", "subagent.selected", "system.message", "tool_search.activated",
})  # fmt: skip


class Event(Struct, rename="camel", gc=False):
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    agent_id: str | None = None
    ephemeral: Any = None
    data: Raw = Raw(b"{}")
    """Left undecoded, since most of a file's bytes are in events that are not needed."""


class Data(Struct, rename="camel", gc=False):
    """The `data` of every type of event that is read. One name can have several shapes."""

    # The session and its place
    session_id: Any = None
    copilot_version: Any = None
    start_time: Any = None
    context: Any = None
    cwd: Any = None
    git_root: Any = None
    branch: Any = None
    info_type: Any = None
    message: Any = None
    # Messages
    content: Any = None
    attachments: Any = None
    source: Any = None
    is_autopilot_continuation: Any = None
    trigger: Any = None
    reasoning_text: Any = None
    summary: Any = None
    summary_content: Any = None
    # Models and tokens
    model: Any = None
    selected_model: Any = None
    new_model: Any = None
    usage: Any = None
    output_tokens: Any = None
    compaction_tokens_used: Any = None
    model_metrics: Any = None
    # Calls
    tool_call_id: Any = None
    parent_tool_call_id: Any = None
    tool_name: Any = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    error: Any = None
    file_edits: Any = None
    shell_execution: Any = None
    permission_request: Any = None
    kind: Any = None
    agent_display_name: Any = None


decode_event = msgspec.json.Decoder(Event).decode
decode_data = msgspec.json.Decoder(Data).decode
