"""The greedy partition crossover (Galinier and Hao, 1999), for values that are only labels."""

import numpy as np

import rofw
from rofw import Array


@rofw.kernel
def _crossover_partitions(
    state: tuple[Array, Array, Array],
    first_parent: Array,
    second_parent: Array,
    child: Array,
    rng: rofw.Rng,
) -> None:
    """Fill `child` by alternately copying each parent's largest class of unassigned variables.

    `state` holds each parent's class sizes, and a linked list of the variables of each class.
    Variables that remain unassigned get a random class.
    """
    sizes, heads, next_indices = state
    class_count = sizes.shape[1]
    for label in range(class_count):
        sizes[0, label] = sizes[1, label] = 0
        heads[0, label] = heads[1, label] = -1
    for i in range(child.size):
        child[i] = -1
        for parent, label in enumerate((first_parent[i], second_parent[i])):
            next_indices[parent, i], heads[parent, label] = heads[parent, label], i
            sizes[parent, label] += 1
    for step in range(min(class_count, child.size)):
        parent = step & 1
        largest = first = rofw.below(rng, class_count)
        for label in range(first - class_count, first):
            largest = label if sizes[parent, label] > sizes[parent, largest] else largest
        i = heads[parent, largest]
        while i >= 0:
            if child[i] < 0:
                child[i] = step
                sizes[0, first_parent[i]] -= 1
                sizes[1, second_parent[i]] -= 1
            i = next_indices[parent, i]
    for i in range(child.size):
        child[i] = child[i] if child[i] >= 0 else rofw.below(rng, class_count)


def make_partition_crossover(n: int, class_count: int) -> rofw.Crossover:
    shapes = (2, class_count), (2, class_count), (2, n)
    return rofw.Crossover(
        _crossover_partitions, lambda: tuple(np.zeros(shape, np.int64) for shape in shapes)
    )
