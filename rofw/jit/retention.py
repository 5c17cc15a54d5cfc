"""Bounds on the kernels that stay in memory, and on the user data that they keep alive."""

import functools
import gc
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from rofw.jit.decorator import is_trusted

Factory = TypeVar("Factory", bound=Callable[..., Any])

_MAX_SMALL_KERNELS = 256
_MAX_SMALL_KERNEL_BYTES = 2**20
_MAX_LARGE_KERNEL_TOTAL_BYTES = 2**27
_MIN_LARGE_KERNELS = 4  # kept at any size, so that the runs of one problem compile only once

# Dispatchers with the bytes of their array copies, the least recently used first.
_small_kernels: dict[Any, int] = {}
_large_kernels: dict[Any, int] = {}


def retain_kernel(dispatcher: Any, array_bytes: int) -> None:
    """Keep a dispatcher alive for later runs, and release the least recently used ones."""
    retained = _large_kernels if array_bytes > _MAX_SMALL_KERNEL_BYTES else _small_kernels
    retained.pop(dispatcher, None)
    retained[dispatcher] = array_bytes
    if len(_small_kernels) > _MAX_SMALL_KERNELS:
        _release_oldest(_small_kernels)
    while (
        len(_large_kernels) > _MIN_LARGE_KERNELS
        and sum(_large_kernels.values()) > _MAX_LARGE_KERNEL_TOTAL_BYTES
    ):
        _release_oldest(_large_kernels)
        gc.collect()  # dispatchers are in reference cycles, and the collector ignores array sizes


def _release_oldest(retained: dict[Any, int]) -> None:
    retained.pop(next(iter(retained.copy())), None)  # another thread may change the original


def cache_kernel_factory(factory: Factory) -> Factory:
    """Memoize a function that builds a kernel from others, unless they enclose a user's kernel.

    A cached result would keep that kernel's closure alive. It would save nothing, because a user's
    kernel is linked again at each use.
    """
    cache: dict[tuple[Any, ...], Any] = {}

    @functools.wraps(factory)
    def build_kernel(*arguments: Any) -> Any:
        if (result := cache.get(arguments)) is None:
            result = factory(*arguments)
            if not _encloses_user_code(arguments):
                if len(cache) >= _MAX_SMALL_KERNELS:
                    _release_oldest(cache)
                cache[arguments] = result
        return result

    return cast(Factory, build_kernel)


def _encloses_user_code(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_encloses_user_code, value))
    if isinstance(value, FunctionType) and is_trusted(value):
        return any(_encloses_user_code(cell.cell_contents) for cell in value.__closure__ or ())
    return callable(value) and not isinstance(value, type)
