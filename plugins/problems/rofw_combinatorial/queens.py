"""N queens: one in each column, and as few attacking pairs as possible."""

from typing import Literal

import attrs
import numpy as np

import rofw
from rofw import Array

_MAX_DRAWN_BOARD_SIZE = 200


@rofw.kernel
def _update_line_counts(line_counts: Array, n: int, column: int, row: int, increment: int) -> int:
    """Add (`increment` 1) or remove (-1) a queen, and return the change in attacking pairs.

    `line_counts` holds the number of queens on each row, antidiagonal and diagonal.
    """
    change = 0
    for line in (np.int64(row), n + row + column, 4 * n + row - column):
        change += line_counts[np.uint64(line)] * increment + (increment < 0)
        line_counts[np.uint64(line)] += increment
    return change


@rofw.kernel
def count_attacks(line_counts: Array, x: Array) -> int:
    """Recompute `line_counts` for `x`, and return the number of attacking pairs."""
    line_counts[:] = 0
    pairs = 0
    for column in range(x.size):
        pairs += _update_line_counts(line_counts, x.size, column, x[column], 1)
    return pairs


@rofw.kernel
def compute_shift_delta(line_counts: Array, x: Array, move: rofw.Move) -> int:
    """Return the change in attacking pairs if the queen of column `move.i` goes to row `move.j`."""
    n, column, old, new = x.size, move.i, x[move.i], move.j
    if old == new:
        return 0
    new_attacks = (
        line_counts[new] + line_counts[n + new + column] + line_counts[4 * n + new - column]
    )
    return int(
        new_attacks
        + 3
        - line_counts[old]
        - line_counts[n + old + column]
        - line_counts[4 * n + old - column]
    )


@rofw.kernel
def _move_queen(line_counts: Array, x: Array, column: int, row: int) -> int:
    change = _update_line_counts(line_counts, x.size, column, x[column], -1) + _update_line_counts(
        line_counts, x.size, column, row, 1
    )
    x[column] = row
    return change


@rofw.kernel
def commit_shift(line_counts: Array, x: Array, move: rofw.Move) -> None:
    _move_queen(line_counts, x, move.i, move.j)


@rofw.kernel
def commit_swap(line_counts: Array, x: Array, move: rofw.Move) -> int:
    """Exchange the rows of two queens, and return the change in attacking pairs."""
    first, second = x[move.i], x[move.j]
    return _move_queen(line_counts, x, move.i, second) + _move_queen(line_counts, x, move.j, first)


@rofw.kernel
def compute_swap_delta(line_counts: Array, x: Array, move: rofw.Move) -> int:
    change = commit_swap(line_counts, x, move)
    commit_swap(line_counts, x, move)
    return change


def draw_board(x: Array) -> rofw.Picture:
    n, columns = len(x), np.arange(len(x))
    attacked = np.zeros(n, bool)
    for line in (x, x + columns, x - columns + n):
        attacked |= np.bincount(line)[line] > 1
    caption = f"{attacked.sum()} of {n} queens are attacked"
    if n > _MAX_DRAWN_BOARD_SIZE:
        return rofw.Drawing(np.column_stack([columns, x]), groups=attacked * 1, caption=caption)
    cells = np.zeros((n, n), int)
    cells[x, columns] = np.where(attacked, -1, 1)
    return rofw.Grid(cells, caption)


class Queens(rofw.ProblemFamily, name="queens", reproducible=True):
    """Place n queens on a chessboard so that as few pairs as possible attack each other."""

    objective_label = "attacking pairs"

    n: int = rofw.param(8, low=1, high=rofw.MOST_VARIABLES, help="The size of the board.")
    encoding: Literal["rows", "permutation"] = rofw.param(
        "rows", help="Any row for each column, or each row once."
    )

    def build(self) -> rofw.Problem:
        n = self.n

        def make_line_counts() -> Array:
            return np.zeros(5 * n, np.int32)

        def make_delta(change: rofw.Kernel, commit: rofw.Kernel) -> rofw.Delta:
            return rofw.Delta(
                change, reset=count_attacks, commit=commit, state=make_line_counts, exact=True
            )

        by_rows = self.encoding == "rows"
        problem = rofw.Problem(
            count_attacks,
            rofw.Integers(n, n) if by_rows else rofw.Permutation(n),
            "min",
            optimum=1 if n in (2, 3) else 0,
            data=make_line_counts(),
            deltas={"set": make_delta(compute_shift_delta, commit_shift)}
            if by_rows
            else {"swap": make_delta(compute_swap_delta, commit_swap)},
            picture=draw_board,
        )
        # The objective writes to `data`, so each run needs its own copy for thread safety.
        return attrs.evolve(
            problem, for_run=lambda seeds: attrs.evolve(problem, data=make_line_counts())
        )
