"""The type that `local` gives a named tuple: a pointer to members that hold no references.

Numba passes a tuple as all of its scalars, and updates the reference count of each array at every
assignment. For a tuple of forty arrays, generating that code dominates the compile time.
"""

import hashlib

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager, models
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import Signature
from numba.extending import lower_builtin, lower_getattr_generic, register_model

from rofw.jit.decorator import is_trusted


class TupleView(types.NamedTuple):
    def __init__(self, elements: list[types.Type], tuple_class: type) -> None:
        super().__init__(elements, tuple_class)
        # The type's name is part of every symbol, so a short one reduces the size of the IR.
        digest = hashlib.sha256(repr((self.name, self.fields)).encode()).hexdigest()
        self.name: str = f"{tuple_class.__name__}({digest[:24]})"


@register_model(TupleView)
class _TupleViewModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, numba_type: TupleView) -> None:
        elements = [manager.lookup(element).get_value_type() for element in numba_type.types]
        super().__init__(manager, numba_type, ir.LiteralStructType(elements).as_pointer())


def get_local_type(numba_type: types.Type) -> types.Type:
    """Return the type of `local(value)` for a value of `numba_type`.

    Only named tuples of trusted packages become views, which support just fields and indexing.
    """
    if not isinstance(numba_type, types.BaseTuple) or isinstance(numba_type, types.LiteralList):
        return numba_type
    elements = [get_local_type(element) for element in numba_type]
    tuple_class = getattr(numba_type, "instance_class", None)
    if tuple_class and is_trusted(tuple_class):
        return TupleView(elements, tuple_class)
    return types.BaseTuple.from_types(elements, tuple_class)


def extract_member(
    builder: ir.IRBuilder, numba_type: types.Type, value: ir.Value, index: int
) -> ir.Value:
    """Emit code that reads member `index` of a tuple or a `TupleView`."""
    if isinstance(numba_type, TupleView):
        return builder.load(cgutils.gep_inbounds(builder, value, 0, index))
    return builder.extract_value(value, index)


def build_tuple(
    context: BaseContext, builder: ir.IRBuilder, numba_type: types.Type, elements: list[ir.Value]
) -> ir.Value:
    """Emit code that builds a tuple or a `TupleView` from `members`."""
    if not isinstance(numba_type, TupleView):
        return context.make_tuple(builder, numba_type, elements)
    value = cgutils.alloca_once(builder, context.get_value_type(numba_type).pointee)
    for index, element in enumerate(elements):
        builder.store(element, cgutils.gep_inbounds(builder, value, 0, index))
    return value


def _extract_borrowed_member(
    context: BaseContext, builder: ir.IRBuilder, numba_type: TupleView, value: ir.Value, index: int
) -> ir.Value:
    element = extract_member(builder, numba_type, value, index)
    return impl_ret_borrowed(context, builder, numba_type.types[index], element)


@lower_getattr_generic(TupleView)
def _lower_getattr(
    context: BaseContext, builder: ir.IRBuilder, numba_type: TupleView, value: ir.Value, name: str
) -> ir.Value:
    return _extract_borrowed_member(
        context, builder, numba_type, value, numba_type.fields.index(name)
    )


@lower_builtin("static_getitem", TupleView, types.IntegerLiteral)
def _lower_getitem(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: tuple[ir.Value, int],
) -> ir.Value:
    numba_type = signature.args[0]
    return _extract_borrowed_member(
        context, builder, numba_type, arguments[0], arguments[1] % len(numba_type)
    )
