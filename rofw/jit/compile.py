"""`compiled`, the entry point for compiling a kernel."""

import numpy as np

from rofw.jit.decorator import Kernel, is_jit_disabled, is_kernel
from rofw.jit.excluded_time import EXCLUDED_TIME


def make_interpreted(function: Kernel) -> Kernel:
    """Wrap `function` to run as Python without overflow warnings, since the RNG wraps around."""
    return np.errstate(over="ignore")(function)


def compiled(function: Kernel) -> Kernel:
    """Return the compiled form of a kernel, linked with every kernel that it calls.

    The lookup is slow compared with a call, so do it once, outside your loop.

    Parameters
    ----------
    function
        A function marked with `kernel`. Any other function runs as plain Python.
    """
    if is_jit_disabled() or not is_kernel(function):
        return make_interpreted(function)
    EXCLUDED_TIME.start_block()
    try:
        from rofw.jit._numba.entry_points import get_entry_point

        return get_entry_point(function)
    finally:
        EXCLUDED_TIME.finish_block()


def specialize(function: Kernel, *arguments: object) -> Kernel:
    """Call `function` once, and return its compiled form for the types of `arguments`.

    Later calls must pass the same types. They skip the check of those, which for a loop's state
    takes ten times as long as the call. The first call is slow, so make it one that does no work.
    """
    specialized = compiled(function)
    if not is_jit_disabled() and is_kernel(function):
        from rofw.jit._numba.entry_points import compile_overload

        specialized = compile_overload(specialized, arguments)
    specialized(*arguments)
    return specialized
