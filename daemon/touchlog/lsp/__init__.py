"""A language server that shows in an editor who wrote each line."""
