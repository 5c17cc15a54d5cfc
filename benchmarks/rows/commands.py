"""End-to-end CLI commands, each in a new process and an empty directory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from measure import BenchmarkRow, format_duration

STUDIES = ("knapsack-onemax-flipflop", "tsp-peaks-knapsack", "queens-coloring-knapsack")
MANY_RUNS_COMMAND = "run -p flipflop:n=200 -a sa -a rhc --evals 1000 --seeds 5000"


def measure_command(line: str, directory: str, **environment: str) -> tuple[float, float]:
    """Run `rofw line`. Return its wall time in seconds and its main process's peak RSS in MB."""
    start_time = time.perf_counter()
    command, quiet = [sys.executable, "-m", "rofw", *line.split()], subprocess.DEVNULL
    env = {**os.environ, **environment}
    process = subprocess.Popen(command, cwd=directory, env=env, stdout=quiet, stderr=quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, line
    return time.perf_counter() - start_time, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def measure_fastest_repeat(line: str, repeats: int = 3) -> tuple[float, float]:
    """Return (seconds, MB) of the fastest of `repeats` runs, since the first may compile."""
    measured = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as directory:
            measured.append(measure_command(line, directory))
    return min(measured)


def make_time_row(workload: str, seconds: float, target: float) -> BenchmarkRow:
    return BenchmarkRow(workload, format_duration(seconds), "", f"{target:g} s", seconds <= target)


def measure_rows() -> Iterator[BenchmarkRow]:
    yield make_time_row("`rofw --help`", measure_fastest_repeat("--help")[0], 0.3)
    yield make_time_row("`rofw list`", measure_fastest_repeat("list")[0], 0.7)
    for problem in ("flipflop", "tsp:n=50"):
        seconds = measure_fastest_repeat(f"run -p {problem} -a sa --evals 1e4")[0]
        yield make_time_row(f"A small `rofw run` on {problem}, cache warm", seconds, 1.5)
        with tempfile.TemporaryDirectory() as directory:
            line = f"run -p {problem} -a rhc -a sa -a ga -a mimic --evals 1e4"
            seconds = measure_command(line, directory, ROFW_CACHE=directory)[0]
        yield make_time_row(f"The four classic algorithms on {problem}, cache empty", seconds, 15)

    yield make_time_row(
        "10,000 runs of 1,000 evaluations, stored",
        measure_fastest_repeat(MANY_RUNS_COMMAND, 2)[0],
        10,
    )
    with tempfile.TemporaryDirectory() as directory:
        measure_command(MANY_RUNS_COMMAND, directory)
        yield make_time_row(
            "The same study, reused from the store",
            measure_command(MANY_RUNS_COMMAND, directory)[0],
            10,
        )
        yield make_time_row(
            "A report on those 10,000 runs", measure_command("report", directory)[0], 30
        )
        yield make_time_row("Their export as CSV", measure_command("export", directory)[0], 30)

    line = "run -p flipflop:n=10000 -a sa --evals 7e7 --seeds 24 --jobs"
    ratio = measure_fastest_repeat(f"{line} 1", 1)[0] / measure_fastest_repeat(f"{line} 2", 1)[0]
    yield BenchmarkRow(
        "Two workers against one, 24 runs of a second", f"{ratio:.2f}×", "", "1.8×", ratio >= 1.8
    )

    line = "run -p flipflop:n=1000 -a sa --no-stop-at-optimum --evals"
    short = measure_fastest_repeat(f"{line} 1e6")[1]
    long = measure_fastest_repeat(f"{line} 1e9", 1)[1]
    measured = f"{long:.0f} MB against {short:.0f} MB"
    yield BenchmarkRow(
        "Memory at 10⁹ evaluations against 10⁶", measured, "", "the same", long < 1.03 * short
    )
    memory = measure_fastest_repeat("run -p tsp:n=100000 -a sa --evals 1e5", 2)[1]
    yield BenchmarkRow(
        "Memory for a TSP of 100,000 cities", f"{memory:.0f} MB", "", "1 GB", memory < 1000
    )

    for study in STUDIES:
        measure_fastest_repeat(f"run {study} --evals 300 --seed 0", 1)
        yield make_time_row(
            f"`{study}` with its report",
            measure_fastest_repeat(f"run {study} --report r.html", 1)[0],
            120,
        )
