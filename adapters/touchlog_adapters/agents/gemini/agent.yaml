gemini:
  display_name: Gemini CLI
  folders:
    - ${GEMINI_CLI_HOME:-~}/.gemini/tmp
    - ${GEMINI_CLI_HOME:-~}/.cache/.gemini/tmp  # under the macOS sandbox
  roles: {user: user, gemini: assistant, model: assistant}
  system_tags:
    - session_context
    - state_snapshot
    - hook_context
    - regex: '--- Content from referenced files ---.*?(?:--- End of content ---|\Z)'
  injected_messages:
    - regex: '\[System: |System: (?:Please continue\.|Potential loop detected)|Background execution update:\n'
    - regex: "Here is (?:a summary of changes in )?the user's editor context"
    - regex: '- \*\*Workspace Directories:\*\*'
    - regex: '[^\n]{1,200} You have one final chance to complete the task'
  mcp_prefixes: [mcp_]
  tools:
    write_file: {kind: edit, modifies: true, path: file_path, content: content}
    replace: {kind: edit, modifies: true, loose: true, path: file_path, old: old_string, new: new_string}
    run_shell_command: {kind: shell, command: command, workdir: [dir_path, directory]}
    "*_background_*": {kind: shell}
    read_file: {kind: read, path: [file_path, absolute_path]}
    read_many_files: {kind: read, summary: [include, paths]}
    list_directory: {kind: read, path: [dir_path, path]}
    glob: {kind: search, summary: pattern}
    grep_search: {kind: search, summary: pattern}
    search_file_content: {kind: search, summary: pattern}
    web_fetch: {kind: web, summary: [url, prompt]}
    google_web_search: {kind: web, summary: query}
    write_todos: {kind: todo, renderer: todo, summary: todos}
    ask_user: {kind: question, renderer: question, summary: questions}
    invoke_agent: {kind: task, renderer: task, summary: prompt}
    delegate_to_agent: {kind: task, renderer: task}
    complete_task: {kind: task}
    update_topic: {kind: thinking}
    "*_plan_mode": {kind: thinking}
  command: gemini
  detection_command: gemini
  preference: 6
  run_args: [--yolo]
  inline_prompt_flag: --prompt
  prompt_format: "{command} {run_args} --include-directories={prompt_folder} {inline_prompt_flag}={prompt}"
  interactive_format: "{command} {run_args} --include-directories={prompt_folder} --prompt-interactive={prompt}"
  resume_format: "{command} {run_args} --resume {session_id}"
  instructions_file: GEMINI.md
  skills_folder: .gemini/skills
  mcp_config_path: .gemini/settings.json
  mcp_config_format: project
  command_folders: ["${GEMINI_CLI_HOME:-~}/.gemini", .gemini]
  ignore_files: [.geminiignore]
  hook:
    file: ${GEMINI_CLI_HOME:-~}/.gemini/settings.json
    settings:
      hooks:
        BeforeTool:
          - matcher: write_file|replace|run_shell_command|mcp_.*(filesystem|serena).*
            hooks: [{name: touchlog, type: command, command: $command, timeout: 10000}]  # milliseconds
    switched_off_by: {hooksConfig: {enabled: false}}
    denial: {decision: deny, reason: $reason}
