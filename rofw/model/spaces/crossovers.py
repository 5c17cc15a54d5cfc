"""Crossover operators for any vector. Each space adds its own."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import copy
from rofw.jit.random import Rng, below, random_bits
from rofw.utils.containers import Array


@attrs.frozen
class Crossover:
    """A recombination operator for genetic algorithms.

    Parameters
    ----------
    cross
        The kernel `cross(state, mother, father, child, rng)`, which fills `child`.
    state
        `state()` returns the constants and scratch buffers of one run.
    """

    cross: Callable[[Any, Array, Array, Array, Rng], None]
    state: Callable[[], Any] = int


@kernel
def copy_parent(data: object, mother: Array, father: Array, child: Array, rng: Rng) -> None:
    copy(child, mother)


@kernel
def crossover_one_point(data: object, mother: Array, father: Array, child: Array, rng: Rng) -> None:
    cut = 1 + below(rng, child.size - 1)
    copy(child, mother[:cut])
    copy(child[cut:], father[cut:])


@kernel
def draw_slice(n: int, rng: Rng) -> tuple[int, int]:
    """Return the start and end of a random non-empty slice of `range(n)`."""
    first, second = below(rng, n), below(rng, n)
    return min(first, second), max(first, second) + 1


@kernel
def crossover_two_point(data: object, mother: Array, father: Array, child: Array, rng: Rng) -> None:
    start, end = draw_slice(child.size, rng)
    copy(child, mother)
    copy(child[start:end], father[start:end])


@kernel
def crossover_uniform(
    mask_buffer: Array, mother: Array, father: Array, child: Array, rng: Rng
) -> None:
    """Copy each gene from a random parent. The length of `mask_buffer` is a multiple of 8."""
    # Expanding random bits into one mask byte per gene lets the selection loop vectorize.
    words, mask = mask_buffer.view(np.uint64), mask_buffer[: child.size]
    bits = np.uint64(0)
    for word in range(words.size):
        if word % 8 == 0:
            bits = random_bits(rng)
        words[word] = (bits >> np.uint64(word % 8)) & np.uint64(0x0101010101010101)
    for i in range(child.size):
        mother_gene, father_gene = mother[i], father[i]
        child[i] = mother_gene if mask[i] else father_gene


def make_vector_crossovers(n: int) -> dict[str, Crossover]:
    """Return the crossovers that copy each of `n` variables from one of the two parents."""
    return {
        "uniform": Crossover(crossover_uniform, lambda: np.zeros(8 * math.ceil(n / 8), np.uint8)),
        "one-point": Crossover(crossover_one_point),
        "two-point": Crossover(crossover_two_point),
    }
