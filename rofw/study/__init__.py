"""Studies: planning their runs, executing them, and storing the results."""
