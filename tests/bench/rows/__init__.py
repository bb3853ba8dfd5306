"""The rows of the table. Each is a function of the workspace that yields results."""
