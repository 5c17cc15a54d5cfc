"""Compiled kernels take bounded memory and disk space."""

import gc
import os
import time
import tracemalloc
import uuid
import weakref
from pathlib import Path

import numpy as np

import rofw

MEGABYTE, DAY = 2**20, 24 * 3600


def make_kernel(table):
    return rofw.kernel(lambda index: table[index])


def test_array_copies_of_discarded_kernels_are_freed():
    rofw.compiled(make_kernel(np.zeros(1)))(0)
    first = rofw.compiled(make_kernel(np.full(4 * MEGABYTE, -1.0)))
    assert first(5) == -1
    tracemalloc.start()
    try:
        for value in range(8):
            assert rofw.compiled(make_kernel(np.full(4 * MEGABYTE, float(value))))(5) == value
        retained_bytes = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert retained_bytes < 5 * 32 * MEGABYTE
    assert first(5) == -1  # a kernel that is still referenced keeps its array


def test_factory_cache_does_not_keep_user_kernels_alive():
    from rofw.jit.retention import cache_kernel_factory

    wrap = cache_kernel_factory(lambda function: rofw.kernel(lambda x: function(x)))
    assert wrap(rofw.uniform) is wrap(rofw.uniform)
    table = np.zeros(1)
    reference = weakref.ref(table)
    wrap(make_kernel(table))
    del table
    gc.collect()
    assert reference() is None


def create_sparse_file(name, size, age_seconds):
    path = Path("cache", name)
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - age_seconds,) * 2)
    return path


def test_saving_a_kernel_prunes_only_old_cache_files(monkeypatch):
    kept = [
        create_sparse_file(f"{'1' * 40}.kernel", 300 * MEGABYTE, DAY),
        create_sparse_file(f"{'2' * 40}.{'a' * 32}", 10, 1),  # another process is writing it
        create_sparse_file("notes.kernel", 10, 400 * DAY),
    ]
    deleted = [
        create_sparse_file(f"{'3' * 40}.kernel", 300 * MEGABYTE, 2 * DAY),
        create_sparse_file(f"{'4' * 40}.kernel", 10, 400 * DAY),
        create_sparse_file(f"{'5' * 40}.{'a' * 32}", 10, DAY / 2),
    ]
    monkeypatch.setenv("ROFW_CACHE", "cache")
    unique = uuid.uuid4().int % 2**62
    assert rofw.compiled(make_kernel(np.array([unique])))(0) == unique
    assert all(path.exists() for path in kept) and not any(path.exists() for path in deleted)
    assert len(list(Path("cache").iterdir())) == len(kept) + 1
