"""Fast unboxing of records. Numba's default formats a record's dtype as text on every call."""

import ctypes
from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.extending import NativeValue, register_model, typeof_impl, unbox
from numba.np import numpy_support

from rofw.jit.primitives import Record

if TYPE_CHECKING:
    from numba.core.pythonapi import _UnboxContext

# NumPy's PyVoidScalarObject is a PyVarObject, and then the address of its data.
_DATA_POINTER_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_ssize_t)


class RecordType(types.Record):
    def __init__(self, *layout: object) -> None:
        super().__init__(*layout)
        self.name: str = f"rofw.{self}"


register_model(RecordType)(models.RecordModel)


@typeof_impl.register(Record)
def _infer_record_type(value: Record, context: object) -> RecordType:
    numba_record = numpy_support.from_dtype(value.dtype)
    fields = [
        (name, {"type": numba_type, "offset": numba_record.offset(name)})
        for name, numba_type in numba_record.members
    ]
    return RecordType(fields, numba_record.size, numba_record.aligned)


@unbox(RecordType)
def _unbox_record(numba_type: RecordType, value: ir.Value, c: "_UnboxContext") -> NativeValue:
    """Emit code that reads the record's data pointer directly from the NumPy scalar."""
    pointer = c.context.get_value_type(numba_type).as_pointer()
    return NativeValue(
        c.builder.load(cgutils.pointer_add(c.builder, value, _DATA_POINTER_OFFSET, pointer))
    )
