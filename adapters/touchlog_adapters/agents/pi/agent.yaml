pi:
  display_name: pi
  folders: ["${PI_CODING_AGENT_DIR:-~/.pi/agent}/sessions", "${PI_CODING_AGENT_SESSION_DIR}"]
  folder_setting: sessionDir
  settings_file: ${PI_CODING_AGENT_DIR:-~/.pi/agent}/settings.json
  project_settings_file: .pi/settings.json
  system_tags:
    - regex: '\A(?:<file name="[^"\n]*">(?>.*?</file>\n))+'  # the files that `pi @PATH` attaches
  mcp_prefixes: [mcp__]
  tools:
    write: {kind: edit, modifies: true, path: [path, file_path], content: content}
    edit: {kind: edit, modifies: true, path: [path, file_path], old: oldText, new: newText, loose: true}
    bash: {kind: shell, command: command}
    powershell: {kind: shell, command: command}
    codemode: {kind: other, summary: [code, input]}
    read: {kind: read, path: [path, file_path]}
    ls: {kind: read, path: path}
    find: {kind: search, summary: pattern}
    grep: {kind: search, summary: pattern}
    tool_search: {kind: search, summary: query}
    "*_mcp_resource*": {kind: mcp}
    subagent: {kind: task, renderer: task, summary: [task, tasks, chain]}  # from pi's example extension
  command: pi
  detection_command: pi
  inline_prompt_flag: --print
  prompt_format: "{command} {run_args} {inline_prompt_flag} -- {prompt}"
  stdin_format: "{command} {run_args} {inline_prompt_flag}"
  interactive_format: "{command} {run_args} -- {prompt}"
  resume_format: "{command} {run_args} --session {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .pi/skills
  mcp_config_path: .pi/mcp.json
  mcp_config_format: project
  hook:
    file: ${PI_CODING_AGENT_DIR:-~/.pi/agent}/extensions/touchlog.js
    plugin: pi/guard.js
