# Laid under every bundled agent's entry: what comes from the programs around an agent, and not from itself.
system_tags:
  # Editors and desktop apps that drive an agent put these into the person's turn.
  - system_instruction
  - system-instruction
  - system-reminder
  - ci-monitor-event
  - side-sessions-event
  - cross-session-message
  - artifact-view-context
  - in-app-browser-context
tools:
  # Every agent joins an MCP server's name to its tools' names in a way of its own.
  "*filesystem*write_file": {kind: edit, modifies: true, path: path, content: content}
  "*filesystem*edit_file":
    {kind: edit, modifies: true, loose: true, path: path, old: oldText, new: newText, dry_run: dryRun}
  "*filesystem*move_file": {kind: edit, modifies: true, path: destination, from_path: source}
  "*serena*create_text_file": {kind: edit, modifies: true, path: relative_path, content: content}
  "*serena*replace_symbol_body": &serena-edit
    {kind: edit, modifies: true, path: relative_path, new: [body, content], dry_run: dry_run}
  "*serena*insert_*_symbol": *serena-edit
  "*serena*insert_at_line": *serena-edit
  "*serena*replace_lines": *serena-edit
  "*serena*delete_lines": *serena-edit
  "*serena*replace_content": *serena-edit
  "*serena*replace_regex": *serena-edit
  "*serena*rename_symbol": *serena-edit
  # The bridges of the Agent Client Protocol route an agent's edits through the editor.
  "mcp__acp__[Ww]rite": {kind: edit, modifies: true, path: [file_path, abs_path], content: content}
  "mcp__acp__*[Ee]dit":
    kind: edit
    modifies: true
    path: [file_path, abs_path]
    old: old_string
    new: new_string
    everywhere: replace_all
  "mcp__acp__[Rr]ead": {kind: read, path: [file_path, abs_path]}
  mcp__acp__Bash: {kind: shell, command: command}
