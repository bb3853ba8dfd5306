antigravity:
  display_name: Antigravity
  folders:
    - ~/.gemini/antigravity-cli/brain
    - ~/.gemini/antigravity-cli/conversations
    - ~/.gemini/antigravity/brain
    - ~/.gemini/antigravity/conversations
    - ~/.gemini/antigravity-ide/brain
    - ~/.gemini/antigravity-ide/conversations
  system_tags: [ADDITIONAL_METADATA, USER_SETTINGS_CHANGE, EPHEMERAL_MESSAGE, SYSTEM_MESSAGE]
  mcp_prefixes: [mcp_, call_mcp_]
  tools:
    write_to_file: {kind: edit, modifies: true, path: TargetFile, content: CodeContent}
    "*replace_file_content":
      {kind: edit, modifies: true, op: modify, loose: true, path: TargetFile, old: TargetContent, new: ReplacementContent}
    run_command: {kind: shell, command: CommandLine, workdir: Cwd}
    command_status: {kind: shell}
    send_command_input: {kind: shell}
    manage_task: {kind: shell}
    view_*: {kind: read, path: [AbsolutePath, File]}
    list_dir: {kind: read, path: DirectoryPath}
    grep_search: {kind: search, summary: Query}
    find_by_name: {kind: search, summary: Pattern}
    search_web: {kind: web, summary: query}
    read_url_content: {kind: web, summary: Url}
    ask_question: {kind: question, renderer: question, summary: questions}
    "*_subagent": {kind: task, renderer: task, summary: [Subagents, Task]}
    send_message: {kind: task}
  command: agy
  detection_command: agy
  run_args: [--dangerously-skip-permissions]
  inline_prompt_flag: --print
  prompt_format: "{command} {run_args} --add-dir . {inline_prompt_flag} {prompt}"  # else it works in a scratch folder
  interactive_format: "{command} {run_args} -i {prompt}"
  resume_format: "{command} {run_args} --conversation {session_id}"
  not_resumable: ["*/antigravity/brain/*", "*/antigravity-ide/brain/*"]
  instructions_file: AGENTS.md
  skills_folder: .agents/skills
