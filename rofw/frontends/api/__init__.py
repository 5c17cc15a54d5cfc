"""The Python API, whose names `rofw` exports."""
