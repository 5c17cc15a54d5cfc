"""The bounded knapsack problem."""
