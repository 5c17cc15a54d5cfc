"""Numba intrinsics and overloads that implement the functions in `primitives`, documented there."""

import sys
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import literal_unroll, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.callconv import Status
from numba.core.pythonapi import PythonAPI
from numba.core.typing import Signature
from numba.core.typing.context import Context
from numba.extending import intrinsic, overload, register_jitable

from rofw.jit import primitives
from rofw.jit._numba.views import build_tuple, extract_member, get_local_type
from rofw.jit.decorator import Kernel

_CodeGenerator = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value]
_TypedIntrinsic = tuple[Signature, _CodeGenerator]


def _make_local_value(
    context: BaseContext,
    builder: ir.IRBuilder,
    numba_type: types.Type,
    value: ir.Value,
    avoid_stack: bool = False,
) -> ir.Value:
    """Emit code that rebuilds `value` without reference counts, and with records on the stack.

    With `avoid_stack`, nothing is put on the stack, so the result may outlive the function.
    """
    if isinstance(numba_type, types.Array):
        array = context.make_array(numba_type)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    if isinstance(numba_type, types.Record) and not avoid_stack:
        slot = cgutils.alloca_once(builder, value.type.pointee)
        slot.align = 8
        _copy_record(builder, numba_type, slot, value)
        return slot
    if isinstance(numba_type, types.BaseTuple):
        elements = [
            _make_local_value(
                context,
                builder,
                element,
                extract_member(builder, numba_type, value, index),
                avoid_stack,
            )
            for index, element in enumerate(numba_type)
        ]
        return build_tuple(
            context, builder, numba_type if avoid_stack else get_local_type(numba_type), elements
        )
    context.nrt.incref(builder, numba_type, value)
    return value


def _store_records(
    builder: ir.IRBuilder, numba_types: Sequence[types.Type], values: Sequence[ir.Value]
) -> None:
    """Emit code that copies each record of a private value back into the shared value.

    `numba_types` and `values` are (shared, private) pairs.
    """
    if isinstance(numba_types[0], types.Record):
        _copy_record(builder, numba_types[0], *values)
    if not isinstance(numba_types[0], types.BaseTuple):
        return
    for index in range(len(numba_types[0])):
        if isinstance(numba_types[0][index], types.Record | types.BaseTuple):
            elements = [
                extract_member(builder, *pair, index)
                for pair in zip(numba_types, values, strict=True)
            ]
            _store_records(builder, [numba_type[index] for numba_type in numba_types], elements)


def _copy_record(
    builder: ir.IRBuilder, numba_type: types.Type, target: ir.Value, source: ir.Value
) -> None:
    cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(numba_type.size), 1)


@intrinsic
def local(typing: Context, value: types.Type) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return _make_local_value(context, builder, value, arguments[0])

    return get_local_type(value)(value), generate_code


@intrinsic
def write_back(typing: Context, shared: types.Type, private: types.Type) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        _store_records(builder, (shared, private), arguments)
        return context.get_dummy_value()

    return types.none(shared, private), generate_code


def _define_clock_reader(module: ir.Module) -> ir.Function:
    """Return a function that stores the time at its argument, and preserves all registers.

    A plain call, however rare, would make a loop keep its variables on the stack.
    """
    integer = ir.IntType(64)
    reader_type = ir.FunctionType(ir.VoidType(), [integer.as_pointer()])
    reader = cgutils.get_or_insert_function(module, reader_type, "rofw_read_clock")
    if reader.is_declaration:
        reader.linkage, reader.calling_convention = "internal", "preserve_allcc"
        for attribute in ("noinline", "nounwind", "inaccessiblemem_or_argmemonly"):
            reader.attributes.add(attribute)
        builder = ir.IRBuilder(reader.append_basic_block())
        if sys.version_info < (3, 13):
            clock = ir.Function(module, ir.FunctionType(integer, []), "_PyTime_GetPerfCounter")
            builder.store(builder.call(clock, []), reader.args[0])
        else:
            clock_type = ir.FunctionType(ir.IntType(32), [integer.as_pointer()])
            builder.call(ir.Function(module, clock_type, "PyTime_PerfCounterRaw"), reader.args)
        builder.ret_void()
    return reader


