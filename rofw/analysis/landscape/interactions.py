"""Detection of epistasis: pairs of variables whose effects on the objective are not additive.

A variable's effect is measured in two backgrounds (assignments of the other variables). If the
effects differ, bisection between the backgrounds finds an interacting variable (Heckendorn and
Wright, 2004). There are no false positives, but a pair that rarely interacts may be missed.
"""

from collections.abc import Generator, Sequence
from typing import Any

import attrs
import numpy as np

from rofw.engine.protocol.algorithm import Requests
from rofw.engine.protocol.run import Run
from rofw.model.evaluators.values import WORST
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array

MAX_PROBED_VARIABLES = 5000
_MAX_BATCH_SIZE = 128
_MIN_TRIALS = 20
_MAX_STAGNANT_ROUNDS = 1000  # without a new pair, after which the search ends


def can_vary_independently(space: Space) -> bool:
    """Whether each variable of `space` can change independently of the others."""
    return bool(space.domains or space.box) and not space.repair


@attrs.define
class InteractionProbe:
    """Fills the boolean interaction `matrix`. The problem's penalty weight must be 0.

    `trial_count` is the number of backgrounds in which each variable was tested.
    """

    tolerance: float
    optima: Sequence[Array]  # some pairs interact only among good solutions
    matrix: Array
    trial_count: float = 0.0
    _last_discovery_trial: float = 0.0  # `trial_count` when the last pair was found

    @property
    def is_settled(self) -> bool:
        """Whether further trials are unlikely to find more interactions."""
        is_full = self.matrix.sum() == self.matrix.size - len(self.matrix)
        return bool(
            is_full
            or (
                self.trial_count >= _MIN_TRIALS
                and self._last_discovery_trial <= 0.8 * self.trial_count
            )
        )

    def __call__(self, run: Run) -> Requests:
        generator, n, stagnant_rounds = run.generator(), run.space.n, 0
        if n * n <= run.expected_evals():
            yield from self._test_all_pairs(run, generator)
        while (
            stagnant_rounds < _MAX_STAGNANT_ROUNDS
            and (unsaturated := np.flatnonzero(self.matrix.sum(axis=1) < n - 1)).size
        ):
            known_count = self.matrix.sum()
            rounds = max(min(_MAX_BATCH_SIZE, run.expected_evals() // 40) // n, 1)
            variables = np.tile(generator.permutation(unsaturated), rounds)
            for first in range(
                0,
                len(variables),
                batch_size := max(min(_MAX_BATCH_SIZE, run.expected_evals() // 40), 1),
            ):
                yield from self._find_partners(
                    run, generator, variables[first : first + batch_size]
                )
                self.trial_count += (
                    rounds * len(variables[first : first + batch_size]) / len(variables)
                )
            stagnant_rounds = stagnant_rounds + rounds if known_count == self.matrix.sum() else 0

    def _is_different(self, first: Array, second: Array) -> Array:
        return np.asarray(np.abs(first - second) > self.tolerance)  # False for NaN

    def _evaluate_rows(self, rows: Array) -> Generator[Any, Any, Array]:
        """Request the costs of `rows`, and return them with NaN for non-finite ones."""
        costs = yield rows
        return np.where(np.abs(costs) < WORST, costs, np.nan)

    def _sample_other_values(self, run: Run, generator: np.random.Generator, rows: Array) -> Array:
        """Return `rows` with each entry replaced by a different random value."""
        if (domains := run.space.domains) and domains.stores_indices:
            steps = generator.integers(1, np.maximum(domains.sizes, 2), rows.shape)
            return np.asarray((rows + steps) % domains.sizes, rows.dtype)
        return run.sample(len(rows))

    def _test_all_pairs(self, run: Run, generator: np.random.Generator) -> Requests:
        """Test every pair at one random solution, which beats bisection if most pairs interact."""
        x, n = run.sample(1), run.space.n
        other = self._sample_other_values(run, generator, x)[0]
        singles = np.where(np.eye(n, dtype=bool), other, x)
        base, *single_costs = yield from self._evaluate_rows(np.vstack([x, singles]))
        for i in range(n - 1):
            rows = singles[i + 1 :].copy()
            rows[:, i] = other[i]
            pair_costs = yield from self._evaluate_rows(rows)
            self.matrix[i, i + 1 :] = self.matrix[i + 1 :, i] = self._is_different(
                pair_costs - single_costs[i + 1 :], single_costs[i] - base
            )
        self.trial_count += 1

    def _find_partners(
        self, run: Run, generator: np.random.Generator, variables: Array
    ) -> Requests:
        """Search by bisection for one new interaction partner of each of `variables`."""
        count, rows = len(variables), np.arange(len(variables))
        left, mutation_rates = run.sample(count), np.full((count, 1), 0.5)
        if self.optima:
            optimum_rows = np.flatnonzero(generator.random(count) < 0.5)
            left[optimum_rows] = np.reshape(
                [
                    self.optima[i]
                    for i in generator.integers(len(self.optima), size=len(optimum_rows))
                ],
                (-1, left.shape[1]),
            )
            mutation_rates[optimum_rows, 0] = (
                run.space.n ** -generator.random(len(optimum_rows)) / 2
            )
        others = self._sample_other_values(run, generator, left)
        changed = (generator.random(left.shape) < mutation_rates) & ~self.matrix[variables]
        changed[rows, variables] = False
        right, values = np.where(changed, others, left), others[rows, variables]

        def measure_effects(backgrounds: Array, row_indices: Array) -> Generator[Any, Any, Array]:
            moved = backgrounds.copy()
            moved[np.arange(len(row_indices)), variables[row_indices]] = values[row_indices]
            before, after = (
                yield from self._evaluate_rows(np.vstack([backgrounds, moved]))
            ).reshape(2, -1)
            return np.asarray(after - before)

        left_effect = yield from measure_effects(left, rows)
        right_effect = yield from measure_effects(right, rows)
        while (
            active := np.flatnonzero(
                self._is_different(left_effect, right_effect) & ((left != right).sum(axis=1) > 1)
            )
        ).size:
            difference_counts = (left[active] != right[active]).cumsum(axis=1)
            middle = np.where(
                difference_counts <= difference_counts[:, -1:] // 2, right[active], left[active]
            )
            effect = yield from measure_effects(middle, active)
            is_in_left_half = ~(
                np.abs(effect - right_effect[active]) > np.abs(effect - left_effect[active])
            )
            right[active[is_in_left_half]] = middle[is_in_left_half]
            right_effect[active[is_in_left_half]] = effect[is_in_left_half]
            left[active[~is_in_left_half]] = middle[~is_in_left_half]
            left_effect[active[~is_in_left_half]] = effect[~is_in_left_half]
        found = self._is_different(left_effect, right_effect) & ((left != right).sum(axis=1) == 1)
        partners = (left != right).argmax(axis=1)[found]
        self.matrix[variables[found], partners] = self.matrix[partners, variables[found]] = True
        self._last_discovery_trial = self.trial_count if found.any() else self._last_discovery_trial
