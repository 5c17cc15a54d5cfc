"""Invalid input is rejected before a run starts, with a message that gives the cause."""

import numpy as np
import pytest

import rofw


def fail_if_called(x):
    raise AssertionError("the run began")


def make_run_case(algorithm="sa", space=None, **options):
    return lambda: rofw.maximize(fail_if_called, space or rofw.Bits(4), algorithm, **options)


def make_algorithm_case(name, **params):
    return lambda: rofw.maximize(fail_if_called, rofw.Bits(4), rofw.get_algorithm(name, **params))


CASES = {
    "Did you mean 'mimic'": make_run_case("mimc"),
    "Did you mean 'population'": make_algorithm_case("ga", populaton=3),
    "Did you mean 'uniform'": make_algorithm_case("ga", crossover="unifrom"),
    "crossover for fail_if_called 'order'": make_algorithm_case("ga", crossover="order"),
    "population must be an integer, at least 2, not 2.5": make_algorithm_case("ga", population=2.5),
    "not True": make_algorithm_case("ga", population=True),
    "mutation must be a number, at least 0 and at most 1": make_algorithm_case("ga", mutation=1.5),
    "not nan": make_algorithm_case("sa", t0=np.nan),
    "geometric decay": make_algorithm_case("sa", decay=1.2),
    "step applies to real numbers": make_algorithm_case("sa", step=0.1),
    "Choices: mixed, one, swap, sweep": make_algorithm_case("rhc", move="reverse"),
    "the limit is 4 GiB": make_algorithm_case("ga", population=10**9),
    "the limit is 10\\^10": make_run_case("exhaustive", rofw.Bits(40)),
    "requires a space with an enumeration": make_run_case("exhaustive", rofw.Reals(2)),
    "evals must be": make_run_case(evals=0),
    "seed must be": make_run_case(seed=-1),
    "Did you mean 'evals'": make_run_case(eval=5),
    "a penalty needs a constraint": make_run_case(penalty=1),
    "position 1 holds 2": make_run_case(start=[0, 2, 0, 0]),
    "1 appears 2 times": make_run_case(space=rofw.Permutation(3), start=[1, 1, 0]),
    "is 4 numbers": make_run_case(start=[0]),
    "n must be": lambda: rofw.Bits(10**9),
    "low 2 and high 1": lambda: rofw.Reals(1, 2, 1),
    "one for each of 3": lambda: rofw.Integers(3, [2, 2]),
    "unknown sense": lambda: rofw.Problem(fail_if_called, rofw.Bits(1), "maximum"),
    "colors is required": lambda: rofw.get_problem("coloring", n=5),
}


@pytest.mark.parametrize("message", CASES)
def test_invalid_input_is_rejected(message):
    with pytest.raises(rofw.InputError, match=message):
        CASES[message]()
