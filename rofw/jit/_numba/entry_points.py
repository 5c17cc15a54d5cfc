"""Dispatchers that Python can call, with a disk cache, untimed compilation and short errors."""

import contextlib
import functools
import gc
from collections.abc import Iterator

from numba import _dispatcher
from numba.core import compiler, errors, event, registry, types

from rofw.jit._numba.cache import KernelCache
from rofw.jit._numba.diagnosis import explain_failure
from rofw.jit._numba.dispatchers import LinkedDispatcher
from rofw.jit._numba.inline_compiler import InlineOnlyCompiler
from rofw.jit._numba.link import UNCACHEABLE_PREFIX, link_kernel
from rofw.jit.decorator import Kernel, KernelError
from rofw.jit.excluded_time import EXCLUDED_TIME, exclude_from_timing
from rofw.jit.retention import retain_kernel

_COMPILE_ERRORS = (
    errors.NumbaError,
    errors.UnsupportedBytecodeError,
    AttributeError,  # a module's missing attribute
    KeyError,  # a record's missing field
    NotImplementedError,  # an assignment to a tuple's field
)
_GC_OBJECT_THRESHOLD = 20_000


@contextlib.contextmanager
def _wrap_compilation(entry: "_EntryDispatcher") -> Iterator[None]:
    """Compile `entry` in this block: untimed, without GC, and with errors as `KernelError`."""
    # The compiler allocates millions of objects, and collecting meanwhile frees few of them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with exclude_from_timing():
            yield
            if was_collecting and gc.get_count()[0] > _GC_OBJECT_THRESHOLD:
                gc.collect(1)  # otherwise this collection would count as search time
    except _COMPILE_ERRORS as error:
        dispatchers: list[registry.CPUDispatcher] = [*dict.fromkeys(_iterate_callees(entry.inner))]
        for dispatcher in (entry, *dispatchers):
            dispatcher._compiler._failed_cache.clear()  # its errors name lines that may move
        functions = [each.py_func for each in dispatchers if not each.is_trusted]
        raise KernelError(explain_failure(error, functions)) from None
    finally:
        if was_collecting:
            gc.enable()


def _iterate_callees(dispatcher: LinkedDispatcher) -> Iterator[LinkedDispatcher]:
    """Yield the kernels that `dispatcher` calls, recursively, and then `dispatcher` itself."""
    for callee in dispatcher.callees:
        yield from _iterate_callees(callee)
    yield dispatcher


class _EntryDispatcher(registry.CPUDispatcher):
    """Compiles `inner` as a standalone function, callable from Python if `for_python`."""

    def __init__(self, inner: LinkedDispatcher, fingerprint: str, for_python: bool) -> None:
        options = {**inner.targetoptions, "nogil": True, "no_cpython_wrapper": not for_python}
        del options["forceinline"]
        pipeline = inner._compiler.pipeline_class
        pipeline = compiler.Compiler if pipeline is InlineOnlyCompiler else pipeline
        super().__init__(inner.py_func, inner.locals, options, pipeline)
        self.inner = inner
        self.addresses: dict[bytes | None, tuple[int, int]] = {}
        self.overloads_by_key: dict[bytes | None, Kernel] = {}
        if not fingerprint.startswith(UNCACHEABLE_PREFIX):
            self._cache = KernelCache(fingerprint)
        if inner.declared_signatures:
            with _wrap_compilation(self):
                for signature in inner.declared_signatures:
                    self.compile(signature)
            self.disable_compile()

    def _compile_for_args(self, *args: object, **kws: object) -> object:
        with _wrap_compilation(self):
            return super()._compile_for_args(*args, **kws)


def _compute_type_key(arguments: tuple[object, ...]) -> bytes | None:
    """Return a key for the types of `arguments`, far faster than inferring them, or else None."""
    with contextlib.suppress(NotImplementedError, ValueError):
        return bytes(_dispatcher.compute_fingerprint(arguments))
    return None


def compile_to_address(
    entry: registry.CPUDispatcher, data: object, arguments: tuple[object, ...]
) -> tuple[int, int]:
    """Compile `entry(pointer_to_data, arguments)`.

    Return the address of its machine code, and the number of 64-bit words needed to hold `data`.
    """
    if (key := _compute_type_key((data, arguments))) is None or key not in entry.addresses:
        with _wrap_compilation(entry):
            data_type = entry.typeof_pyval(data)
            signature = types.CPointer(data_type), entry.typeof_pyval(arguments)
            entry.compile(signature)
        result, context = entry.overloads[signature], entry.targetctx
        address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        size = context.get_abi_sizeof(context.get_value_type(data_type))
        entry.addresses[key] = address, size // 8 + 1
    found: tuple[int, int] = entry.addresses[key]
    return found


def compile_overload(entry: registry.CPUDispatcher, arguments: tuple[object, ...]) -> Kernel:
    """Return the machine code of `entry` for the types of `arguments`."""
    if (key := _compute_type_key(arguments)) is None or key not in entry.overloads_by_key:
        with _wrap_compilation(entry):
            entry.overloads_by_key[key] = entry.compile(tuple(map(entry.typeof_pyval, arguments)))
    overload = functools.partial(entry.overloads_by_key[key])
    vars(overload).update(dispatcher=entry)  # which owns that code
    return overload


def get_entry_point(function: Kernel, for_python: bool = True) -> Kernel:
    """Return the kernel's dispatcher. Its machine code is valid only while that is referenced."""
    linked = link_kernel(function)
    inner = linked.value
    entry: Kernel = inner.entry or _EntryDispatcher(inner, linked.fingerprint, for_python)
    inner.entry = entry
    retain_kernel(entry, linked.array_bytes)
    return entry


class _CompileTimer(event.Listener):
    """Excludes all Numba compilation from run time, including that of users' own functions."""

    def on_start(self, event: event.Event) -> None:
        EXCLUDED_TIME.start_block()

    def on_end(self, event: event.Event) -> None:
        EXCLUDED_TIME.finish_block()


class _CompileNotifier(event.Listener):
    """Calls the `on_compile` callback once, when the next compilation starts."""

    def on_start(self, event: event.Event) -> None:
        callback, EXCLUDED_TIME.on_compile = EXCLUDED_TIME.on_compile, None
        if callback:
            callback()

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compiler_lock", _CompileTimer())
event.register("numba:compile", _CompileNotifier())
