cline:
  display_name: Cline
  folders:
    - ${CLINE_SESSION_DATA_DIR:-${CLINE_DATA_DIR:-${CLINE_DIR:-~/.cline}/data}/sessions}
    - ${CLINE_DATA_DIR:-${CLINE_DIR:-~/.cline}/data}/tasks
    - "{editor}/globalStorage/saoudrizwan.claude-dev/tasks"
  system_tags:
    - mode_notice
    - environment_details
    - hook_context
    - file_content
    - folder_content
  injected_messages:
    - regex: '\[(?:SYSTEM|MAILBOX|TASK RESUMPTION)\]'
    - regex: 'System-delivered teammate async run updates:'
    - regex: 'The user approved switching to act mode\. Continue with the approved plan now\.'
  tools:
    editor: {kind: edit, modifies: true, path: path, old: old_text, new: new_text}
    apply_patch: {kind: edit, modifies: true, patch: input}
    run_commands: {kind: shell, command: [command, cmd, input]}
    read_files: {kind: read, summary: [files, file_paths, paths]}
    search_codebase: {kind: search, summary: queries}
    fetch_web_content: {kind: web, summary: requests}
    web_search: {kind: web, summary: query}
    ask_question: {kind: question, renderer: question, summary: question}
    spawn_agent: &cline-task {kind: task, renderer: task, summary: task}
    team_run_task: *cline-task
    team_*: {kind: task}
    submit_and_exit: {kind: other, summary: summary}
    switch_to_act_mode: {kind: thinking}
    "*__*": {kind: mcp}
    # The earlier generation.
    write_to_file: &cline-write {kind: edit, modifies: true, path: [path, absolutePath], content: content}
    new_rule: *cline-write
    replace_in_file: {kind: edit, modifies: true, path: [path, absolutePath]}
    execute_command: {kind: shell, command: command}
    read_file: {kind: read, path: path}
    list_*: {kind: read, path: path}
    search_files: {kind: search, summary: regex}
    web_fetch: {kind: web, summary: url}
    browser_action: {kind: web}
    "*_mcp_*": {kind: mcp, summary: [tool_name, uri]}
    task_progress: {kind: todo, renderer: todo}
    ask_followup_question: {kind: question, renderer: question, summary: question}
    use_subagents: {kind: task}
  command: cline
  detection_command: cline
  run_args: [--auto-approve, "true"]
  prompt_format: "{command} --act --auto-approve false {run_args} -- {prompt}"
  interactive_format: "{command} --tui {run_args} -- {prompt}"
  resume_format: "{command} {run_args} --id {session_id}"
  not_resumable: ["*/saoudrizwan.claude-dev/tasks/*"]
  instructions_file: AGENTS.md
  skills_folder: .cline/skills
  mcp_config_path: ${CLINE_DATA_DIR:-${CLINE_DIR:-~/.cline}/data}/settings/cline_mcp_settings.json
  mcp_config_format: global
