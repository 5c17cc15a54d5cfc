"""Compiled objectives on named variables. They receive a record, which is indexed like a dict."""

import math
from typing import NamedTuple

import numpy as np

from rofw.jit.decorator import Kernel, is_jit_disabled, kernel
from rofw.jit.primitives import copy
from rofw.model.spaces.encoding import VariableEncoding, decode_vector
from rofw.model.spaces.named import Named
from rofw.model.spaces.variables import Choice
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


class RecordLayout(NamedTuple):
    """A structured `record` for one solution, and the same memory as 8-byte `words`.

    `starts` holds each variable's offset in `words`. `choices` holds the words of every value of
    every `Choice`, and `choice_offsets` each variable's offset in it, or else `_REAL` or
    `_INTEGER`. `presence` is a record of which variables are active, and `presence_flags` is its
    vector view.
    """

    encoding: VariableEncoding
    values: Array
    record: Array
    words: Array
    starts: Array
    choice_offsets: Array
    choices: Array
    presence: Array
    presence_flags: Array


_REAL, _INTEGER = -1, -2


def make_record_layout(space: Named) -> RecordLayout:
    formats, starts, choice_offsets, words = [], [0], [], [np.zeros(0, np.int64)]
    for name, variable in space.variables.items():
        if isinstance(variable, Choice):
            values = _to_choice_array(name, variable)
            width = math.ceil(values.itemsize / 8)
            padded = np.zeros((len(values), 8 * width), np.uint8)
            padded[:, : values.itemsize] = values.view(np.uint8).reshape(len(values), -1)
            choice_offsets.append(sum(map(len, words)))
            words.append(padded.view(np.int64).ravel())
            formats.append(values.dtype)
        else:
            choice_offsets.append(_REAL if variable.value_type is float else _INTEGER)
            formats.append(np.dtype(variable.value_type))
        starts.append(starts[-1] + math.ceil(formats[-1].itemsize / 8))
    fields = {"names": list(space.variables), "formats": formats, "itemsize": 8 * starts[-1]}
    record_dtype = np.dtype({**fields, "offsets": [8 * start for start in starts[:-1]]})  # type: ignore[call-overload]
    memory, tables = np.zeros(starts[-1], np.int64), (np.array(starts), np.array(choice_offsets))
    flags = np.ones(space.n, bool)
    return RecordLayout(
        space.encoding,
        np.zeros(space.n),
        memory.view(record_dtype),
        memory,
        *tables,
        choices=np.concatenate(words),
        presence=flags.view([(name, bool) for name in space.variables]),
        presence_flags=flags,
    )


def _to_choice_array(name: str, choice: Choice) -> Array:
    kinds = {type(value) for value in choice.values}
    if not (kinds <= {int, float} or kinds in ({str}, {bool})):
        raise InputError(
            f"{name}: a kernel needs a choice of only strings, only numbers or only booleans"
        )
    return np.array(choice.values)


@kernel
def _fill_record(layout: RecordLayout, x: Array) -> None:
    """Decode `x` into `layout.record`, and flag its active variables in `layout.presence`."""
    decode_vector(layout.encoding, x, layout.values)
    for i in range(x.size):
        value, choice_offset, start = layout.values[i], layout.choice_offsets[i], layout.starts[i]
        layout.presence_flags[i] = not np.isnan(value)
        if np.isnan(value):
            continue
        if choice_offset == _REAL:
            layout.words[start] = np.float64(value).view(np.int64)
        elif choice_offset == _INTEGER:
            layout.words[start] = int(value)
        else:
            width = layout.starts[i + 1] - start
            copy(layout.words[start:], layout.choices[choice_offset + int(value) * width :][:width])


def wrap_with_record(function: Kernel, space: Named) -> Kernel:
    """Adapt `function(record)` to a kernel `(layout, x)` of the encoded vector `x`."""
    if is_jit_disabled():  # only Numba reads a `ConditionalRecord` by name
        return lambda layout, x: function(space.shown(x))

    from rofw.jit._numba.conditional_record import ConditionalRecord  # which imports Numba

    @kernel
    def call_on_record(layout: RecordLayout, x: Array) -> object:
        _fill_record(layout, x)
        return function(layout.record[0])

    @kernel
    def call_on_conditional_record(layout: RecordLayout, x: Array) -> object:
        _fill_record(layout, x)
        return function(ConditionalRecord(layout.record[0], layout.presence[0]))

    return call_on_conditional_record if len(space.encoding.conditions) else call_on_record
