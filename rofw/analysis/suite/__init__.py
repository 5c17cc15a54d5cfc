"""Comparison of algorithms across the problems of a suite."""
