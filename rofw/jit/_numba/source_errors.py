"""Finding common mistakes in the bytecode of a kernel that has failed to compile.

Numba reports these in its own terms, and often at the line of a calling kernel.
"""

import builtins
import difflib
import dis
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numba

from rofw.jit.decorator import Kernel

_NAME_LOADS = "LOAD_GLOBAL", "LOAD_DEREF"
_ATTRIBUTE_LOADS = "LOAD_ATTR", "LOAD_METHOD"
_ARRAY_REMEDY = "Convert it to a NumPy array or a tuple outside the kernel"
_REMEDY_BY_TYPE_NAME = {
    "list": "Convert it with np.array({name}) or tuple({name}) outside the kernel",
    "dict": "Put its values in NumPy arrays or a named tuple outside the kernel",
    "DataFrame": "Convert it with {name}.to_numpy() outside the kernel",
    "Series": "Convert it with {name}.to_numpy() outside the kernel",
}


class SourceError(NamedTuple):
    file: str
    line: int
    cause: str


def find_source_errors(function: Kernel) -> Iterator[SourceError]:
    """Yield the mistakes in a linked copy of a kernel, in the order of its instructions."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosed = {name: cell.cell_contents for name, cell in cells}
    unused = dict.fromkeys(vars(function)["global_names"])  # the copy lacks unread globals
    global_scope = {**unused, **vars(builtins), **function.__globals__}
    return _scan_code(function.__code__, global_scope, enclosed)


def _scan_code(
    code: types.CodeType, global_scope: dict[str, object], enclosed: dict[str, object]
) -> Iterator[SourceError]:
    value: object = None  # of the dotted name that the preceding instructions load
    for instruction in dis.get_instructions(code):
        operation, argument, cause = instruction.opname, instruction.argval, None
        scope = global_scope if operation == "LOAD_GLOBAL" else enclosed
        if operation in _ATTRIBUTE_LOADS and isinstance(value, types.ModuleType):
            if hasattr(value, argument):
                value = getattr(value, argument)
                cause = _describe_unsupported_value(argument, value)
            else:
                cause = f"The module {value.__name__} has no attribute {argument!r}."
                cause, value = cause + _suggest_name(argument, dir(value)), None
        elif operation in _NAME_LOADS and argument in scope:
            value = scope[argument]
            cause = _describe_unsupported_value(argument, value)
        else:
            value = None
            if operation == "LOAD_GLOBAL":
                known = [*code.co_varnames, *code.co_cellvars, *enclosed, *global_scope]
                cause = f"The name {argument!r} is not defined.{_suggest_name(argument, known)}"
            elif inspect.iscode(argument) and argument.co_name == "<genexpr>":
                cause = (
                    "Numba cannot compile a generator expression. Write a for loop, or a list "
                    "comprehension in square brackets."
                )
            elif inspect.iscode(argument):
                yield from _scan_code(argument, global_scope, enclosed)
        if cause and instruction.positions and instruction.positions.lineno:
            yield SourceError(code.co_filename, instruction.positions.lineno, cause)


def _suggest_name(name: str, known: Iterable[str]) -> str:
    matches = difflib.get_close_matches(name, list(known), 1)
    return f" Did you mean {matches[0]!r}?" if matches else " Check its spelling."


def _describe_unsupported_value(name: str, value: Any) -> str | None:
    """Return why a kernel cannot read this global or enclosed value, or None if it can."""
    if numba.extending.is_jitted(value) and value.targetoptions.get("forceobj"):
        return f"A kernel cannot call {name}, which has forceobj=True. Leave the caller unmarked."
    if callable(value) or isinstance(value, types.ModuleType):
        return None
    if isinstance(value, tuple):
        items = ((f"{name}[{index}]", item) for index, item in enumerate(value))
        return next(filter(None, (_describe_unsupported_value(*pair) for pair in items)), None)
    type_name = type(value).__name__
    if not isinstance(value, list | set | dict | numba.typed.List | numba.typed.Dict):
        try:
            numba.typeof(value)
        except (ValueError, numba.NumbaError):
            pass
        else:
            return None
    remedy = _REMEDY_BY_TYPE_NAME.get(type_name, _ARRAY_REMEDY).format(name=name)
    return f"A kernel cannot read the {type_name} {name!r}, which is defined outside it. {remedy}."
