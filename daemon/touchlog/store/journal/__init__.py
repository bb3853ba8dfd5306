"""The versions of files, and the acts on them."""
