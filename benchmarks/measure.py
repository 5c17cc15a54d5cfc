"""Timing helpers, and the row type of the benchmark table."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import rofw

# Published instance files. Rows that need them are left out if the directory is absent.
DATA = Path(os.environ.get("ROFW_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


class BenchmarkRow(NamedTuple):
    """One line of the table: rofw's measurement, a peer library's, and the target, as text."""

    workload: str
    measured: str
    peer: str
    target: str
    is_met: bool


def format_duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def measure_time_per_unit(run_workload: Callable[[], float], repeats: int = 5) -> float:
    """Return the minimum wall time per unit of work. `run_workload` returns its unit count."""
    times = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        units = run_workload()
        times.append((time.perf_counter() - start_time) / units)
    return min(times)


def measure_rofw_time_per_unit(
    problem: rofw.Problem, algorithm: object, unit: str, **budget: float
) -> float:
    """Return the wall time of `optimize` per `unit`: "evaluations" or "iterations"."""

    def run_once() -> float:
        result = rofw.optimize(problem, algorithm, seed=1, stop_at_optimum=False, **budget)
        return getattr(result, unit)

    run_once()  # compile or load
    return measure_time_per_unit(run_once)


def make_speedup_row(
    workload: str, rofw_seconds: float, peer: str, peer_seconds: float, target: float
) -> BenchmarkRow:
    """Return a row that is met if rofw is at least `target` times as fast as `peer`."""
    ratio = peer_seconds / rofw_seconds
    measured = f"{format_duration(rofw_seconds)}, {ratio:,.{0 if ratio > 20 else 1}f}×"
    return BenchmarkRow(
        workload,
        measured,
        f"{peer} {format_duration(peer_seconds)}",
        f"{target:,}×",
        ratio >= target,
    )
