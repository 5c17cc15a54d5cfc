"""A search space of named variables. Algorithms see a real vector, and users see a dict."""

import bisect
import contextlib
import functools
import graphlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, kernel
from rofw.model.spaces import discrete, encoding
from rofw.model.spaces.capabilities import Domains, Enumeration
from rofw.model.spaces.encoding import (
    HIGH,
    IS_LOG,
    STEP,
    NamedMoveState,
    VariableEncoding,
    decode_coordinate,
    decode_vector,
)
from rofw.model.spaces.moves import Moves
from rofw.model.spaces.reals import Reals, set_variable
from rofw.model.spaces.variables import Choice, Real, Variable, to_value_sequence
from rofw.utils.containers import Array
from rofw.utils.digests import digest_content
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors
from rofw.utils.params import validate_argument

MAX_NAMED_VARIABLES = 10_000


class Named(Reals):
    """The search space of a dict of `Real`, `Int` and `Choice` variables.

    If no variable is continuous, it also has `domains`, an `enumeration` and the moves "values".

    Parameters
    ----------
    variables
        The variables by name.
    """

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        if not 1 <= len(variables) <= MAX_NAMED_VARIABLES:
            raise InputError(
                f"expected 1 to {MAX_NAMED_VARIABLES:,} variables, not {len(variables):,}"
            )
        self.variables = {
            name: _validate_variable(name, variable) for name, variable in variables.items()
        }
        columns = np.array(
            [_encode_variable(variable) for variable in self.variables.values()], float
        )
        self.encoding = VariableEncoding(columns, self._build_condition_matrix())
        low, high, step, is_log, _ = columns.T
        bounds = np.array(
            [np.maximum(low - step / 2, np.where(is_log, low / 2, -np.inf)), high + step / 2]
        )
        super().__init__(len(variables), *np.log(bounds, out=bounds, where=is_log > 0))

    def _build_condition_matrix(self) -> Array:
        """Return `VariableEncoding.conditions` for the variables' `when` conditions."""
        names, rows = list(self.variables), {}
        for name, variable in self.variables.items():
            with prefix_errors(name):
                when = validate_argument("when", variable.when or {}, Mapping[str, Any])
                if unknown_names := when.keys() - set(names):
                    raise make_unknown_name_error(
                        "variable in when", next(iter(unknown_names)), names
                    )
                rows[name] = {
                    parent: self._list_allowed_values(parent, requested)
                    for parent, requested in when.items()
                }
        try:
            order = list(graphlib.TopologicalSorter(rows).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise InputError(f"`when` conditions form a cycle: {cycle}") from None
        conditions = [
            [names.index(n), names.index(o), *v] for n in order for o, v in rows[n].items()
        ]
        matrix = np.full((len(conditions), max(map(len, conditions), default=2)), np.nan)
        for row, condition in zip(matrix, conditions, strict=True):
            row[: len(condition)] = condition
        return matrix

    def _list_allowed_values(self, parent: str, requested: Any) -> list[float]:
        """Return the encoded values of `parent` in `requested`, ignoring out-of-domain numbers."""
        variable = self.variables[parent]
        if not isinstance(variable, Choice) and not variable.step:
            raise InputError(f"`when` needs a discrete variable, and {parent} is continuous")
        is_single_value = isinstance(variable, Choice) and variable.index(requested) is not None
        values = [requested] if is_single_value else to_value_sequence(requested)
        if isinstance(values, range):  # which may be far longer than the overlap
            values = _intersect_range(values, variable)
        numbers = set()
        for value in values:
            is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
            with contextlib.suppress(InputError) if is_number else prefix_errors("when"):
                numbers.add(self._encode_value(parent, value))
        if not numbers:
            raise InputError(f"`when` allows no value of {parent}: it lists {requested!r:.80}")
        return sorted(numbers)

    def _encode_value(self, name: str, value: Any) -> float:
        """Validate `value` of the variable `name`, and return it as `decode_vector` would."""
        variable = self.variables[name]
        if isinstance(variable, Choice):
            if (index := variable.index(value)) is None:
                raise InputError(f"{name} is one of {variable.values!r:.200}, not {value!r:.80}")
            return index
        number: float = validate_argument(name, value, float, low=variable.low, high=variable.high)
        if not variable.step:
            return number
        nearest = decode_coordinate(
            np.array([*_encode_variable(variable)[:IS_LOG], 0, 0], float), number
        )
        if abs(nearest - number) > max(1e-9 * variable.step, _get_rounding_error(variable)):
            steps = f"steps of {variable.step:g} from {variable.low:g}"
            raise InputError(f"{name} goes in {steps}, so it cannot be {number:g}")
        return nearest

    def __repr__(self) -> str:
        return "{" + ", ".join(self.variables) + "}"

    def __getstate__(self) -> dict[str, Any]:
        cached = "_compiled_decoder", "_converters"
        return {key: value for key, value in vars(self).items() if key not in cached}

    def _get_equality_key(self) -> tuple[ArrayLike, ...]:
        return (list(self.variables), list(self.digest_variables().values()))

    def digest_variables(self) -> dict[str, str]:
        """Return a digest of each variable's values and conditions, by its name."""
        names, conditions = list(self.variables), self.encoding.conditions.tolist()
        when: dict[str, dict[str, list[float]]] = {name: {} for name in names}
        for dependent, parent, *allowed in conditions:
            values = [value for value in allowed if not math.isnan(value)]
            when[names[int(dependent)]][names[int(parent)]] = values
        return {
            name: digest_content((attrs.evolve(variable, when=None), sorted(when[name].items())))
            for name, variable in self.variables.items()
        }

    @property
    def is_continuous(self) -> bool:
        return not (self.encoding.columns[:, STEP].any() or len(self.encoding.conditions))

    @functools.cached_property
    def domains(self) -> Domains | None:
        is_discrete = self.encoding.columns[:, STEP].all() and self._inherits_capabilities
        return discrete.make_domains(self.encoding.columns) if is_discrete else None

    @functools.cached_property
    def _discrete_variables(self) -> discrete.DiscreteVariables | None:
        return discrete.index_variables(self.encoding, self.domains.sizes) if self.domains else None

    @functools.cached_property
    def _solution_count(self) -> int | None:
        variables = self._discrete_variables
        return discrete.count_solutions(variables) if variables else None

    @functools.cached_property
    def enumeration(self) -> Enumeration | None:
        if self.repair or not (count := self._solution_count):
            return None
        return Enumeration(discrete.advance_named_solution, count, self._discrete_variables)

    @property
    def log_size(self) -> float:
        return math.log(self._solution_count or math.inf)

    @functools.cached_property
    def _compiled_decoder(self) -> Kernel:
        return compiled(_decode_rows)

    def numbers(self, rows: Array) -> Array:
        """Decode `rows` to numbers: an index for a `Choice`, and NaN for an inactive variable."""
        values = np.empty(rows.shape)
        self._compiled_decoder(self.encoding, np.ascontiguousarray(rows), values)
        return values

    @functools.cached_property
    def _converters(self) -> list[Callable[[float], Any]]:
        """For each variable, the function from its entry of `numbers` to its value."""
        return [*map(_make_converter, self.variables.values())]

    def shown(self, x: Array) -> dict[str, Any]:
        return self.shown_rows(x[np.newaxis])[0]

    def shown_rows(self, rows: Array) -> list[dict[str, Any]]:
        names, converters = self.variables, self._converters
        return [
            {
                name: convert(number)
                for name, convert, number in zip(names, converters, numbers.tolist(), strict=True)
                if not math.isnan(number)
            }
            for numbers in self.numbers(rows)
        ]

    def check(self, solution: Any) -> Array:
        if not isinstance(solution, Mapping):
            raise InputError(f"a solution of {self} is a dict, not {solution!r:.80}")
        if unknown_names := solution.keys() - self.variables.keys():
            raise make_unknown_name_error("variable", next(iter(unknown_names)), self.variables)
        x: Array = (self.low + self.high) / 2
        for i, name in enumerate(self.variables):
            if name in solution:
                number = self._encode_value(name, solution[name])
                x[i] = np.log(number) if self.encoding.columns[i, IS_LOG] else number
        x.clip(self.low, self.high, out=x)
        for name in self.shown(x):
            if name not in solution:
                raise InputError(f"the solution has no value for {name}")
        return x

    def any_solution(self) -> Any:
        return self.shown((self.low + self.high) / 2)

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        changes = Moves(
            draw=encoding.draw_named_move,
            nth=encoding.get_nth_named_move,
            count=2 * self.n,
            apply=set_variable,
            adapt=encoding.adapt_named_step,
            forget=encoding.reset_named_steps,
            state=lambda step: NamedMoveState(
                self._make_step_sizes(step), self.encoding, np.zeros(self.n)
            ),
            steps=lambda state: state.step_sizes.steps,
        )
        if variables := self._discrete_variables:
            return {"one": changes, "values": discrete.make_value_moves(variables)}
        return {"one": changes}


@kernel
def _decode_rows(encoding: VariableEncoding, rows: Array, values: Array) -> None:
    for row in range(len(rows)):
        decode_vector(encoding, rows[row], values[row])


def _validate_variable(name: object, variable: object) -> Variable:
    if not isinstance(name, str) or not name:
        raise InputError(f"a variable's name must be a string, not {name!r:.80}")
    with prefix_errors(name):
        if not isinstance(variable, Real | Choice):
            raise InputError(f"give a rofw.Real, rofw.Int or rofw.Choice, not {variable!r:.80}")
        return variable.checked()


def _make_converter(variable: Variable) -> Callable[[float], Any]:
    if not isinstance(variable, Choice):
        return variable.value_type
    get_value = variable.make_getter()
    return lambda number: get_value(int(number))


def _intersect_range(values: range, variable: Variable) -> Sequence[Any]:
    """Return the integers in `values` that lie within the bounds or choices of `variable`."""
    if isinstance(variable, Choice):
        numbers = (v for v in variable.values if isinstance(v, int | float) and v % 1 == 0)
        return [number for number in numbers if int(number) in values]
    ascending = values if values.step > 0 else values[::-1]
    first = bisect.bisect_left(ascending, variable.low)
    return ascending[first : bisect.bisect_right(ascending, variable.high)]


def _get_rounding_error(variable: Real) -> float:
    """Return the maximum rounding error of a value of `variable`."""
    return 0 if variable.value_type is int else math.ulp(max(abs(variable.low), abs(variable.high)))


def _encode_variable(variable: Variable) -> list[float]:
    """Return the row of `VariableEncoding.columns` for `variable`."""
    if isinstance(variable, Choice):
        return [0, len(variable.values) - 1, 1, False, True]
    column = [variable.low, variable.high, variable.step or 0, False, False]
    if variable.step:
        column[HIGH] = decode_coordinate(np.array(column, float), variable.last)
    column[IS_LOG] = variable.log
    return column


def to_space(space: Any) -> Any:
    """Convert a dict of variables to a `Named` space, and return anything else unchanged."""
    return Named(space) if isinstance(space, Mapping) else space
