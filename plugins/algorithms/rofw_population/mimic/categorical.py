"""The model for integers and permutations. It stores the samples instead of frequency tables.

A value is copied from an elite sample that has the same parent value. With the probability that
Laplace smoothing implies, it is drawn uniformly instead.
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.mimic.structure import DependencyTree, compute_entropy_terms

_MAX_UNUSED_ITEM_TRIALS = 3


class CategoricalModel(NamedTuple):
    values: Array  # variables × samples
    sorted_samples: Array  # for each variable, sample indices grouped by value
    group_starts: Array  # for each variable and sample, its group's offset
    counts: Array
    plogp: Array
    sizes: Array
    # For permutations: each row's unused items, and in `slots` each item's index among them.
    unused_items: Array
    slots: Array
    hash_table: Array  # maps a value to its first sample


def allocate_model(space: rofw.Space, elite_count: int, population: int) -> CategoricalModel:
    row_count = population if space.is_permutation else 0
    return CategoricalModel(
        values=np.zeros((space.n, elite_count), np.int32),
        sorted_samples=np.zeros((space.n, elite_count), np.int32),
        group_starts=np.zeros((space.n, elite_count), np.int32),
        counts=np.zeros(elite_count, np.int32),
        plogp=compute_entropy_terms(elite_count),
        sizes=space.domains.sizes if space.domains else np.full(space.n, space.n),
        unused_items=np.zeros((row_count, space.n), np.int32),
        slots=np.zeros((row_count, space.n), np.int32),
        hash_table=np.zeros(2 ** (4 * elite_count).bit_length(), np.int32),
    )


@rofw.kernel
def _find_slot(table: Array, values: Array, value: int) -> int:
    """Return the slot of `value` by linear probing. `table` holds sample indices, or -1."""
    slot = value & (table.size - 1)
    while table[slot] >= 0 and values[table[slot]] != value:
        slot = (slot + 1) & (table.size - 1)
    return slot


@rofw.kernel
def _build_value_index(model: CategoricalModel, i: int) -> None:
    """Fill the hash table with one sample for each of variable i's values, and count them."""
    model.hash_table[:] = -1
    model.counts[:] = 0
    for s in range(model.counts.size):
        slot = _find_slot(model.hash_table, model.values[i], model.values[i, s])
        if model.hash_table[slot] < 0:
            model.hash_table[slot] = s
        model.counts[model.hash_table[slot]] += 1


@rofw.kernel
def summarize_samples(model: CategoricalModel, rows: Array, elite: Array, entropies: Array) -> None:
    """Copy the `elite` rows into `model`, group them by value, and set the marginal entropies."""
    for i in range(entropies.size):
        values, group_starts = model.values[i], model.group_starts[i]
        for s in range(elite.size):
            values[s] = rows[elite[s], i]
        _build_value_index(model, i)
        entropies[i], start = 0.0, 0
        for s in range(elite.size):
            representative = model.hash_table[_find_slot(model.hash_table, values, values[s])]
            if representative == s:
                entropies[i] += model.plogp[model.counts[s]]
                group_starts[s] = start
                start += model.counts[s]
            group_starts[s] = group_starts[representative]
            model.counts[representative] -= 1
            model.sorted_samples[i, group_starts[s] + model.counts[representative]] = s


@rofw.kernel
def compute_mutual_information(
    model: CategoricalModel, entropies: Array, i: int, others: Array, out: Array
) -> None:
    """Write the mutual information between variable `i` and each of `others` to `out`."""
    samples = model.sorted_samples[i]
    own_groups = model.group_starts[i]
    counts = model.counts
    entropy_terms = model.plogp
    counts[:] = 0
    for index in range(others.size):
        out[index] = entropies[i] + entropies[others[index]]
    start = 0
    while start < samples.size:
        end = start + 1
        while end < samples.size and own_groups[samples[end]] == start:
            end += 1
        group_samples = samples[start:end]
        for index in range(others.size):
            other_groups, joint = model.group_starts[others[index]], 0.0
            for s in group_samples:
                counts[np.uint32(other_groups[np.uint32(s)])] += 1
            for s in group_samples:
                group = np.uint32(other_groups[np.uint32(s)])
                joint += entropy_terms[np.uint32(counts[group])]
                counts[group] = 0
            out[index] -= joint
        start = end


@rofw.kernel
def sample_rows(
    model: CategoricalModel, structure: DependencyTree, smoothing: float, rows: Array, rng: rofw.Rng
) -> None:
    """Fill `rows` by ancestral sampling. On permutations, each item is used once per row."""
    is_permutation, unused_count = len(model.unused_items) > 0, rows.shape[1]
    for r in range(len(model.unused_items)):
        for item in range(unused_count):
            model.unused_items[r, item] = model.slots[r, item] = item
    for i in structure.order:
        parent = structure.parents[i]
        _build_value_index(model, parent)
        for r in range(len(rows)):
            start, count = 0, model.counts.size
            representative = model.hash_table[
                _find_slot(model.hash_table, model.values[parent], rows[r, parent])
            ]
            if parent != i and representative >= 0:  # for an unseen parent value, use the marginal
                start = model.group_starts[parent, representative]
                count = model.counts[representative]
            value = -1
            for _ in range(_MAX_UNUSED_ITEM_TRIALS):
                draw = rofw.uniform(rng) * (count + smoothing * model.sizes[i])
                if draw >= count:
                    break
                value = model.values[i, model.sorted_samples[parent, start + int(draw)]]
                if not is_permutation or model.slots[r, value] >= 0:
                    break
                value = -1
            if is_permutation:
                unused_items, slots = model.unused_items[r], model.slots[r]
                value = unused_items[rofw.below(rng, unused_count)] if value < 0 else value
                unused_items[slots[value]] = unused_items[unused_count - 1]
                slots[unused_items[unused_count - 1]] = slots[value]
                slots[value] = -1
            rows[r, i] = rofw.below(rng, model.sizes[i]) if value < 0 else value
        unused_count -= 1
