"""Integer and bit vectors. A move sets `x[move.i]` to `move.j`."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.decorator import Kernel, kernel
from rofw.jit.primitives import Record, record
from rofw.jit.random import Rng, below, random_bits
from rofw.model.spaces.capabilities import Domains
from rofw.model.spaces.exchanges import make_exchange_moves
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.space import Space, describe_out_of_range, expand_per_variable
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


class IntegerMoveState(NamedTuple):
    """The state of moves on integers: each variable's domain size, and the sweep position."""

    sizes: Array
    first_moves: Array  # the index of each variable's first move
    sweep: Record  # `next` is the index of the next variable to visit


@kernel
def sample_bits(shape: object, x: Array, rng: Rng) -> None:
    for start in range(0, x.size, 64):
        bits = random_bits(rng)
        block = x[start : start + 64]
        for i in range(block.size):
            block[i] = (bits >> np.uint64(i)) & np.uint64(1)


@kernel
def sample_integers(sizes: Array, x: Array, rng: Rng) -> None:
    for i in range(x.size):
        x[i] = below(rng, sizes[i])


@kernel
def set_variable(x: Array, move: Move) -> None:
    x[np.uint64(move.i)] = move.j


@kernel
def advance_sweep(sweep: Record, n: int) -> int:
    """Return the next variable index of a cyclic sweep over `n` variables, and advance it."""
    i: int = sweep.next
    sweep.next = i + 1 if i + 1 < n else 0
    return i


@kernel
def get_nth_flip(state: IntegerMoveState, x: Array, index: int, move: Move) -> None:
    move.i = index
    move.j = 1 - x[np.uint64(index)]


@kernel
def draw_flip(state: IntegerMoveState, x: Array, rng: Rng, move: Move) -> None:
    get_nth_flip(state, x, below(rng, x.size), move)


@kernel
def draw_sweep_flip(state: IntegerMoveState, x: Array, rng: Rng, move: Move) -> None:
    get_nth_flip(state, x, advance_sweep(state.sweep, x.size), move)


@kernel
def _fill_change_move(state: IntegerMoveState, x: Array, i: int, rank: int, move: Move) -> None:
    """Fill `move` to set `x[i]` to value number `rank` among those other than its current one."""
    move.i = i
    move.j = min(rank + (rank >= x[i]), state.sizes[i] - 1)


@kernel
def get_nth_change(state: IntegerMoveState, x: Array, index: int, move: Move) -> None:
    """Fill `move` with number `index` of all single-variable changes, ordered by variable."""
    first_moves = state.first_moves
    # Scans are sequential, so the variable is nearly always the previous call's or the next.
    i = state.sweep.next
    if index < first_moves[i]:
        i = 0
    while i + 1 < x.size and first_moves[i + 1] <= index:
        i += 1
    state.sweep.next = i
    _fill_change_move(state, x, i, index - first_moves[i], move)


@kernel
def draw_change(state: IntegerMoveState, x: Array, rng: Rng, move: Move) -> None:
    i = below(rng, x.size)
    _fill_change_move(state, x, i, below(rng, state.sizes[i] - 1), move)


@kernel
def draw_sweep_change(state: IntegerMoveState, x: Array, rng: Rng, move: Move) -> None:
    i = advance_sweep(state.sweep, x.size)
    _fill_change_move(state, x, i, below(rng, state.sizes[i] - 1), move)


@kernel
def get_nth_nudge(state: IntegerMoveState, x: Array, index: int, move: Move) -> None:
    """Fill `move` to step variable `index // 2` by -1 (even) or +1 (odd), reversed at a bound."""
    i, direction = index >> 1, 2 * (index & 1) - 1
    if not 0 <= x[i] + direction < state.sizes[i]:
        direction = -direction
    move.i = i
    move.j = min(max(x[i] + direction, 0), state.sizes[i] - 1)


@kernel
def draw_nudge(state: IntegerMoveState, x: Array, rng: Rng, move: Move) -> None:
    get_nth_nudge(state, x, below(rng, 2 * x.size), move)


MAX_DOMAIN_SIZE = 2**31 - 1


class Integers(Space):
    """Vectors of `n` integers from 0 to `k - 1`.

    Parameters
    ----------
    n
        The number of variables.
    k
        The domain size: one for all variables, or one per variable.

    Attributes
    ----------
    sizes
        The domain size of each variable.
    """

    def __init__(self, n: int, k: ArrayLike) -> None:
        super().__init__(n)
        sizes = expand_per_variable("k", k, self.n)
        if reason := describe_out_of_range(sizes, 1, MAX_DOMAIN_SIZE, is_integer=True):
            raise InputError(f"k: {reason}")
        self.sizes = self.shape = sizes.astype(np.int64)
        self.k = int(self.sizes.max())
        self.sample = sample_integers

    def __repr__(self) -> str:
        return f"Integers({self.n}, {self.k if self.sizes.min() == self.k else '[...]'})"

    def _get_equality_key(self) -> tuple[ArrayLike, ...]:
        return (self.sizes,)

    def describe_invalid(self, x: Array) -> str | None:
        return describe_out_of_range(x, 0, self.sizes - 1, is_integer=True)

    def any_solution(self) -> Any:
        return super().any_solution() if self.is_restricted else np.zeros(self.n, self.wide)

    @functools.cached_property
    def domains(self) -> Domains | None:
        return Domains(self.sizes) if self._inherits_capabilities else None

    @property
    def log_size(self) -> float:
        return float(np.log(self.sizes).sum())

    def _make_set_moves(self, draw: Kernel, nth: Kernel, count: int) -> Moves:
        first_moves = np.cumsum(self.sizes - 1) - (self.sizes - 1)
        return Moves(
            kind="set",
            draw=draw,
            nth=nth,
            count=count,
            in_order=draw in (draw_sweep_change, draw_sweep_flip),
            apply=set_variable,
            state=lambda step: IntegerMoveState(self.sizes, first_moves, record(next=0)),
        )

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        count = int((self.sizes - 1).sum())
        return {
            "one": self._make_set_moves(draw_change, get_nth_change, count),
            "sweep": self._make_set_moves(draw_sweep_change, get_nth_change, count),
            "nudge": self._make_set_moves(draw_nudge, get_nth_nudge, 2 * self.n),
            **make_exchange_moves(self.sizes),
        }


class Bits(Integers):
    """Vectors of `n` zeros and ones.

    Parameters
    ----------
    n
        The number of bits.
    """

    _narrow_dtype = np.int8

    def __init__(self, n: int) -> None:
        super().__init__(n, 2)
        self.sample = sample_bits

    def __repr__(self) -> str:
        return f"Bits({self.n})"

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        return {
            "one": self._make_set_moves(draw_flip, get_nth_flip, self.n),
            "sweep": self._make_set_moves(draw_sweep_flip, get_nth_flip, self.n),
            **make_exchange_moves(self.sizes),
        }
