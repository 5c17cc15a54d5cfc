"""Shared utilities: errors, parameter declarations, digests, formatting and JSON conversion."""
