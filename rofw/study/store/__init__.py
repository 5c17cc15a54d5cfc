"""The SQLite file that keeps studies and their results."""
