"""A population algorithm: population-based incremental learning (Baluja, 1994)."""

import numpy as np

import rofw


@rofw.kernel
def sample(chances: rofw.Array, rows: rofw.Array, rng: rofw.Rng) -> None:
    for row in rows:
        for i in range(row.size):
            row[i] = rofw.uniform(rng) < chances[i]


class Pbil(rofw.Algorithm, name="pbil", reproducible=True):
    """Sample bits from a probability vector, and shift it toward the best sample."""

    spaces = (rofw.Bits,)

    population: int = rofw.param(
        50, low=2, high=10**4, tune=(10, 200), help="Samples per iteration."
    )
    rate: float = rofw.param(0.1, above=0, high=1, tune=(0.01, 0.5), help="The learning rate.")

    def search(self, run: rofw.Run) -> rofw.Requests:
        chances, rows = np.full(run.space.n, 0.5), run.first_population(self.population)
        resample = rofw.compiled(sample)
        while True:
            costs = yield rows
            chances += self.rate * (rows[costs.argmin()] - chances)
            resample(chances.clip(0.01, 0.99), rows, run.rng)
