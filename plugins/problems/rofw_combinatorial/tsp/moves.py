"""2-opt (Croes, 1958) and Or-opt (Or, 1976) moves that put a city next to a neighbour.

A move gives a segment of the tour by its first position `i` and its length `j`. REVERSE reverses
it. SHIFT moves it past the next `k` cities, and SHIFT_REVERSED does both.
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

REVERSE, SHIFT, SHIFT_REVERSED = range(3)
_MAX_SEGMENT_LENGTH = 3


class TourState(NamedTuple):
    data: Array
    neighbours: Array
    positions: Array
    symmetric: bool


@rofw.kernel
def wrap_position(position: int, n: int) -> int:
    """Return `position % n` without a division. It requires `-n <= position < 2 * n`."""
    return position + n * (position < 0) - n * (position >= n)


@rofw.kernel
def get_city(x: Array, position: int) -> int:
    return int(x[np.uint64(wrap_position(position, x.size))])


@rofw.kernel
def _find_neighbour_position(tour: TourState, x: Array, position: int, rank: int) -> int:
    """Return the position of neighbour number `rank` of the city at `position`."""
    other = tour.neighbours[np.uint64(x[np.uint64(position)]), np.uint64(rank)]
    return int(tour.positions[np.uint64(other)])


@rofw.kernel
def _make_two_opt_move(
    n: int, city_position: int, neighbour_position: int, backward: int, move: rofw.Move
) -> None:
    """Set `move` to join two cities and their successors, or predecessors if `backward`."""
    offset = wrap_position(neighbour_position - city_position, n)
    move.kind = REVERSE
    move.i = wrap_position(city_position + 1 - backward, n)
    move.j = offset
    move.k = 0
    if offset == 1 or offset == n - 1:  # already adjacent, so swap two cities instead
        move.j = min(2, n)


@rofw.kernel
def _make_shift_move(
    n: int, kind: int, start: int, length: int, shift: int, move: rofw.Move
) -> None:
    move.kind, move.i, move.j, move.k = kind, start, length, shift
    if length < 1 or shift < 1 or length + shift >= n:  # a no-op, so swap two cities instead
        move.kind, move.j, move.k = SHIFT if n > 2 else REVERSE, 1, 1


@rofw.kernel
def _make_or_opt_move(
    n: int, city_position: int, neighbour_position: int, length: int, sides: int, move: rofw.Move
) -> None:
    """Set `move` to put a segment that ends at `city_position` next to `neighbour_position`.

    Bit 1 of `sides` selects which end of the segment that is, and bit 0 the side of the neighbour.
    """
    backward, after = sides >> 1 & 1, sides & 1
    start = wrap_position(city_position - (length - 1) * backward, n)
    kind = SHIFT if after != backward else SHIFT_REVERSED
    _make_shift_move(
        n, kind, start, length, wrap_position(neighbour_position - start, n) - length + after, move
    )


@rofw.kernel
def _make_asymmetric_move(
    tour: TourState,
    x: Array,
    city_position: int,
    neighbour_position: int,
    variant: int,
    move: rofw.Move,
) -> None:
    """Set `move` to put a segment that starts at the neighbour after the city, without reversal.

    The first values of `variant` give short segments. The others end the segment just before a
    neighbour of the city's successor, so that the tour closes cheaply.
    """
    n, length = x.size, variant + 1
    following = wrap_position(city_position + 1, n)
    if variant >= _MAX_SEGMENT_LENGTH:
        end = _find_neighbour_position(tour, x, following, variant - _MAX_SEGMENT_LENGTH) - 1
        length = wrap_position(end - neighbour_position, n) + 1
    _make_shift_move(
        n, SHIFT, following, wrap_position(neighbour_position - city_position, n) - 1, length, move
    )


@rofw.kernel
def sample_move(tour: TourState, x: Array, rng: rofw.Rng, move: rofw.Move) -> None:
    """Sample `move`. One random word gives three 16-bit fractions, a shape (3 bits) and sides."""
    bits = int(np.int64(rofw.random_bits(rng) >> np.uint64(1)))
    n, k = x.size, tour.neighbours.shape[1]
    rank = min(bits >> 47, bits >> 31 & 0xFFFF) * k >> 16  # nearer neighbours more often
    shape, sides, city_position = bits >> 2 & 7, bits & 3, rofw.below(rng, n)
    neighbour_position = _find_neighbour_position(tour, x, city_position, rank)
    if not tour.symmetric:
        closing = _MAX_SEGMENT_LENGTH + ((bits >> 15 & 0xFFFF) * k >> 16)
        _make_asymmetric_move(
            tour,
            x,
            city_position,
            neighbour_position,
            shape if shape < _MAX_SEGMENT_LENGTH else closing,
            move,
        )
    elif shape < 3:
        _make_two_opt_move(n, city_position, neighbour_position, sides & 1, move)
    else:
        _make_or_opt_move(n, city_position, neighbour_position, max(shape - 4, 1), sides, move)


@rofw.kernel
def count_variants(neighbour_count: int, symmetric: bool) -> int:
    """Return the number of moves for one city and one of its neighbours."""
    # A segment of one city has a single end, so 2-opt uses two of its four variants.
    return 4 * _MAX_SEGMENT_LENGTH if symmetric else _MAX_SEGMENT_LENGTH + neighbour_count


@rofw.kernel
def get_nth_move(tour: TourState, x: Array, index: int, move: rofw.Move) -> None:
    k = tour.neighbours.shape[1]
    pair, variant = divmod(index, count_variants(k, tour.symmetric))
    city_position = pair // k
    neighbour_position = _find_neighbour_position(tour, x, city_position, pair % k)
    if not tour.symmetric:
        _make_asymmetric_move(tour, x, city_position, neighbour_position, variant, move)
    elif variant < 2:
        _make_two_opt_move(x.size, city_position, neighbour_position, variant, move)
    else:
        _make_or_opt_move(
            x.size, city_position, neighbour_position, variant // 4 + 1, variant, move
        )


@rofw.kernel
def _reverse_segment(x: Array, start: int, length: int) -> None:
    """Reverse `length` cities of `x` from `start`, wrapping around the end of the array."""
    n = x.size
    i, j, remaining_swaps = start, wrap_position(start + length - 1, n), length >> 1
    while remaining_swaps:
        contiguous_swaps = min(remaining_swaps, n - i, j + 1)
        for step in range(contiguous_swaps):
            a, b = np.uint64(i + step), np.uint64(j - step)
            x[a], x[b] = x[b], x[a]
        i = wrap_position(i + contiguous_swaps, n)
        j = wrap_position(j - contiguous_swaps, n)
        remaining_swaps = remaining_swaps - contiguous_swaps


@rofw.kernel
def apply_move(x: Array, move: rofw.Move) -> tuple[int, int]:
    """Apply `move` with the fewest writes, and return the changed segment's start and length."""
    n, start, first, second = x.size, move.i, move.j, move.k
    if move.kind == REVERSE:
        if 2 * first > n:
            start, first = wrap_position(start + first, n), n - first
        _reverse_segment(x, start, first)
        return start, first
    if move.kind == SHIFT_REVERSED:
        _reverse_segment(x, start, first)
    # Swapping any two of three segments gives the same cyclic tour, so skip the longest.
    third = n - first - second
    if second > third and second >= first:
        start, first, second = wrap_position(start - third, n), third, first
    elif first > third:
        start, first, second = wrap_position(start + first, n), second, third
    _reverse_segment(x, start, first)
    _reverse_segment(x, wrap_position(start + first, n), second)
    _reverse_segment(x, start, first + second)
    return start, first + second


@rofw.kernel
def _update_positions(tour: TourState, x: Array, start: int, end: int) -> None:
    for position in range(start, end):
        tour.positions[np.uint64(x[np.uint64(position)])] = position


@rofw.kernel
def reset_state(tour: TourState, x: Array) -> None:
    _update_positions(tour, x, 0, x.size)


@rofw.kernel
def commit_move(tour: TourState, x: Array, move: rofw.Move) -> None:
    start, length = apply_move(x, move)
    _update_positions(tour, x, start, min(start + length, x.size))
    _update_positions(tour, x, 0, start + length - x.size)  # the part that wraps round, if any
