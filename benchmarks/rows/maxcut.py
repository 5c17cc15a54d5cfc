"""Annealing on Gset beside dwave-samplers, at 1,000 sweeps and each one's default temperatures."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import rofw
from measure import DATA, BenchmarkRow, make_speedup_row

SWEEPS, SEEDS = 1000, 40


def measure_cut(cut: Callable[[int], float], seed: int) -> tuple[float, float]:
    start_time = time.perf_counter()
    return cut(seed), time.perf_counter() - start_time


def compare_on_instance(path: Path) -> Iterator[BenchmarkRow]:
    problem, edges = rofw.get_problem("maxcut", file=path), np.loadtxt(path, int, skiprows=1)
    model = dimod.BQM.from_ising({}, {(u, v): weight for u, v, weight in edges.tolist()})
    sampler = SimulatedAnnealingSampler()

    def solve_with_rofw(seed: int) -> float:
        return rofw.optimize(problem, "sa", evals=SWEEPS * problem.space.n, seed=seed).best

    def solve_with_dwave(seed: int) -> float:
        energy = sampler.sample(model, num_reads=1, num_sweeps=SWEEPS, seed=seed).first.energy
        return (edges[:, 2].sum() - energy) / 2

    solve_with_rofw(0)  # compile or load
    # Interleaved, so that background load affects both equally.
    runs = np.array(
        [
            [measure_cut(cut, seed) for cut in (solve_with_rofw, solve_with_dwave)]
            for seed in range(SEEDS)
        ]
    )
    (rofw_cuts, peer_cuts), seconds = runs[:, :, 0].T, runs[:, :, 1].min(axis=0)
    workload = f"`sa`, {path.stem}, {SWEEPS:,} sweeps"
    yield make_speedup_row(workload, seconds[0], "dwave-samplers", seconds[1], 2)
    measured, peer = (
        f"{cuts.mean():.1f} ± {statistics.stdev(cuts) / SEEDS**0.5:.1f}"
        for cuts in (rofw_cuts, peer_cuts)
    )
    met = rofw_cuts.mean() >= peer_cuts.mean()
    yield BenchmarkRow(f"{workload}, mean cut", measured, f"dwave-samplers {peer}", "no worse", met)


def measure_rows() -> Iterator[BenchmarkRow]:
    for path in sorted((DATA / "gset").glob("G*")):
        yield from compare_on_instance(path)
