cursor:
  display_name: Cursor
  folders:
    - ~/.cursor/projects
    - ~/.cursor/chats
    - ~/.cursor/acp-sessions
    - ${CURSOR_CONFIG_DIR}/projects
    - ${CURSOR_CONFIG_DIR}/chats
    - ${XDG_CONFIG_HOME}/cursor/chats
  files:
    - ${XDG_CONFIG_HOME:-~/.config}/Cursor/User/globalStorage/state.vscdb
    - ~/Library/Application Support/Cursor/User/globalStorage/state.vscdb
  roles: {user: user, human: user, assistant: assistant, "1": user, "2": assistant}
  system_tags:
    - timestamp
    - image_files
    - attached_files
    - uploaded_documents
    - user_info
    - git_status
    - project_layout
    - agent_transcripts
    - agent_skills
    - open_and_recently_viewed_files
    - system_reminder
    - system_notification
    - regex: '\[REDACTED\]'
  injected_messages:
    # Cursor wakes the model with these.
    - regex: 'Briefly inform the user about the task result|Perform any necessary follow-up actions'
    - regex: 'The (?:beginning of the )?above subagent result|A subagent has completed|The background shell command'
    - regex: 'Your previous response was interrupted\. Continue from where you left off\.\s*\Z'
  mcp_prefixes: [mcp_, mcp-, CallMcpTool]
  tools:
    Write: &cursor-write
      {kind: edit, modifies: true, path: [path, file_path, relativeWorkspacePath], content: [contents, content]}
    write: *cursor-write
    StrReplace: &cursor-replace
      kind: edit
      modifies: true
      path: [path, file_path, target_file, relativeWorkspacePath]
      old: old_string
      new: new_string
    MultiStrReplace: *cursor-replace
    search_replace: *cursor-replace
    MultiEdit: *cursor-replace
    edit_file: &cursor-edit
      {kind: edit, modifies: true, op: write, path: [relativeWorkspacePath, target_file, path, file_path]}
    edit_file_v2: *cursor-edit
    reapply: {kind: edit, modifies: true, path: [relativeWorkspacePath, target_file]}
    EditNotebook: &cursor-notebook
      {kind: edit, modifies: true, path: [target_notebook, relativeWorkspacePath, path]}
    edit_notebook: *cursor-notebook
    Delete: &cursor-delete
      {kind: edit, modifies: true, op: delete, path: [path, relativeWorkspacePath, target_file, targetFile]}
    delete_file: *cursor-delete
    ApplyPatch: &cursor-patch
      {kind: edit, modifies: true, patch: [patch, patch_content, input], path: [file_path, relativeWorkspacePath]}
    apply_patch: *cursor-patch
    Shell: &cursor-shell {kind: shell, command: command, workdir: [working_directory, cwd]}
    run_terminal_c*: *cursor-shell
    Read*: &cursor-read {kind: read, path: [path, target_file, targetFile, relativeWorkspacePath]}
    read_*: *cursor-read
    LS: &cursor-list {kind: read, path: [path, target_directory, targetDirectory]}
    list_dir*: *cursor-list
    Grep: &cursor-search {kind: search, summary: [pattern, query, glob_pattern, globPattern]}
    rg: *cursor-search
    Glob: *cursor-search
    SemanticSearch: *cursor-search
    "*grep*": *cursor-search
    "*_search*": *cursor-search
    Web*: &cursor-web {kind: web, summary: [url, search_term, searchTerm, query]}
    web_search: *cursor-web
    web_fetch: *cursor-web
    TodoWrite: &cursor-todo {kind: todo, renderer: todo, summary: todos}
    todo_write: *cursor-todo
    AskQuestion: &cursor-ask {kind: question, renderer: question, summary: [title, questions]}
    ask_question: *cursor-ask
    Task: &cursor-task {kind: task, renderer: task, summary: description}
    Subagent: *cursor-task
    task_v2: *cursor-task
  command: cursor-agent
  detection_command: cursor-agent
  preference: 5
  run_args: [--force]
  inline_prompt_flag: -p
  prompt_format: "{command} {run_args} {inline_prompt_flag} -- {prompt}"
  interactive_format: "{command} {run_args} -- {prompt}"
  resume_format: "{command} {run_args} --resume {session_id}"
  not_resumable: ["*/state.vscdb"]  # the command line does not know the editor's chats
  instructions_file: AGENTS.md
  skills_folder: .cursor/skills
  mcp_config_path: .cursor/mcp.json
  mcp_config_format: project
  hook:
    file: ~/.cursor/hooks.json
    settings:
      version: 1
      hooks:
        preToolUse: [{command: $command, matcher: Write|Delete|Shell, timeout: 10}]
    denial: {permission: deny, agent_message: $reason, user_message: $reason}
    needs_json: true
    session_keys: [conversation_id, session_id]
    cwd_keys: [cwd, workspace_roots]
    event_tools:
      Write: {modifies: true, path: [file_path, path], content: [content, contents]}
      Delete: {modifies: true, op: delete, path: [file_path, path]}
