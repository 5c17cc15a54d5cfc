"""Linking: making a private copy of a kernel and its dependencies, identified by a fingerprint.

Numba freezes globals, and invalidates its cache only when the function's own file changes. So each
copy holds a snapshot of the values that it references, and its fingerprint covers that snapshot
and, recursively, every kernel that it calls.
"""

import dis
import functools
import hashlib
import sys
import types
import uuid
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

from rofw.jit._numba.dispatchers import LinkedDispatcher, read_options
from rofw.jit._numba.error_locations import FUNCTION_BY_SYMBOL
from rofw.jit._numba.extensions import LIBRARIES, count_implicit_extensions, find_jitable_options
from rofw.jit._numba.intrinsics import INTRINSIC_BY_PRIMITIVE
from rofw.jit.decorator import Kernel, is_kernel, is_trusted

_CONSTANT_TYPES = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
UNCACHEABLE_PREFIX = "opaque"


class LinkedValue(NamedTuple):
    """A snapshot of a value that a kernel references.

    `value` replaces the original. `array_bytes` is the size of the array copies in it, and
    `dispatchers` are its kernels. A `fingerprint` that starts with `UNCACHEABLE_PREFIX` disables
    the disk cache.
    """

    fingerprint: str
    value: Any
    array_bytes: int = 0
    dispatchers: tuple[LinkedDispatcher, ...] = ()


# `retention` decides how long these live.
_dispatcher_by_fingerprint = weakref.WeakValueDictionary[str, LinkedDispatcher]()
# Trusted kernels cannot change within a process, so they are linked once. Any other kernel is
# linked again at each use.
_trusted_links: weakref.WeakKeyDictionary[Kernel, LinkedValue] = weakref.WeakKeyDictionary()


def link_kernel(function: Any, callers: tuple[object, ...] = ()) -> LinkedValue:
    """Return a snapshot of `function`, whose `value` is a dispatcher that other kernels inline.

    `callers` are the functions and modules being linked, which stops infinite recursion.
    """
    if function in _trusted_links:
        return _trusted_links[function]
    python_function = function if isinstance(function, types.FunctionType) else function.py_func
    options = read_options(function)
    code_digest, names, global_names = _read_code(python_function.__code__)
    callers = (*callers, function)
    global_scope = python_function.__globals__
    used_globals = {
        n: _take_snapshot(global_scope[n], names, callers)
        for n in global_names
        if n in global_scope
    }
    cells = [
        _take_snapshot(cell.cell_contents, names, callers)
        for cell in python_function.__closure__ or ()
    ]
    defaults = _take_snapshot(python_function.__defaults__, names, callers)
    parts = [*used_globals.values(), *cells, defaults]
    if not is_trusted(python_function) and (extension_count := count_implicit_extensions()):
        parts.append(LinkedValue(f"{UNCACHEABLE_PREFIX}{extension_count}", None))
    lines = _get_line_offsets(python_function.__code__) if options["boundscheck"] else ()
    header = f"{python_function.__name__}{code_digest}{list(used_globals)}{options}{lines}"
    linked = _combine_parts(header, parts, None)
    if (inner := _dispatcher_by_fingerprint.get(linked.fingerprint)) is None:
        scope = {name: part.value for name, part in used_globals.items()}
        closure = tuple(types.CellType(cell.value) for cell in cells)
        private_copy = types.FunctionType(
            python_function.__code__, {"__name__": __name__, **scope}, None, defaults.value, closure
        )
        # For suggestions.
        vars(private_copy)["global_names"] = (
            () if is_trusted(python_function) else tuple(global_scope)
        )
        # Machine code is linked by symbol name, so two different bodies must never share one.
        private_copy.__qualname__ = f"{python_function.__name__}_{linked.fingerprint}"
        FUNCTION_BY_SYMBOL[private_copy.__qualname__] = private_copy
        inner = LinkedDispatcher(
            private_copy, options, is_trusted(python_function), linked.dispatchers
        )
        _dispatcher_by_fingerprint[linked.fingerprint] = inner
    # The same instructions, at their current location.
    inner.py_func.__code__ = python_function.__code__
    linked = linked._replace(value=inner, dispatchers=(inner,))
    enclosed = (cell.cell_contents for cell in python_function.__closure__ or ())
    if is_trusted(python_function) and all(
        isinstance(value, _CONSTANT_TYPES)
        or (
            callable(value)
            and (value in INTRINSIC_BY_PRIMITIVE or (is_kernel(value) and value in _trusted_links))
        )
        for value in enclosed
    ):
        _trusted_links[function] = linked
    return linked


