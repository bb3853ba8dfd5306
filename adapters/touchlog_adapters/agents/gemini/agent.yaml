gemini:
  display_name: Gemini CLI
  folders: ["${GEMINI_CLI_HOME:-~}/.gemini/tmp"]
  roles: {user: user, gemini: assistant, model: assistant}
  system_tags:
    - session_context
    - state_snapshot
    - hook_context
    - regex: '--- Content from referenced files ---.*?(?:--- End of content ---|\Z)'
  mcp_prefixes: [mcp_]
  tools:
    write_file: {icon: edit, modifies: true, path: file_path, content: content}
    replace: {icon: edit, modifies: true, path: file_path, old: old_string, new: new_string}
    run_shell_command: {icon: terminal, command: command, workdir: [dir_path, directory]}
    "*_background_*": {icon: terminal}
    read_file: {icon: file, path: [file_path, absolute_path]}
    read_many_files: {icon: file, summary: [include, paths]}
    list_directory: {icon: file, path: [dir_path, path]}
    glob: {icon: search, summary: pattern}
    grep_search: {icon: search, summary: pattern}
    search_file_content: {icon: search, summary: pattern}
    web_fetch: {icon: web, summary: [url, prompt]}
    google_web_search: {icon: web, summary: query}
    write_todos: {icon: todo, renderer: todo, summary: todos}
    ask_user: {icon: question, renderer: question, summary: questions}
    invoke_agent: {icon: task, renderer: task, summary: prompt}
    delegate_to_agent: {icon: task, renderer: task}
    complete_task: {icon: task}
    update_topic: {icon: thinking}
    "*_plan_mode": {icon: thinking}
  command: gemini
  detection_command: gemini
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
