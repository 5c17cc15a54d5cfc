"""Data structures for kernels: a sparse set of integers, and a ragged array."""

from typing import NamedTuple

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, record
from rofw.utils.containers import Array


class SparseSet(NamedTuple):
    """A set of small integers with O(1) insertion and removal (Briggs and Torczon, 1993).

    Attributes
    ----------
    members
        A permutation of all possible elements. The set is `members[: count.marked]`, unordered.
    positions
        The index of each element in `members`.
    count
        A record whose field `marked` is the size of the set.
    """

    members: Array
    positions: Array
    count: Record  # type: ignore[assignment]


def make_sparse_set(size: int) -> SparseSet:
    """Return an empty `SparseSet`, to be updated with `mark`.

    Parameters
    ----------
    size
        The number of possible elements, which are 0 to `size - 1`.
    """
    members = np.arange(size, dtype=np.uint32)
    return SparseSet(members, members.copy(), record(marked=0))


@kernel
def mark(marks: SparseSet, number: int, is_member: bool) -> None:
    """Add an integer to a `SparseSet` or remove it, in constant time.

    Parameters
    ----------
    marks
        The set.
    number
        The element.
    is_member
        True to add the element, False to remove it.
    """
    element = np.uint64(number)
    position = marks.positions[element]
    if is_member != (position < marks.count.marked):
        boundary = marks.count.marked - (not is_member)
        other = marks.members[np.uint64(boundary)]
        marks.members[position], marks.positions[other] = other, position
        marks.members[np.uint64(boundary)], marks.positions[element] = number, boundary
        marks.count.marked = boundary + is_member


class RaggedArray(NamedTuple):
    """Lists of different lengths in CSR form: list i is `entries[starts[i]:starts[i + 1]]`.

    Attributes
    ----------
    starts
        The offset of each list in `entries`, followed by the total length.
    entries
        The concatenated lists.
    """

    starts: Array
    entries: Array


@kernel
def _scatter_by_key(keys: Array, entries: Array, ragged: RaggedArray) -> None:
    """Fill `ragged` by counting sort. Its `starts` must initially hold each list's end offset."""
    for index in range(keys.size - 1, -1, -1):
        ragged.starts[keys[index]] -= 1
        ragged.entries[ragged.starts[keys[index]]] = entries[index]


def group_by_key(keys: Array, entries: Array, size: int) -> RaggedArray:
    """Group `entries` by their `keys`, keeping their order within each group.

    Parameters
    ----------
    keys
        For each entry, an integer from 0 to `size - 1`.
    entries
        Non-negative integers.
    size
        The number of groups.

    Returns
    -------
    RaggedArray
        List i holds the entries whose key is i.
    """
    ends = np.bincount(keys, minlength=size + 1).cumsum().astype(np.uint32)
    ragged = RaggedArray(ends, np.empty(len(keys), np.uint32))
    compiled(_scatter_by_key)(
        keys.astype(np.uint32, copy=False), entries.astype(np.uint32, copy=False), ragged
    )
    return ragged
