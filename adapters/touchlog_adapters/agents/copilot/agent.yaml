copilot:
  display_name: Copilot CLI
  folders: ["${COPILOT_HOME:-~/.copilot}/session-state"]
  roles: {user: user, assistant: assistant}
  system_tags: [current_datetime, skill-context, working_directory_changed, sql_tables, system_notification]
  mcp_prefixes: [mcp_, github-mcp-server-]
  tools:
    create: {icon: edit, modifies: true, op: create, path: path, content: file_text}
    edit: &copilot-edit {icon: edit, modifies: true, path: path, old: old_str, new: new_str}
    str_replace: *copilot-edit
    apply_patch: {icon: edit, modifies: true, patch: [input, patch]}
    bash: {icon: terminal, command: command}
    "*_bash": {icon: terminal}
    "*powershell": {icon: terminal, summary: command}
    view: {icon: file, path: path}
    grep: &copilot-search {icon: search, summary: pattern}
    rg: *copilot-search
    glob: *copilot-search
    web_*: {icon: web, summary: [url, query]}
    update_todo: {icon: todo, renderer: todo, summary: todos}
    ask_user: {icon: question, renderer: question, summary: [question, message]}
    task: {icon: task, renderer: task, summary: description}
    "*_agent*": {icon: task}
    report_intent: {icon: thinking, summary: intent}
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
