"""Tabu search's recency memory: the iteration until which each solution attribute is tabu.

An attribute is a variable's value, an item's position, or on a tour a city's pair of neighbours.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array

NEVER = 2**62  # the expiry of a move that changes nothing
_MAX_SLOTS = 2**22  # beyond this, hash collisions make a few other moves tabu
_DEFAULT_WIDTH = 1021  # slots per variable, if the range of its values is unknown


class TabuMemory(NamedTuple):
    tabu_until: Array
    width: int
    scratch_solution: Array  # a buffer for applying a move
    attributes: Array  # row 0 is before the move, and row 1 after it
    shape: object  # the constants of `Domains.get_index`


class TabuKernels(NamedTuple):
    """The kernels that read and write a `TabuMemory`, for one kind of move.

    `get_expiry(memory, x, move)` returns the iteration from which `move` is allowed.
    `mark_tabu(memory, x, move, until)` makes the attributes that `move` removes from `x` tabu.
    """

    get_expiry: rofw.Kernel
    mark_tabu: rofw.Kernel


@rofw.kernel
def _hash_attribute(memory: TabuMemory, index: int, attribute: int) -> Any:
    return np.uint64((index * memory.width + attribute) & (memory.tabu_until.size - 1))


@rofw.kernel
def _get_assignment_expiry(memory: TabuMemory, x: Array, move: rofw.Move) -> int:
    return int(memory.tabu_until[_hash_attribute(memory, move.i, move.j)])


@rofw.kernel
def _mark_assignment_tabu(memory: TabuMemory, x: Array, move: rofw.Move, until: int) -> None:
    memory.tabu_until[_hash_attribute(memory, move.i, x[move.i])] = until


@rofw.kernel
def _get_swap_expiry(memory: TabuMemory, x: Array, move: rofw.Move) -> int:
    first = _hash_attribute(memory, move.i, x[move.j])
    second = _hash_attribute(memory, move.j, x[move.i])
    return int(min(memory.tabu_until[first], memory.tabu_until[second]))


@rofw.kernel
def _mark_swap_tabu(memory: TabuMemory, x: Array, move: rofw.Move, until: int) -> None:
    for index in (move.i, move.j):
        memory.tabu_until[_hash_attribute(memory, index, x[index])] = until


@rofw.kernel
def _encode_tour_neighbours(shape: object, attributes: Array, x: Array) -> None:
    """Set each city's attribute to the sum of its two neighbours in the tour `x`."""
    for i in range(x.size):
        attributes[x[i - 1]] = x[i - 2 if x.size > 1 else 0] + x[i]


@rofw.kernel
def _encode_entries(shape: object, attributes: Array, x: Array) -> None:
    rofw.copy(attributes, x)


@functools.cache
def _make_index_encoder(get_index: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def encode_indices(shape: object, attributes: Array, x: Array) -> None:
        for i in range(x.size):
            attributes[i] = get_index(shape, x, i)

    return encode_indices


@functools.cache
def _make_generic_kernels(apply: rofw.Kernel, encode_attributes: rofw.Kernel) -> TabuKernels:
    """Return kernels for any kind of move, which apply it to a copy and compare the attributes."""

    @rofw.kernel
    def compute_attributes(memory: TabuMemory, x: Array, move: rofw.Move) -> tuple[Array, Array]:
        rofw.copy(memory.scratch_solution, x)
        apply(memory.scratch_solution, move)
        encode_attributes(memory.shape, memory.attributes[0], x)
        encode_attributes(memory.shape, memory.attributes[1], memory.scratch_solution)
        return memory.attributes[0], memory.attributes[1]

    @rofw.kernel
    def get_expiry(memory: TabuMemory, x: Array, move: rofw.Move) -> int:
        (old, new), latest = compute_attributes(memory, x, move), -1
        for index in range(x.size):
            if old[index] != new[index]:
                latest = max(latest, memory.tabu_until[_hash_attribute(memory, index, new[index])])
        return latest if latest >= 0 else NEVER

    @rofw.kernel
    def mark_tabu(memory: TabuMemory, x: Array, move: rofw.Move, until: int) -> None:
        old, new = compute_attributes(memory, x, move)
        for index in range(x.size):
            if old[index] != new[index]:
                memory.tabu_until[_hash_attribute(memory, index, old[index])] = until

    return TabuKernels(get_expiry, mark_tabu)


def make_tabu_memory(problem: rofw.Problem, moves: rofw.Moves) -> tuple[TabuKernels, TabuMemory]:
    """Return the tabu kernels that suit `moves`, and an empty memory."""
    space, domains = problem.space, problem.space.domains
    width = 2 * space.n | 1 if space.is_permutation else _DEFAULT_WIDTH
    if domains:
        width = int(domains.sizes.max()) | 1
    slot_count = min(
        1 << (space.n * width).bit_length(), max(_MAX_SLOTS, 1 << (4 * space.n).bit_length())
    )
    scratch_solution = np.zeros(space.n, space.dtype)
    attributes, shape = np.zeros((2, space.n), np.int64), domains.shape if domains else 0
    memory = TabuMemory(np.zeros(slot_count, np.int64), width, scratch_solution, attributes, shape)
    if domains and not domains.stores_indices:
        return _make_generic_kernels(moves.apply, _make_index_encoder(domains.get_index)), memory
    if moves.kind == "set":
        return TabuKernels(_get_assignment_expiry, _mark_assignment_tabu), memory
    if moves.kind == "swap":
        return TabuKernels(_get_swap_expiry, _mark_swap_tabu), memory
    on_tour = problem.distances is not None or moves.kind == "reverse"
    return _make_generic_kernels(
        moves.apply, _encode_tour_neighbours if on_tour else _encode_entries
    ), memory
