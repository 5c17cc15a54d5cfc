"""Terms in compiled form: flat tables, and one kernel that dispatches to any kind's function."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, is_kernel, is_trusted, kernel
from rofw.jit.function_pointers import attach_references, make_function_pointer
from rofw.jit.primitives import (
    BOOLEAN_CONSTRAINT_MESSAGE,
    LARGE_INTEGER_MESSAGE,
    call_python,
    local,
    make_scratch_array,
    to_constraint_value,
    to_objective_value,
)
from rofw.jit.retention import cache_kernel_factory
from rofw.model.spaces.named import Named
from rofw.model.spaces.space import Space
from rofw.model.terms.kinds import TermKind, find_group
from rofw.model.terms.summation import add_compensated, normalize_sum
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, ObjectiveError, make_unknown_name_error

START, END, TERM_ARGUMENT, FUNCTION_INDEX = range(4)
_MAX_LARGE_INTEGERS = 10_000


class TermTable(NamedTuple):
    """The arrays with which one run's kernels evaluate terms.

    Each row of `rows` describes one term: its slice of `variables` (`START`, `END`), the `t` that
    its function receives (`TERM_ARGUMENT`), and the index of that function and of its entry in
    `arguments` (`FUNCTION_INDEX`). `values` is the buffer into which a group's values are gathered.
    """

    rows: Array
    variables: Array
    weights: Array
    values: Array
    arguments: tuple[object, ...]


class TermLayout:
    """The flattened terms of `kinds` on one space. Constraint terms must not return booleans.

    Terms are numbered consecutively across kinds, and `kind_offsets` has each kind's first number.
    """

    def __init__(self, kinds: Sequence[TermKind], space: Space, is_constraint: bool) -> None:
        self._space, self._is_constraint, self.kinds = space, is_constraint, kinds
        self.kind_offsets = np.cumsum([0, *map(len, kinds)])
        groups = [_resolve_groups(space, kind) for kind in kinds]
        self.lengths = np.concatenate([np.diff(starts) for starts, _ in groups])
        self.max_group_size = int(self.lengths.max(initial=0))
        self.variables = np.concatenate([variables for _, variables in groups])
        self.weights = np.concatenate([kind.weights for kind in kinds])
        # Kinds with the same function share compiled code. All Python kinds share one callback.
        keys = [(k.term, id(k.data)) if self._can_compile(k) else None for k in kinds]
        self._kinds_by_function = dict(zip(keys, kinds, strict=True))
        self.rows = np.empty((len(self.lengths), 4), np.uint32)
        self.rows[:, END] = self.lengths.cumsum()
        self.rows[:, START] = self.rows[:, END] - self.lengths
        for kind, key, first in zip(kinds, keys, self.kind_offsets, strict=False):
            kind_rows = self.rows[first : first + len(kind)]
            kind_rows[:, TERM_ARGUMENT] = np.arange(len(kind)) + (0 if key else first)
            kind_rows[:, FUNCTION_INDEX] = list(self._kinds_by_function).index(key)
        self._large_integers: dict[float, int] = {}
        self.calls_python = None in self._kinds_by_function
        self.may_raise = self.calls_python or not all(is_trusted(kind.term) for kind in kinds)

    def _can_compile(self, kind: TermKind) -> bool:
        return is_kernel(kind.term) and not isinstance(self._space, Named)

    @functools.cached_property
    def dispatch_kernel(self) -> Kernel:
        """The kernel `(table, values, t)`, which returns the unweighted value of term `t`."""
        convert = to_constraint_value if self._is_constraint else to_objective_value
        calls = (
            _make_call_kernel(kind.term, kind.data is not None, convert)
            if key
            else _call_python_term
            for key, kind in self._kinds_by_function.items()
        )
        return _make_dispatch_kernel(tuple(calls), 0)

    @functools.cached_property
    def term_kernel(self) -> Kernel:
        """The kernel `(table, x, t)`, which returns the weighted value of term `t` at `x`."""
        widths = self.lengths.min(initial=2**31), self.max_group_size
        is_small = widths[0] == widths[1] <= 4 and not self.calls_python
        return _make_term_kernel(self.dispatch_kernel, int(widths[0]) if is_small else 0)

    def make_table(self) -> TermTable:
        """Return a `TermTable` with its own scratch buffer."""
        values = np.zeros(max(self.max_group_size, 2), self._space.wide)
        arguments = (
            (0 if kind.data is None else kind.data) if key else self._make_callback(values)
            for key, kind in self._kinds_by_function.items()
        )
        return TermTable(self.rows, self.variables, self.weights, values, tuple(arguments))

    def make_term_pointer(self, x: Array) -> Array:
        """Return a handle for `call_by_pointer` that evaluates term `t` on the array `x`."""
        handle: Array = make_function_pointer(
            _make_bound_term_kernel(self.term_kernel), (self.make_table(), x), (0,)
        )
        return handle

    def evaluate_terms(self, x: Array) -> Array:
        """Return the weighted value of every term at `x`."""
        values: Array = compiled(make_vector_kernel(self.term_kernel))(
            (self.make_table(), np.empty(len(self.rows))), x
        )
        return values

    def evaluate_by_kind(self, x: Array) -> dict[str, Array]:
        parts = np.split(self.evaluate_terms(x), self.kind_offsets[1:-1])
        return {kind.name: part for kind, part in zip(self.kinds, parts, strict=True)}

    def get_group_values(self, x: Array, t: int) -> Array:
        values: Array = x[self.variables[self.rows[t, START] : self.rows[t, END]]]
        return values

    def describe_term(self, t: int, values: object) -> str:
        """Describe term `t` and its group's `values`, as the subject of an error message."""
        kind_index = find_group(self.kind_offsets, t)
        kind, group = self.kinds[kind_index], t - self.kind_offsets[kind_index]
        printable_values = values.tolist() if isinstance(values, np.ndarray) else values
        return f"the term {kind.name} of group {group}, whose values are {printable_values!s:.300},"

    def reject_boolean_constraints(self) -> None:
        """Call each compiled kind once in Python, and raise if it returns a boolean.

        Compiled code could not report which constraint returned it.
        """
        for kind, first in zip(self.kinds, self.kind_offsets.tolist(), strict=False):
            if len(kind) and self._can_compile(kind) and not is_trusted(kind.term):
                values, result = self.get_group_values(self._space.any_solution(), first), None
                # the run reports it
                with contextlib.suppress(Exception), np.errstate(all="ignore"):
                    result = _make_python_term(kind, self._space)(values.copy(), 0)
                if isinstance(result, bool | np.bool_):
                    self._convert_result(result, first, values)

    def _make_callback(self, values: Array) -> Array:
        """Return the array `[address, t]` through which kernels call Python terms on `values`."""
        slot, space = np.zeros(2, np.int64), self._space
        functions = [_make_python_term(kind, space) for kind in self.kinds]
        kind_of_term = np.repeat(np.arange(len(functions)), np.diff(self.kind_offsets)).tolist()
        kind_offsets, lengths = self.kind_offsets.tolist(), self.lengths.tolist()

        def call_term() -> float:
            t = slot.item(1)
            kind_index, group_values = kind_of_term[t], values[: lengths[t]]
            try:
                result = functions[kind_index](group_values.copy(), t - kind_offsets[kind_index])
            except Exception as error:
                error.add_note(f"It was {self.describe_term(t, group_values)} that raised this.")
                raise
            return (
                result if type(result) is float else self._convert_result(result, t, group_values)
            )

        slot[0] = id(call_term)
        return attach_references(slot, call_term)

    def _convert_result(self, result: object, t: int, values: Array) -> float:
        """Convert the `result` of term `t` to a float, or raise `ObjectiveError`."""
        if isinstance(result, np.ndarray) and result.size == 1:
            result = result.item()
        if self._is_constraint and isinstance(result, bool | np.bool_):
            raise ObjectiveError(
                f"{self.describe_term(t, values)} gave {result}: {BOOLEAN_CONSTRAINT_MESSAGE}"
            )
        if not isinstance(result, int | float | np.integer | np.floating | np.bool_):
            raise ObjectiveError(
                f"{self.describe_term(t, values)} gave {result!r:.80}, not one number"
            )
        if isinstance(result, int | np.integer) and abs(int(result)) >= 2**53:
            self._reject_rounded_integer(int(result), t, values)
        return float(result)

    def _reject_rounded_integer(self, result: int, t: int, values: Array) -> None:
        """Raise once two integers round to one double. One huge constant is harmless."""
        if len(self._large_integers) > _MAX_LARGE_INTEGERS:
            self._large_integers.clear()
        if (earlier := self._large_integers.setdefault(float(result), result)) != result:
            raise ObjectiveError(
                f"{self.describe_term(t, values)} gave {result} after {earlier}, but "
                f"{LARGE_INTEGER_MESSAGE}"
            )

    def is_integer_sum(self, x: Array) -> bool:
        """Return whether all weights are integers, and each kind's first term returns one."""
        for kind, first in zip(self.kinds, self.kind_offsets.tolist(), strict=False):
            if len(kind):
                values = self.get_group_values(x, first).astype(self._space.wide)
                result = _make_python_term(kind, self._space)(values, 0)
                if not isinstance(result, int | np.integer | np.bool_):
                    return False
        return bool(((self.weights % 1 == 0) & (abs(self.weights) < 2**53)).all())


