"""The linkage tree (Thierens, 2010): which variables vary together in a population."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

_ZERO_TOLERANCE = 1e-9  # below this distance, each variable determines the other


class Linkage(NamedTuple):
    """Cluster c is `variables[spans[c, 0] : spans[c, 1]]`. The smallest come first."""

    variables: Array
    spans: Array


def build_linkage_from_groups(groups: rofw.RaggedArray) -> Linkage:
    """Return the `Linkage` whose clusters are the problem's `groups`."""
    starts = groups.starts.astype(int)
    return Linkage(groups.entries.astype(int), np.column_stack([starts[:-1], starts[1:]]))


@rofw.kernel
def _compute_information_distance(first: float, second: float, joint: float) -> float:
    """Return 1 - I(X; Y) / H(X, Y), given the entropies `first`, `second` and `joint`."""
    return max(0.0, 2 - (first + second) / joint) if joint > _ZERO_TOLERANCE else 0.0


@rofw.kernel
def _compute_bit_distances(words: Array, entropy_terms: Array, distances: Array) -> None:
    """Fill `distances` for binary variables. `words` has a row of packed bits per variable."""
    n, sample_count = len(words), entropy_terms.size - 1
    ones, entropies = np.zeros(n, np.int64), np.zeros(n)
    for i in range(n):
        for word in range(words.shape[1]):
            ones[i] += rofw.popcount(words[i, word])
        entropies[i] = entropy_terms[ones[i]] + entropy_terms[sample_count - ones[i]]
    pair = 0
    for i in range(n):
        for j in range(i + 1, n):
            both = 0
            for word in range(words.shape[1]):
                both += rofw.popcount(words[i, word] & words[j, word])
            joint = (
                entropy_terms[both] + entropy_terms[ones[i] - both] + entropy_terms[ones[j] - both]
            )
            joint += entropy_terms[sample_count - ones[i] - ones[j] + both]
            distances[pair] = _compute_information_distance(entropies[i], entropies[j], joint)
            pair += 1


@rofw.kernel
def _compute_joint_entropy(
    first: Array, second: Array, entropy_terms: Array, counts: Array
) -> float:
    """Return the joint entropy of two variables. The buffer `counts` is 0 before and after."""
    for row in range(first.size):
        counts[first[row], second[row]] += 1
    entropy = 0.0
    for row in range(first.size):
        entropy += entropy_terms[counts[first[row], second[row]]]
        counts[first[row], second[row]] = 0
    return entropy


@rofw.kernel
def _compute_categorical_distances(
    ranks: Array, counts: Array, entropy_terms: Array, distances: Array
) -> None:
    """Fill `distances` for categorical variables. `ranks` has a row of value codes per variable."""
    n, pair = len(ranks), 0
    entropies = np.zeros(n)
    for i in range(n):
        entropies[i] = _compute_joint_entropy(ranks[i], ranks[i], entropy_terms, counts)
    for i in range(n):
        for j in range(i + 1, n):
            joint = _compute_joint_entropy(ranks[i], ranks[j], entropy_terms, counts)
            distances[pair] = _compute_information_distance(entropies[i], entropies[j], joint)
            pair += 1


def compute_pair_distances(columns: Array) -> Array:
    """Return the information distances between the rows of `columns`, in SciPy's condensed form."""
    n, sample_count = columns.shape
    frequencies = np.arange(1, sample_count + 1) / sample_count
    entropy_terms = np.append(0.0, -frequencies * np.log(frequencies))  # -p log p for each count
    distances = np.empty(n * (n - 1) // 2)
    if columns.max() <= 1:
        padded = np.zeros((n, -(-sample_count // 64) * 64), np.uint8)
        padded[:, :sample_count] = columns
        words = np.packbits(padded, axis=1).view(np.uint64)
        rofw.compiled(_compute_bit_distances)(words, entropy_terms, distances)
    else:
        ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns])
        counts = np.zeros((ranks.max() + 1,) * 2, np.int32)
        rofw.compiled(_compute_categorical_distances)(ranks, counts, entropy_terms, distances)
    return distances


@rofw.kernel
def _assign_cluster_starts(children: Array, sizes: Array, starts: Array) -> None:
    """Set each tree node's offset in `starts`, so that the leaves of every node are contiguous."""
    leaf_count = len(children) + 1
    for merge in range(len(children) - 1, -1, -1):
        left, right = children[merge, 0], children[merge, 1]
        starts[left] = starts[leaf_count + merge]
        starts[right] = starts[left] + sizes[left]


def build_linkage_tree(rows: Array, generator: np.random.Generator) -> Linkage:
    """Cluster the variables of the solutions `rows` by average linkage (UPGMA)."""
    with rofw.exclude_from_timing():
        from scipy.cluster.hierarchy import linkage

    n = rows.shape[1]
    if n == 1:
        return Linkage(np.zeros(1, int), np.zeros((0, 2), int))
    shuffled = generator.permutation(n)  # so that ties do not favour neighbours
    merges = linkage(compute_pair_distances(rows.T[shuffled]), "average")
    children = merges[:, :2].astype(int)
    sizes = np.append(np.ones(n, int), merges[:, 3].astype(int))
    starts, variables = np.zeros_like(sizes), np.empty(n, int)
    rofw.compiled(_assign_cluster_starts)(children, sizes, starts)
    variables[starts[:n]] = shuffled

    is_useful = sizes < n
    # perfectly linked clusters are used only together
    is_useful[children[merges[:, 2] < _ZERO_TOLERANCE]] = False
    clusters = np.flatnonzero(is_useful)
    clusters = clusters[sizes[clusters].argsort(kind="stable")]
    return Linkage(variables, np.column_stack([starts, starts + sizes])[clusters])
