"""Grids that are written as a parameter's value: `n=[50,100]` or `instance=1..5`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

from rofw.host import ENTRY_KEYS, get_host
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.params import Parameter, Parameterized

MAX_CONFIGURATIONS = 100_000
SCALAR_TYPES = (bool, int, float, str, Path)
_NUMBER = r"[-+]?\.?\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*")


def is_range(value: object) -> bool:
    """Return whether `value` is a `range`, or text of the form `a..b` with numeric bounds."""
    return isinstance(value, range) or (isinstance(value, str) and bool(_RANGE.fullmatch(value)))


def _parse_range(text: str) -> range:
    """Return the integers of `a..b`, which includes both bounds."""
    try:
        low, high = map(int, text.split(".."))
    except ValueError:
        raise InputError(
            f"the range {text:.80} needs integer bounds. List other values, as in [0.5,1,2]."
        ) from None
    if low > high:
        raise InputError(f"the range {text} is empty. Did you mean {high}..{low}?")
    return range(low, high + 1)


def expand_ranges(given: object, max_count: int = MAX_CONFIGURATIONS) -> object:
    """Return a range as a list, or a list with its ranges expanded. Other values are unchanged."""
    items = [given] if is_range(given) else given
    if not isinstance(items, list | tuple):
        return given
    values: list[object] = []
    for item in items:
        if not is_range(item):
            values.append(item)
            continue
        integers = _parse_range(item) if isinstance(item, str) else item
        if integers[max(0, max_count - len(values)) :]:  # `len` overflows on a huge range
            raise InputError(f"{item!s:.80} exceeds the limit of {max_count:,} values")
        values += integers
    return values


def get_declared_parameters(kind: str, name: object) -> Mapping[str, Parameter]:
    """Return the parameters of the plugin `name`, which may be an object. Empty if unknown."""
    declared = name if isinstance(name, Parameterized) else get_host().catalog[kind].get(str(name))
    return declared.get_parameters() if declared else {}


def _is_grid(parameter: Parameter, value: object) -> bool:
    """Return whether `value` lists alternatives for `parameter`, instead of being one value."""
    types = parameter.accepted_types
    is_scalar = all(accepted in (*SCALAR_TYPES, NoneType) for accepted in types)
    if isinstance(value, str):
        has_integer_choices = any(isinstance(choice, int) for choice in parameter.choices)
        return is_range(value) and (int in types or float in types or has_integer_choices)
    if not isinstance(value, Sequence):
        return False
    item_types = [get_args(t)[0] for t in types if get_origin(t) is list]
    takes_flat_list = bool(item_types) and all(t in SCALAR_TYPES for t in item_types)
    return is_scalar or (takes_flat_list and any(isinstance(item, list) for item in value))


def move_inline_grids(
    entry: Mapping[str, Any], parameters: Mapping[str, Parameter]
) -> dict[str, Any]:
    """Return a copy of `entry` in which the values that are grids are in its `grid` table."""
    by_lower_case = {name.lower(): parameter for name, parameter in parameters.items()}
    fixed, grid = dict(entry), entry.get("grid", {})
    if not isinstance(grid, Mapping):  # `Sweep` reports the error
        return fixed
    for key, value in entry.items():
        parameter = parameters.get(key) or by_lower_case.get(str(key).lower())
        if key not in (*ENTRY_KEYS, *grid) and parameter and _is_grid(parameter, value):
            with prefix_errors(key):
                if not (values := expand_ranges(fixed.pop(key))):
                    raise InputError("the list of values is empty")
            fixed["grid"] = grid = {**grid, key: values}
    return fixed
