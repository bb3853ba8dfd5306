"""PowerShell is put into bash, so that one set of rules decides what ran and what it changed."""
