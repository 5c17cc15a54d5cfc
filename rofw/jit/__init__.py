"""JIT compilation of kernels with Numba, the disk cache, and the primitives that kernels call."""
