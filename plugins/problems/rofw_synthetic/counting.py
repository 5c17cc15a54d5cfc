"""Additively decomposable problems: a sum over variables, adjacent pairs or blocks."""

import numpy as np

import rofw
from rofw import Array


class SizedFamily(rofw.ProblemFamily):
    n: int = rofw.param(100, low=1, high=rofw.MOST_VARIABLES, help="The number of variables.")


@rofw.kernel
def compute_sum(data: object, x: Array) -> int:
    count = 0
    for i in range(x.size):
        count += x[i]
    return count


@rofw.kernel
def compute_sum_delta(state: object, x: Array, move: rofw.Move) -> int:
    return int(move.j - x[move.i])


class OneMax(SizedFamily, name="onemax", reproducible=True):
    """Maximize the sum of n values from 0 to k-1."""

    objective_label = "sum of values"

    k: int = rofw.param(2, low=2, high=10**8, help="The number of values for each variable.")

    def build(self) -> rofw.Problem:
        space = rofw.Bits(self.n) if self.k == 2 else rofw.Integers(self.n, self.k)
        deltas = {"set": rofw.Delta(compute_sum_delta, exact=True)}
        return rofw.Problem(compute_sum, space, "max", self.n * (self.k - 1), data=0, deltas=deltas)


@rofw.kernel
def count_alternations(data: object, x: Array) -> int:
    count, following = np.int32(0), x[1:]
    for i in range(following.size):
        count = np.int32(count + (x[i] ^ following[i]))  # narrow sums vectorize more widely
    return int(count)


@rofw.kernel
def compute_alternations_delta(state: object, x: Array, move: rofw.Move) -> int:
    i = move.i
    left = 1 - 2 * (x[i - 1] ^ x[i]) if i > 0 else 0
    right = 1 - 2 * (x[i + 1] ^ x[i]) if i + 1 < x.size else 0
    return int(left + right)


class FlipFlop(SizedFamily, name="flipflop", reproducible=True):
    """Maximize the number of neighbouring bits that differ."""

    objective_label = "alternations"

    def build(self) -> rofw.Problem:
        deltas = {"set": rofw.Delta(compute_alternations_delta, exact=True)}
        return rofw.Problem(
            count_alternations, rofw.Bits(self.n), "max", self.n - 1, data=0, deltas=deltas
        )


@rofw.kernel
def _evaluate_trap_block(k: int, ones: int) -> int:
    """Return the value of a block of `k` bits, of which `ones` are set."""
    return k if ones == k else k - 1 - ones


@rofw.kernel
def evaluate_traps(k: int, x: Array) -> int:
    value = 0
    for start in range(0, x.size, k):
        value += _evaluate_trap_block(k, compute_sum(k, x[start : start + k]))
    return value


@rofw.kernel
def compute_trap_delta(k: int, x: Array, move: rofw.Move) -> int:
    start = move.i - move.i % k
    ones = compute_sum(k, x[start : start + k])
    return _evaluate_trap_block(k, ones + 2 * move.j - 1) - _evaluate_trap_block(k, ones)


class Trap(SizedFamily, name="trap", reproducible=True):
    """Deceptive traps (Deb and Goldberg, 1993): a block is worth k if all ones, else k-1-ones."""

    objective_label = "fitness"

    k: int = rofw.param(5, low=1, help="The number of bits in a block.")

    def validate(self) -> None:
        if self.n % self.k:
            raise rofw.InputError(f"n ({self.n}) must be a multiple of k ({self.k})")

    def build(self) -> rofw.Problem:
        deltas = {"set": rofw.Delta(compute_trap_delta, state=lambda: self.k, exact=True)}
        return rofw.Problem(
            evaluate_traps, rofw.Bits(self.n), "max", self.n, data=self.k, deltas=deltas
        )
