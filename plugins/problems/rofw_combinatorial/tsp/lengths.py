"""Kernels for the length of a tour, and for the delta of each kind of move."""

import functools
from typing import NamedTuple

import rofw
from rofw import Array
from rofw_combinatorial.tsp.moves import REVERSE, SHIFT_REVERSED, TourState, get_city


class LengthKernels(NamedTuple):
    """The tour length (`total`), and a delta kernel for each kind of move."""

    total: rofw.Kernel
    near: rofw.Kernel
    swap: rofw.Kernel
    reverse: rofw.Kernel
    insert: rofw.Kernel


@functools.cache
def make_length_kernels(get_distance: rofw.Kernel) -> LengthKernels:
    @rofw.kernel
    def compute_length(data: Array, x: Array) -> float:
        length, previous = 0.0, x[-1]
        for i in range(x.size if x.size > 1 else 0):
            length += get_distance(data, previous, x[i])
            previous = x[i]
        return length

    @rofw.kernel
    def compute_reversal_delta(data: Array, x: Array, start: int, length: int) -> float:
        """Return the delta of reversing the `length` cities from position `start` (2-opt)."""
        if length < 2 or length > x.size - 2:
            return 0.0
        before, first = get_city(x, start - 1), get_city(x, start)
        last, after = get_city(x, start + length - 1), get_city(x, start + length)
        added = get_distance(data, before, last) + get_distance(data, first, after)
        return float(added - get_distance(data, before, first) - get_distance(data, last, after))

    @rofw.kernel
    def compute_shift_delta(
        data: Array, x: Array, start: int, length: int, shift: int, is_reversed: bool
    ) -> float:
        """Return the delta of moving a segment past the next `shift` cities (Or-opt)."""
        before, first = get_city(x, start - 1), get_city(x, start)
        last, after = get_city(x, start + length - 1), get_city(x, start + length)
        left, right = get_city(x, start + length + shift - 1), get_city(x, start + length + shift)
        removed = (
            get_distance(data, before, first)
            + get_distance(data, last, after)
            + get_distance(data, left, right)
        )
        if is_reversed:
            first, last = last, first
        added = get_distance(data, before, after) + get_distance(data, left, first)
        return float(added + get_distance(data, last, right) - removed)

    @rofw.kernel
    def compute_neighbour_move_delta(tour: TourState, x: Array, move: rofw.Move) -> float:
        if move.kind == REVERSE:
            return compute_reversal_delta(tour.data, x, move.i, move.j)
        return compute_shift_delta(
            tour.data, x, move.i, move.j, move.k, move.kind == SHIFT_REVERSED
        )

    @rofw.kernel
    def sum_incident_edges(data: Array, x: Array, i: int, j: int) -> float:
        """Return the total length of the distinct edges at positions `i` and `j`."""
        length = get_distance(data, get_city(x, i - 1), x[i]) + get_distance(
            data, get_city(x, j - 1), x[j]
        )
        for position, other in ((i, j), (j, i)):
            if get_city(x, position + 1) != x[other]:
                length += get_distance(data, x[position], get_city(x, position + 1))
        return float(length)

    @rofw.kernel
    def compute_swap_delta(data: Array, x: Array, move: rofw.Move) -> float:
        i, j = move.i, move.j
        before = sum_incident_edges(data, x, i, j)
        x[i], x[j] = x[j], x[i]
        after = sum_incident_edges(data, x, i, j)
        x[i], x[j] = x[j], x[i]
        return after - before

    @rofw.kernel
    def compute_reverse_delta(data: Array, x: Array, move: rofw.Move) -> float:
        return compute_reversal_delta(data, x, min(move.i, move.j), abs(move.i - move.j) + 1)

    @rofw.kernel
    def compute_insert_delta(data: Array, x: Array, move: rofw.Move) -> float:
        span = abs(move.i - move.j)
        if span == 0 or span == x.size - 1:  # a rotation of the same tour
            return 0.0
        length, shift = (1, span) if move.i < move.j else (span, 1)
        return compute_shift_delta(data, x, min(move.i, move.j), length, shift, False)

    return LengthKernels(
        compute_length,
        compute_neighbour_move_delta,
        compute_swap_delta,
        compute_reverse_delta,
        compute_insert_delta,
    )