def _resolve_groups(space: Space, kind: TermKind) -> tuple[Array, Array]:
    """Return the `starts` and variable indices of `kind`'s groups in `space`.

    A group of named variables is followed by the variables that their `when` conditions depend on.
    """
    if isinstance(space, Named):
        groups = [
            _add_parent_variables(space, _get_group_names(kind, t, space)) for t in range(len(kind))
        ]
        variables = np.fromiter(itertools.chain.from_iterable(groups), np.uint32)
        return np.cumsum([0, *map(len, groups)]), variables
    if kind.names:
        raise InputError(f"{kind.name}: its groups hold names, but {space} has none")
    out_of_range = np.flatnonzero(kind.members >= space.n)
    if out_of_range.size:
        index = out_of_range[0]
        group, variable = find_group(kind.starts, index), kind.members[index]
        raise InputError(
            f"{kind.name}: group {group} holds the variable {variable}, "
            f"but those of {space} are 0 to {space.n - 1}"
        )
    return kind.starts, kind.members


def _get_group_names(kind: TermKind, t: int, space: Named) -> list[str]:
    if not kind.names:
        raise InputError(f"{kind.name}: the variables have names, so its groups must hold those")
    names = [kind.names[variable] for variable in kind.get_group(t)]
    for name in names:
        if name not in space.variables:
            error = make_unknown_name_error("variable", name, space.variables)
            raise InputError(f"{kind.name}: group {t}: {error}")
    return names


