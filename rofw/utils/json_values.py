"""Lossy conversion of arbitrary values to JSON types."""

import math
import os
from collections.abc import Mapping
from typing import SupportsFloat, overload

import numpy as np

from rofw.utils.containers import JsonValue
from rofw.utils.params import Parameterized

_MAX_RECORDED_ARRAY_SIZE = 2500


@overload
def to_json_value(value: Mapping[str, object]) -> dict[str, JsonValue]: ...
@overload
def to_json_value(value: object) -> JsonValue: ...
def to_json_value(value: object) -> object:
    """Convert `value` to JSON types. NaN and infinity become None, other objects `<TypeName>`."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iub":
        return value.tolist()
    if isinstance(value, Parameterized):
        return to_json_value({"name": value.name, **value.changed}) if value.changed else value.name
    if hasattr(value, "tolist") and not isinstance(value, type | np.longdouble):  # tensors too
        return to_json_value(value.tolist())
    if isinstance(value, SupportsFloat) and not isinstance(value, type):
        return to_json_value(float(value))
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"<{type(value).__name__}>"


def to_recorded_params(params: Mapping[str, object]) -> dict[str, JsonValue]:
    """Convert `params` to JSON types for a result. Large arrays are replaced by their shape."""

    def summarize_large_arrays(value: object) -> object:
        if isinstance(value, np.ndarray) and value.size > _MAX_RECORDED_ARRAY_SIZE:
            return f"<array of shape {value.shape}>"
        return tuple(map(summarize_large_arrays, value)) if isinstance(value, tuple) else value

    return {name: to_json_value(summarize_large_arrays(value)) for name, value in params.items()}
