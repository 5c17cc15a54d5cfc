"""Domains, enumeration and moves of named variables that are all discrete.

The kernels address a variable's values by index, and store them in the real vector of `encoding`.
"""

import graphlib
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.random import Rng, below
from rofw.model.spaces.capabilities import Domains
from rofw.model.spaces.encoding import (
    HIGH,
    IS_CHOICE,
    IS_LOG,
    LOW,
    STEP,
    VariableEncoding,
    decode_coordinate,
    decode_vector,
)
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.reals import set_variable
from rofw.utils.containers import Array

_MAX_SCANNED_SIZE = 16  # in a larger ordered domain, a move adds or subtracts a power of 2


class DiscreteVariables(NamedTuple):
    """The constants of the kernels. `order` lists each variable after those in its `when`."""

    encoding: VariableEncoding
    sizes: Array
    order: Array
    move_starts: Array  # the index of each variable's first move, and then the number of moves


@kernel
def get_value_index(columns: Array, x: Array, i: int) -> int:
    column = columns[i]
    return int(np.rint((decode_coordinate(column, x[i]) - column[LOW]) / column[STEP]))


@kernel
def _encode_index(column: Array, index: int) -> float:
    value: float = min(column[LOW] + index * column[STEP], column[HIGH])
    return math.log(value) if column[IS_LOG] else value


@kernel
def set_value_index(columns: Array, x: Array, i: int, index: int) -> None:
    x[i] = _encode_index(columns[i], index)


def make_domains(columns: Array) -> Domains:
    sizes = np.rint((columns[:, HIGH] - columns[:, LOW]) / columns[:, STEP]) + 1
    return Domains(sizes, get_value_index, set_value_index, columns)


def index_variables(encoding: VariableEncoding, sizes: Array) -> DiscreteVariables:
    """Order the variables depth-first by their conditions, and number their moves."""
    sorter = graphlib.TopologicalSorter[int](dict.fromkeys(range(sizes.size), ()))
    for dependent, parent in encoding.conditions[:, :2].astype(int).tolist():
        sorter.add(dependent, parent)
    sorter.prepare()
    order: list[int] = []
    stack: list[int] = []
    while sorter.is_active():
        stack += reversed(sorter.get_ready())
        order.append(stack.pop())
        sorter.done(order[-1])
    is_scanned = (sizes <= _MAX_SCANNED_SIZE) | (encoding.columns[:, IS_CHOICE] > 0)
    move_counts = np.where(is_scanned, sizes - 1, 2 * np.ceil(np.log2(sizes)).astype(np.int64))
    return DiscreteVariables(encoding, sizes, np.array(order), np.append(0, move_counts.cumsum()))


def count_solutions(variables: DiscreteVariables) -> int:
    """Return the number of distinct solutions, in which inactive variables have no value."""
    allowed_values: dict[int, dict[int, set[float]]] = {}  # by parent, then by dependent variable
    for dependent, parent, *values in variables.encoding.conditions.tolist():
        allowed = {value for value in values if not math.isnan(value)}
        allowed_values.setdefault(int(parent), {})[int(dependent)] = allowed
    # The number of assignments so far, by the set of later variables that they deactivate.
    counts = Counter({frozenset[int](): 1})
    for i in variables.order.tolist():
        conditions = allowed_values.get(i, {})
        dependents = frozenset(conditions)
        value_counts = Counter(
            frozenset(dependent for dependent in dependents if value not in conditions[dependent])
            for value in set[float]().union(*conditions.values())
        )
        value_counts[dependents] += int(variables.sizes[i]) - value_counts.total()
        previous_counts, counts = counts, Counter()
        for inactive, count in previous_counts.items():
            branches = {dependents: 1} if i in inactive else value_counts
            for deactivated, value_count in branches.items():
                counts[(inactive - {i}) | deactivated] += count * value_count
    return counts.total()


@kernel
def advance_named_solution(variables: DiscreteVariables, x: Array) -> None:
    """Increment the value indices of the active variables as a mixed-radix number."""
    columns, values = variables.encoding.columns, np.empty(x.size)
    decode_vector(variables.encoding, x, values)
    for i in variables.order[::-1]:
        index = get_value_index(columns, x, i) + 1
        if index < variables.sizes[i] and not np.isnan(values[i]):
            set_value_index(columns, x, i, index)
            return
        set_value_index(columns, x, i, 0)


@kernel
def get_nth_value_move(
    state: tuple[DiscreteVariables, Array], x: Array, index: int, move: Move
) -> None:
    """Fill `move` with move `index`, or for an inactive variable with one of the next active."""
    variables, values = state
    starts, columns = variables.move_starts, variables.encoding.columns
    decode_vector(variables.encoding, x, values)
    i = 0
    while i + 1 < x.size and starts[i + 1] <= index:
        i += 1
    rank = index - starts[i]
    for _ in range(x.size):
        if variables.sizes[i] > 1 and not np.isnan(values[i]):
            break
        i = (i + 1) % x.size
    size, move_count = variables.sizes[i], starts[i + 1] - starts[i]
    rank %= max(move_count, 1)
    offset = rank + 1 if move_count == size - 1 else (1 - 2 * (rank & 1)) * (1 << (rank >> 1))
    move.i, move.j = i, (get_value_index(columns, x, i) + offset) % size
    move.value = _encode_index(columns[i], move.j)


@kernel
def draw_value_move(state: tuple[DiscreteVariables, Array], x: Array, rng: Rng, move: Move) -> None:
    get_nth_value_move(state, x, below(rng, state[0].move_starts[-1]), move)


def make_value_moves(variables: DiscreteVariables) -> Moves:
    """Return the moves that give one active variable another value."""
    return Moves(
        draw=draw_value_move,
        nth=get_nth_value_move,
        count=int(variables.move_starts[-1]),
        apply=set_variable,
        state=lambda step: (variables, np.zeros(variables.sizes.size)),
    )
