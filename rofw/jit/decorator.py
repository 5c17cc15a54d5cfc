"""The `kernel` decorator, and the switch that runs kernels as plain Python."""

import os
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Kernel = Callable[..., Any]

DEBUG_VARIABLE = "ROFW_DEBUG"

_trusted_packages = {"rofw"}


class KernelError(TypeError):
    """A kernel uses something that Numba cannot compile."""


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, fastmath: bool = False, checked: bool = True) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, fastmath: bool = False, checked: bool = True) -> Any:
    """Mark a function as compilable by rofw. It remains an ordinary Python function.

    Parameters
    ----------
    function
        The function, when the decorator is used without arguments.
    fastmath
        Whether the compiler may reorder floating-point sums, so that it can vectorize them.
    checked
        Whether an out-of-range index or a division by zero raises an error with its source line.
        With False the kernel is faster, and such an error gives an undefined value.
    """

    def mark_function(python_function: Any) -> Any:
        python_function.rofw_options = {"fastmath": fastmath, "checked": checked}
        python_function.rofw_code = python_function.__code__
        return python_function

    return mark_function if function is None else mark_function(function)


def trust_kernels(package: str) -> None:
    """Declare that a package's kernels are tested, and that the globals they read never change.

    They are then compiled without checks and linked once per process, and their exact deltas are
    not verified against the objective. Call it in the package's `__init__.py`.

    Parameters
    ----------
    package
        The name of the top-level package: `__name__`.
    """
    _trusted_packages.add(package)


def is_trusted(function: object) -> bool:
    """Whether the function's package has called `trust_kernels`."""
    return str(getattr(function, "__module__", "")).partition(".")[0] in _trusted_packages


def is_kernel(function: object) -> bool:
    """Whether `function` is marked with `kernel` or `numba.njit`, and not for object mode."""
    if isinstance(function, FunctionType):
        # `functools.wraps` copies the attributes to a wrapper, so compare the code objects too.
        return vars(function).get("rofw_code") == function.__code__
    is_dispatcher = any(k.__module__ == "numba.core.dispatcher" for k in type(function).__mro__)
    return is_dispatcher and not getattr(function, "targetoptions", {}).get("forceobj")


def is_jit_disabled() -> bool:
    """Whether kernels run as plain Python, because of `ROFW_DEBUG` or `NUMBA_DISABLE_JIT`."""
    # Code can also set Numba's option. Importing Numba only to read it would be too slow.
    is_disabled_in_numba = getattr(sys.modules.get("numba.core.config"), "DISABLE_JIT", False)
    return bool(is_disabled_in_numba) or any(
        map(_is_enabled, (DEBUG_VARIABLE, "NUMBA_DISABLE_JIT"))
    )


def _is_enabled(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")
