"""The web viewer, its HTTP API, and exports. `export` and what it imports need no HTTP stack."""
