codex:
  display_name: Codex
  folders:
    - ${CODEX_HOME:-~/.codex}/sessions
    - ${CODEX_HOME:-~/.codex}/archived_sessions
  files: ["${CODEX_HOME:-~/.codex}/session_index.jsonl"]
  roles: {user: user, assistant: assistant}
  system_tags:
    - environment_context
    - user_instructions
    - user_shell_command
    - subagent_notification
    - recommended_plugins
    - turn_aborted
    - oai-mem-citation
    - codex_internal_context
    - hook_prompt
    - regex: '\A\s*# AGENTS\.md instructions for .*</INSTRUCTIONS>'
    # The apps put context under headings of many names, and then the request.
    # With no request after them, attached findings and comments are the request.
    - regex: '\A\s*(?:# [^\n]{1,80}:(?=\s).*?\n)?## My request(?: for Codex)?:(?=\s*\S)'
    - regex: '## My request(?<![^\n]## My request)(?: for Codex)?:\s*\Z'
    - regex: '\A\s*<skill>\n<name>.*</skill>'
    - regex: '\AWarning: apply_patch was requested via .*'
  injected_messages:
    - regex: '<heartbeat>\s*<automation_id>'
  mcp_prefixes: [mcp__]
  tools:
    apply_patch: {kind: edit, modifies: true, patch: [input, patch]}
    exec_command: {kind: shell, command: cmd, workdir: workdir}
    shell: &codex-shell {kind: shell, command: command, workdir: [workdir, working_directory]}
    shell_command: *codex-shell
    local_shell: *codex-shell
    container.exec: *codex-shell
    exec: {kind: shell}
    write_stdin: {kind: shell, summary: chars}
    view_image: {kind: read, path: path}
    read_file: {kind: read, path: file_path}
    list_dir: {kind: read, path: dir_path}
    grep_files: {kind: search, summary: pattern}
    tool_search: {kind: search, summary: query}
    web_search: {kind: web, summary: [query, url]}
    update_plan: {kind: todo, renderer: todo, summary: plan}
    request_user_input: {kind: question, renderer: question, summary: questions}
    spawn_agent: {kind: task, renderer: task, summary: [task_name, message]}
    send_input: {kind: task, summary: message}
    followup_task: {kind: task, summary: message}
    "*_agent": {kind: task}
    "*_mcp_resource*": {kind: mcp}
  command: codex
  detection_command: codex
  preference: 4
  run_args: [--dangerously-bypass-approvals-and-sandbox]
  inline_prompt_flag: exec
  prompt_format: "{command} {inline_prompt_flag} {run_args} -- {prompt}"
  interactive_format: "{command} {run_args} -- {prompt}"
  resume_format: "{command} resume {run_args} {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .agents/skills
  mcp_config_path: ${CODEX_HOME:-~/.codex}/config.toml
  mcp_config_format: global
  hook:
    file: ${CODEX_HOME:-~/.codex}/hooks.json
    settings:
      hooks:
        PreToolUse:
          - matcher: apply_patch|Bash|mcp__.*(filesystem|serena).*
            hooks: [{type: command, command: $command, timeout: 10}]
    denial:
      hookSpecificOutput: {hookEventName: PreToolUse, permissionDecision: deny, permissionDecisionReason: $reason}
    after_install: Codex skips a new hook until you trust it, so type /hooks in Codex.
    event_tools:
      apply_patch: {modifies: true, patch: command}
      Bash: {command: command}
    foreign_keys: [tool_target_is_remote]
