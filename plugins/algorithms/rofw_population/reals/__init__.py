"""Derivative-free population methods for real variables: CMA-ES, DE and PSO."""
