"""Utilization of four workers by one run, when objective calls take unequal times."""

import time
import zlib
from collections.abc import Iterator

import numpy as np

import rofw
from measure import BenchmarkRow

JOBS = 4


def compute_call_duration(x: np.ndarray) -> float:
    return 0.2 + 0.8 * zlib.crc32(x.tobytes()) / 2**32


def simulate_slow_objective(x: np.ndarray, time_scale: float = 1.0) -> float:
    time.sleep(time_scale * compute_call_duration(x))
    return float(((x - 0.3) ** 2).sum())


def measure_rows() -> Iterator[BenchmarkRow]:
    for space, evals in ((rofw.Reals(4, 0, 1), 60), (rofw.Bits(30), 100)):
        options = {"evals": evals, "jobs": JOBS, "history": True, "seed": 0}
        rofw.minimize(lambda x: simulate_slow_objective(x, 0), space, **options)  # compiles
        start_time = time.perf_counter()
        solutions = rofw.minimize(simulate_slow_objective, space, **options).history.solutions
        utilization = sum(map(compute_call_duration, solutions)) / (
            JOBS * (time.perf_counter() - start_time)
        )
        workload = f"`auto` on {space}, four workers, {evals} calls of 0.2 to 1 s"
        yield BenchmarkRow(
            workload, f"{utilization:.0%} busy, start-up included", "", "85%", utilization >= 0.85
        )
