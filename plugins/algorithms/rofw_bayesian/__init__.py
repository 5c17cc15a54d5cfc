"""Algorithms that search with a surrogate model of the objective."""

import rofw
from rofw_bayesian.algorithm import BayesianOptimization
from rofw_bayesian.strategies import STRATEGIES


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    return [BayesianOptimization]


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return STRATEGIES
