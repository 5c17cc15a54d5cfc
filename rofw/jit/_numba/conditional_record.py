"""A record whose fields may be absent, which a kernel reads as it would a dict."""

import operator
from typing import NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, overload_method


class ConditionalRecord(NamedTuple):
    """`is_present` has a boolean field for each field of `values`."""

    values: np.void
    is_present: np.void


def _get_field_name(record: types.Type, key: types.Type) -> str | None:
    """Return the constant `key`, if these Numba types are a `ConditionalRecord` and a string."""
    is_conditional = getattr(record, "instance_class", None) is ConditionalRecord
    return (
        str(key.literal_value) if is_conditional and isinstance(key, types.StringLiteral) else None
    )


@overload(operator.getitem, prefer_literal=True)
def _make_getitem_overload(record, key):  # type: ignore[no-untyped-def]  # Numba compares signatures
    if (name := _get_field_name(record, key)) is None:
        return None
    message = f"{name} is absent, since its when does not hold. Use p.get({name!r}, default)"

    def get_field(record, key):  # type: ignore[no-untyped-def]
        if not record.is_present[name]:
            raise KeyError(message)
        return record.values[name]

    return get_field


@overload(operator.contains, prefer_literal=True)
def _make_contains_overload(record, key):  # type: ignore[no-untyped-def]
    name = _get_field_name(record, key)
    return None if name is None else lambda record, key: record.is_present[name]


@overload_method(types.BaseNamedTuple, "get", prefer_literal=True)
def _make_get_overload(record, key, default):  # type: ignore[no-untyped-def]
    if (name := _get_field_name(record, key)) is None:
        return None
    return lambda record, key, default: record.values[name] if record.is_present[name] else default
