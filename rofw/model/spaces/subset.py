"""Selections of exactly k items. A move swaps a one at `move.i` with a zero at `move.j`."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.decorator import kernel
from rofw.jit.random import Rng, below
from rofw.model.spaces.capabilities import Enumeration
from rofw.model.spaces.crossovers import Crossover
from rofw.model.spaces.integers import Bits
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.permutations import advance_permutation, apply_swap
from rofw.utils.containers import Array
from rofw.utils.params import validate_argument

_MAX_ATTEMPTS = 4  # to find a position that the algorithm did not change


@kernel
def _draw_index(x: Array, value: int, rng: Rng) -> int:
    """Return a random index at which `x` equals `value`. There must be one."""
    while True:
        position = below(rng, x.size)
        if x[position] == value:
            return position


@kernel
def sample_subset(k: int, x: Array, rng: Rng) -> None:
    remaining_count = k
    for i in range(x.size):
        x[i] = below(rng, x.size - i) < remaining_count
        remaining_count -= x[i]


@kernel
def repair_subset(k: int, x: Array, base: Array, rng: Rng) -> None:
    """Flip random bits until `x` has `k` ones, preferably where `x` still equals `base`."""
    one_count = 0
    for i in range(x.size):
        x[i] = x[i] != 0
        one_count += x[i]
    surplus_value = int(one_count > k)
    for _ in range(abs(one_count - k)):
        position = _draw_index(x, surplus_value, rng)
        for _ in range(_MAX_ATTEMPTS):
            position = (
                position if base[position] == surplus_value else _draw_index(x, surplus_value, rng)
            )
        x[position] = 1 - surplus_value


@kernel
def draw_subset_swap(k: int, x: Array, rng: Rng, move: Move) -> None:
    move.i = move.j = 0
    if 0 < k < x.size:
        move.i, move.j = _draw_index(x, 1, rng), _draw_index(x, 0, rng)


@kernel
def get_nth_subset_swap(k: int, x: Array, index: int, move: Move) -> None:
    """Fill `move` to swap one number `index % k` with zero number `index // k`."""
    zeros_left, ones_left = divmod(index, max(k, 1))
    for position in range(x.size):
        if x[position]:
            move.i = position if ones_left == 0 else move.i
            ones_left -= 1
        else:
            move.j = position if zeros_left == 0 else move.j
            zeros_left -= 1


@kernel
def crossover_subsets(state: object, mother: Array, father: Array, child: Array, rng: Rng) -> None:
    """Select the items of both parents, and a random half of those that only one parent has."""
    differing_count = 0
    for i in range(child.size):
        differing_count += mother[i] != father[i]
    needed_count = differing_count // 2
    for i in range(child.size):
        child[i] = mother[i]
        if mother[i] != father[i]:
            child[i] = below(rng, differing_count) < needed_count
            needed_count, differing_count = needed_count - child[i], differing_count - 1


class Subset(Bits):
    """Vectors of `n` bits, of which exactly `k` are ones.

    Every algorithm for `Bits` works on it: a candidate with another count is randomly repaired.

    Parameters
    ----------
    n
        The number of items.
    k
        The number of selected items.
    """

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n)
        self.k = self.shape = validate_argument("k", k, int, low=0, high=self.n)
        self.sample, self.repair = sample_subset, repair_subset

    def __repr__(self) -> str:
        return f"Subset({self.n}, {self.k})"

    def _get_equality_key(self) -> tuple[ArrayLike, ...]:
        return self.n, self.k

    def describe_invalid(self, x: Array) -> str | None:
        return super().describe_invalid(x) or (
            f"it has {x.sum():g} ones" if x.sum() != self.k else None
        )

    def any_solution(self) -> Array:
        return (np.arange(self.n) < self.k).astype(self.wide)

    @functools.cached_property
    def enumeration(self) -> Enumeration | None:
        if self.is_restricted or self._has_own_repair:
            return None
        count = math.comb(self.n, min(self.k, self.n - self.k, 64))
        return Enumeration(advance_permutation, count)

    @property
    def log_size(self) -> float:
        return math.lgamma(self.n + 1) - math.lgamma(self.k + 1) - math.lgamma(self.n - self.k + 1)

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        count, k = self.k * (self.n - self.k), self.k
        return {
            "swap": Moves(
                kind="swap",
                draw=draw_subset_swap,
                nth=get_nth_subset_swap,
                count=count,
                apply=apply_swap,
                state=lambda step: k,
            )
        }

    def _make_crossovers(self) -> dict[str, Crossover]:
        return {**super()._make_crossovers(), "uniform": Crossover(crossover_subsets)}
