"""Calling kernels through function pointers, so that a loop is compiled once for all of them.

After an edit to an objective, only the objective is recompiled. Such a call costs about 2 ns.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, is_jit_disabled, kernel
from rofw.jit.excluded_time import exclude_from_timing
from rofw.jit.primitives import call_or_handle, load_native_value, store_native_value
from rofw.jit.retention import cache_kernel_factory
from rofw.utils.containers import Array

Result = TypeVar("Result")


@kernel
def _store_data(handle: Array, data: object) -> None:
    """Store `data` in `handle`, after the function address in `handle[0]`."""
    store_native_value(handle[1:], data)


@cache_kernel_factory
def _make_pointer_entry(function: Kernel) -> Kernel:
    """Wrap `function(data, *arguments)` as a kernel that takes a pointer to `data` and a tuple."""

    @kernel
    def call_with_data(pointer: Any, arguments: Any) -> Any:
        return function(load_native_value(pointer), *arguments)

    return call_with_data


def make_function_pointer(
    function: Kernel, data: object, example_arguments: tuple[object, ...], callback: object = None
) -> Array:
    """Compile `function`, bind its first argument to `data`, and return a handle to it.

    `call_by_pointer(handle, example_result, arguments)` then calls `function(data, *arguments)`.
    The caller must ensure that `arguments` has the types of `example_arguments`, and that the
    result has the type of `example_result`: neither is checked. The handle keeps `data` alive, and
    `callback`, whose address `data` may hold.
    """
    if is_jit_disabled():
        call = functools.partial(function, data)
        vars(call).update(callback=callback)
        return cast(Array, call)
    with exclude_from_timing():
        from rofw.jit._numba.entry_points import compile_to_address, get_entry_point

        entry = get_entry_point(_make_pointer_entry(function), for_python=False)
        address, word_count = compile_to_address(entry, data, example_arguments)
        handle = np.full(1 + word_count, address, np.int64)
        compiled(_store_data)(handle, data)
    return attach_references(handle, data, entry, callback)


@kernel
def _call_guarded(guard: tuple[Array, Result, int], *arguments: object) -> Result:
    return call_or_handle(guard[0], guard[1], arguments, guard[2])


def guard_function_pointer(
    handle: Array,
    fallback: object,
    example_arguments: tuple[object, ...],
    on_error: Callable[[BaseException], None],
) -> Array:
    """Return a handle that calls `handle`, but passes an exception to `on_error`.

    Unless `on_error` raises, the call then returns `fallback`.
    """
    guard = handle, fallback, id(on_error)
    return make_function_pointer(_call_guarded, guard, example_arguments, on_error)


def attach_references(array: Array, *referents: object) -> Array:
    """Return a view of an array of addresses that keeps `referents` alive while it exists."""
    view = array[:]
    weakref.finalize(view, len, referents).atexit = False
    return view
