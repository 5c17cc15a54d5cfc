"""Users' values, such as those of a `Choice`, as JSON and as text. Nothing is ever pickled.

Data keeps its type. A function, a class or another object is replaced by its name.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rofw.utils.containers import Solution
from rofw.utils.digests import digest_content

_TYPE_KEY = "$type"
_DECODERS: dict[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": bytes.fromhex,
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "array": lambda parts: np.array(parts[0], parts[1]),
}


def dump_json(value: object) -> str:
    """Serialize `value` for `load_json`. Objects that are not data are replaced by their names."""
    return json.dumps(_encode_value(value))


def load_json(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_decode_value)


def _encode_value(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [*map(_encode_value, value)]
    content: object
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value) and _TYPE_KEY not in value:
            return {key: _encode_value(item) for key, item in value.items()}
        type_name, content = "dict", [[*pair] for pair in value.items()]
    elif isinstance(value, tuple):
        type_name, content = "tuple", [*value]
    elif isinstance(value, set | frozenset):
        type_name, content = "set" if isinstance(value, set) else "frozenset", [*value]
    elif isinstance(value, bytes):
        type_name, content = "bytes", value.hex()
    elif isinstance(value, complex):
        type_name, content = "complex", [value.real, value.imag]
    elif isinstance(value, range):
        type_name, content = "range", [value.start, value.stop, value.step]
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufcU":
        type_name, content = "array", [value.tolist(), value.dtype.str]
    else:
        return format_object_name(value)
    return {_TYPE_KEY: type_name, "content": _encode_value(content)}


def _decode_value(fields: dict[str, Any]) -> object:
    return _DECODERS[fields[_TYPE_KEY]](fields["content"]) if _TYPE_KEY in fields else fields


def format_object_name(value: object) -> str:
    """Return a function's or class's name, or an object's `repr` without its address.

    Where that would not tell two objects apart, a digest of the content is added.
    """
    name = getattr(value, "__name__", None)
    if isinstance(name, str) and name != "<lambda>" and not getattr(value, "__closure__", None):
        return name
    text = " ".join(repr(value).split())
    if isinstance(name, str) or re.search(r" at 0x[0-9a-fA-F]+", text):
        return f"{str(name or type(value).__name__).strip('<>')}#{digest_content(value)[:6]}"
    return text


def format_literal(value: object) -> str:
    """Format `value` as a Python literal. Objects that are not data are replaced by their names."""
    is_scalar = value is None or type(value) in (bool, int, float, str)
    return _format_data(value if is_scalar else load_json(dump_json(value)))


def _format_data(value: object) -> str:
    if isinstance(value, set | frozenset):  # whose own order differs between processes
        items = ", ".join(sorted(map(repr, value)))
        return f"{{{items}}}" if items else "set()"
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    return value if isinstance(value, str) else repr(value)


def format_cell(value: object) -> str:
    """Return a table cell for `value`, which is blank for NaN, the mark of an absent variable."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return "" if isinstance(value, float) and math.isnan(value) else format_literal(value)


def to_exported(value: object) -> object:
    """Return `value` if standard JSON holds it exactly, and otherwise its `format_literal`."""
    return value if _is_standard_json(value) else format_literal(value)


def _is_standard_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(k, str) and _is_standard_json(v) for k, v in value.items())
    if isinstance(value, list):
        return all(map(_is_standard_json, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, bool | int | str)


def export_solution(solution: Solution | list[Solution] | None) -> object:
    """Return a solution, or a list of solutions, in the types of standard JSON."""
    if isinstance(solution, list):
        return [*map(export_solution, solution)]
    if isinstance(solution, dict):
        return {name: to_exported(value) for name, value in solution.items()}
    return None if solution is None else solution.tolist()
