"""The hypervolume indicator of Pareto fronts, with one reference point per problem."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from rofw.engine.results.front import Front
from rofw.engine.results.hypervolume import compute_unit_hypervolume
from rofw.engine.results.result import Result
from rofw.engine.results.trace import Trace
from rofw.model.objective import get_sign
from rofw.model.problems.metrics import Metric
from rofw.utils.containers import Array, group_by
from rofw.utils.formatting import numeral

HYPERVOLUME = Metric("hypervolume", "max", "score")
_REFERENCE_MARGIN = 0.1  # of an objective's range, so that extreme points contribute
# A trace has about 100 front snapshots, so each gets fewer samples than the final front.
_SNAPSHOT_RELATIVE_ERROR = 0.012


@attrs.frozen(eq=False)
class ReferenceBox:
    """The box from the `ideal` to the `reference` point, in costs. It normalizes hypervolumes."""

    ideal: Array
    reference: Array
    _cache: dict[int, float] = attrs.field(factory=dict, init=False)

    @classmethod
    def from_fronts(cls, fronts: Iterable[Front | None]) -> "ReferenceBox | None":
        """Return the bounding box of `fronts` plus a margin, or None if all are empty."""
        costs = [front.signs * front.values for front in fronts if front]
        if not costs:
            return None
        low, high = np.vstack(costs).min(axis=0), np.vstack(costs).max(axis=0)
        return cls(
            low,
            high + np.where(high > low, _REFERENCE_MARGIN * (high - low), np.maximum(abs(high), 1)),
        )

    def has_same_bounds(self, other: "ReferenceBox | None") -> bool:
        return bool(
            other and np.array_equal([self.ideal, self.reference], [other.ideal, other.reference])
        )

    def _compute_hypervolume(self, costs: Array, **accuracy: float) -> float:
        key = hash((costs.tobytes(), *accuracy.values()))
        if key not in self._cache:  # a live view requests the same snapshots repeatedly
            scaled = (costs - self.ideal) / (self.reference - self.ideal)
            self._cache[key] = compute_unit_hypervolume(scaled.clip(0), **accuracy)
        return self._cache[key]

    def compute_hypervolumes(self, front: Front) -> Array:
        """Return the hypervolume of `front` at each trace row, as a nondecreasing sequence.

        Thinned snapshots lose some volume, which must not appear as a regression.
        """
        volumes = [
            self._compute_hypervolume(front.signs * v, relative_error=_SNAPSHOT_RELATIVE_ERROR)
            for v in front.earlier
        ]
        volumes.append(self._compute_hypervolume(front.signs * front.values))
        return np.minimum(np.maximum.accumulate(volumes), volumes[-1])


def add_hypervolume_columns(trace: Trace, front: Front, box: ReferenceBox | None) -> Trace:
    """Return `trace` with the hypervolume of `front` as the columns `hypervolume` and `best`."""
    volumes = box.compute_hypervolumes(front) if box and len(trace) else np.zeros(len(trace))
    return Trace({**trace.columns, "best": volumes, HYPERVOLUME.name: volumes})


def convert_to_hypervolume(results: Sequence[Result]) -> list[Result]:
    """Return `results`, with each multi-objective run restated as maximizing its hypervolume."""
    multi_objective_runs = group_by(
        (r for r in results if r.objectives), lambda result: result.problem_label
    )
    boxes = {
        label: ReferenceBox.from_fronts(r.front for r in runs)
        for label, runs in multi_objective_runs.items()
    }

    def convert_result(result: Result) -> Result:
        if result.front is None or not len(result.trace):
            return attrs.evolve(result, sense="max")
        trace = add_hypervolume_columns(result.trace, result.front, boxes[result.problem_label])
        best = float(trace["best"][-1])
        metrics = {HYPERVOLUME.name: best, "front size": len(result.front)}
        feasible_best = best if len(result.front) else None
        return attrs.evolve(
            result,
            sense="max",
            best=feasible_best,
            trace=trace,
            metrics=metrics,
            declared_metrics=[HYPERVOLUME],
            objective_label=HYPERVOLUME.name,
        )

    return [convert_result(result) if result.objectives else result for result in results]


def describe_hypervolume(results: Sequence[Result]) -> str:
    """Return a text that defines the hypervolume and its reference point for one problem's runs."""
    objectives = results[0].objectives
    box = ReferenceBox.from_fronts(result.front for result in results)
    if box is None:
        return ""
    coordinates = zip(objectives.items(), box.reference.tolist(), strict=True)
    point = ", ".join(
        f"{name} {numeral(get_sign(sense) * coordinate, 4)}"
        for (name, sense), coordinate in coordinates
    )
    return (
        "The hypervolume is normalized: it is the fraction that a front dominates of the box from "
        f"the ideal point of all runs to the reference point {point}."
    )
