"""The domains of single variables: named variables of a space, and swept parameters.

A variable is validated on first use, because only then is its name known for error messages.
"""

import copy
import math
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from rofw.utils.digests import digest_content
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.literals import format_literal
from rofw.utils.params import validate_argument

_MAX_STEP_COUNT = 10**12


@attrs.frozen
class Real:
    """A real variable.

    Parameters
    ----------
    low, high
        The inclusive bounds.
    log
        Whether to search on a logarithmic scale, on which all decades have equal weight.
    step
        If given, only `low`, `low + step` and so on are allowed.
    when
        Makes the variable conditional: it is active only while each of the named variables has the
        given value, or one in the given list, as in `when={"kernel": "poly"}`.
    """

    low: float
    high: float
    log: bool = attrs.field(default=False, kw_only=True)
    step: float | None = attrs.field(default=None, kw_only=True)
    when: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True)
    value_type: ClassVar[type] = float

    def checked(self) -> Self:
        """Return a validated copy with normalized number types, or raise `InputError`."""
        log, exact = validate_argument("log", self.log, bool), {"low": -(2**53), "high": 2**53}
        limits = exact if self.value_type is int else {"low": -1e300, "high": 1e300}
        low, high = (
            validate_argument(end, getattr(self, end), self.value_type, **limits) for end in limits
        )
        if low > high:
            raise InputError(f"low ({low:g}) is above high ({high:g})")
        if log and low <= 0:
            raise InputError(f"with log, low must be above 0, not {low:g}")
        step = validate_argument("step", self.step, self.value_type | None, above=0) or (
            1 if self.value_type is int else None
        )
        resolution = 4 * math.ulp(max(abs(low), abs(high))) if self.value_type is float else 0
        width = high - low
        if step and low < high:
            is_too_small = step * _MAX_STEP_COUNT < width or step < resolution
            if is_too_small or width + resolution < step * (1 - 1e-9):
                raise InputError(
                    f"a step of {step:g} does not suit the range {low:.15g} to {high:.15g}"
                )
        return attrs.evolve(self, low=low, high=high, step=step)

    @property
    def last(self) -> float:
        """The largest value that is allowed."""
        if not self.step:
            return self.high
        if self.value_type is int:
            return self.low + (self.high - self.low) // self.step * self.step
        # Far from 0, the bounds' own rounding errors are a large fraction of a step.
        width = (self.high - self.low) * (1 + 1e-12) + math.ulp(max(abs(self.low), abs(self.high)))
        return min(self.low + math.floor(width / self.step) * self.step, self.high)

    def at(self, share: float) -> float:
        """Return the value at the fraction `share` (from 0 to 1) of the range."""
        end = self.last + (self.step or 0)
        value = (
            self.low * (end / self.low) ** share
            if self.log
            else self.low + share * (end - self.low)
        )
        if self.step:
            value = self.low + math.floor((value - self.low) / self.step) * self.step
        return min(value, self.last)


@attrs.frozen
class Int(Real):
    """An integer variable.

    Parameters
    ----------
    low, high
        The inclusive bounds.
    log, when, step
        As for `Real`.
    """

    step: int | None = attrs.field(default=1, kw_only=True)
    value_type: ClassVar[type] = int


@attrs.frozen
class Choice:
    """A categorical variable.

    Parameters
    ----------
    values
        The allowed values, which are unordered.
    when
        As for `Real`.
    """

    values: Sequence[Any]
    when: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True)

    def checked(self) -> Self:
        """Return a validated copy with a list of distinct values, or raise `InputError`."""
        values = [
            v.item() if isinstance(v, np.generic) else v
            for v in validate_argument("values", self.values, list[Any])
        ]
        if not values:
            raise InputError("there is no value to choose")
        listed = attrs.evolve(self, values=values)
        for index, value in enumerate(values[:1000]):
            if listed.find_equal(value) != index:
                raise InputError(f"{value!r:.80} is listed twice")
        return listed

    def find_equal(self, value: object) -> int | None:
        """Return the index of the first equal value. True is not 1, but 1 is 1.0."""
        for index, listed in enumerate(self.values):
            if listed is value or _is_equal(listed, value):
                return index
        return None

    def index(self, value: object) -> int | None:
        """Return the index of `value`, which may be a copy, or the name that rofw stored for it."""
        if (index := self.find_equal(value)) is not None:
            return index
        for describe in (digest_content, format_literal):
            description = describe(value)
            for index, listed in enumerate(self.values):
                if not _is_scalar(listed) and describe(listed) == description:
                    return index
        return None

    def make_getter(self) -> Callable[[int], Any]:
        """Return a function that gives the value at an index, which the caller may modify."""
        values, is_mutable = self.values, [*map(_is_mutable, self.values)]
        return lambda index: copy.deepcopy(values[index]) if is_mutable[index] else values[index]


def copy_solution(solution: Any) -> Any:
    """Return a copy of an array or of a dict of named variables, which the caller may modify."""
    if not isinstance(solution, dict):
        return None if solution is None else solution.copy()
    return {name: copy.deepcopy(v) if _is_mutable(v) else v for name, v in solution.items()}


def _is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def _is_equal(first: Any, second: Any) -> bool:
    if isinstance(first, bool) != isinstance(second, bool | np.bool_) or hasattr(first, "shape"):
        return False
    try:
        return bool(np.all(first == second))
    except ValueError:  # they hold arrays
        return False


def _is_mutable(value: object) -> bool:
    """Whether `value` has state that can be copied. A sentinel keeps its identity."""
    if _is_scalar(value) or type(value) is object:
        return False
    try:
        return copy.deepcopy(value) is not value
    except (TypeError, RuntimeError, copy.Error):  # such as a module, or an object with a lock
        return False


Variable = Real | Choice


def parse_variable(written: object, is_real: bool = False) -> Variable:
    """Parse a variable from its notation in a study file.

    Parameters
    ----------
    written
        A list of values, a mapping such as `{"low": 1, "high": 9}`, or a variable.
    is_real
        Whether to return a `Real` even if the bounds and the step are integers.

    Returns
    -------
    Real, Int or Choice
        The variable.
    """
    if isinstance(written, Real | Choice):
        return written.checked()
    if isinstance(written, list) and written:
        return Choice(written)
    keys = attrs.fields_dict(
        Choice if isinstance(written, Mapping) and "values" in written else Real
    )
    if not isinstance(written, Mapping) or not (
        {"low", "high"} <= written.keys() or "values" in keys
    ):
        raise InputError("give a list, or a range such as { low = 1, high = 9 }")
    if unknown_keys := written.keys() - keys.keys():
        raise make_unknown_name_error("key", next(iter(unknown_keys)), keys)
    if "values" in keys:
        return Choice(**written).checked()
    is_integer = all(isinstance(written.get(key, 1), int) for key in ("low", "high", "step"))
    return (Int if is_integer and not is_real else Real)(**written).checked()


def to_value_sequence(condition: Any) -> Sequence[Any]:
    """Return the values that one entry of a `when` mapping allows."""
    if isinstance(condition, range):
        return condition
    return (
        list(condition) if isinstance(condition, list | tuple | Set | np.ndarray) else [condition]
    )
