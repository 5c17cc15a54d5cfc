"""Problems written as terms: solution quality, time per move, and scaling with size."""

import time
from collections.abc import Iterator

import numpy as np

import rofw
from measure import (
    DATA,
    BenchmarkRow,
    format_duration,
    measure_rofw_time_per_unit,
    measure_time_per_unit,
)
from reference_problems import in_terms

EVALS, SEEDS = 10**7, range(3)


@rofw.kernel
def is_cut_edge(ends, edge):
    return ends[0] != ends[1]


def measure_quality_rows() -> Iterator[BenchmarkRow]:
    for case in in_terms.make_cases():
        gap = np.median([case.measure_gap("auto", seed, evals=EVALS) for seed in SEEDS])
        workload = f"`auto`, {case.name} as terms, 10⁷" + (", held out" if case.held_out else "")
        yield BenchmarkRow(workload, f"{gap:.2%}", "MILP", "1%", gap <= 0.01)


def measure_scaling_rows() -> Iterator[BenchmarkRow]:
    def measure_move_time(wards: int) -> float:
        return measure_rofw_time_per_unit(
            in_terms.make_roster_case(wards, 1).problem, "auto", "evaluations", evals=EVALS
        )

    one, hundred = measure_move_time(1), measure_move_time(100)
    yield BenchmarkRow(
        "A move on a roster as terms", format_duration(one), "", "100 ns", one < 1e-7
    )
    yield BenchmarkRow(
        "The same with 100 times the terms", format_duration(hundred), "", "2×", hundred < 2 * one
    )
    start_time = time.perf_counter()
    problem = in_terms.make_roster_case(5200, 1).problem
    rofw.optimize(problem, evals=1000)
    seconds = time.perf_counter() - start_time
    count = len(problem.objective) + len(problem.constraint)
    yield BenchmarkRow(
        f"Setting up {count:,} terms, with a run of 1,000", format_duration(seconds), "", "", True
    )


def measure_maxcut_rows() -> Iterator[BenchmarkRow]:
    for path in sorted((DATA / "gset").glob("G*")):
        built_in, edges = rofw.get_problem("maxcut", file=path), np.loadtxt(path, int, skiprows=1)

        def make_terms_problem(edges=edges, space=built_in.space):
            return rofw.Problem(
                rofw.Terms(is_cut_edge, edges[:, :2] - 1, weight=edges[:, 2]), space, "max"
            )

        def solve_maxcut(make, evals=1000 * built_in.space.n):
            return rofw.optimize(make(), evals=evals, seed=0).best

        cuts = [
            solve_maxcut(make) for make in (make_terms_problem, lambda built_in=built_in: built_in)
        ]
        ours, theirs = (
            measure_time_per_unit(lambda m=m: solve_maxcut(m) and 1)
            for m in (make_terms_problem, lambda b=built_in: b)
        )
        measured = f"{cuts[0]:g} in {format_duration(ours)}"
        peer = f"{cuts[1]:g} in {format_duration(theirs)}"
        met = ours < 3 * theirs and cuts[0] >= cuts[1]
        yield BenchmarkRow(
            f"{path.stem} as a user's terms", measured, f"built in, {peer}", "3×", met
        )


def measure_rows() -> Iterator[BenchmarkRow]:
    yield from measure_scaling_rows()
    yield from measure_maxcut_rows()
    yield from measure_quality_rows()
