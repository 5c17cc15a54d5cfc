"""The compiled loop of every local search, and its ways of evaluating a move."""
