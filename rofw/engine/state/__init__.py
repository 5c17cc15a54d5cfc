"""The state that the engine shares with its compiled loops, and the kernels that update it."""
