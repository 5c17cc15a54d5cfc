"""Matplotlib plots of traces and Pareto fronts."""
