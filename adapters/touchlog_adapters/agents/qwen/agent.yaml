qwen:
  display_name: Qwen Code
  folders: ["${QWEN_RUNTIME_DIR:-${QWEN_HOME:-~/.qwen}}/projects"]
  roles: {user: user, assistant: assistant}
  system_tags:
    - task-notification
    - qwen:user-prompt-submit-context
    - regex: '--- Content from referenced files ---.*?(?:--- End of content ---|\Z)'
  mcp_prefixes: [mcp__]
  tools:
    write_file: {kind: edit, modifies: true, path: file_path, content: content}
    edit: &qwen-edit
      kind: edit
      modifies: true
      path: file_path
      old: old_string
      new: new_string
      everywhere: [replace_all, expected_replacements]
      loose: true
    replace: *qwen-edit
    notebook_edit: {kind: edit, modifies: true, path: notebook_path}
    run_shell_command: &qwen-shell {kind: shell, command: command, workdir: directory}
    monitor: *qwen-shell
    read_file: {kind: read, path: [file_path, absolute_path]}
    read_many_files: {kind: read, summary: paths}
    list_directory: {kind: read, path: path}
    glob: {kind: search, summary: pattern}
    grep_search: {kind: search, summary: pattern}
    lsp: {kind: search}
    tool_search: {kind: search, summary: query}
    web_*: {kind: web, summary: [url, query]}
    read_mcp_resource: {kind: mcp}
    todo_write: {kind: todo, renderer: todo, summary: todos}
    task_create: {kind: todo, renderer: todo, summary: subject}
    task_update: {kind: todo, renderer: todo, summary: [subject, status]}
    task_list: {kind: todo}
    ask_user_question: {kind: question, renderer: question, summary: questions}
    agent: &qwen-task {kind: task, renderer: task, summary: description}
    task: *qwen-task
    create_sub_session: {kind: task, renderer: task}
    send_message: {kind: task}
    task_stop: {kind: task}
    team_*: {kind: task}
    "*_plan_mode": {kind: thinking}
  command: qwen
  detection_command: qwen
  run_args: [--yolo]
  inline_prompt_flag: --prompt
  prompt_format: "{command} {run_args} --include-directories={prompt_folder} {inline_prompt_flag}={prompt}"
  interactive_format: "{command} {run_args} --include-directories={prompt_folder} --prompt-interactive={prompt}"
  resume_format: "{command} {run_args} --resume {session_id}"
  instructions_file: QWEN.md
  skills_folder: .qwen/skills
  mcp_config_path: .qwen/settings.json
  mcp_config_format: project
  hook:
    file: ${QWEN_HOME:-~/.qwen}/settings.json
    settings:
      hooks:
        PreToolUse:
          - matcher: write_file|edit|replace|notebook_edit|run_shell_command|monitor|mcp__.*(filesystem|serena).*
            hooks: [{type: command, command: $command, timeout: 10000}]  # milliseconds, which old and new releases both take
    switched_off_by: {disableAllHooks: true}
    denial:
      hookSpecificOutput: {hookEventName: PreToolUse, permissionDecision: deny, permissionDecisionReason: $reason}
