"""`auto` beside Nevergrad's NGOpt at equal evaluations, on every PBO and BBOB function."""

import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import nevergrad
import numpy as np
from nevergrad.optimization import metamodel

import rofw
from measure import BenchmarkRow

SOLVED = 1e-8  # BBOB's final target
TIE_FACTOR = 10**0.2  # the step between two of BBOB's targets

# Nevergrad 1.0.12 calls float() on an array of one number, which NumPy 2.4 no longer allows.
metamodel.float = lambda number: float(np.asarray(number).item())


class SuiteConfiguration(NamedTuple):
    suite: str
    functions: int
    n: int
    evals: int
    instances: tuple[int, ...]  # one run on each, with its number as the seed

    def make_problem(self, function: int, instance: int) -> rofw.Problem:
        return rofw.get_problem(
            "ioh", suite=self.suite, function=function, n=self.n, instance=instance
        )


def run_ngopt(problem: rofw.Problem, evals: int, seed: int) -> float:
    space, sign = problem.space, problem.sign
    if isinstance(space, rofw.Reals):
        variables = nevergrad.p.Array(shape=(space.n,), lower=space.low, upper=space.high)
    else:
        variables = nevergrad.p.TransitionChoice(2, repetitions=space.n, ordered=False)
    np.random.seed(seed)  # some of its parts draw from the global state
    variables.random_state = np.random.RandomState(seed)
    optimizer, lowest = nevergrad.optimizers.NGOpt(variables, budget=evals), np.inf
    target_cost = -np.inf if problem.optimum is None else sign * problem.optimum + SOLVED
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while optimizer.num_tell < evals and lowest > target_cost:
            candidate = optimizer.ask()
            cost = sign * problem.evaluate(candidate.value)
            optimizer.tell(candidate, cost)
            lowest = min(lowest, cost)
    return sign * lowest


def compare_values(problem: rofw.Problem, ours: float, theirs: float) -> int:
    """1 if the first value is better, -1 if the second is, and 0 for a tie."""
    if not isinstance(problem.space, rofw.Reals):
        return int(np.sign(round(ours - theirs, 9)))
    our_error, their_error = (max(best - problem.optimum, SOLVED) for best in (ours, theirs))
    return (our_error * TIE_FACTOR < their_error) - (their_error * TIE_FACTOR < our_error)


def compare_on_suite(
    configuration: SuiteConfiguration, tie: str, required_fraction: float
) -> BenchmarkRow:
    """Count wins and ties. A function is won by the solver that is better on more instances."""
    net_wins = []
    for function in range(1, configuration.functions + 1):
        net_wins.append(0)
        for instance in configuration.instances:
            problem = configuration.make_problem(function, instance)
            ours = rofw.optimize(problem, "auto", evals=configuration.evals, seed=instance).best
            net_wins[-1] += compare_values(
                problem, ours, run_ngopt(problem, configuration.evals, instance)
            )
    losses, ties, wins = np.bincount(np.sign(net_wins) + 1, minlength=3)
    workload = (
        f"`auto`, {configuration.functions} {configuration.suite.upper()} functions, "
        f"n={configuration.n}, "
        f"{configuration.evals:,} evaluations, one run on each of the instances "
        f"{list(configuration.instances)}"
    )
    needed = math.ceil(required_fraction * configuration.functions)
    measured, peer = f"{wins} wins, {ties} ties ({tie})", f"NGOpt {losses} wins"
    return BenchmarkRow(workload, measured, peer, f"{needed} wins or ties", wins + ties >= needed)


def measure_rows() -> Iterator[BenchmarkRow]:
    yield compare_on_suite(
        SuiteConfiguration("pbo", 25, 49, 1000, (3, 52)),
        "each is better on as many instances",
        0.75,
    )
    tie = "errors within a factor of 1.58, or both under 10⁻⁸"
    yield compare_on_suite(SuiteConfiguration("bbob", 24, 10, 1000, (2,)), tie, 0.5)
