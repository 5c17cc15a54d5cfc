"""A space with its own moves, and a problem on it."""

from collections.abc import Mapping

import numpy as np

import rofw


@rofw.kernel
def sample_allocation(total: int, x: rofw.Array, rng: rofw.Rng) -> None:
    x[:] = 0
    for _ in range(total):
        x[rofw.below(rng, x.size)] += 1


@rofw.kernel
def get_nth_transfer(state: int, x: rofw.Array, index: int, move: rofw.Move) -> None:
    """Fill `move` with ordered pair number `index`: the source `i` and the destination `j`."""
    move.i = index % x.size
    move.j = (move.i + 1 + index // x.size) % x.size


@rofw.kernel
def draw_transfer(state: int, x: rofw.Array, rng: rofw.Rng, move: rofw.Move) -> None:
    get_nth_transfer(state, x, rofw.below(rng, x.size * (x.size - 1)), move)


@rofw.kernel
def apply_transfer(x: rofw.Array, move: rofw.Move) -> None:
    if x[move.i] > 0:
        x[move.i] -= 1
        x[move.j] += 1


class Allocations(rofw.Space):
    """Vectors of `n` non-negative integers whose sum is `total`."""

    def __init__(self, n: int, total: int) -> None:
        super().__init__(n)
        self.total = total
        self.sample = sample_allocation
        self.shape = total  # the first argument of `sample`

    def __repr__(self) -> str:
        return f"Allocations({self.n}, {self.total})"

    @property
    def moves(self) -> Mapping[str, rofw.Moves]:
        transfers = rofw.Moves(
            draw=draw_transfer,
            nth=get_nth_transfer,
            count=self.n * (self.n - 1),
            apply=apply_transfer,
            state=lambda step: 0,
        )
        return {"transfer": transfers}

    def describe_invalid(self, x: rofw.Array) -> str | None:
        if (x < 0).any() or (x % 1).any():
            return "its entries are not all non-negative integers"
        return None if x.sum() == self.total else f"its sum is {x.sum():g}, not {self.total}"


@rofw.kernel
def compute_utility(weights: rofw.Array, x: rofw.Array) -> float:
    return float((weights * np.sqrt(x)).sum())


class Allocation(rofw.ProblemFamily, name="allocation", reproducible=True):
    """Resource allocation: divide units among activities that have diminishing returns."""

    objective_label = "utility"

    n: int = rofw.param(10, low=2, high=10**4, help="The number of activities.")
    units: int = rofw.param(100, low=0, high=10**6, help="The number of units to allocate.")
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the instance.")

    def build(self) -> rofw.Problem:
        weights = np.random.default_rng(self.instance).uniform(1, 10, self.n)
        return rofw.Problem(compute_utility, Allocations(self.n, self.units), "max", data=weights)
