"""The model for bits. Columns are packed into words, so a pair is counted by one popcount."""

import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.mimic.structure import DependencyTree, compute_entropy_terms


class BitModel(NamedTuple):
    columns: Array  # words × variables
    ones: Array
    plogp: Array
    sampled: Array  # variables × samples
    random_words: Array


def allocate_model(space: rofw.Space, elite_count: int, population: int) -> BitModel:
    columns = np.zeros((math.ceil(elite_count / 64), space.n), np.uint64)
    sampled = np.zeros((space.n, population), np.int8)
    random_words = np.zeros(math.ceil(population / 2), np.uint64)
    return BitModel(
        columns,
        np.zeros(space.n, np.int64),
        compute_entropy_terms(elite_count),
        sampled,
        random_words,
    )


@rofw.kernel
def summarize_samples(model: BitModel, rows: Array, elite: Array, entropies: Array) -> None:
    """Pack the `elite` rows into `model`, and set each variable's marginal entropy."""
    model.columns[:] = 0
    model.ones[:] = 0
    for s in range(elite.size):
        words, row, shift = model.columns[s // 64], rows[elite[s]], np.uint64(s % 64)
        for i in range(row.size):
            words[i] |= np.uint64(row[i]) << shift
            model.ones[i] += row[i]
    for i in range(entropies.size):
        entropies[i] = model.plogp[model.ones[i]] + model.plogp[elite.size - model.ones[i]]


@rofw.kernel
def _count_joint_ones(model: BitModel, i: int, j: int) -> int:
    """Return the number of elite samples in which variables `i` and `j` are both 1."""
    a, b = np.uint64(i), np.uint64(j)
    count = rofw.popcount(model.columns[0, a] & model.columns[0, b])
    for word in range(1, len(model.columns)):
        count += rofw.popcount(model.columns[word, a] & model.columns[word, b])
    return count


@rofw.kernel
def compute_mutual_information(
    model: BitModel, entropies: Array, i: int, others: Array, out: Array
) -> None:
    """Write the mutual information between variable `i` and each of `others` to `out`."""
    entropy_terms, sample_count, first = model.plogp, model.plogp.size - 1, model.ones[i]
    for index in range(others.size):
        j = np.uint64(others[index])
        joint_ones, second = _count_joint_ones(model, i, others[index]), model.ones[j]
        joint = (
            entropy_terms[np.uint64(joint_ones)]
            + entropy_terms[np.uint64(sample_count - first - second + joint_ones)]
        ) + (
            entropy_terms[np.uint64(first - joint_ones)]
            + entropy_terms[np.uint64(second - joint_ones)]
        )
        out[index] = entropies[i] + entropies[j] - joint


@rofw.kernel
def _compute_bit_threshold(ones: int, total: int, smoothing: float) -> int:
    """Return the probability of a 1 with Laplace smoothing, in units of 2⁻³²."""
    weight = total + 2 * smoothing
    return int(2.0**32 * ((ones + smoothing) / weight if weight > 0 else 0.5))


@rofw.kernel
def sample_rows(
    model: BitModel, structure: DependencyTree, smoothing: float, rows: Array, rng: rofw.Rng
) -> None:
    """Fill `rows` by ancestral sampling: each variable conditional on its parent."""
    sample_count, random_words = model.plogp.size - 1, model.random_words.view(np.uint32)
    for i in structure.order:
        parent = structure.parents[i]
        joint_ones, parent_ones = _count_joint_ones(model, i, parent), model.ones[parent]
        threshold_given_one = _compute_bit_threshold(joint_ones, parent_ones, smoothing)
        threshold_given_zero = _compute_bit_threshold(
            model.ones[i] - joint_ones, sample_count - parent_ones, smoothing
        )
        if parent == i:
            threshold_given_one = threshold_given_zero = _compute_bit_threshold(
                parent_ones, sample_count, smoothing
            )
        for word in range(model.random_words.size):
            model.random_words[word] = rofw.random_bits(rng)
        column, parent_column = model.sampled[i], model.sampled[parent]
        for s in range(column.size):
            column[s] = np.int64(random_words[s]) < (
                threshold_given_one if parent_column[s] else threshold_given_zero
            )
    for s in range(len(rows)):
        row = rows[s]
        for i in range(row.size):
            row[i] = model.sampled[i, s]
