"""Python reference implementations of the operations that compile to intrinsics."""

import ctypes
import functools
import inspect
import operator
import time
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from rofw.jit.decorator import kernel

Value = TypeVar("Value")
BOOLEAN_CONSTRAINT_MESSAGE = (
    "a constraint must give an amount that is above 0 when it is broken, such as x.sum() - 3, "
    "and not true or false"
)
LARGE_INTEGER_MESSAGE = (
    "values are doubles, which cannot distinguish integers beyond 2**53. Subtract the large "
    "part, or use floats if the rounding does no harm."
)


def local(value: Value) -> Value:
    """Return a faster view of a tuple, for use in a kernel that Python calls.

    Its arrays have no reference counts, and its records are copies that stay in registers. After
    `view = local(state)`, end with `write_back(state, view)`. The kernels of a `LocalSearch`
    receive such views automatically.

    Parameters
    ----------
    value
        A tuple of arrays, records, numbers and other tuples.
    """
    return value


def write_back(shared: object, private: object) -> None:
    """Copy the records of a `local` view back to the original tuple.

    Parameters
    ----------
    shared
        The original tuple.
    private
        The result of `local(shared)`.
    """


def call_python(address: int) -> float:
    """Call the Python object whose `id` is `address`, and return its result as a float."""
    return float(ctypes.cast(int(address), ctypes.py_object).value())


def read_nanoseconds() -> int:
    """Return `time.perf_counter_ns()`. Compiled code reads it without the GIL."""
    return time.perf_counter_ns()


def make_scratch_array(array: Any) -> Any:
    """Return an array of 4 elements of `array.dtype`. Compiled code keeps it on the stack."""
    return np.zeros(4, array.dtype)


def store_native_value(words: Any, value: Any) -> None:
    """Write `value` into the array `words`, in its native representation."""
    raise NotImplementedError("only compiled code has native values")


def load_native_value(pointer: Any) -> Any:
    """Return the value that `store_native_value` wrote at `pointer`."""
    raise NotImplementedError("only compiled code has pointers")


def call_by_pointer(handle: Any, example_result: Value, arguments: tuple[object, ...]) -> Value:
    """Call a `make_function_pointer` handle. `example_result` only gives the return type."""
    return handle(*arguments)  # type: ignore[no-any-return]


def call_or_handle(
    handle: Any, fallback: Value, arguments: tuple[object, ...], address: int
) -> Value:
    """Like `call_by_pointer`, but after an exception return `fallback`.

    The Python function whose `id` is `address` receives the exception first, and may re-raise it.
    """
    try:
        return call_by_pointer(handle, fallback, arguments)
    except BaseException as error:
        ctypes.cast(int(address), ctypes.py_object).value(error)
        return fallback


def to_objective_value(value: Any) -> float:
    """Convert an objective's result, a number or an array of size 1, to a double."""
    return float(np.asarray(value).item())


def to_constraint_value(value: Any) -> float:
    """Convert one entry of a constraint's result to a double. A boolean raises `TypeError`."""
    if np.asarray(value).dtype == np.bool_:
        raise TypeError(BOOLEAN_CONSTRAINT_MESSAGE)
    return to_objective_value(value)


def write_constraint_values(target: Any, index: int, value: Any, sign: float, shift: float) -> int:
    """Write `sign * value - shift` at `target[index:]`, and return the next free index.

    `value` is a number, a vector, or None for no entries.
    """
    if value is None:
        return index
    for entry in np.ravel(value):
        index = write_constraint_value(target, index, sign * float(entry) - shift)
    return index


def write_constraint_value(target: Any, index: int, value: float) -> int:
    """Write `value` at `target[index]`, and return the next free index.

    Once `target` is full, its last element accumulates the positive values, the violations.
    """
    if index < target.size:
        target[index] = value
        return index + 1
    target[index - 1] = (0.0 if target[index - 1] < 0 else target[index - 1]) + (
        0.0 if value < 0 else value
    )
    return index


def rarely(condition: Any) -> bool:
    """Return `condition`, with a branch prediction hint that it is unlikely.

    Parameters
    ----------
    condition
        A boolean that is usually false.
    """
    return bool(condition)


def popcount(word: Any) -> int:
    """Return the number of set bits.

    Parameters
    ----------
    word
        A `uint64`.
    """
    return int(word).bit_count()


def leading_zeros(word: Any) -> int:
    """Return the number of zero bits above the highest set bit.

    Parameters
    ----------
    word
        A `uint64`. For 0 the result is 64.
    """
    return 64 - int(word).bit_length()


def multiply_high(first: Any, second: Any) -> int:
    """Return the upper 64 bits of the 128-bit product of two `uint64`."""
    return (int(first) * int(second)) >> 64


@kernel
def copy(target: Any, source: Any) -> None:
    """Copy a vector. In a kernel this is several times faster than `target[:] = source`.

    It also compiles faster.

    Parameters
    ----------
    target
        The vector to write.
    source
        The vector to read.
    """
    for i in range(source.size):
        target[i] = source[i]


if TYPE_CHECKING:  # NumPy's stubs forbid subclasses, and hide the fields behind its own attributes

    class _Scalar:
        dtype: np.dtype[np.void]

        def __getitem__(self, name: str) -> Any: ...
        def __setitem__(self, name: str, value: object) -> None: ...
else:
    _Scalar = np.void


class Record(_Scalar):
    """The type that `record` returns: a NumPy scalar without the slow lookups of `numpy.record`."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class Struct(Record):
    """A `Record` whose fields are declared, with their defaults, as annotated class attributes."""

    _defaults: ClassVar[dict[str, object]]
    _dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = inspect.get_annotations(cls)
        cls._defaults = {name: vars(cls)[name] for name in fields}
        cls._dtype = np.dtype((cls, np.dtype(list(fields.items()), align=True)))
        for name in fields:
            setattr(cls, name, property(operator.itemgetter(name)))

    @classmethod
    def create(cls, **values: object) -> Self:
        """Return a new instance. A field that is omitted or None gets its default."""
        fields = cls._defaults | {k: value for k, value in values.items() if value is not None}
        instance: Self = np.array([tuple(fields.values())], cls._dtype)[0]
        return instance


def record(**fields: Any) -> Any:
    """Return a mutable struct of numbers for kernels: `state = record(tries=0)`.

    A kernel can then update its fields, as in `state.tries += 1`.

    Parameters
    ----------
    **fields
        The initial values. Each fixes its field's type, so write `0.0` for a float.
    """
    dtype = _make_record_dtype(tuple(fields), tuple(map(type, fields.values())))
    return np.array([tuple(fields.values())], dtype)[0]


@functools.cache
def _make_record_dtype(names: tuple[str, ...], field_types: tuple[type, ...]) -> np.dtype[Any]:
    # A field such as `mean` must take precedence over NumPy's method of that name.
    clashes = {
        name: property(operator.itemgetter(name)) for name in names if hasattr(np.void, name)
    }
    scalar_type = type("Record", (Record,), clashes) if clashes else Record
    return np.dtype((scalar_type, np.dtype(list(zip(names, field_types, strict=True)), align=True)))
