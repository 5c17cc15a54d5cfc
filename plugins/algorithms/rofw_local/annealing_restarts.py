"""Simulated annealing on the remaining budget: one run, or a race of temperature ranges."""

import math
import statistics

import rofw

_MAX_RUNS = 64
# Lower limits on the length of one annealing run.
_MIN_EVALS_PER_VARIABLE, _MIN_EVALS_PER_MOVE = 4000, 100
_QUENCH_FRACTION = 0.02  # of a run that ends warm, to cool from there to a local optimum

# A range of temperatures on a log scale, on which 0 and 1 are the ends that sa calibrates.
TemperatureRange = tuple[float, float]
_FULL_RANGE: TemperatureRange = (0.0, 1.0)
_CANDIDATE_RANGES = [(-0.5, 0.5), (0.25, 0.75), (0.5, 1.0)]


def run_annealing_restarts(run: rofw.Run, move: str | None = None) -> rofw.Requests:
    """Spend the remaining budget on annealing runs from random solutions.

    Try each candidate temperature range, then the halves of the best one, and give the remaining
    runs to the range with the lowest mean cost.
    """
    remaining_evals, n = run.expected_evals() * (1 - run.progress), run.space.n
    min_run_evals = max(
        _MIN_EVALS_PER_VARIABLE * n, _MIN_EVALS_PER_MOVE * run.problem.find_moves()[1].count
    )
    # A larger budget increases both the number and the length of runs, so it never does worse.
    run_count = max(
        1, int(min(remaining_evals / min_run_evals, math.sqrt(remaining_evals / n) / 10, _MAX_RUNS))
    )
    first = rofw.make_stage(run, "sa", 1 / run_count, move=move)
    costs = {_FULL_RANGE: [(yield first)]}
    hot, cold = first.used.get("t0", 1.0), first.used.get("t_min", 1.0)
    untried = _CANDIDATE_RANGES * max(1, run_count // 32)
    for run_index in range(1, run_count):
        best_range = min(
            costs, key=lambda temperature_range: statistics.fmean(costs[temperature_range])
        )
        if not untried and len(costs) == 1 + len(_CANDIDATE_RANGES) and run_count >= 16:
            untried = _split_range(best_range) * max(1, run_count // 32)
        temperature_range = untried.pop(0) if untried else best_range
        t0, t_min = (hot * (cold / hot) ** end for end in temperature_range)
        fraction = 1 / (run_count - run_index)
        ends_warm = temperature_range[1] < 1
        annealing_fraction = fraction * (1 - _QUENCH_FRACTION) if ends_warm else fraction
        annealing = rofw.make_stage(
            run, "sa", annealing_fraction, restart=True, move=move, t0=t0, t_min=t_min
        )
        cost = yield annealing
        if ends_warm:
            quench = rofw.get_algorithm("sa", move=move, t0=t_min, t_min=min(cold, t_min))
            quench_fraction = (
                None
                if run_index == run_count - 1
                else _QUENCH_FRACTION * fraction * (1 - run.progress)
            )
            cost = min(cost, (yield rofw.Stage(quench, quench_fraction, start=annealing.end)))
        costs.setdefault(temperature_range, []).append(cost)


def _split_range(temperature_range: TemperatureRange) -> list[TemperatureRange]:
    """Return the lower, middle and upper halves of `temperature_range`."""
    start, quarter = temperature_range[0], (temperature_range[1] - temperature_range[0]) / 4
    return [(start + i * quarter, start + (i + 2) * quarter) for i in range(3)]
