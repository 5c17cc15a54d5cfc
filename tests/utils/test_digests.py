"""A function's digest covers the inputs of its result, and ignores state that it only modifies."""

import functools
import itertools
import logging
import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import rofw
from rofw.analysis.study_result import as_study


def count_problems(objectives):
    results = [
        rofw.minimize(objective, rofw.Reals(2, 0, 1), "random", evals=3, seed=seed)
        for seed, objective in enumerate(objectives)
    ]
    return len({result.problem_label for result in as_study(results)})


class Simulator:
    def __init__(self, gain, crash_at=None):
        self.gain, self.crash_at = gain, crash_at
        self.call_count, self.log, self.created = 0, [], time.perf_counter()

    def __call__(self, x):
        if self.call_count == self.crash_at:
            sys.exit(1)
        self.call_count += 1
        self.log.append(x)
        return self.scale(x.sum())

    def scale(self, value):
        return self.gain * value


def make_large_array(last):
    array = np.zeros(100_000)
    array[-2] = last
    return array


def make_closure(value, read):
    return lambda x: x.sum() + read(value)


def make_nested(offset):
    def add_offset(value):
        return value + offset

    return lambda x: add_offset(x.sum())


INPUTS = {
    "number": lambda i: make_closure(i, float),
    "array": lambda i: make_closure(make_large_array(i), np.sum),
    "list": lambda i: make_closure([0] * 2000 + [i], sum),
    "dict": lambda i: make_closure({"a": {"b": [i]}}, len),
    "set": lambda i: make_closure({"a", i}, len),
    "frame": lambda i: make_closure(pd.DataFrame({"a": [1, i], "b": ["x", "y"]}), len),
    "sparse": lambda i: make_closure(scipy.sparse.csr_array([[1.0, i + 2]]), np.sum),
    "namespace": lambda i: make_closure(SimpleNamespace(a=i), lambda n: n.a),
    "helper": make_nested,
    "instance": Simulator,
    "method": lambda i: Simulator(i).__call__,
    "cached": lambda i: make_closure(1, functools.cache(lambda v: v + i)),
    "weight": lambda i: rofw.Terms(lambda v, t: v[0], [[0], [1]], weight=[1, i]),
    "groups": lambda i: rofw.Terms(lambda v, t: v[0], [[0], [i]]),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_problems_that_differ_in_one_input_get_different_labels(kind):
    assert count_problems(map(INPUTS[kind], [0, 1, 0])) == 2


def test_large_data_is_compared_in_full():
    results = [
        rofw.minimize(lambda data, x: x[0], rofw.Reals(2, 0, 1), "random", evals=3, data=data)
        for data in map(make_large_array, [0, 1])
    ]
    assert len({result.problem_label for result in as_study(results)}) == 2


total_calls = 0


def test_counters_logs_caches_and_generators_do_not_affect_digest():
    count, counts, log, cache, state = 0, [0], [], {}, {"calls": 0, "gain": 2, "log": []}
    generator, ids, lock = np.random.default_rng(), itertools.count(), threading.Lock()
    logger, scratch = logging.getLogger("simulator"), np.empty(2)

    def evaluate_objective(x, visited=[]):  # noqa: B006
        global total_calls
        nonlocal count
        with lock:
            count += 1
            total_calls += 1
        counts[0] += 1
        state["calls"] += 1
        state["log"].append(x)
        log.append((next(ids), generator.random(), len(log)))
        visited.append(x)
        scratch[:] = x
        logger.debug("%s", count)
        cache[x.tobytes()] = state["gain"] * scratch.sum()
        return cache[x.tobytes()]

    assert count_problems([evaluate_objective] * 3) == 1

    def yield_with_other_gain():
        yield evaluate_objective
        state["gain"] = 3
        yield evaluate_objective

    assert count_problems(yield_with_other_gain()) == 2


def test_state_that_changes_no_value_does_not_affect_digest():
    used = Simulator(2)
    assert count_problems([used, used, Simulator(2, crash_at=99)]) == 1


@pytest.mark.parametrize("decorator", ["attrs.frozen", "dataclasses.dataclass(frozen=True)"])
def test_digest_of_a_generated_class_is_equal_in_every_process(decorator):
    script = f"""
import attrs, dataclasses
from rofw.utils.digests import digest_content
@{decorator}
class Objective:
    weight: float
    def __call__(self, x):
        return self.weight * (x in {{"a", "b", "c"}})
print(digest_content(Objective(2.0)))
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(digests) == 1
