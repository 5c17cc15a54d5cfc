"""Quadratic unconstrained binary optimization."""
