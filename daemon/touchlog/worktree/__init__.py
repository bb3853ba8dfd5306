"""Act on a work tree: dirty, stage, undo and redo. This is the only code that writes to a user's files.

`tracking` follows each file through its recorded changes, `replay` plays them into a `weave` of lines,
`plans` reads from the weave what a command must write, and `swap` and `checkout` write it.
"""
