"""Terms of one or two bits as a QUBO, so that a flip's delta needs no call of a term."""

from typing import NamedTuple

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import copy, local
from rofw.jit.retention import cache_kernel_factory
from rofw.model.spaces.moves import Delta, Move
from rofw.model.terms.layout import END, START, TermLayout, TermTable
from rofw.utils.containers import Array

_MAX_DYNAMIC_RANGE = 1e10  # the largest nonzero term magnitude divided by the smallest


class QuboState(NamedTuple):
    """QUBO coefficients in compressed sparse row form, and the current gain of each bit.

    Setting bit `i` adds `linear[i]`, plus each of its `couplings` whose neighbour is set.
    """

    linear: Array
    starts: Array
    neighbours: Array
    couplings: Array
    gains: Array  # that sum for each bit, at the current solution


@cache_kernel_factory
def _make_tabulation_kernel(call: Kernel) -> Kernel:
    @kernel
    def compute_coefficients(shared: TermTable, qubo: QuboState) -> tuple[bool, bool]:
        """Fill `qubo` by evaluating each term at every assignment of its bits.

        On entry, `qubo.starts` holds the end of each row. Return whether sums of the coefficients
        are exact, and whether their dynamic range is acceptable.
        """
        table, corners = local(shared), np.zeros(4)
        is_integer, total, smallest, largest = True, 0.0, np.inf, 0.0
        for t in range(len(table.rows)):
            group = table.variables[table.rows[t, START] : table.rows[t, END]]
            values = table.values[: group.size]
            for corner in range(2 * group.size):
                values[-1], values[0] = corner >> 1, corner & 1
                corners[corner] = table.weights[t] * call(table, values, t)
                size = abs(corners[corner])
                is_integer, total = is_integer & (size == np.floor(size)), total + size
                smallest, largest = min(smallest, size or np.inf), max(largest, size)
            for endpoint in range(group.size):
                qubo.linear[group[endpoint]] += corners[1 + endpoint] - corners[0]
            for endpoint in range(2 * (group.size - 1)):
                qubo.starts[group[endpoint]] -= 1
                index = qubo.starts[group[endpoint]]
                qubo.neighbours[index] = group[1 - endpoint]
                qubo.couplings[index] = (corners[3] - corners[2]) - (corners[1] - corners[0])
        return (
            is_integer and total < 2**51,
            total < np.inf and largest <= _MAX_DYNAMIC_RANGE * smallest,
        )

    return compute_coefficients


@kernel
def _update_neighbour_gains(qubo: QuboState, i: int, sign: float) -> None:
    for index in range(np.uint64(qubo.starts[i]), np.uint64(qubo.starts[i + 1])):
        qubo.gains[qubo.neighbours[index]] += sign * qubo.couplings[index]


@kernel
def _reset_gains(qubo: QuboState, x: Array) -> None:
    copy(qubo.gains, qubo.linear)
    for i in range(x.size):
        if x[i]:
            _update_neighbour_gains(qubo, i, 1.0)


@kernel
def _compute_flip_delta(qubo: QuboState, x: Array, move: Move) -> float:
    return float(qubo.gains[np.uint64(move.i)] * (2 * move.j - 1))


@kernel
def _commit_flip(qubo: QuboState, x: Array, move: Move) -> None:
    _update_neighbour_gains(qubo, move.i, 2.0 * move.j - 1)
    x[np.uint64(move.i)] = move.j


def make_qubo_delta(layout: TermLayout, n: int) -> Delta | None:
    """Return the `Delta` of a bit flip, or None if term magnitudes differ too much to sum."""
    degrees = np.bincount(
        layout.variables[np.repeat(layout.lengths == 2, layout.lengths)], minlength=n + 1
    )
    coupling_count = int(degrees.sum())
    qubo = QuboState(
        np.zeros(n),
        degrees.cumsum(),
        np.empty(coupling_count, np.uint32),
        np.empty(coupling_count),
        np.zeros(n),
    )
    exact, is_precise = compiled(_make_tabulation_kernel(layout.dispatch_kernel))(
        layout.make_table(), qubo
    )
    if not (exact or is_precise):
        return None
    return Delta(
        _compute_flip_delta,
        reset=_reset_gains,
        commit=_commit_flip,
        state=lambda: qubo,
        exact=exact,
    )
