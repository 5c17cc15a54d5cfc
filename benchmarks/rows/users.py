"""Default parameters on the reference problems. The held-out third is reported separately."""

import functools
import warnings
from collections.abc import Iterator

import numpy as np
from scipy import optimize

import rofw
from measure import BenchmarkRow
from reference_problems import against_random, constrained, discrete, fits
from reference_problems.case import Case
from rofw.host import get_host

SEEDS = range(5)
GAP_TOLERANCE = 1e-3
SPLIT_LABELS = {False: "tuned on", True: "held out"}


def measure_median_gap(case: Case, algorithm: str, evals: int | None = None) -> float:
    return float(np.median([case.measure_gap(algorithm, seed, evals=evals) for seed in SEEDS]))


def measure_scipy_gap(case: Case, method: str, seed: int) -> float:
    """Return the gap of SciPy's best feasible point, from a random start at rofw's budget."""
    problem, space, feasible = case.problem, case.problem.space, []
    budget = iter(range(1000 * space.n))

    @functools.cache
    def record_evaluation(x: bytes) -> float:
        point = np.frombuffer(x).clip(space.low, space.high)
        if next(budget, None) is not None and problem.violation(point) <= 1e-8:
            feasible.append(problem.objective(point))
        return problem.objective(point)

    def wrap_with_recording(function):
        return lambda x: (record_evaluation(x.tobytes()), function(x.clip(space.low, space.high)))[
            1
        ]

    ranges = {"constraint": (-np.inf, 0), "equality": (-problem.tolerance, problem.tolerance)}
    functions = [(getattr(problem, name), bounds) for name, bounds in ranges.items()]
    constraints = [
        optimize.NonlinearConstraint(wrap_with_recording(constraint), *bounds)
        for constraint, bounds in functions
        if constraint
    ]
    options = {"bounds": optimize.Bounds(space.low, space.high), "constraints": constraints}
    objective = wrap_with_recording(problem.objective)
    if method == "DE":
        optimize.differential_evolution(
            objective, maxiter=1000 // 15, rng=seed, polish=False, **options
        )
    else:
        start = np.random.default_rng(seed).uniform(space.low, space.high)
        optimize.minimize(objective, start, method=method, **options)
    return case.compute_gap(min(feasible, default=None))


def measure_discrete_rows(held_out: bool) -> Iterator[BenchmarkRow]:
    cases = [case for case in discrete.make_cases() if case.held_out == held_out]
    for algorithm, target in (("auto", 0.01), ("sa", 0.02)):
        gaps = {case.name: measure_median_gap(case, algorithm, 500_000) for case in cases}
        worst = max(gaps, key=gaps.get)
        met = all(gap <= (0.02 if "roster" in name else target) for name, gap in gaps.items())
        workload = (
            f"`{algorithm}`, {len(cases)} discrete problems, 500,000, {SPLIT_LABELS[held_out]}"
        )
        measured = f"{gaps[worst]:.2%} ({worst}), mean {np.mean(list(gaps.values())):.2%}"
        yield BenchmarkRow(workload, measured, "", f"{target:.0%}, rosters 2%", met)


def measure_continuous_rows(held_out: bool) -> Iterator[BenchmarkRow]:
    for name, every in (
        ("CEC 2006", constrained.make_cec_cases()),
        ("designs", constrained.make_design_cases()),
    ):
        cases = [case for case in every if case.held_out == held_out]
        ours = sum(measure_median_gap(case, "auto") <= GAP_TOLERANCE for case in cases)
        peers = {
            method: sum(
                np.median([measure_scipy_gap(c, method, s) for s in range(3)]) <= GAP_TOLERANCE
                for c in cases
            )
            for method in ("SLSQP", "COBYQA", "DE")
        }
        workload = f"`auto` within 0.1%, {name}, {SPLIT_LABELS[held_out]}"
        theirs = ", ".join(f"{method} {count}" for method, count in peers.items())
        met = ours > max(peers.values()) or ours == len(cases)
        yield BenchmarkRow(workload, f"{ours} of {len(cases)}", theirs, "more than any", met)


def measure_curve_fit_rows(held_out: bool) -> Iterator[BenchmarkRow]:
    reached = {
        case.name
        for case in fits.make_cases(with_residuals=True)
        if case.compute_gap(2 * optimize.least_squares(case.problem.residuals, case.start).cost)
        <= GAP_TOLERANCE
    }
    for with_residuals in (True, False):
        cases = [case for case in fits.make_cases(with_residuals) if case.held_out == held_out]
        ours = {case.name for case in cases if measure_median_gap(case, "auto") <= GAP_TOLERANCE}
        theirs = reached & {case.name for case in cases}
        how = "with" if with_residuals else "without"
        workload = f"`auto` within 0.1%, curve fits {how} `residuals`, {SPLIT_LABELS[held_out]}"
        peer = f"`least_squares`, on residuals, {len(theirs)}"
        yield BenchmarkRow(
            workload, f"{len(ours)} of {len(cases)}", peer, "all of those", theirs <= ours
        )


def compare_with_random_search() -> Iterator[BenchmarkRow]:
    names = sorted(get_host().catalog["algorithm"].keys() - {"random", "exhaustive", "sequence"})
    ahead = [
        best < against_random.measure_median_best(problem, "random")
        for problem in against_random.PROBLEMS
        for name in names
        if (best := against_random.measure_median_best(problem, name)) is not None
    ]
    workload = "Pairs of algorithm and plain problem that beat `random`"
    yield BenchmarkRow(workload, f"{sum(ahead)} of {len(ahead)}", "", "all", all(ahead))
    tour = rofw.get_problem("tsp", n=30)
    mimic, random_best = (
        np.median([rofw.optimize(tour, name, evals=10**5, seed=seed).best for seed in SEEDS])
        for name in ("mimic", "random")
    )
    measured = f"{mimic / random_best:.2f} of `random`'s length"
    yield BenchmarkRow("`mimic`, 30 cities, 10⁵", measured, "", "0.7", mimic < 0.7 * random_best)


def measure_rows() -> Iterator[BenchmarkRow]:
    warnings.simplefilter("ignore")
    for measure in (measure_discrete_rows, measure_curve_fit_rows, measure_continuous_rows):
        for held_out in SPLIT_LABELS:
            yield from measure(held_out)
    yield from compare_with_random_search()
