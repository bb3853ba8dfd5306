"""The guard: before an agent's call, say once that it would hit another live session's uncommitted work.

`threats` finds that work, `verdicts` decides whether to deny the call, and `reason` puts the facts into
words. `install` registers the hook with an agent, and `json_edits` changes its settings for that.
"""
