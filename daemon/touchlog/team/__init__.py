"""History from other machines: importing a backup, and syncing through PostgreSQL. See docs/team.md."""
