"""Latency when kernels are not in the cache. Each run is a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from measure import BenchmarkRow, format_duration

SPACES = {"30 bits": "rofw.Bits(30)", "5 reals": "rofw.Reals(5, -1, 1)"}
SCRIPT = """
import rofw
{mark}
def f(x):
    total = 0.0
    for i in range(x.size):
        total += (x[i] - {centre} * x[i - 1]) ** 2
    return total
rofw.minimize(f, {space}, seed=0)
"""


def measure_script_time(cache: str, **parts: object) -> float:
    start_time, environment = time.perf_counter(), {**os.environ, "ROFW_CACHE": cache}
    subprocess.run([sys.executable, "-c", SCRIPT.format(**parts)], env=environment, check=True)
    return time.perf_counter() - start_time


def measure_rows() -> Iterator[BenchmarkRow]:
    for name, space in SPACES.items():
        with tempfile.TemporaryDirectory() as cache:
            first = measure_script_time(cache, mark="", centre=0.3, space=space)
            workload = f"A first `minimize` of a Python function on {name}, cache empty"
            yield BenchmarkRow(workload, format_duration(first), "", "3 s", first <= 3)
            _, same, edited = (
                measure_script_time(cache, mark="@rofw.kernel", centre=c, space=space)
                for c in (0.3, 0.3, 0.4)
            )
            workload = f"`auto` on a kernel on {name}, after an edit"
            peer = f"unedited {format_duration(same)}"
            yield BenchmarkRow(workload, format_duration(edited), peer, "2×", edited <= 2 * same)
