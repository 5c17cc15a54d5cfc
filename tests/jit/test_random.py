import numpy as np
from scipy import stats

import rofw
from rofw.jit.random import make_rng


@rofw.kernel
def fill_samples(rng, bits, integers, uniforms, normals):
    for i in range(bits.size):
        bits[i] = rofw.random_bits(rng)
    for i in range(integers.size):
        integers[i] = rofw.below(rng, 7)
        uniforms[i] = rofw.uniform(rng)
        normals[i] = rofw.normal(rng)


def draw_samples(function, count):
    arrays = np.zeros(50, np.uint64), np.zeros(count, int), np.zeros(count), np.zeros(count)
    function(make_rng(5), *arrays)
    return arrays


def test_stream_matches_numpy_sfc64_and_distributions_fit():
    bits, integers, uniforms, normals = draw_samples(rofw.compiled(fill_samples), 20_000)
    assert np.array_equal(bits, np.random.SFC64(5).random_raw(50))
    assert stats.chisquare(np.bincount(integers)).pvalue > 0.01 and integers.max() == 6
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals, "norm").pvalue > 0.01


def test_interpreted_and_compiled_streams_are_equal():
    interpreted = draw_samples(np.errstate(over="ignore")(fill_samples), 200)
    assert all(map(np.array_equal, interpreted, draw_samples(rofw.compiled(fill_samples), 200)))
