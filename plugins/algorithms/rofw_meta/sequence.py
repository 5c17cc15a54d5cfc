"""One algorithm after another."""

import itertools
from collections.abc import Mapping
from typing import Any

import rofw

_FRACTION_SUM_TOLERANCE = 0.011  # three thirds may be written as 0.33


def as_algorithm(entry: Any) -> rofw.Algorithm:
    """Return the algorithm for `entry`: an object, a name, or a table of name and parameters."""
    if isinstance(entry, rofw.Algorithm):
        return entry
    if isinstance(entry, str):
        return rofw.get_algorithm(entry)
    if isinstance(entry, Mapping) and isinstance(entry.get("name"), str):
        params = {str(key): value for key, value in entry.items() if key != "name"}
        return rofw.get_algorithm(entry["name"], **params)
    raise rofw.InputError(
        f"an algorithm is a name, or a table with name and parameters, not {entry!r:.80}"
    )


class Sequence(rofw.Algorithm, name="sequence", reproducible=True):
    """Run algorithms one after another, each from the best solution so far."""

    colour = "#AA1188"
    several_objectives = True

    algorithms: list[Any] = rofw.param(
        help="Names, or tables with a name and parameters, such as [sa,{name=lbfgs,memory=5}]."
    )
    shares: list[float] | None = rofw.param(
        None,
        above=0,
        high=1,
        help="The budget fraction of each, by default equal. Unused budget goes to the next.",
    )

    def validate(self) -> None:
        if not self.algorithms:
            raise rofw.InputError("algorithms is empty")
        self.algorithms = [as_algorithm(entry) for entry in self.algorithms]
        if self.shares is None:
            return
        if len(self.shares) != len(self.algorithms):
            count = len(self.algorithms)
            raise rofw.InputError(f"{count} algorithms need {count} shares, not {len(self.shares)}")
        if abs(sum(self.shares) - 1) > _FRACTION_SUM_TOLERANCE:
            raise rofw.InputError(f"shares must add up to 1, not {sum(self.shares):g}")

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        for algorithm in self.algorithms:
            algorithm.fit(problem, budget)

    def search(self, run: rofw.Run) -> rofw.Requests:
        count, start = len(self.algorithms), run.start
        fractions = run.used["shares"] = self.shares or [1 / count] * count
        cumulative_fractions = itertools.accumulate(fractions)
        for algorithm, fraction, cumulative_fraction in zip(
            self.algorithms[:-1], fractions, cumulative_fractions, strict=False
        ):
            yield rofw.Stage(
                algorithm, max(fraction, cumulative_fraction - run.progress), start=start
            )
            start = start if run.closest is None else run.closest
        yield rofw.Stage(self.algorithms[-1], start=start)
