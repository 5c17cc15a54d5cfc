"""Compiling a kernel that is only ever inlined: it needs no machine code of its own."""

from llvmlite.binding import ModuleRef
from numba.core import codegen, compiler
from numba.core.base import BaseContext
from numba.core.environment import Environment
from numba.core.typing.context import Context


class _NullCodegen:
    """A code generator stub. A function that is never loaded needs no environment."""

    def set_env(self, name: str, environment: Environment) -> None:
        pass


class _InlineOnlyLibrary(codegen.JITCodeLibrary):
    """A code library that skips final optimization and assembly, which each caller repeats."""

    codegen = _NullCodegen()

    def _optimize_functions(self, module: ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout
        for function in (f for f in module.functions if not f.is_declaration):
            passes, builder = self._codegen._function_pass_manager()  # cheap, and shrinks the IR
            passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class InlineOnlyCompiler(compiler.Compiler):
    """The pipeline for trusted kernels. Others may print or call Python, so must be loaded."""

    def __init__(
        self,
        typing: Context,
        target: BaseContext,
        library: codegen.CodeLibrary | None,
        *rest: object,
    ) -> None:
        super().__init__(typing, target, _InlineOnlyLibrary(target.codegen(), "inner"), *rest)
