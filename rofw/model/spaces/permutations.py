"""Permutations. A move refers to the positions `move.i` and `move.j`."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.random import Rng, below
from rofw.model.spaces.capabilities import Enumeration
from rofw.model.spaces.crossovers import Crossover, draw_slice
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.space import Space, describe_out_of_range
from rofw.utils.containers import Array


@kernel
def sample_permutation(shape: object, x: Array, rng: Rng) -> None:
    """Fill `x` with a uniformly random permutation (inside-out Fisher-Yates shuffle)."""
    for i in range(x.size):
        j = below(rng, i + 1)
        x[i] = x[j]
        x[j] = i


@kernel
def draw_pair(state: object, x: Array, rng: Rng, move: Move) -> None:
    i, j = below(rng, x.size), below(rng, x.size - 1)
    move.i = i
    move.j = min(j + (j >= i), x.size - 1)


@kernel
def get_nth_pair(state: object, x: Array, index: int, move: Move) -> None:
    """Enumerate pairs by cyclic distance, so the first half has each unordered pair once."""
    move.i = index % x.size
    move.j = (move.i + index // x.size + 1) % x.size


@kernel
def apply_swap(x: Array, move: Move) -> None:
    x[move.i], x[move.j] = x[move.j], x[move.i]


@kernel
def apply_reversal(x: Array, move: Move) -> None:
    i, j = min(move.i, move.j), max(move.i, move.j)
    while i < j:
        x[i], x[j] = x[j], x[i]
        i, j = i + 1, j - 1


@kernel
def apply_insertion(x: Array, move: Move) -> None:
    item = x[move.i]
    direction = 1 if move.j > move.i else -1
    for position in range(move.i, move.j, direction):
        x[position] = x[position + direction]
    x[move.j] = item


@kernel
def crossover_order(is_used: Array, mother: Array, father: Array, child: Array, rng: Rng) -> None:
    """OX (Davis, 1985): copy a slice of `mother`, and the other items in `father`'s order."""
    n = child.size
    start, end = draw_slice(n, rng)
    is_used[:] = 0
    for i in range(start, end):
        child[i] = mother[i]
        is_used[mother[i]] = 1
    source = target = end if end < n else 0
    while target != start:
        # Write unconditionally and advance only if the item is unused: a branch would be
        # unpredictable.
        child[target] = father[source]
        target += 1 - is_used[father[source]]
        target, source = (target if target < n else 0), (source + 1 if source + 1 < n else 0)


@kernel
def crossover_cycle(
    position_in_mother: Array, mother: Array, father: Array, child: Array, rng: Rng
) -> None:
    """CX (Oliver, Smith and Holland, 1987): copy each cycle of positions from one parent."""
    for i in range(child.size):
        position_in_mother[mother[i]] = i
        child[i] = -1
    for start in range(child.size):
        if child[start] < 0:
            parent, i = (mother if below(rng, 2) else father), start
            while child[i] < 0:
                child[i] = parent[i]
                i = position_in_mother[father[i]]


@kernel
def advance_permutation(shape: object, x: Array) -> None:
    """Replace `x` with its next lexicographic permutation, wrapping around. Values may repeat."""
    pivot = x.size - 2
    while pivot >= 0 and x[pivot] >= x[pivot + 1]:
        pivot -= 1
    if pivot >= 0:
        larger = x.size - 1
        while x[larger] <= x[pivot]:
            larger -= 1
        x[pivot], x[larger] = x[larger], x[pivot]
    for offset in range((x.size - 1 - pivot) // 2):
        i, j = pivot + 1 + offset, x.size - 1 - offset
        x[i], x[j] = x[j], x[i]


class Permutation(Space):
    """Permutations of the integers 0 to `n - 1`.

    Parameters
    ----------
    n
        The number of items.
    """

    def __init__(self, n: int) -> None:
        super().__init__(n)
        self.sample = sample_permutation

    def describe_invalid(self, x: Array) -> str | None:
        if reason := describe_out_of_range(x, 0, self.n - 1, is_integer=True):
            return reason
        counts = np.bincount(x.astype(np.int64))
        return f"{counts.argmax()} appears {counts.max()} times" if counts.max() > 1 else None

    def any_solution(self) -> Array:
        return np.arange(self.n)

    @functools.cached_property
    def is_permutation(self) -> bool:
        return self._inherits_capabilities

    @functools.cached_property
    def enumeration(self) -> Enumeration | None:
        if self.is_restricted or self.repair:
            return None
        return Enumeration(advance_permutation, math.factorial(min(self.n, 64)))

    @property
    def log_size(self) -> float:
        return math.lgamma(self.n + 1)

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        pair_count = self.n * (self.n - 1) // 2
        kinds = {
            "swap": (apply_swap, pair_count),
            "reverse": (apply_reversal, pair_count),
            "insert": (apply_insertion, 2 * pair_count),
        }
        return {
            kind: Moves(
                kind=kind,
                draw=draw_pair,
                nth=get_nth_pair,
                count=count,
                apply=apply,
                state=lambda step: 0,
            )
            for kind, (apply, count) in kinds.items()
        }

    def _make_crossovers(self) -> dict[str, Crossover]:
        scratch = functools.partial(np.zeros, self.n, np.int32)
        return {
            "order": Crossover(crossover_order, scratch),
            "cycle": Crossover(crossover_cycle, scratch),
        }
