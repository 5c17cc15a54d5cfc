"""Local search algorithms, and the random and exhaustive baselines."""

from collections.abc import Sequence

import rofw
from rofw_local.annealing import SimulatedAnnealing
from rofw_local.baselines import ExhaustiveSearch, RandomSearch
from rofw_local.focused import FocusedSearch
from rofw_local.hill_climbing import HillClimbing
from rofw_local.iterated.algorithm import IteratedLocalSearch
from rofw_local.one_plus_one import OnePlusOneEa
from rofw_local.random_hill_climbing import RandomizedHillClimbing
from rofw_local.restarts import make_restart_charts
from rofw_local.strategies import STRATEGIES
from rofw_local.tabu import TabuSearch

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    local_searches = [
        RandomizedHillClimbing,
        SimulatedAnnealing,
        HillClimbing,
        TabuSearch,
        IteratedLocalSearch,
        FocusedSearch,
    ]
    return [*local_searches, OnePlusOneEa, RandomSearch, ExhaustiveSearch]


@rofw.hookimpl
def rofw_charts(runs: Sequence[rofw.Result]) -> list[rofw.Chart]:
    return make_restart_charts(runs)


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return STRATEGIES
