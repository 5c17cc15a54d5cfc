"""A figure whose drawing is deferred."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Chart(NamedTuple):
    """A figure of a report.

    Attributes
    ----------
    name
        The name that selects the figure and names its file.
    caption
        The text below the figure.
    draw
        A function that draws the figure on the given Matplotlib axes.
    compute_height
        A function from the figure's width to its height without the legend, both in multiples of
        the font size. By default, the height does not depend on the content.
    is_wide
        Whether the figure spans the page of a report.
    """

    name: str
    caption: str
    draw: Callable[["Axes"], object]
    compute_height: Callable[[float], float] | None = None
    is_wide: bool = False
