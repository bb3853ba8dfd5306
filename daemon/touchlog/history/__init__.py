"""One file's history: its names, its versions, and who made each line.

`names` follows a file through its renames, `playing` turns its steps into a weave, and `files` joins the two.
Every command that speaks of lines selects from that weave.
"""