def _add_parent_variables(space: Named, names: list[str]) -> list[int]:
    """Return the indices of `names`, and of all variables that their conditions depend on."""
    for name in names:  # breadth-first: the loop also visits the appended names
        names += [other for other in space.variables[name].when or () if other not in names]
    all_names = list(space.variables)
    return [all_names.index(name) for name in names]


def _make_python_term(kind: TermKind, space: Space) -> Callable[[Array, int], Any]:
    """Return `kind`'s term as a Python function of the gathered values and the group index."""
    term = getattr(kind.term, "py_func", kind.term)
    term = term if kind.data is None else functools.partial(term, kind.data)
    if not isinstance(space, Named):
        return term
    (starts, variables), x = _resolve_groups(space, kind), (space.low + space.high) / 2

    def call_on_named_values(values: Array, t: int) -> Any:
        x[variables[starts[t] : starts[t + 1]]] = values
        solution = space.shown(x)
        return term([solution.get(kind.names[variable]) for variable in kind.get_group(t)], t)

    return call_on_named_values


@kernel
def _call_python_term(slot: Array, values: Array, t: int) -> float:
    slot[1] = t
    return call_python(slot[0])


@cache_kernel_factory
def _make_call_kernel(term: Kernel, takes_data: bool, convert: Callable[[Any], float]) -> Kernel:
    """Return a kernel `(data, values, t)` that calls `term` and applies `convert` to its result."""

    @kernel
    def call_with_data(data: object, values: Array, t: int) -> float:
        return convert(term(data, values, t))

    @kernel
    def call_without_data(data: object, values: Array, t: int) -> float:
        return convert(term(values, t))

    return call_with_data if takes_data else call_without_data