@functools.lru_cache(maxsize=4096)
def _read_code(code: types.CodeType) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Return a digest of the bytecode, all names that it uses, and the global names among them."""
    blocks = list(_iterate_code_objects(code))
    text = [
        (
            block.co_code,
            block.co_exceptiontable,
            block.co_names,
            block.co_varnames,
            block.co_freevars,
            block.co_argcount,
            [constant for constant in block.co_consts if not isinstance(constant, types.CodeType)],
        )
        for block in blocks
    ]
    names = dict.fromkeys(name for block in blocks for name in block.co_names)
    # Reading `model.table` does not use a global `table`, which might keep it out of the cache.
    loads = (i.argval for b in blocks for i in dis.get_instructions(b) if i.opname == "LOAD_GLOBAL")
    return _hash_bytes(repr(text).encode()), tuple(names), tuple(dict.fromkeys(loads))


@functools.lru_cache(maxsize=4096)
def _get_line_offsets(code: types.CodeType) -> tuple[int, ...]:
    """Return each instruction's line number, relative to the function's first line."""
    lines = (
        line for block in _iterate_code_objects(code) for _, _, line in block.co_lines() if line
    )
    return tuple(line - code.co_firstlineno for line in lines)


def _iterate_code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _iterate_code_objects(constant)


def _take_snapshot(
    value: object, names: tuple[str, ...], callers: tuple[object, ...]
) -> LinkedValue:
    """Copy and fingerprint `value`. Of a module, only the attributes in `names` are copied."""
    if isinstance(value, _CONSTANT_TYPES):
        return LinkedValue(repr(value), value)
    if isinstance(value, types.ModuleType):
        return _take_module_snapshot(value, names, callers)
    is_jitable = isinstance(value, types.FunctionType) and find_jitable_options(value) is not None
    if (is_kernel(value) or is_jitable) and not any(value is caller for caller in callers):
        return link_kernel(value, callers)
    if isinstance(value, types.FunctionType) and value in INTRINSIC_BY_PRIMITIVE:
        return LinkedValue(value.__name__, INTRINSIC_BY_PRIMITIVE[value])
    if isinstance(value, np.ndarray):
        fingerprint = f"{value.dtype}{value.shape}{_hash_bytes(value.tobytes())}"
        return LinkedValue(fingerprint, value.copy(), value.nbytes)
    if isinstance(value, tuple):
        elements = [_take_snapshot(element, names, callers) for element in value]
        rebuild = getattr(value, "_make", tuple)
        header = repr(getattr(value, "_fields", ()))
        return _combine_parts(header, elements, rebuild(element.value for element in elements))
    if isinstance(value, type) and issubclass(value, tuple):
        layout = (getattr(value, "_fields", ()), getattr(value, "_field_defaults", {}))
        return LinkedValue(f"{value.__qualname__}{layout}", value)
    if str(getattr(value, "__module__", "")).partition(".")[0] in LIBRARIES:
        name = getattr(value, "__name__", None) or str(value)
        is_exported = getattr(sys.modules.get(value.__module__), name, None) is value
        if is_exported or isinstance(
            value, type | np.ufunc | types.BuiltinFunctionType | numba.types.Type
        ):
            return LinkedValue(f"{value.__module__}.{name}", value)
    return LinkedValue(f"{UNCACHEABLE_PREFIX}{uuid.uuid4().hex}", value)


def _take_module_snapshot(
    module: types.ModuleType, names: tuple[str, ...], callers: tuple[object, ...]
) -> LinkedValue:
    if module.__name__.partition(".")[0] in LIBRARIES or any(module is c for c in callers):
        return LinkedValue(module.__name__, module)
    elements = {
        name: _take_snapshot(getattr(module, name), names, (*callers, module))
        for name in names
        if hasattr(module, name) and not _is_rofw_submodule(module, name)
    }
    private_copy = types.ModuleType(module.__name__)
    vars(private_copy).update({name: element.value for name, element in elements.items()})
    return _combine_parts(repr(list(elements)), list(elements.values()), private_copy)


def _is_rofw_submodule(module: types.ModuleType, name: str) -> bool:
    """Return whether `module.name` is a submodule of `rofw`, which only some processes import."""
    return module.__name__ == "rofw" and isinstance(getattr(module, name), types.ModuleType)


def _combine_parts(header: str, parts: list[LinkedValue], value: object) -> LinkedValue:
    """Return a `LinkedValue` for `value`, whose fingerprint covers `header` and all `parts`."""
    fingerprints = [part.fingerprint for part in parts]
    is_uncacheable = any(fingerprint.startswith(UNCACHEABLE_PREFIX) for fingerprint in fingerprints)
    prefix = UNCACHEABLE_PREFIX if is_uncacheable else ""
    return LinkedValue(
        prefix + _hash_bytes("\0".join([header, *fingerprints]).encode()),
        value,
        sum(part.array_bytes for part in parts),
        tuple(dispatcher for part in parts for dispatcher in part.dispatchers),
    )


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
