"""Lines of text and who wrote them. Nothing here reads a file, git or the store.

`weave` holds every line that a file has had, `weaving` adds a change to it, and `choosing` picks the lines
that the file would have with or without some changes.
"""
