"""What the user has set, and where touchlog keeps its own files."""
