"""The SQLite store. All SQL on it is in this package; the reading side imports no adapter."""
