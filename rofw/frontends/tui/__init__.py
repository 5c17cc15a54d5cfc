"""The terminal UI, which observes the same studies that `rofw run` executes."""