@intrinsic
def read_nanoseconds(typing: Context) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        result = cgutils.alloca_once(builder, ir.IntType(64))
        builder.call(_define_clock_reader(builder.module), [result])
        return builder.load(result)

    return types.int64(), generate_code


@intrinsic
def call_python(typing: Context, address: types.Integer) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        python = context.get_python_api(builder)
        number = cgutils.alloca_once_value(builder, ir.DoubleType()(float("nan")))
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [])
        with builder.if_then(cgutils.is_not_null(builder, result), likely=True):
            builder.store(python.float_as_double(result), number)
            python.decref(result)
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return builder.load(number)

    return types.float64(types.intp), generate_code


@intrinsic
def make_scratch_array(typing: Context, array: types.Array) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        element = context.get_data_type(array.dtype)
        scratch = context.make_array(array)(context, builder)
        size, count = cgutils.intp_t(context.get_abi_sizeof(element)), cgutils.intp_t(4)
        data = cgutils.alloca_once(builder, element, size=4)
        context.populate_array(
            scratch, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None
        )
        return scratch._getvalue()

    return array(array), generate_code


@intrinsic
def store_native_value(typing: Context, words: types.Array, value: types.Type) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pinned = _make_local_value(context, builder, value, arguments[1], avoid_stack=True)
        start = context.make_array(words)(context, builder, arguments[0]).data
        builder.store(pinned, builder.bitcast(start, pinned.type.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(words, value), generate_code


@intrinsic
def load_native_value(typing: Context, pointer: types.CPointer) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        start = builder.bitcast(arguments[0], context.get_value_type(pointer.dtype).as_pointer())
        return _make_local_value(
            context, builder, pointer.dtype, builder.load(start, align=8), True
        )

    return pointer.dtype(pointer), generate_code


def _emit_pointer_call(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> tuple[Status, ir.Value]:
    """Emit code that calls the handle `arguments[0]` on the tuple `arguments[2]`."""
    words = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    numba_types = types.CPointer(types.int64), signature.args[2]
    function_type = context.call_conv.get_function_type(signature.return_type, numba_types)
    function = builder.inttoptr(builder.load(words), function_type.as_pointer())
    values = cgutils.gep(builder, words, 1), arguments[2]
    status, result = context.call_conv.call_function(
        builder, function, signature.return_type, numba_types, values
    )
    return status, result


@intrinsic
def call_by_pointer(
    typing: Context,
    handle: types.Array,
    example_result: types.Type,
    call_arguments: types.BaseTuple,
) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        status, result = _emit_pointer_call(context, builder, signature, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return example_result(handle, example_result, call_arguments), generate_code


def _emit_exception_fetch(builder: ir.IRBuilder, python: PythonAPI) -> ir.Value:
    """Emit code that clears Python's error indicator, and returns a reference to its exception."""
    slots = [cgutils.alloca_once(builder, python.pyobj) for _ in range(3)]
    for name in ("PyErr_Fetch", "PyErr_NormalizeException"):
        function_type = ir.FunctionType(ir.VoidType(), [slot.type for slot in slots])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), slots)
    exception_type, exception, traceback = map(builder.load, slots)
    with builder.if_then(cgutils.is_not_null(builder, traceback)):
        python.object_setattr_string(exception, "__traceback__", traceback)
    python.decref(exception_type)
    python.decref(traceback)
    return exception


@intrinsic
def call_or_handle(
    typing: Context,
    handle: types.Array,
    fallback: types.Type,
    call_arguments: types.BaseTuple,
    address: types.Integer,
) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        status, result = _emit_pointer_call(context, builder, signature, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            python = context.get_python_api(builder)
            lock = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            exception = _emit_exception_fetch(builder, python)
            handler = builder.inttoptr(arguments[3], python.pyobj)
            response = python.call_function_objargs(handler, [exception])
            python.decref(exception)
            python.decref(response)
            python.gil_release(lock)
            with builder.if_then(cgutils.is_null(builder, response)):
                context.call_conv.return_exc(builder)
        return builder.select(status.is_error, arguments[1], result)

    return fallback(handle, fallback, call_arguments, types.intp), generate_code


@intrinsic
def rarely(typing: Context, condition: types.Type) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        bit = ir.IntType(1)
        expect = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
        )
        return builder.call(expect, [arguments[0], bit(0)])

    return types.boolean(types.boolean), generate_code


@intrinsic
def popcount(typing: Context, word: types.Integer) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate_code


@intrinsic
def leading_zeros(typing: Context, word: types.Integer) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate_code


@intrinsic
def multiply_high(typing: Context, first: types.Integer, second: types.Integer) -> _TypedIntrinsic:
    def generate_code(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, wide) for factor in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.uint64, types.uint64), generate_code


@overload(primitives.to_objective_value)
def _make_objective_value_overload(value):  # type: ignore[no-untyped-def]  # Numba compares the signatures
    def convert_integer(value):  # type: ignore[no-untyped-def]
        # The maximum int64 is exempt: it is a common sentinel for an invalid solution.
        if 2**53 < abs(value) < 2**63 - 1 and int(float(value)) != value:
            raise OverflowError(message)
        return float(value)

    def convert_array(value):  # type: ignore[no-untyped-def]
        if value.size != 1:
            raise TypeError("the objective must return one number, but gave an array of several")
        return np.float64(float(value.item()))

    message = f"the objective gave too large a number: {primitives.LARGE_INTEGER_MESSAGE}"
    if isinstance(value, types.Integer):
        return convert_integer
    if isinstance(value, types.Boolean):
        return lambda value: 1.0 if value else 0.0
    # In Numba, `float` keeps a float32, whose bits `call_by_pointer` would read as a double.
    return (
        convert_array if isinstance(value, types.Array) else lambda value: np.float64(float(value))
    )


@overload(primitives.to_constraint_value)
def _make_constraint_value_overload(value):  # type: ignore[no-untyped-def]
    def reject_boolean(value):  # type: ignore[no-untyped-def]
        if value | True:  # always true, but Numba needs a path that returns a number
            raise TypeError(message)
        return 0.0

    message = primitives.BOOLEAN_CONSTRAINT_MESSAGE
    is_boolean = isinstance(value, types.Boolean)
    return reject_boolean if is_boolean else lambda value: primitives.to_objective_value(value)


_write_constraint_value = register_jitable(primitives.write_constraint_value)


@overload(primitives.write_constraint_values, jit_options={"forceinline": True})
def _make_write_constraints_overload(target, index, value, sign, shift):  # type: ignore[no-untyped-def]
    def write_number(target, index, value, sign, shift):  # type: ignore[no-untyped-def]
        return _write_constraint_value(target, index, sign * float(value) - shift)

    def write_vector(target, index, value, sign, shift):  # type: ignore[no-untyped-def]
        for entry in value:
            index = primitives.write_constraint_values(target, index, entry, sign, shift)
        return index

    def write_mixed_tuple(target, index, value, sign, shift):  # type: ignore[no-untyped-def]
        for entry in literal_unroll(value):
            index = primitives.write_constraint_values(target, index, entry, sign, shift)
        return index

    def reject_boolean(target, index, value, sign, shift):  # type: ignore[no-untyped-def]
        if index >= 0:  # always true, but Numba needs a path that returns a number
            raise TypeError(message)
        return index

    message = primitives.BOOLEAN_CONSTRAINT_MESSAGE
    if isinstance(value, types.NoneType):
        return lambda target, index, value, sign, shift: index
    if isinstance(value, types.Number | types.Boolean):
        return write_number if isinstance(value, types.Number) else reject_boolean
    return write_mixed_tuple if isinstance(value, types.Tuple) else write_vector


INTRINSIC_BY_PRIMITIVE: dict[Kernel, Kernel] = {
    primitives.local: local,
    primitives.write_back: write_back,
    primitives.call_python: call_python,
    primitives.read_nanoseconds: read_nanoseconds,
    primitives.make_scratch_array: make_scratch_array,
    primitives.store_native_value: store_native_value,
    primitives.load_native_value: load_native_value,
    primitives.call_by_pointer: call_by_pointer,
    primitives.call_or_handle: call_or_handle,
    primitives.rarely: rarely,
    primitives.popcount: popcount,
    primitives.leading_zeros: leading_zeros,
    primitives.multiply_high: multiply_high,
    primitives.to_objective_value: primitives.to_objective_value,
    primitives.to_constraint_value: primitives.to_constraint_value,
    primitives.write_constraint_values: primitives.write_constraint_values,
}
