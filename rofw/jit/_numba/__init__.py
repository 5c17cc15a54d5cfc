"""All use of Numba's internals, so that an upgrade of Numba affects only this package."""
