"""The fields of a Claude Code record that matter. The decoder passes over all others."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

BOOKKEEPING = frozenset({
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "artifact-comment-monitor", "atis-latch", "attribution-snapshot", "bridge-session",
    "call-started", "content-replacement", "continued-in", "cost-state", "declined-call",
    "file-history-delta", "file-history-snapshot", "fork-context-ref", "frame-link", "last-prompt",
    "memory-mode", "mode", "observer-ref", "permission-mode", "pr-link", "progress", "queue-operation",
    "relocated", "repl-mode", "tag", "tools-used", "worktree-state",
})  # fmt: skip


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: Any = None


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Any = None


class Usage(Struct, gc=False):
    """Of a response, or of one of the `iterations` that the server made for it."""

    type: Any = None
    model: Any = None
    input_tokens: Any = None
    output_tokens: Any = None
    cache_read_input_tokens: Any = None
    cache_creation_input_tokens: Any = None
    cache_creation: CacheWrites | None = None
    service_tier: Any = None
    speed: Any = None
    iterations: "list[Usage] | None" = None


class Body(Struct, gc=False):
    id: str | None = None
    role: str | None = None
    model: str | None = None
    content: str | list[Block | str] | None = None
    usage: Usage | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str | None = None
    prompt: Any = None
    command_mode: Any = None
    origin: Any = None
    is_meta: Any = None


class Details(Struct, rename="camel", gc=False):
    """The useful part of `toolUseResult`."""

    type: Any = None
    structured_patch: Any = None
    user_modified: Any = None
    old_source: Any = msgspec.field(default=None, name="old_source")
    original_file: Any = None
    """The whole file before an edit, unless it was large."""
    original_file_contents: Any = None
    old_string: Any = None
    content: Any = None
    notebook_before: Any = msgspec.field(default=None, name="original_file")
    notebook_after: Any = msgspec.field(default=None, name="updated_file")
    bash_edit_diff: Any = None
    task_id: Any = None
    interrupted: Any = None
    background_task_id: Any = None
    return_code_interpretation: Any = None
    agent_id: Any = None
    is_async: Any = None


class Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    timestamp: Any = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: Any = None
    cwd: str | None = None
    git_branch: str | None = None
    version: Any = None
    message: Body | str | None = None
    attachment: Attachment | None = None
    content: Any = None
    origin: Any = None
    prompt_source: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    tool_use_result: Details | list[Raw] | str | float | bool | None = None
    """It is a string on errors, a list from MCP servers, and absent in some subagents' files."""
    tool_result_write_kind: Any = None
    tool_denial_kind: Any = None
    permission_decision: Any = None
    forked_from: Any = None
    request_session_id: Any = None
    session_kind: Any = None
    custom_title: Any = None
    ai_title: Any = None
    summary: Any = None


decode_record = msgspec.json.Decoder(Record).decode
