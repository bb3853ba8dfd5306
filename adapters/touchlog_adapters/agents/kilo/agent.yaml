kilo:
  display_name: Kilo
  format: opencode
  files:
    - ${XDG_DATA_HOME:-~/.local/share}/kilo/kilo*.db
    - ${XDG_DATA_HOME:-~/.local/share}/kilo/${KILO_DB}
    - ${KILO_DB}
  system_tags: [environment_details]
  tools:
    background_process: {kind: shell, command: command, workdir: workdir}
    kilo_local_recall: {kind: search, summary: query}
    board_*: {kind: task}
  command: kilo
  detection_command: kilo
  run_args: [--auto]
  inline_prompt_flag: run
  prompt_format: "{command} {inline_prompt_flag} {run_args} -- {prompt}"
  stdin_format: "{command} {inline_prompt_flag} {run_args}"  # `run` may not read a file outside the project
  interactive_format: "{command} {run_args} --prompt={prompt}"
  resume_format: "{command} {run_args} --session {session_id}"
  instructions_file: AGENTS.md
  skills_folder: .kilo/skills
  mcp_config_path: ${XDG_CONFIG_HOME:-~/.config}/kilo/kilo.json
  mcp_config_format: global
  hook:
    file: ${XDG_CONFIG_HOME:-~/.config}/kilo/plugins/touchlog.js
    plugin: opencode/guard.js