@cache_kernel_factory
def _make_dispatch_kernel(calls: tuple[Kernel, ...], function_index: int) -> Kernel:
    """Return a kernel that calls the right one of `calls[function_index:]` for term `t`."""
    call = calls[function_index]

    @kernel
    def call_current(table: TermTable, values: Array, t: int) -> float:
        return float(
            call(table.arguments[function_index], values, np.int64(table.rows[t, TERM_ARGUMENT]))
        )

    if function_index + 1 == len(calls):
        return call_current
    call_remaining = _make_dispatch_kernel(calls, function_index + 1)

    @kernel
    def dispatch_call(table: TermTable, values: Array, t: int) -> float:
        if table.rows[t, FUNCTION_INDEX] == function_index:
            return call_current(table, values, t)
        return float(call_remaining(table, values, t))

    return dispatch_call


@cache_kernel_factory
def _make_term_kernel(call: Kernel, width: int) -> Kernel:
    """Return a kernel that gathers a group's values from `x`, and returns the weighted term.

    `width` is the common size of all groups, or 0. A constant lets the compiler unroll the loops.
    """

    @kernel
    def evaluate_term(table: TermTable, x: Array, t: int) -> float:
        start = np.uint64(t) * np.uint64(width) if width else np.uint64(table.rows[t, START])
        size = width if width else np.int64(table.rows[t, END]) - np.int64(start)
        values = (make_scratch_array(table.values) if width else table.values)[:size]
        for i in range(size):
            values[i] = x[table.variables[start + np.uint64(i)]]
        return float(table.weights[t] * call(table, values, t))

    return evaluate_term


@cache_kernel_factory
def _make_bound_term_kernel(term_kernel: Kernel) -> Kernel:
    @kernel
    def evaluate_bound_term(shared: tuple[TermTable, Array], t: int) -> float:
        table, x = local(shared)
        return float(term_kernel(table, x, np.uint64(t)))

    return evaluate_bound_term


@cache_kernel_factory
def make_sum_kernel(term_kernel: Kernel, is_vector: bool) -> Kernel:
    """Return a kernel that computes the compensated sum of each objective's terms at `x`."""

    @kernel
    def sum_terms(shared: tuple[TermTable, Array, Array], x: Array) -> Array | float:
        table, starts, sums = local(shared[0]), shared[1], shared[2]
        for objective in range(sums.size):
            partial_sum = error = 0.0
            for t in range(starts[objective], starts[objective + 1]):
                partial_sum, error = add_compensated(partial_sum, error, term_kernel(table, x, t))
            sums[objective] = normalize_sum(partial_sum, error)[0]
        return sums if is_vector else sums[0]

    return sum_terms


@cache_kernel_factory
def make_vector_kernel(term_kernel: Kernel) -> Kernel:
    """Return a kernel that writes the value of each term at `x` to `shared[1]`, and returns it."""

    @kernel
    def evaluate_terms(shared: tuple[TermTable, Array], x: Array) -> Array:
        table, values = local(shared[0]), shared[1]
        for t in range(len(table.rows)):
            values[t] = term_kernel(table, x, t)
        return values

    return evaluate_terms
