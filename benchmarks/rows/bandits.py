"""A million pulls of four arms by each policy."""

from collections.abc import Iterator

import rofw
from measure import BenchmarkRow, format_duration, measure_rofw_time_per_unit

PULLS, MAX_SECONDS = 10**6, 0.5


def measure_rows() -> Iterator[BenchmarkRow]:
    problem = rofw.get_problem("bandit", arms=[0.5, 0.9, 0.8, 0.7])
    for name in ("epsilon-greedy", "ucb", "thompson", "gittins"):
        seconds = PULLS * measure_rofw_time_per_unit(problem, name, "evaluations", evals=PULLS)
        workload = f"`{name}`, 10⁶ pulls of four arms"
        yield BenchmarkRow(
            workload,
            format_duration(seconds),
            "",
            format_duration(MAX_SECONDS),
            seconds <= MAX_SECONDS,
        )
