opencode:
  display_name: opencode
  folders: ["${XDG_DATA_HOME:-~/.local/share}/opencode/storage"]
  files:
    - ${XDG_DATA_HOME:-~/.local/share}/opencode/opencode*.db
    - ${XDG_DATA_HOME:-~/.local/share}/opencode/${OPENCODE_DB}
    - ${OPENCODE_DB}
  roles: {user: user, assistant: assistant}
  injected_messages:
    # Plug-ins wake the model with messages that carry a marker.
    - regex: '.*<!-- [A-Z_]*INTERNAL[A-Z_]* -->\s*\Z|\[SYSTEM DIRECTIVE: '
  mcp_prefixes: [mcp_]
  tools:
    write: {kind: edit, modifies: true, path: [filePath, path], content: content}
    edit: &opencode-edit
      {kind: edit, modifies: true, path: [filePath, path], old: oldString, new: newString, everywhere: replaceAll}
    multiedit: *opencode-edit
    apply_patch: &opencode-patch {kind: edit, modifies: true, patch: [patchText, input]}
    patch: *opencode-patch
    bash: &opencode-shell {kind: shell, command: command, workdir: workdir}
    shell: *opencode-shell
    read: {kind: read, path: [filePath, path]}
    list: {kind: read, path: path}
    glob: {kind: search, summary: pattern}
    grep: {kind: search, summary: pattern}
    codesearch: {kind: search, summary: query}
    web*: {kind: web, summary: [url, query]}
    todowrite: {kind: todo, renderer: todo, summary: todos}
    todoread: {kind: todo}
    question: {kind: question, renderer: question, summary: questions}
    task: &opencode-task {kind: task, renderer: task, summary: description}
    subagent: *opencode-task
  command: opencode
  detection_command: opencode
  preference: 2
  run_args: [--auto]
  inline_prompt_flag: run
  prompt_format: "{command} {inline_prompt_flag} {run_args} {prompt}"  # 2.x sends what follows `--` twice
  stdin_format: "{command} {inline_prompt_flag} {run_args}"  # `run` may not read a file outside the project
  interactive_format: "{command} {run_args} --prompt={prompt}"
  resume_format: "{command} {run_args} --session {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .opencode/skills
  mcp_config_path: ${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json
  mcp_config_format: global
  hook:
    file: ${XDG_CONFIG_HOME:-~/.config}/opencode/plugins/touchlog.js
    plugin: opencode/guard.js
