"""The Numba dispatcher of a linked kernel, and the options that it takes from the original."""

import types
from collections.abc import Mapping, Sequence
from typing import Any

import numba
from numba.core import compiler, errors, registry, typing

from rofw.jit._numba.error_locations import LocatingCompiler
from rofw.jit._numba.extensions import find_jitable_options
from rofw.jit._numba.inline_compiler import InlineOnlyCompiler
from rofw.jit.decorator import is_kernel, is_trusted

# The options that can change a result. The others concern caching, inlining or calls from Python.
_KEPT_OPTIONS = ("fastmath", "error_model", "parallel")


def read_options(function: Any) -> dict[str, object]:
    """Return a kernel's Numba options. Indices are checked unless its author has opted out."""
    if isinstance(function, types.FunctionType) and is_kernel(function):
        kernel_options = vars(function)["rofw_options"]
        checked = kernel_options["checked"] and not is_trusted(function)
        options = {
            "fastmath": kernel_options["fastmath"],
            "error_model": "python" if checked else "numpy",
        }
    else:
        numba_options = (
            getattr(function, "targetoptions", None) or find_jitable_options(function) or {}
        )
        options = {
            "error_model": "python",
            "locals": getattr(function, "locals", {}),
            **numba_options,
        }
        checked = options.get("boundscheck") is not False and not is_trusted(function)
    has_signatures = not getattr(function, "_can_compile", True)
    return {
        "fastmath": False,
        **{name: options[name] for name in _KEPT_OPTIONS if name in options},
        "boundscheck": checked,
        "locals": options.get("locals", {}),
        "signatures": function.nopython_signatures if has_signatures else [],
    }


class LinkedDispatcher(registry.CPUDispatcher):
    """Compiles the private copy of a kernel, for other kernels to inline.

    `callees` are the linked kernels that it names, and `entry` is its form for calls from Python.
    """

    entry: registry.CPUDispatcher | None = None

    def __init__(
        self,
        function: types.FunctionType,
        options: dict[str, Any],
        trusted: bool,
        callees: tuple["LinkedDispatcher", ...],
    ) -> None:
        options = {**options, "nopython": True, "forceinline": True}
        options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        self.declared_signatures, local_types = options.pop("signatures"), options.pop("locals")
        self.is_trusted, self.callees = trusted, callees
        pipeline = InlineOnlyCompiler if trusted else compiler.Compiler
        pipeline = LocatingCompiler if options["boundscheck"] else pipeline
        super().__init__(function, local_types, options, pipeline)

    def get_call_template(
        self, args: Sequence[numba.types.Type], kws: Mapping[str, numba.types.Type]
    ) -> object:
        """With declared signatures, convert the arguments and the result as the original does."""
        if not self.declared_signatures:
            return super().get_call_template(args, kws)
        python_signature, args = self._compiler.fold_argument_types(args, kws)
        # Global arrays are read-only in compiled code only, so they match writable declarations.
        writable = [
            numba_type.copy(readonly=False) if _is_array(numba_type) else numba_type
            for numba_type in args
        ]
        name = self.py_func.__name__
        declared = self.typingctx.resolve_overload(name, self.declared_signatures, writable, {})
        if declared is None:
            raise errors.TypingError(f"No signature of {name} accepts the argument types {args}.")
        parameters = tuple(
            actual if _is_array(actual) else numba_type
            for actual, numba_type in zip(args, declared.args, strict=True)
        )
        result = declared.return_type
        self.compile(parameters if _is_array(result) else result(*parameters))
        signatures = [self.overloads[parameters].signature]
        template = typing.make_concrete_template(f"CallTemplate({name})", name, signatures)
        return template, python_signature, args, {}


def _is_array(numba_type: numba.types.Type) -> bool:
    return isinstance(numba_type, numba.types.Array)
