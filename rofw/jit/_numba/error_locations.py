"""Adding the source line to run-time errors in checked kernels, which Numba does not do.

Machine code holds only a kernel's fingerprint and a line offset within the kernel. These are
resolved to a file and a line when the error is raised, so moving a kernel needs no recompilation.
"""

import types
import weakref
from typing import NamedTuple

from llvmlite import ir
from numba.core import callconv, cgutils, compiler, lowering, typed_passes
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.ir import Loc, Stmt
from numba.core.pythonapi import PythonAPI
from numba.parfors import parfor, parfor_lowering

FUNCTION_BY_SYMBOL = weakref.WeakValueDictionary[str, types.FunctionType]()  # linked kernels


def _resolve_exception(
    exception_type: type, arguments: tuple[object, ...], symbol: str, offset: int
) -> tuple[type, tuple[object, ...], tuple[str, str, int]]:
    """Return Numba's (class, arguments, traceback entry) for line `offset` of kernel `symbol`."""
    code = FUNCTION_BY_SYMBOL[symbol].__code__
    file, line = code.co_filename, code.co_firstlineno + offset
    if exception_type in (IndexError, ZeroDivisionError) and [type(a) for a in arguments] == [str]:
        arguments = (f"{arguments[0]} ({file}, line {line})",)
    return exception_type, arguments, (code.co_name, file, line)


class _DeferredException(NamedTuple):
    """An exception that Numba pickles into machine code. Unpickling resolves its location."""

    exception_type: type
    arguments: tuple[object, ...]
    symbol: str
    offset: int

    def __reduce__(self) -> tuple[object, ...]:
        return _resolve_exception, tuple(self)


class _CallConvention(callconv.CPUCallConv):
    """Numba's calling convention, with exceptions that record their line offset."""

    def build_excinfo_struct(
        self, exc: type, exc_args: tuple[object, ...], loc: Loc | None, func_name: str | None
    ) -> object:
        lower = self.context.lowering
        is_loop_body = self.context.fndesc.qualname.startswith("__numba_parfor_gufunc")
        if self.context.fndesc is not lower.fndesc and not is_loop_body:  # Numba's shared helper
            return super().build_excinfo_struct(exc, exc_args, loc, func_name)
        function = lower.func_ir.func_id.func
        first_line = function.__code__.co_firstlineno
        return _DeferredException(
            exc,
            exc_args,
            function.__qualname__,
            getattr(lower.loc, "line", first_line) - first_line,
        )

    def raise_error(self, builder: ir.IRBuilder, api: PythonAPI, status: callconv.Status) -> None:
        if not builder.function.name.startswith("__gufunc__"):
            super().raise_error(builder, api, status)
            return
        # Numba would raise it in a thread of a parallel loop, where it is lost.
        code, exception = _declare_error_slots(builder, self.context.lowering)
        builder.store(status.code, code)
        builder.store(status.excinfoptr, exception)


def _declare_error_slots(builder: ir.IRBuilder, lower: lowering.Lower) -> list[ir.GlobalVariable]:
    """Return the globals in which a kernel's parallel loops store a status code and exception."""
    slots = []
    for role, value_type in ("code", callconv.errcode_t), ("exception", callconv.excinfo_ptr_t):
        name = f"rofw.parallel_{role}.{lower.fndesc.mangled_name}"
        if (slot := builder.module.globals.get(name)) is None:
            slot = ir.GlobalVariable(builder.module, value_type, name)
            slot.linkage, slot.initializer = "common", value_type(None)
        slots.append(slot)
    return slots


class _Lowering(lowering.Lower):
    """Numba's lowering, with `_CallConvention` installed in its target context."""

    def init(self) -> None:
        super().init()
        overrides = {"call_conv": property(_CallConvention)}
        self.context.__class__ = type("Context", (type(self.context),), overrides)
        self.context.lowering = self
        self.context.error_model = type(self.context.error_model)(self.context.call_conv)


class _ParallelLowering(_Lowering, parfor_lowering.ParforLower):
    def lower_inst(self, inst: Stmt) -> None:
        """After a parallel loop, raise the error that one of its threads has stored."""
        super().lower_inst(inst)
        if isinstance(inst, parfor.Parfor):
            builder, slots = self.builder, _declare_error_slots(self.builder, self)
            status = self.call_conv._get_return_status(builder, *map(builder.load, slots))
            with cgutils.if_unlikely(builder, status.is_error):
                builder.store(callconv.RETCODE_OK, slots[0])
                self.call_conv.return_status_propagate(builder, status)


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):
    _name = "rofw_lowering"
    lowering_class = _Lowering


@register_pass(mutates_CFG=True, analysis_only=False)
class _ParallelLoweringPass(typed_passes.NativeParforLowering):
    _name = "rofw_parallel_lowering"
    lowering_class = _ParallelLowering


_REPLACED_PASSES = {
    typed_passes.NativeLowering: _LoweringPass,
    typed_passes.NativeParforLowering: _ParallelLoweringPass,
}


class LocatingCompiler(compiler.CompilerBase):
    """Numba's default pipeline, with lowering passes that add source lines to exceptions."""

    def define_pipelines(self) -> list[PassManager]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_REPLACED_PASSES.get(step, step), name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
