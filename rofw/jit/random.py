"""Random numbers inside kernels: SFC64, with the same stream as `numpy.random.SFC64`."""

import math
from typing import Any

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import multiply_high, record

Rng = Any


def make_rng(seed: int | np.random.SeedSequence) -> Rng:
    """Return an SFC64 random generator for kernels. An algorithm uses `run.rng` instead.

    Parameters
    ----------
    seed
        The seed, as for `numpy.random.SFC64`.
    """
    a, b, c, count = np.random.SFC64(seed).state["state"]["state"]
    return record(a=a, b=b, c=c, count=count)


@kernel
def random_bits(rng: Rng) -> Any:
    """Return 64 random bits as a `uint64`.

    Parameters
    ----------
    rng
        The random generator.
    """
    b, c = rng.b, rng.c
    bits = rng.a + b + rng.count
    rng.count += np.uint64(1)
    rng.a = b ^ (b >> np.uint64(11))
    rng.b = c + (c << np.uint64(3))
    rng.c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    return bits


@kernel
def below(rng: Rng, n: int) -> int:
    """Return a uniform random integer from 0 to `n - 1`.

    Parameters
    ----------
    rng
        The random generator.
    n
        The exclusive upper bound.
    """
    return multiply_high(random_bits(rng), np.uint64(n))


@kernel
def uniform(rng: Rng) -> float:
    """Return a uniform random float in [0, 1).

    Parameters
    ----------
    rng
        The random generator.
    """
    return float(np.int64(random_bits(rng) >> np.uint64(11))) * 2.0**-53


@kernel
def normal(rng: Rng) -> float:
    """Return a standard normal variate, by the polar method (Marsaglia and Bray, 1964).

    Parameters
    ----------
    rng
        The random generator.
    """
    while True:
        u, v = 2 * uniform(rng) - 1, 2 * uniform(rng) - 1
        squared_radius = u * u + v * v
        if 0 < squared_radius < 1:
            return u * math.sqrt(-2 * math.log(squared_radius) / squared_radius)
