"""A second model for permutations: which items are adjacent, whatever their positions.

It stores the samples instead of a table of pairs. The next item is the previous item's neighbour
in a random elite sample, as in Tsutsui's edge histogram sampling (2002).
"""

import numpy as np

import rofw
from rofw import Array

_MAX_UNUSED_ITEM_TRIALS = 12


@rofw.kernel
def sample_from_edges(elite_rows: Array, smoothing: float, rows: Array, rng: rofw.Rng) -> None:
    """Fill `rows` with permutations whose edges are sampled from those of `elite_rows`."""
    count, n = elite_rows.shape
    neighbours = np.empty((n, 2, count), np.int32)  # successors and predecessors
    for s in range(count):
        for position in range(n):
            item, previous = elite_rows[s, position], elite_rows[s, position - 1]
            neighbours[previous, 0, s], neighbours[item, 1, s] = item, previous
    item_positions = np.empty(n, np.int32)
    uniform_probability = smoothing * n / (count + smoothing * n)
    for row in rows:
        for item in range(n):
            row[item] = item_positions[item] = item  # items from `position` on are unused
        for position in range(n):
            slot = -1
            for attempt in range(
                0 if rofw.uniform(rng) < uniform_probability else _MAX_UNUSED_ITEM_TRIALS
            ):
                s = rofw.below(rng, count)
                # Try successors first, because the problem may be asymmetric.
                side = rofw.below(rng, 2) if attempt > 1 else 0
                slot = item_positions[
                    neighbours[row[position - 1], side, s] if position else elite_rows[s, 0]
                ]
                if slot >= position:
                    break
            slot = slot if slot >= position else position + rofw.below(rng, n - position)
            row[position], row[slot] = row[slot], row[position]
            item_positions[row[position]], item_positions[row[slot]] = position, slot
