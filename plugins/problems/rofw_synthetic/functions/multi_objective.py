"""The ZDT and DTLZ suites of multi-objective test problems."""

import itertools
import math
from typing import Literal

import numpy as np

import rofw
from rofw import Array

_FRONT_SAMPLE_SIZE = 300


@rofw.kernel
def evaluate_zdt(function: int, x: Array) -> tuple[float, float]:
    first, total = x[0], 0.0
    for value in x[1:]:
        total += value * value - 10 * math.cos(4 * math.pi * value) + 10 if function == 4 else value
    mean = total / (x.size - 1)
    g = 1 + (
        total if function == 4 else 9 * math.sqrt(math.sqrt(mean)) if function == 6 else 9 * mean
    )
    if function == 6:
        first = 1 - math.exp(-4 * first) * math.sin(6 * math.pi * first) ** 6.0
    ratio = first / g
    shape_term = ratio * ratio if function in (2, 6) else math.sqrt(ratio)
    return first, g * (
        1 - shape_term - (ratio * math.sin(10 * math.pi * first) if function == 3 else 0.0)
    )


@rofw.kernel
def _compute_distance_term(function: int, distance_variables: Array) -> float:
    """Return DTLZ's function g, which is minimal on the Pareto front."""
    total = 0.0
    for value in distance_variables:
        if function == 6:
            total += value**0.1
        elif function == 7:
            total += 9 * value / distance_variables.size
        else:
            total += (value - 0.5) * (value - 0.5)
            total += 1 - math.cos(20 * math.pi * (value - 0.5)) if function in (1, 3) else 0.0
    return 100 * total if function in (1, 3) else total


@rofw.kernel
def evaluate_dtlz(data: tuple[int, int], x: Array) -> Array:
    function, objective_count = data
    g = _compute_distance_term(function, x[objective_count - 1 :])
    values = np.zeros(objective_count)
    product = (1 + g) * (0.5 if function == 1 else 1.0)
    for i in range(objective_count - 1):
        position = x[i] ** 100.0 if function == 4 else x[i]
        if function == 7:
            values[i] = position
            values[-1] -= position * (1 + math.sin(3 * math.pi * position))
        elif function == 1:
            values[objective_count - 1 - i], product = product * (1 - position), product * position
        else:
            angle = (
                math.pi / 2 * ((0.5 + g * position) / (1 + g) if function > 4 and i else position)
            )
            values[objective_count - 1 - i] = product * math.sin(angle)
            product = product * math.cos(angle)
    if function == 7:
        values[-1] += (2 + g) * objective_count
    else:
        values[0] = product
    return values


def _sample_pareto_front(
    objective: rofw.Kernel, data: object, positions: Array, distance_variables: Array
) -> Array:
    """Return the non-dominated values at `positions`, given the optimal `distance_variables`."""
    values = np.array(
        [objective(data, np.append(position, distance_variables)) for position in positions]
    )
    front: Array = rofw.late_import("moocore").filter_dominated(values)
    return front


class Zdt(rofw.ProblemFamily, name="zdt", reproducible=True):
    """Two objectives. The Pareto front is convex (1, 4), concave (2, 6) or disconnected (3).

    From Zitzler, Deb and Thiele (2000).
    """

    function: Literal[1, 2, 3, 4, 6] = rofw.param(
        1, ordered=False, help="The function's number. 4 has many local Pareto fronts."
    )
    n: int | None = rofw.param(
        None, low=2, high=10**5, help="The number of variables. By default 30, or 10 for 4 and 6."
    )

    def build(self) -> rofw.Problem:
        n = self.n or (30 if self.function <= 3 else 10)
        half_width = 5.0 if self.function == 4 else 0.0
        space = rofw.Reals(
            n,
            np.append(0, np.full(n - 1, -half_width)),
            np.append(1, np.full(n - 1, half_width or 1)),
        )
        # In ZDT6, the first objective covers its whole range for x[0] in [0, 1/12].
        positions = np.linspace(0, 1 / 12 if self.function == 6 else 1, _FRONT_SAMPLE_SIZE)
        known_front = _sample_pareto_front(evaluate_zdt, self.function, positions, np.zeros(1))
        return rofw.Problem(
            evaluate_zdt, space, "min", objectives=2, data=self.function, known_front=known_front
        )


class Dtlz(rofw.ProblemFamily, name="dtlz", reproducible=True):
    """Any number of objectives. The Pareto front is linear (1), spherical (2 to 4) or irregular.

    From Deb, Thiele, Laumanns and Zitzler (2005).
    """

    function: int = rofw.param(
        2,
        low=1,
        high=7,
        ordered=False,
        help="The function's number. 1 and 3 have many local Pareto fronts.",
    )
    n: int | None = rofw.param(
        None, low=2, high=10**5, help="The number of variables. By default, as published."
    )
    objectives: int = rofw.param(3, low=2, high=30, help="The number of objectives.")

    def build(self) -> rofw.Problem:
        objective_count, data = self.objectives, (self.function, self.objectives)
        if (
            n := self.n or objective_count - 1 + {1: 5, 7: 20}.get(self.function, 10)
        ) < objective_count:
            raise rofw.InputError(
                f"{objective_count} objectives need at least as many variables, not {n}"
            )
        known_front = None
        if objective_count <= 3:
            steps = np.linspace(0, 1, round(_FRONT_SAMPLE_SIZE ** (1 / (objective_count - 1))))
            positions = np.array(
                list(
                    itertools.product(
                        steps ** (0.01 if self.function == 4 else 1), repeat=objective_count - 1
                    )
                )
            )
            known_front = _sample_pareto_front(
                evaluate_dtlz, data, positions, np.full(1, 0.5 if self.function < 6 else 0.0)
            )
        return rofw.Problem(
            evaluate_dtlz,
            rofw.Reals(n, 0, 1),
            "min",
            objectives=objective_count,
            data=data,
            known_front=known_front,
        )
