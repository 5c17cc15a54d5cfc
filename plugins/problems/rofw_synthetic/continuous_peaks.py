"""Continuous Peaks, which depends on the longest runs anywhere in a bit string."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_synthetic.peaks import PeaksFamily

_ONE = np.uint64(1)


class RunLengths(NamedTuple):
    boundaries: Array  # bitset: bit i is set if a run starts at index i, and bit n always
    counts: Array  # for each bit value, the number of runs of each length
    longest: rofw.Record  # t, and the longest run of zeros and of ones


@rofw.kernel
def _evaluate_runs(t: int, n: int, zeros: int, ones: int) -> int:
    return max(zeros, ones) + n * (min(zeros, ones) > t)


@rofw.kernel
def evaluate_solution(t: int, x: Array) -> int:
    zeros = ones = longest_zeros = longest_ones = 0
    for i in range(x.size):
        mask = -int(np.int64(x[i]))
        ones, zeros = (ones + 1) & mask, (zeros + 1) & ~mask
        longest_zeros, longest_ones = max(longest_zeros, zeros), max(longest_ones, ones)
    return _evaluate_runs(t, x.size, longest_zeros, longest_ones)


@rofw.kernel
def _find_next_boundary(boundaries: Array, i: int) -> int:
    """Return the first run boundary at or after `i`."""
    word, bits = i >> 6, boundaries[i >> 6] >> np.uint64(i & 63)
    while not bits:
        word += 1
        i, bits = word << 6, boundaries[word]
    return i + rofw.popcount(~bits & (bits - _ONE))


@rofw.kernel
def _find_previous_boundary(boundaries: Array, i: int) -> int:
    """Return the last run boundary at or before `i`."""
    word, bits = i >> 6, boundaries[i >> 6] << np.uint64(63 - (i & 63))
    while not bits:
        word -= 1
        i, bits = (word << 6) + 63, boundaries[word]
    return i - rofw.leading_zeros(bits)


@rofw.kernel
def _toggle_boundary(boundaries: Array, i: int) -> None:
    boundaries[i >> 6] ^= _ONE << np.uint64(i & 63)


@rofw.kernel
def reset_state(runs: RunLengths, x: Array) -> None:
    runs.boundaries[:] = 0
    runs.counts[:] = 0
    runs.longest.zeros = runs.longest.ones = start = 0
    _toggle_boundary(runs.boundaries, 0)
    for i in range(1, x.size + 1):
        if i == x.size or x[i] != x[start]:
            _toggle_boundary(runs.boundaries, i)
            runs.counts[x[start], i - start] += 1
            runs.longest.ones = max(runs.longest.ones, (i - start) * x[start])
            runs.longest.zeros = max(runs.longest.zeros, (i - start) * (1 - x[start]))
            start = i


@rofw.kernel
def _measure_adjacent_runs(runs: RunLengths, x: Array, i: int) -> tuple[int, int, int, int]:
    """Return how far the run of `x[i]` extends left and right, and the adjacent opposite runs.

    An opposite run has length 0 unless it borders on index `i`.
    """
    left = i - _find_previous_boundary(runs.boundaries, i - 1) if i > 0 else 0
    right = _find_next_boundary(runs.boundaries, i + 2) - i - 1 if i + 1 < x.size else 0
    other_left = left * (x[max(i - 1, 0)] ^ x[i])
    other_right = right * (x[min(i + 1, x.size - 1)] ^ x[i])
    return left - other_left, right - other_right, other_left, other_right


@rofw.kernel
def _compute_longest_after_flip(
    runs: RunLengths, bit: int, adjacent_runs: tuple[int, int, int, int]
) -> tuple[int, int]:
    """Return the longest runs of zeros and of ones after flipping a bit whose value is `bit`."""
    left, right, other_left, other_right = adjacent_runs
    own, other = (
        (runs.longest.ones, runs.longest.zeros) if bit else (runs.longest.zeros, runs.longest.ones)
    )
    if (left + right + 1 == own) & (runs.counts[bit, own] == 1):
        piece, own = max(left, right), own - 1
        # No other run can be longer than the number of bits outside this one.
        own = max(piece, min(own, runs.counts.shape[1] - 2 - own))
        while own > piece and not runs.counts[bit, np.uint64(own)]:
            own -= 1
    other = max(other, other_left + other_right + 1)
    return (other, own) if bit else (own, other)


@rofw.kernel
def compute_delta(runs: RunLengths, x: Array, move: rofw.Move) -> int:
    zeros, ones = _compute_longest_after_flip(
        runs, x[move.i], _measure_adjacent_runs(runs, x, move.i)
    )
    longest = runs.longest
    return _evaluate_runs(longest.t, x.size, zeros, ones) - _evaluate_runs(
        longest.t, x.size, longest.zeros, longest.ones
    )


@rofw.kernel
def commit_move(runs: RunLengths, x: Array, move: rofw.Move) -> None:
    i, bit = move.i, x[move.i]
    adjacent_runs = left, right, other_left, other_right = _measure_adjacent_runs(runs, x, i)
    runs.longest.zeros, runs.longest.ones = _compute_longest_after_flip(runs, bit, adjacent_runs)
    own, other = runs.counts[bit], runs.counts[1 - bit]
    own[left + right + 1] -= 1
    own[left] += 1
    own[right] += 1
    other[other_left] -= 1
    other[other_right] -= 1
    other[other_left + other_right + 1] += 1
    if i > 0:
        _toggle_boundary(runs.boundaries, i)
    if i + 1 < x.size:
        _toggle_boundary(runs.boundaries, i + 1)
    x[i] = move.j


class ContinuousPeaks(PeaksFamily, name="continuous-peaks", reproducible=True):
    """The longest run, plus n if the longest runs of zeros and of ones both exceed t.

    From Baluja and Davies (1997).
    """

    def build(self) -> rofw.Problem:
        n, t = self.n, self.threshold

        def make_state() -> RunLengths:
            boundaries, counts = np.zeros(n // 64 + 1, np.uint64), np.zeros((2, n + 1), np.int64)
            return RunLengths(boundaries, counts, rofw.record(t=t, zeros=0, ones=0))

        deltas = {
            "set": rofw.Delta(
                compute_delta, reset=reset_state, commit=commit_move, state=make_state, exact=True
            )
        }
        return rofw.Problem(
            evaluate_solution, rofw.Bits(n), "max", self.max_value, data=t, deltas=deltas
        )
