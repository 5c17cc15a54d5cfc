"""Moves on integers that change two variables at once, and so can preserve a count or a load."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, record
from rofw.jit.random import Rng, below, uniform
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.permutations import apply_swap, get_nth_pair
from rofw.utils.containers import Array

_HISTORY_LENGTH = 256
_HISTORY_PROBABILITY = 0.75
_VALUE_SLOTS = 16  # `last_held` is indexed by the value modulo this
_RECENT_MOVES_PER_VARIABLE = 16  # a value is recent for this many accepted moves times n
_MAX_ATTEMPTS = 64  # to find two variables that can be swapped


class MixedMoveState(NamedTuple):
    """Statistics of the accepted moves, which bias the next draws.

    `distances` is a ring buffer of the index offsets `j - i` of the latest accepted moves (0 for a
    single variable). Variables often form a grid, where only some offsets stay in one row or
    column. `last_held[i, value]` is the accepted-move count at which variable `i` last had `value`.
    """

    sizes: Array
    distances: Array
    last_held: Array
    counters: Record


@kernel
def can_swap(sizes: Array, x: Array, i: int, j: int) -> bool:
    """Return whether `x[i]` and `x[j]` differ, and each is in the other variable's domain."""
    return bool(x[i] != x[j] and x[i] < sizes[j] and x[j] < sizes[i])


@kernel
def draw_swap(sizes: Array, x: Array, rng: Rng, move: Move) -> None:
    """Draw two variables that can be swapped, or a null move (`i == j`) if none are found."""
    for _ in range(_MAX_ATTEMPTS + x.size):
        move.i, move.j = below(rng, x.size), below(rng, x.size)
        if can_swap(sizes, x, move.i, move.j):
            return
    move.j = move.i


@kernel
def get_nth_swap(sizes: Array, x: Array, index: int, move: Move) -> None:
    get_nth_pair(sizes, x, index, move)
    if not can_swap(sizes, x, move.i, move.j):
        move.j = move.i


@kernel
def draw_mixed_move(state: MixedMoveState, x: Array, rng: Rng, move: Move) -> None:
    """Draw a swap or a single-variable change, biased towards recently accepted moves.

    `x[move.j]` gets the old value of `x[move.i]`, which is also stored in `move.kind`.
    `x[move.i]` gets `move.k`.
    """
    n = x.size
    sizes = state.sizes
    history_size = min(state.counters.accepted_count, _HISTORY_LENGTH)
    distance = below(rng, 2) * (1 + below(rng, n - 1)) % n
    if uniform(rng) * _HISTORY_LENGTH < _HISTORY_PROBABILITY * history_size:
        distance = state.distances[below(rng, history_size)]
    # Most values are poor for most variables, so usually try only recently held values.
    recency_threshold = (
        state.counters.accepted_count - _RECENT_MOVES_PER_VARIABLE * n
        if uniform(rng) < _HISTORY_PROBABILITY
        else -math.inf
    )
    for attempt in range(2 * _MAX_ATTEMPTS):
        i = j = below(rng, n)
        if distance and attempt < _MAX_ATTEMPTS:
            j = i + distance - n * (i + distance >= n)
            new_value = x[j]
            if (
                not can_swap(sizes, x, i, j)
                or state.last_held[j, x[i] % _VALUE_SLOTS] < recency_threshold
            ):
                continue
        else:
            rank = below(rng, sizes[i] - 1)
            new_value = min(rank + (rank >= x[i]), sizes[i] - 1)
        move.i, move.j, move.k, move.kind = i, j, new_value, x[i]
        if state.last_held[i, new_value % _VALUE_SLOTS] >= recency_threshold:
            return


@kernel
def enumerate_mixed_move(sizes: Array, x: Array, index: int, move: Move) -> None:
    """Fill `move` with move number `index`: first a cyclic increment per variable, then swaps."""
    if index < x.size:
        move.i, move.j, move.k = index, index, (x[index] + 1) % sizes[index]
    else:
        get_nth_swap(sizes, x, index - x.size, move)
        move.k = x[move.j]
    move.kind = x[move.i]


@kernel
def get_nth_mixed_move(state: MixedMoveState, x: Array, index: int, move: Move) -> None:
    enumerate_mixed_move(state.sizes, x, index, move)


@kernel
def apply_mixed_move(x: Array, move: Move) -> None:
    x[move.j] = x[move.i]
    x[move.i] = move.k


@kernel
def record_accepted_move(state: MixedMoveState, move: Move, accepted: bool) -> None:
    if accepted:
        state.distances[state.counters.accepted_count % _HISTORY_LENGTH] = (
            move.j - move.i
        ) % state.sizes.size
        state.counters.accepted_count += 1
        for i in (move.i, move.j):
            state.last_held[i, move.k % _VALUE_SLOTS] = state.last_held[
                i, move.kind % _VALUE_SLOTS
            ] = state.counters.accepted_count


def _make_mixed_move_state(sizes: Array, step: float | None) -> MixedMoveState:
    last_held = np.zeros((len(sizes), min(sizes.max(), _VALUE_SLOTS)), np.int64)
    return MixedMoveState(
        sizes, np.zeros(_HISTORY_LENGTH, np.int64), last_held, record(accepted_count=0)
    )


def make_exchange_moves(sizes: Array) -> dict[str, Moves]:
    """Return the moves `swap` (exchange two values) and `mixed` (adaptively change one or two)."""
    pair_count = len(sizes) * (len(sizes) - 1) // 2
    return {
        "swap": Moves(
            kind="swap",
            draw=draw_swap,
            nth=get_nth_swap,
            count=pair_count,
            apply=apply_swap,
            state=lambda step: sizes,
        ),
        "mixed": Moves(
            draw=draw_mixed_move,
            nth=get_nth_mixed_move,
            count=len(sizes) + pair_count,
            apply=apply_mixed_move,
            adapt=record_accepted_move,
            state=functools.partial(_make_mixed_move_state, sizes),
        ),
    }
