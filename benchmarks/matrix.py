"""Time every algorithm on every problem that it fits, at a size and at ten times that size.

Each cell is the time for one evaluation at the small size, and how many times more the large size
costs. The last table compares the interfaces. Name some algorithms to time only those.
"""

import json
import subprocess
import sys
import time

import rofw
from measure import format_duration
from rofw.host import get_host
from rofw.study.planning.notation import format_entry

SECONDS = 0.1
SIZES = {"bandit": None, "ioh": None, "network": None, "qap": 15}
REQUIRED_PARAMS = {"coloring": {"colors": 3}, "ioh": {"suite": "pbo", "function": 1}}


def make_problem_params(problem: str, scale: int) -> dict[str, object]:
    if problem == "bandit":
        return {"arms": [arm / (4 * scale) for arm in range(4 * scale)]}
    if problem == "network":
        return {"hidden": [3 * scale]}
    return {"n": (SIZES.get(problem) or 30) * scale, **REQUIRED_PARAMS.get(problem, {})}


def measure_evaluation_time(problem: rofw.Problem, algorithm: str) -> float:
    result = rofw.optimize(problem, algorithm, seconds=SECONDS, seed=0, stop_at_optimum=False)
    return result.seconds / result.evaluations


def measure_cli_evaluation_times(problem: str, algorithms: list[str]) -> list[float]:
    command = [
        sys.executable,
        "-m",
        "rofw",
        "run",
        "-p",
        format_entry(problem, make_problem_params(problem, 10)),
    ]
    command += [f"--algorithm={algorithm}" for algorithm in algorithms]
    command += [f"--seconds={SECONDS}", "--no-stop-at-optimum", "--no-store", "--json", "--jobs=1"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return [run["seconds"] / run["evaluations"] for run in map(json.loads, lines)]


def measure_ask_tell_evaluation_time(algorithm: str, space: rofw.Space) -> float:
    for _ in range(2):  # the first compiles
        search = rofw.Search(space, algorithm, sense="min", evals=5000, seed=0)
        start_time = time.perf_counter()
        while not search.done:
            search.tell(search.ask().sum(axis=1))
    return (time.perf_counter() - start_time) / search.result.evaluations


def main(chosen: list[str]) -> None:
    print("| Problem | Algorithm | Small | Ten times as large | Large, by `rofw run` |")
    print("|---|---|---|---|---|")
    for name in (name for name in get_host().catalog["problem"] if name != "command"):
        small, large = (
            rofw.get_problem(name, **make_problem_params(name, scale)) for scale in (1, 10)
        )
        timings = {}
        for algorithm in chosen or get_host().catalog["algorithm"]:
            try:
                timings[algorithm] = (
                    measure_evaluation_time(small, algorithm),
                    measure_evaluation_time(large, algorithm),
                )
            except rofw.InputError:
                continue  # the algorithm does not support this problem
        commands = measure_cli_evaluation_times(name, list(timings)) if timings else []
        for (algorithm, (first, second)), command in zip(timings.items(), commands, strict=True):
            cells = (
                format_duration(first),
                f"{format_duration(second)} ({second / first:.1f}×)",
                format_duration(command),
            )
            print(f"| {name} | {algorithm} | " + " | ".join(cells) + " |", flush=True)
    print("\n| Algorithm | Ask and tell, for each evaluation |\n|---|---|")
    for algorithm, space in (
        ("sa", rofw.Bits(100)),
        ("ga", rofw.Bits(100)),
        ("de", rofw.Reals(30, -1, 1)),
    ):
        print(
            f"| {algorithm} | "
            f"{format_duration(measure_ask_tell_evaluation_time(algorithm, space))} |"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
