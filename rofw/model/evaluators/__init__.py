"""Evaluation of a candidate's objective value and constraints, for any kind of objective."""
