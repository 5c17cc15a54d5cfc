"""Moves guided by terms: swaps within a group, and changes to variables of violated constraints."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, record
from rofw.jit.random import Rng, below, random_bits
from rofw.jit.structures import RaggedArray, group_by_key
from rofw.model.spaces.exchanges import apply_mixed_move, draw_swap, enumerate_mixed_move
from rofw.model.spaces.integers import Integers
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.space import Space
from rofw.model.spaces.subset import Subset
from rofw.model.terms.cache import TermCache
from rofw.model.terms.layout import END, START, TermLayout
from rofw.utils.containers import Array

# Move types. Type `_WITHIN_GROUP + k` swaps two variables in a group of term kind `k`.
_CHANGE, _ANY_PAIR, _WITHIN_GROUP = range(3)
_MAX_KINDS = 8  # further kinds share move types
_HISTORY_LENGTH = 256
_VALUE_SLOTS = 16  # `last_held` is indexed by the value modulo this
_RECENT_MOVES_PER_VARIABLE = 16  # a value is recent for this many accepted moves times n
_MAX_ATTEMPTS = 16
# Out of 256 draws, how many use only recently held values, and how many start at a variable of a
# violated constraint.
_RECENT_ONLY_RATE, _FOCUS_RATE = 64, 112


class GroupIndex(NamedTuple):
    """The `groups` with at least two variables, and an inverted index of them.

    `groups_by_variable` lists the groups of variable `i` and kind `k` at key `i * kind_count + k`.
    """

    groups: RaggedArray
    groups_by_variable: RaggedArray
    kind_count: int


def build_group_index(layouts: Sequence[TermLayout], n: int) -> GroupIndex:
    """Index the multi-variable groups of `layouts`, on a space of `n` variables."""
    lengths, variables, kind_sizes = (
        np.concatenate(parts)
        for parts in zip(
            *((a.lengths, a.variables, np.diff(a.kind_offsets)) for a in layouts), strict=True
        )
    )
    is_multivariable = lengths > 1
    variables, lengths = variables[np.repeat(is_multivariable, lengths)], lengths[is_multivariable]
    kind_indices = np.repeat(np.arange(len(kind_sizes)), kind_sizes)[is_multivariable]
    kind_indices = np.cumsum(np.diff(kind_indices, prepend=kind_indices[:1]) > 0) % _MAX_KINDS
    kind_count = int(kind_indices.max(initial=-1)) + 1
    group_indices = np.repeat(np.arange(len(lengths)), lengths)
    groups = RaggedArray(np.append(0, lengths.cumsum()).astype(np.uint32), variables)
    return GroupIndex(
        groups,
        group_by_key(
            variables * kind_count + kind_indices[group_indices], group_indices, n * kind_count
        ),
        kind_count,
    )


class GroupMoveState(NamedTuple):
    """Statistics of the accepted moves, which bias the next draws.

    `accepted_types` is a ring buffer of their move types. `last_held[i, value]` is the
    accepted-move count at which variable `i` last had `value`.
    """

    group_index: GroupIndex
    sizes: Array
    first_move_type: int
    accepted_types: Array
    last_held: Array
    counters: Record


@kernel
def _pick_entry(entries: Array, start: int, end: int, random_word: Any) -> int:
    """Return a uniform choice from `entries[start:end]`, given 32 bits in `random_word`."""
    return int(
        entries[
            np.uint64(np.int64(start) + ((np.int64(end) - np.int64(start)) * random_word >> 32))
        ]
    )


@kernel
def _draw_partner(group_index: GroupIndex, i: int, kind: int, rng: Rng) -> int:
    """Return a random variable that shares a group of `kind` with `i`. It may be `i` itself."""
    bits = random_bits(rng)
    groups = group_index.groups
    groups_by_variable = group_index.groups_by_variable
    low, high = np.int64(bits & np.uint64(0xFFFFFFFF)), np.int64(bits >> np.uint64(32))
    key, one = np.uint64(i * group_index.kind_count + kind), np.uint64(1)
    if groups_by_variable.starts[key] == groups_by_variable.starts[key + one]:
        return i
    group = np.uint64(
        _pick_entry(
            groups_by_variable.entries,
            groups_by_variable.starts[key],
            groups_by_variable.starts[key + one],
            low,
        )
    )
    return _pick_entry(groups.entries, groups.starts[group], groups.starts[group + one], high)


@kernel
def _draw_violating_variable(term_cache: TermCache, rng: Rng) -> int:
    """Return a random variable of a random violated constraint."""
    constraints = term_cache.constraints
    t = term_cache.violated.members[below(rng, term_cache.violated.count.marked)]
    random_word = np.int64(random_bits(rng) >> np.uint64(32))
    return _pick_entry(
        constraints.variables, constraints.rows[t, START], constraints.rows[t, END], random_word
    )


@kernel
def _fill_move(
    term_cache: TermCache, x: Array, rng: Rng, move: Move, move_type: int, is_focused: bool
) -> bool:
    """Fill `move` with a random move, and return whether it has the requested `move_type`.

    If the two values cannot be swapped, change one variable instead. The fields of `move` are those
    of `apply_mixed_move`, and `move.value` is the resulting move type.
    """
    sizes = term_cache.move_state.sizes
    i = _draw_violating_variable(term_cache, rng) if is_focused else below(rng, x.size)
    j = (
        _draw_partner(term_cache.move_state.group_index, i, move_type - _WITHIN_GROUP, rng)
        if move_type >= _WITHIN_GROUP
        else below(rng, x.size)
    )
    old, other, size = x[np.uint64(i)], x[np.uint64(j)], sizes[np.uint64(i)]
    is_swap = (move_type != _CHANGE) & (old != other) & (old < sizes[np.uint64(j)]) & (other < size)
    rank = below(rng, size - 1)
    new = min(rank + (rank >= old), size - 1)
    move.i, move.j, move.k, move.kind = i, i + (j - i) * is_swap, new + (other - new) * is_swap, old
    move.value = move_type * is_swap
    return bool(is_swap | (move_type == _CHANGE))


@kernel
def _has_recent_values(move_state: GroupMoveState, move: Move) -> bool:
    """Return whether `move` assigns only recently held values. Most other values are poor."""
    first = move_state.last_held[np.uint64(move.i), np.uint64(move.k & (_VALUE_SLOTS - 1))]
    second = move_state.last_held[np.uint64(move.j), np.uint64(move.kind & (_VALUE_SLOTS - 1))]
    recency_threshold = (
        move_state.counters.accepted_count - _RECENT_MOVES_PER_VARIABLE * move_state.sizes.size
    )
    return bool((first >= recency_threshold) & ((second >= recency_threshold) | (move.i == move.j)))


@kernel
def draw_group_move(term_cache: TermCache, x: Array, rng: Rng, move: Move) -> None:
    """Draw a move. With probability 7/8, its type is that of a recently accepted move."""
    move_state, bits = term_cache.move_state, np.int64(random_bits(rng) >> np.uint64(1))
    first_type = move_state.first_move_type
    uniform_type = first_type + (
        (_WITHIN_GROUP + move_state.group_index.kind_count - first_type) * (bits & 0xFFFF) >> 16
    )
    accepted_type = move_state.accepted_types[np.uint64(bits >> 16 & (_HISTORY_LENGTH - 1))]
    move_type = accepted_type if bits >> 24 & 7 else uniform_type
    needs_recent_values = bits >> 32 & 255 < _RECENT_ONLY_RATE
    is_focused = (term_cache.violated.count.marked > 0) & (bits >> 40 & 255 < _FOCUS_RATE)
    for _ in range(_MAX_ATTEMPTS):
        has_requested_type = _fill_move(term_cache, x, rng, move, move_type, is_focused)
        if has_requested_type & (_has_recent_values(move_state, move) | (not needs_recent_values)):
            return
    if first_type != _CHANGE and not has_requested_type:
        draw_swap(move_state.sizes, x, rng, move)
        move.k, move.kind, move.value = x[move.j], x[move.i], _ANY_PAIR


@kernel
def get_nth_group_move(term_cache: TermCache, x: Array, index: int, move: Move) -> None:
    skipped = x.size * (term_cache.move_state.first_move_type != _CHANGE)
    enumerate_mixed_move(term_cache.move_state.sizes, x, index + skipped, move)
    move.value = _CHANGE if move.i == move.j and not skipped else _ANY_PAIR


@kernel
def record_accepted_move(term_cache: TermCache, move: Move, accepted: bool) -> None:
    if accepted:
        move_state = term_cache.move_state
        move_state.accepted_types[move_state.counters.accepted_count & (_HISTORY_LENGTH - 1)] = int(
            move.value
        )
        move_state.counters.accepted_count += 1
        for i in (move.i, move.j):
            last_held = move_state.last_held[np.uint64(i)]
            last_held[move.k & (_VALUE_SLOTS - 1)] = last_held[move.kind & (_VALUE_SLOTS - 1)] = (
                move_state.counters.accepted_count
            )


def make_group_moves(
    space: Space,
    group_index: Callable[[], GroupIndex],
    make_term_cache: Callable[[GroupMoveState], TermCache],
) -> Moves:
    """Return the `groups` moves on integers, subsets or permutations, with a `TermCache` state."""
    n, allows_single_change = space.n, isinstance(space, Integers) and not isinstance(space, Subset)
    sizes = space.sizes if isinstance(space, Integers) else np.full(n, n)

    def make_state(step: float | None) -> TermCache:
        first = _CHANGE if allows_single_change else _ANY_PAIR
        accepted_types = np.resize(
            np.arange(first, _WITHIN_GROUP + group_index().kind_count), _HISTORY_LENGTH
        )
        last_held = np.zeros((n, min(sizes.max(), _VALUE_SLOTS)), np.int64)
        return make_term_cache(
            GroupMoveState(
                group_index(), sizes, first, accepted_types, last_held, record(accepted_count=0)
            )
        )

    count = n * (n - 1) // 2
    if allows_single_change:
        count += n
    return Moves(
        draw=draw_group_move,
        nth=get_nth_group_move,
        count=count,
        apply=apply_mixed_move,
        adapt=record_accepted_move,
        state=make_state,
    )
