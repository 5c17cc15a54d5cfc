"""Contract tests that every built-in problem and algorithm passes, for use on your own plugin.

Each raises `AssertionError` with a description of the violation:

    rofw.testing.check_problem(rofw.get_problem("mine", n=20))
    rofw.testing.check_algorithm(rofw.get_algorithm("mine"))
"""

from rofw.testing.algorithms import check_algorithm
from rofw.testing.problems import check_problem

__all__ = ["check_algorithm", "check_problem"]
