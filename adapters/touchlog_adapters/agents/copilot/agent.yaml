copilot:
  display_name: Copilot CLI
  git_ai_tool: github-copilot-cli
  folders: ["${COPILOT_HOME:-~/.copilot}/session-state"]
  roles: {user: user, assistant: assistant}
  system_tags: [current_datetime, skill-context, working_directory_changed, sql_tables, system_notification]
  mcp_prefixes: [mcp_, github-mcp-server-]
  tools:
    create: {kind: edit, modifies: true, op: create, path: path, content: file_text}
    edit: &copilot-edit {kind: edit, modifies: true, path: path, old: old_str, new: new_str}
    str_replace: *copilot-edit
    apply_patch: {kind: edit, modifies: true, patch: [input, patch]}
    bash: {kind: shell, command: command}
    "*_bash": {kind: shell}
    powershell: {kind: shell, command: command}
    "*_powershell": {kind: shell}
    view: {kind: read, path: path}
    grep: &copilot-search {kind: search, summary: pattern}
    rg: *copilot-search
    glob: *copilot-search
    web_*: {kind: web, summary: [url, query]}
    update_todo: {kind: todo, renderer: todo, summary: todos}
    ask_user: {kind: question, renderer: question, summary: [question, message]}
    task: {kind: task, renderer: task, summary: description}
    "*_agent*": {kind: task}
    report_intent: {kind: thinking, summary: intent}
  command: copilot
  detection_command: copilot
  preference: 1
  run_args: [--allow-all-tools]
  inline_prompt_flag: --prompt
  prompt_format: "{command} {run_args} --add-dir={prompt_folder} {inline_prompt_flag}={prompt}"
  interactive_format: "{command} {run_args} --add-dir={prompt_folder} --interactive={prompt}"
  resume_format: "{command} {run_args} --resume={session_id}"
  instructions_file: AGENTS.md
  skills_folder: .github/skills
  mcp_config_path: ${COPILOT_HOME:-~/.copilot}/mcp-config.json
  mcp_config_format: global
  hook:
    file: ${COPILOT_HOME:-~/.copilot}/hooks/touchlog.json
    settings:
      version: 1
      hooks:
        preToolUse:
          - type: command
            matcher: edit|create|str_replace|apply_patch|bash|powershell|.*(filesystem|serena).*
            bash: $command
            timeoutSec: 10
    denial: {permissionDecision: deny, permissionDecisionReason: $reason}
    session_keys: sessionId
    tool_keys: toolName
    input_keys: toolArgs
