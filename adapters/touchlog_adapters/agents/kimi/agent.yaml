kimi:
  display_name: Kimi Code
  folders: ["${KIMI_CODE_HOME:-~/.kimi-code}/sessions"]
  system_tags:
    - system
    - git-context
    - skill-loaded
    - kimi-skill-loaded
    - regex: 'User activated the skill "[^"\n]*"\. Follow the loaded skill instructions\.'
  injected_messages:
    - regex: '(?:<system>(?>.*?</system>)\s*)?<imported_conversation>'  # another agent's, which has its own record
  mcp_prefixes: [mcp__]
  tools:
    Write: {kind: edit, modifies: true, path: path, content: content}
    Edit: {kind: edit, modifies: true, path: path, old: old_string, new: new_string, everywhere: replace_all}
    Bash: {kind: shell, command: command, workdir: cwd}
    Task*: {kind: shell}
    WaitFor: {kind: shell}
    Read*: {kind: read, path: path}
    Glob: {kind: search, summary: pattern}
    Grep: {kind: search, summary: pattern}
    FetchURL: {kind: web, summary: url}
    WebSearch: {kind: web, summary: query}
    TodoList: {kind: todo, renderer: todo, summary: todos}
    AskUserQuestion: {kind: question, renderer: question, summary: questions}
    Agent*: {kind: task, renderer: task, summary: description}
    "*PlanMode": {kind: thinking}
  command: kimi
  detection_command: kimi
  run_args: [--auto]
  inline_prompt_flag: --prompt
  prompt_format: "{command} {inline_prompt_flag}={prompt}"  # it never asks, and refuses --auto
  prompt_modes: [once]
  resume_format: "{command} {run_args} --session {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .kimi-code/skills
  mcp_config_path: .kimi-code/mcp.json
  mcp_config_format: project
