"""The guard: before an agent's call, say once that it would hit another live session's uncommitted work, or
destroy work that the journal cannot bring back.

`targets` says what a call acts on, `threats` finds the work there, `verdicts` decides whether to deny
the call, and `reason` puts the facts into words. `install` registers the hook with an agent.
"""
