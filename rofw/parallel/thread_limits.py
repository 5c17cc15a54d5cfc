"""The environment variables that limit the threads of numerical libraries."""

import contextlib
import os
from collections.abc import Iterator

_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ALL_VARIABLES = (*_BLAS_VARIABLES, "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

_own_limits: dict[str, str] = {}  # set by rofw for this process only


def get_default_thread_limits() -> dict[str, str]:
    """Return a limit of one thread for each library that the user has not configured."""
    configured = set(os.environ)
    if "OMP_NUM_THREADS" in configured:  # these libraries use it unless their own variable is set
        configured |= {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}
    return {name: "1" for name in _ALL_VARIABLES if name not in configured}


def limit_own_blas_threads() -> None:
    """Apply the default limits to this process's BLAS. Call this before NumPy is imported."""
    limits = get_default_thread_limits()
    _own_limits.update({name: limits[name] for name in _BLAS_VARIABLES if name in limits})
    os.environ.update(_own_limits)


@contextlib.contextmanager
def hide_own_thread_limits() -> Iterator[None]:
    """Keep processes that start in the block from inheriting `limit_own_blas_threads`."""
    hidden = {name: value for name, value in _own_limits.items() if os.environ.get(name) == value}
    for name in hidden:
        del os.environ[name]
    try:
        yield
    finally:
        os.environ.update(hidden)
