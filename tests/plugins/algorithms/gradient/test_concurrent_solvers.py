"""A suspended or enclosing `cobyqa` run does not block another."""

import subprocess
import sys

import pytest

from helpers import write_text_file

SCRIPT = """
    import rofw
    from scipy.optimize import minimize

    def compute_square(x):
        return (x[0] - 0.25) ** 2

    def solve_nested(x):
        inner = rofw.minimize(compute_square, space, "cobyqa", target=1e-12, seed=0).best
        return inner + minimize(compute_square, [0], method="COBYQA", options={"maxfev": 5}).fun

    space = rofw.Reals(1, -1, 1)
    searches = [rofw.Search(space, "cobyqa", sense="min", seed=seed) for seed in (0, 1)]
    for search in searches * 4:
        search.tell([compute_square(x) for x in search.ask()])
    print(rofw.minimize(solve_nested, space, "cobyqa", evals=4, seed=0).best)
"""


def test_interleaved_and_nested_cobyqa_runs_finish():
    command = [sys.executable, write_text_file("main.py", SCRIPT)]
    output = subprocess.check_output(command, timeout=120)  # a deadlock must not stop the suite
    assert float(output) == pytest.approx(0, abs=1e-9)
