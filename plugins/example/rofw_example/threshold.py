"""A local search: threshold accepting (Dueck and Scheuer, 1990)."""

from typing import Any

import rofw


@rofw.kernel
def propose(state: Any, walk: rofw.Walk, rng: rofw.Rng) -> int:
    return rofw.RANDOM_MOVE


@rofw.kernel
def decide(state: Any, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float) -> bool:
    allowed = state.first * (1 - rofw.progress(walk))
    walk.readings[0] = allowed
    return bool(proposed - current <= allowed)


class Threshold(rofw.Algorithm, name="threshold", reproducible=True):
    """Accept any move that worsens the cost by at most a threshold, which decreases to 0."""

    first: float = rofw.param(1.5, low=0, tune=(0.01, 100), help="The threshold at the start.")

    def search(self, run: rofw.Run) -> rofw.Requests:
        state = rofw.record(first=self.first)
        yield rofw.LocalSearch(propose, decide, state, readings=("threshold",))
