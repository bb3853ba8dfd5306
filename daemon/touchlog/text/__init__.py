"""Text for the store, for people and for what leaves the machine. Nothing here reads the store."""
