"""What users and other libraries have registered through `numba.extending`.

An overload of a NumPy function, a method or an operator changes a kernel that does not name it,
so the kernel's own code and globals cannot show that its cached machine code is stale.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numba
from numba.core import imputils
from numba.core.typing import templates

from rofw.jit.decorator import is_trusted

# The versions of these are part of every cache key, so their members are known by name.
LIBRARIES = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator"}


class _Extensions(NamedTuple):
    implicit_count: int  # of implementations that a kernel can use without naming a user's object
    jitable_options: dict[object, dict[str, object]]  # by function marked with `register_jitable`


def count_implicit_extensions() -> int:
    """Return how many foreign implementations of library functions or attributes are registered."""
    return _get_extensions().implicit_count


def find_jitable_options(function: object) -> dict[str, object] | None:
    """Return the options of a user's `register_jitable` function, or None for any other."""
    return _get_extensions().jitable_options.get(function)


def _get_extensions() -> _Extensions:
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    registries = typing.globals, typing.attributes, lowering.functions, lowering.getattrs
    return _scan_registries(sum(map(len, registries)))


@functools.lru_cache(maxsize=1)
def _scan_registries(entry_count: int) -> _Extensions:
    """Numba only appends to its registries, so `entry_count` identifies their state."""
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    implementations = [entry[0] for entry in (*lowering.functions, *lowering.getattrs)]
    overloads = [(None, template) for template in typing.attributes]
    for target, function_type in typing.globals:
        overloads += [(target, each) for each in getattr(function_type, "templates", ())]
    jitable_options: dict[object, dict[str, object]] = {}
    for target, template in overloads:
        if (implementation := getattr(template, "_overload_func", None)) is None:
            continue
        if target is None or _get_package(target) in LIBRARIES or not _is_foreign(target):
            implementations.append(implementation)
        elif implementation.__qualname__.startswith("register_jitable."):
            jitable_options[target] = template._jit_options
    return _Extensions(sum(map(_is_foreign, implementations)), jitable_options)


def _is_foreign(definition: object) -> bool:
    if _get_package(definition) == "numba" or is_trusted(definition):
        return False
    code = getattr(definition, "__code__", None)  # Numba's generated overloads have no module
    return not (code and Path(code.co_filename).is_relative_to(Path(numba.__file__).parent))


def _get_package(definition: object) -> str:
    return str(getattr(definition, "__module__", "")).partition(".")[0]
