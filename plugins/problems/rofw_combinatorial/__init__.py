"""Combinatorial problems, and the readers of their instance files."""

import rofw
from rofw_combinatorial.coloring import Coloring
from rofw_combinatorial.knapsack.family import Knapsack
from rofw_combinatorial.maxcut import MaxCut
from rofw_combinatorial.maxsat.family import MaxSat
from rofw_combinatorial.qap.family import Qap
from rofw_combinatorial.qubo.family import Qubo
from rofw_combinatorial.queens import Queens
from rofw_combinatorial.tsp.family import Tsp

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [Knapsack, Tsp, Queens, Coloring, MaxCut, MaxSat, Qap, Qubo]
