"""Pictures of a solution, as data that the terminal and the report each render."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from rofw.model.spaces.space import Space
from rofw.utils.containers import Array


@attrs.frozen(eq=False)
class Drawing:
    """A picture of points and the lines between them.

    Parameters
    ----------
    points
        The coordinates, of shape (n, 2).
    lines
        Pairs of indices into `points`.
    stressed
        Lines to highlight, such as conflicts.
    groups
        An integer for each point, which selects its colour.
    caption
        The text that accompanies the picture.
    """

    points: Array
    lines: Array | None = None
    stressed: Array | None = None
    groups: Array | None = None
    caption: str = ""


@attrs.frozen(eq=False)
class Grid:
    """A picture of coloured cells.

    Parameters
    ----------
    cells
        A matrix of integers that select the colours: 0 is empty and -1 is a conflict. A vector is
        wrapped to the available width.
    caption
        The text that accompanies the picture.
    """

    cells: Array
    caption: str = ""

    def folded(self, width: int) -> Array:
        """Return the cells as a matrix. Split a vector into rows of `width`, padded with -2."""
        cells = np.asarray(self.cells, dtype=np.int64)
        if cells.ndim == 2:
            return cells
        width = min(width, cells.size)
        return np.pad(cells, (0, -cells.size % width), constant_values=-2).reshape(-1, width)


@attrs.frozen(eq=False)
class Bars:
    """A bar chart of a solution.

    Parameters
    ----------
    heights
        The height of each bar.
    labels
        The label below each bar.
    caption
        The text that accompanies the picture.
    """

    heights: Array
    labels: Sequence[str] | None = None
    caption: str = ""


Picture = Drawing | Grid | Bars


def make_default_picture(space: Space, solution: Any) -> Picture:
    """Return a picture of `solution` for a problem that defines no `picture`."""
    if space.variables and (box := space.box):
        fractions = (space.check(solution) - box.low) / np.maximum(box.high - box.low, 1e-300)
        heights = fractions[[name in solution for name in space.variables]]
        return Bars(heights, list(solution), "each value as a fraction of its range")
    if space.domains and space.domains.stores_indices and space.domains.sizes.max() == 2:
        return Grid(solution)
    is_vector = isinstance(solution, np.ndarray)  # a plugin's space may decode to any object
    return Bars((solution if is_vector else space.check(solution)).astype(float))
