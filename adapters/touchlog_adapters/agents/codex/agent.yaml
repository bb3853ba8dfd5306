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
    - regex: '\A\s*# AGENTS\.md instructions for .*</INSTRUCTIONS>'
    - regex: '\A\s*# (?:Files mentioned by the user|Context from my IDE setup|Review findings|Diff comments|In app browser):.*?\n## My request for Codex:'
    - regex: '\A\s*<skill>\n<name>.*</skill>'
    - regex: '\AWarning: apply_patch was requested via .*'
  mcp_prefixes: [mcp__]
  tools:
    apply_patch: {icon: edit, modifies: true, patch: [input, patch]}
    exec_command: {icon: terminal, command: cmd, workdir: workdir}
    shell: &codex-shell {icon: terminal, command: command, workdir: [workdir, working_directory]}
    shell_command: *codex-shell
    local_shell: *codex-shell
    container.exec: *codex-shell
    exec: {icon: terminal}
    write_stdin: {icon: terminal, summary: chars}
    view_image: {icon: file, path: path}
    read_file: {icon: file, path: file_path}
    list_dir: {icon: file, path: dir_path}
    grep_files: {icon: search, summary: pattern}
    tool_search: {icon: search, summary: query}
    web_search: {icon: web, summary: [query, url]}
    update_plan: {icon: todo, renderer: todo, summary: plan}
    request_user_input: {icon: question, renderer: question, summary: questions}
    spawn_agent: {icon: task, renderer: task, summary: [task_name, message]}
    send_input: {icon: task, summary: message}
    "*_agent": {icon: task}
    "*_mcp_resource*": {icon: mcp}
  command: codex
  detection_command: codex
  run_args: [--dangerously-bypass-approvals-and-sandbox]
  inline_prompt_flag: exec
  prompt_format: "{command} {inline_prompt_flag} {run_args} -- {prompt}"
  interactive_format: "{command} {run_args} -- {prompt}"
  resume_format: "{command} resume {run_args} {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .agents/skills
  mcp_config_path: ${CODEX_HOME:-~/.codex}/config.toml
  mcp_config_format: global
