"""A tour representation in which reversing a segment takes O(√n) steps, and often far fewer.

The array `x` is split into blocks, and a reversal only repositions and flips whole blocks. When the
block table is full, `x` is rewritten. This is the two-level list of Fredman, Johnson, McGeoch and
Ostheimer (1995), with a flat table of blocks that vector instructions update.
"""

import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

Index = int | np.uint32 | np.uint64  # unsigned where that saves the check for a negative index
INDEX = 2  # the column of `links` that has a city's index in x. The others are its two neighbours
_START, _END, _POSITION, _STEP = range(4)


class TwoLevelTour(NamedTuple):
    """A block is a slice of `x`, with its first city's position in the tour, and a step of ±1.

    A city's link 0 points forward in `x`, and link 1 backward. `lengths` are those of the links.
    """

    links: Array
    lengths: Array
    block_indices: Array
    blocks: Array
    scratch: Array
    used: rofw.Record


def make_two_level_tour(n: int) -> TwoLevelTour:
    blocks = np.zeros((4, 32 + int(3 * math.sqrt(n))), np.int32)
    links, scratch = np.zeros((n, 4), np.uint32), np.zeros(n, np.uint32)
    return TwoLevelTour(
        links, np.zeros((n, 2)), np.zeros(n, np.uint16), blocks, scratch, rofw.record(blocks=0)
    )


@rofw.kernel
def reset_blocks(tour: TwoLevelTour) -> None:
    """Make all of `x` a single forward block."""
    blocks, tour.used.blocks = tour.blocks, 1
    blocks[_START, 0], blocks[_END, 0] = 0, tour.scratch.size
    blocks[_POSITION, 0], blocks[_STEP, 0] = 0, 1
    for i in range(tour.block_indices.size):
        tour.block_indices[i] = 0


@rofw.kernel
def locate_city(tour: TwoLevelTour, city: Index) -> tuple[int, np.uint64]:
    """Return the position of `city` in the tour, and which link leads to its successor."""
    index, blocks = tour.links[city, INDEX], tour.blocks
    block = tour.block_indices[index]
    position = blocks[_POSITION, block] + blocks[_STEP, block] * (
        np.int64(index) - blocks[_START, block]
    )
    return int(position), np.uint64(blocks[_STEP, block] < 0)


@rofw.kernel
def flatten_tour(tour: TwoLevelTour, x: Array) -> None:
    """Rewrite `x` in tour order, and merge all blocks into one."""
    blocks, links, lengths = tour.blocks, tour.links, tour.lengths
    rofw.copy(tour.scratch, x)
    for block in range(tour.used.blocks):
        position, step = np.int64(blocks[_POSITION, block]), blocks[_STEP, block]
        is_unmoved = step > 0 and position == blocks[_START, block]
        for city in tour.scratch[blocks[_START, block] : 0 if is_unmoved else blocks[_END, block]]:
            x[np.uint64(position)], links[city, INDEX] = city, position
            position += step
            if step < 0:
                links[city, 0], links[city, 1] = links[city, 1], links[city, 0]
                lengths[city, 0], lengths[city, 1] = lengths[city, 1], lengths[city, 0]
    reset_blocks(tour)


@rofw.kernel
def reserve_blocks(tour: TwoLevelTour, x: Array, reversals: int) -> None:
    """Ensure table space for `reversals` reversals, each of which may split two blocks."""
    if rofw.rarely(tour.used.blocks + 2 * reversals > tour.blocks.shape[1]):
        flatten_tour(tour, x)


@rofw.kernel
def _split_block(tour: TwoLevelTour, city: Index, link: Index) -> None:
    """Split the block of `city` at its link number `link`, unless a block already ends there."""
    blocks, index = tour.blocks, np.int64(tour.links[city, INDEX])
    old = tour.block_indices[np.uint64(index)]
    new = np.uint64(tour.used.blocks)
    split_index = index + 1 - np.int64(link)
    start, end = blocks[_START, old], blocks[_END, old]
    if start < split_index < end:
        blocks[_STEP, new], position = blocks[_STEP, old], blocks[_POSITION, old]
        front, back = (
            (new, np.uint64(old))
            if split_index - start < end - split_index
            else (np.uint64(old), new)
        )
        blocks[_START, front] = start
        blocks[_END, front] = split_index
        blocks[_POSITION, front] = position
        blocks[_START, back], blocks[_END, back] = split_index, end
        blocks[_POSITION, back] = position + blocks[_STEP, old] * (split_index - start)
        reassigned = tour.block_indices[blocks[_START, new] : blocks[_END, new]]  # the shorter part
        for i in range(reassigned.size):
            reassigned[i] = new
        tour.used.blocks += 1


@rofw.kernel
def _set_link(tour: TwoLevelTour, city: Index, link: Index, other: Index, length: float) -> None:
    tour.links[city, link], tour.lengths[city, link] = other, length


@rofw.kernel
def reverse_segment(tour: TwoLevelTour, cities: Array, length_ac: float, length_bd: float) -> float:
    """Replace the edges a-b and c-d by a-c and b-d, and return the change in tour length.

    `cities` is (a, b, c, d), where b follows a in the same direction as d follows c.
    """
    a, b, c, d = cities[0], cities[1], cities[2], cities[3]
    links = tour.links
    link_a, link_b = np.uint64(links[a, 1] == b), np.uint64(links[b, 1] == a)
    link_c, link_d = np.uint64(links[c, 1] == d), np.uint64(links[d, 1] == c)
    change = (length_ac - tour.lengths[a, link_a]) + (length_bd - tour.lengths[c, link_c])
    (position_a, forward_link), position_c = locate_city(tour, a), locate_city(tour, c)[0]
    shift = np.int64(forward_link == link_a)
    low = np.int32(min(position_a, position_c) + shift)
    high = np.int32(max(position_a, position_c) + shift - 1)
    _split_block(tour, a, link_a)
    _split_block(tour, c, link_c)
    positions, steps, mirror = tour.blocks[_POSITION], tour.blocks[_STEP], np.int32(low + high)
    for block in range(tour.used.blocks):
        position, step = positions[block], steps[block]
        is_inside = (position >= low) & (position <= high)
        positions[block] = np.int32(mirror - position) if is_inside else position
        steps[block] = np.int32(-step) if is_inside else step
    _set_link(tour, a, link_a, c, length_ac)
    _set_link(tour, c, link_c, a, length_ac)
    _set_link(tour, b, link_b, d, length_bd)
    _set_link(tour, d, link_d, b, length_bd)
    return float(change)
