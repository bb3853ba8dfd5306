"""Prompt commands. Loaders find them, `service` settles their names, and `processors` expand templates."""
