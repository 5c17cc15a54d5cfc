"""Fitness landscape analysis: measurements of a problem, and their interpretation."""
