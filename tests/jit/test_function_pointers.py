"""Kernels that are called through function pointers."""

import gc
from typing import NamedTuple

import numpy as np
from numba.core import event

import rofw
from rofw.engine.local_search import loop


class MixedData(NamedTuple):
    flag: bool
    word: str
    counts: rofw.Record
    table: np.ndarray


def make_weighted_sum(factor):
    @rofw.kernel
    def compute_weighted_sum(data, x):
        data.counts.calls += 1
        return factor * data.flag * len(data.word) * (data.table * x).sum()

    return compute_weighted_sum


def test_pointer_call_passes_mixed_data_and_edit_does_not_recompile_loop():
    def run_and_check(factor):
        data = MixedData(True, "abc", rofw.record(calls=0), np.arange(6.0)[::2])
        options = {"data": data, "evals": 200, "observers": [lambda event: gc.collect()]}
        result = rofw.maximize(make_weighted_sum(factor), rofw.Bits(3), "rhc", **options)
        assert result.best == factor * 18 and data.counts.calls == 200

    run_and_check(1)
    with event.install_recorder("numba:compile") as recorder:
        run_and_check(2)
    compiled_files = {
        entry.data["dispatcher"].py_func.__code__.co_filename for _, entry in recorder.buffer
    }
    assert loop.__file__ not in compiled_files
