"""Queries on sessions, turns, calls and touches. They import no adapter."""
