"""The knapsack's parameters, and the problem that they describe."""

import math
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import naming
from rofw_combinatorial.knapsack import items as exact
from rofw_combinatorial.knapsack.arrays import read_array_items
from rofw_combinatorial.knapsack.core import solve_by_core
from rofw_combinatorial.knapsack.files import read_items
from rofw_combinatorial.knapsack.fixed_point import scale_capacity, to_fixed_point
from rofw_combinatorial.knapsack.items import Items
from rofw_combinatorial.knapsack.kernels import (
    KnapsackData,
    KnapsackState,
    commit_move,
    compute_delta,
    compute_excess_weight,
    compute_value,
    compute_values,
    compute_violation_after_move,
    reset_state,
)
from rofw_combinatorial.knapsack.table import read_table_items
from rofw_combinatorial.sources import check_optimum, select_source
from rofw_combinatorial.tables import read_cells

# Just above the critical ratio, so the search can exceed the capacity but does not stay there.
_PENALTY_MARKUP = 1.1


class Knapsack(rofw.ProblemFamily, name="knapsack", reproducible=True):
    """Maximize the packed value within a capacity. Excess weight is infeasible, with value 0."""

    objective_label = "packed value"

    sources: ClassVar = {
        "file": ("instance", "capacity"),
        "weights": ("values", "capacity"),
        "n": ("instance", "fill"),
    }

    file: Path | None = rofw.param(
        None, file=True, help="One of Pisinger's files, or a table of items with a capacity."
    )
    weights: Any = rofw.param(
        None, help="The items' weights, or a data frame of items. It needs a capacity."
    )
    values: Any = rofw.param(None, help="The items' values, or a list of such lists.")
    objectives: int | list[str] | None = rofw.param(
        None,
        low=2,
        high=30,
        help="Multi-objective: the number of values to generate per item, or their column names.",
    )
    capacity: float | None = rofw.param(None, low=0, help="The maximum total weight.")
    n: int | None = rofw.param(
        None,
        low=1,
        high=rofw.MOST_VARIABLES,
        help="Generate this many items, with weights and values from 1 to 100.",
    )
    instance: int | str | None = rofw.param(
        None,
        ordered=False,
        low=0,
        help="The seed of a generated instance, or the name or 1-based number of one in the file.",
    )
    fill: float = rofw.param(
        0.5, above=0, high=10**6, help="Generated capacity, as a fraction of the total weight."
    )
    copies: int = rofw.param(1, low=1, high=10**6, help="The number of copies of each item.")
    penalty: float | Literal["zero"] | None = rofw.param(
        None,
        low=0,
        help="The penalty per unit of excess weight; by default it is derived from the items. "
        "With zero, the search evaluates every overweight packing as 0.",
    )
    solve: bool = rofw.param(False, help="Find the exact optimum, even if that takes long.")

    def _load_items(self) -> Items:
        select_source(self)
        objective_count = (
            len(self.objectives) if isinstance(self.objectives, list) else self.objectives or 1
        )
        names = self.objectives if isinstance(self.objectives, list) and objective_count > 1 else []
        if self.file and objective_count > 1:
            if not names or self.instance is not None:
                raise rofw.InputError(
                    "for multiple objectives, give a table, and their columns' names as objectives"
                )
            return read_table_items(read_cells(self.file), self.capacity, names)
        if self.file:
            return read_items(self.file, self.instance, self.capacity)
        if self.n:
            if isinstance(self.instance, str):
                raise rofw.InputError(f"a generated instance has a number, not {self.instance!r}")
            samples = (
                np.random.default_rng(self.instance or 0).integers(
                    1, 101, (objective_count + 1, self.n)
                )
                * 1.0
            )
            return Items(
                np.delete(samples, 1, axis=0) if objective_count > 1 else samples[0],
                samples[1],
                math.floor(self.fill * samples[1].sum()),
            )
        items = read_array_items(self.weights, self.values, self.capacity, names)
        if self.objectives and len(np.atleast_2d(items.values)) != objective_count:
            raise rofw.InputError(
                f"{objective_count} objectives need {objective_count} lists of values"
            )
        return items

    def _find_optimum(self, items: Items, knapsack: KnapsackData) -> float | None:
        """Return the optimum from the file or from dynamic programming, or None if not computed."""
        if items.optimum is not None and self.copies == 1:  # z is for one copy of each item
            return check_optimum(self, items.optimum, f"z in {self.file}")
        if self.optimum is not None and not self.solve:
            return None
        instance = knapsack.values, knapsack.weights, knapsack.capacity, self.copies
        best = exact.solve_by_table(*instance)
        if best is None and self.solve:
            best = solve_by_core(*instance)
        return check_optimum(self, None if best is None else best / knapsack.value_scale, "solve")

    def build(self) -> rofw.Problem:
        items = self._load_items()
        weights, weight_scale = to_fixed_point(items.weights, self.copies, items.capacity)
        capacity = scale_capacity(items.capacity, weight_scale)
        capacity = min(capacity, int(weights.sum()) * self.copies)
        max_value = float(items.values[..., weights <= capacity].sum()) * self.copies
        values, value_scale = to_fixed_point(items.values, self.copies, max_value)

        def draw_solution(x: Array) -> rofw.Picture:
            caption = f"weight {x @ items.weights:,.10g} of {items.capacity:,.10g}"
            return rofw.Grid(x, f"{x.sum():,} items, {caption}")

        n = len(weights)
        space = rofw.Bits(n) if self.copies == 1 else rofw.Integers(n, self.copies + 1)
        knapsack = KnapsackData(
            values, weights, capacity, value_scale, weight_scale, self.penalty == "zero"
        )
        names = (
            naming.make_vector_formatter(items.names)
            if self.file or items.names is not None
            else None
        )
        shared: dict[str, Any] = {
            "constraint": compute_excess_weight,
            "data": knapsack,
            "picture": draw_solution,
            "names": names,
        }
        if values.ndim > 1:
            if self.solve or self.penalty == "zero":
                raise rofw.InputError("solve and a penalty of zero apply to one objective")
            objectives = self.objectives or len(values)
            return rofw.Problem(
                compute_values, space, "max", objectives=objectives, penalty=self.penalty, **shared
            )
        if self.penalty is None:
            ratio = exact.compute_critical_ratio(
                items.values, items.weights, items.capacity, self.copies
            )
            self.penalty = _PENALTY_MARKUP * ratio

        def make_state() -> KnapsackState:
            return knapsack, rofw.record(value=0, weight=0)

        return rofw.Problem(
            compute_value,
            space,
            "max",
            self._find_optimum(items, knapsack),
            penalty=0.0 if self.penalty == "zero" else self.penalty,
            infeasible_value=0.0,
            deltas={
                "set": rofw.Delta(
                    compute_delta,
                    compute_violation_after_move,
                    reset_state,
                    commit_move,
                    make_state,
                    value_scale == 1,
                )
            },
            **shared,
        )
