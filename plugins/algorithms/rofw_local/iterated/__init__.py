"""Iterated local search."""
