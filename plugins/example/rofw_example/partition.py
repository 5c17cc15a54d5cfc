"""A problem, with a delta, a metric and a picture."""

from typing import Any

import numpy as np

import rofw


@rofw.kernel
def lead(sizes: rofw.Array, x: rofw.Array) -> int:
    """Return the sum of the second subset (`x[i] == 1`) minus the sum of the first."""
    total = 0
    for i in range(x.size):
        total += sizes[i] * (2 * x[i] - 1)
    return total


@rofw.kernel
def difference(sizes: rofw.Array, x: rofw.Array) -> int:
    return abs(lead(sizes, x))


@rofw.kernel
def reset(state: Any, x: rofw.Array) -> None:
    sizes, heaps = state
    heaps.lead = lead(sizes, x)


@rofw.kernel
def change(state: Any, x: rofw.Array, move: rofw.Move) -> int:
    sizes, heaps = state
    return int(abs(heaps.lead + 2 * sizes[move.i] * (2 * move.j - 1)) - abs(heaps.lead))


@rofw.kernel
def commit(state: Any, x: rofw.Array, move: rofw.Move) -> None:
    sizes, heaps = state
    heaps.lead += 2 * sizes[move.i] * (2 * move.j - 1)
    x[move.i] = move.j


class Partition(rofw.ProblemFamily, name="partition", reproducible=True):
    """Number partitioning: split numbers into two subsets whose sums are as close as possible."""

    declared_metrics = (rofw.Metric("second_heap", role="headline", quantity="numbers"),)

    n: int = rofw.param(50, low=1, high=10**6, help="The count of numbers.")
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the instance.")

    def build(self) -> rofw.Problem:
        sizes = np.random.default_rng(self.instance).integers(1, 10**9, self.n)

        def state() -> Any:
            return sizes, rofw.record(lead=0)

        return rofw.Problem(
            difference,
            rofw.Bits(self.n),
            "min",
            data=sizes,
            deltas={"set": rofw.Delta(change, reset=reset, commit=commit, state=state, exact=True)},
            metrics=lambda x: {"second_heap": x.sum()},
            picture=lambda x: rofw.Bars(sizes * (2 * x - 1), caption="the sign shows the subset"),
        )
