"""Multi-objective evolutionary algorithms, which approximate the Pareto front."""
