"""Multi-armed bandits, and the policies that play them."""

import rofw
from rofw_bandits.bandit import Bandit
from rofw_bandits.gittins import Gittins
from rofw_bandits.greedy import EpsilonGreedy
from rofw_bandits.strategies import STRATEGIES
from rofw_bandits.thompson import Thompson
from rofw_bandits.ucb import UpperConfidenceBound

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [Bandit]


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    return [EpsilonGreedy, UpperConfidenceBound, Thompson, Gittins]


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return STRATEGIES
