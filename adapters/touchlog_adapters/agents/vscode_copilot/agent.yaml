vscode-copilot:
  display_name: VS Code Copilot
  git_ai_tool: github-copilot
  folders: ["{editor}/workspaceStorage", "{editor}/globalStorage/emptyWindowChatSessions"]
  injected_messages:
    - regex: '\[Terminal [\w-]+ notification'
  mcp_prefixes: [mcp_]
  tools:
    # Each tool has a name for the model and one for the editor. The edit tools match loosely.
    create_file: &vscode-create {kind: edit, modifies: true, loose: true, op: create, path: filePath, content: content}
    copilot_createFile: *vscode-create
    "*replace_string_in_file": &vscode-edit
      {kind: edit, modifies: true, loose: true, op: modify, path: filePath, old: oldString, new: newString}
    copilot_*eplaceString: *vscode-edit
    insert_edit_into_file: *vscode-edit
    copilot_insertEdit: *vscode-edit
    edit_notebook_file: *vscode-edit
    copilot_editNotebook: *vscode-edit
    edit_files: *vscode-edit
    apply_patch: &vscode-patch {kind: edit, modifies: true, loose: true, patch: input}
    copilot_applyPatch: *vscode-patch
    run_in_terminal: &vscode-shell {kind: shell, command: command}
    copilot_runInTerminal: *vscode-shell
    "*terminal_*": {kind: shell}
    read_file: {kind: read, path: filePath}
    list_dir: {kind: read, path: path}
    copilot_readFile: {kind: read}
    copilot_listDirectory: {kind: read}
    file_search: &vscode-search {kind: search, summary: query}
    grep_search: *vscode-search
    semantic_search: *vscode-search
    copilot_find*: *vscode-search
    copilot_search*: *vscode-search
    fetch_webpage: {kind: web, summary: urls}
    copilot_fetchWebPage: {kind: web}
    manage_todo_list: {kind: todo, renderer: todo, summary: todoList}
    "*_ask[Qq]uestions": {kind: question, renderer: question, summary: questions}
    "*[Ss]ubagent": {kind: task, renderer: task, summary: description}
  command: code chat
  detection_command: code
  prompt_modes: [interactive]
  interactive_format: "{command} -- {prompt}"
  instructions_file: .github/copilot-instructions.md
  skills_folder: .github/skills
  mcp_config_path: .vscode/mcp.json
  mcp_config_format: project
