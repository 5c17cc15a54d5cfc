"""Figure styling. Lines also differ in dash and marker, to be distinguishable in greyscale."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import attrs

from rofw.analysis.plotting.colours import choose_colours, choose_spare_colour
from rofw.analysis.plotting.legend import add_legend, widen_hidden_lines
from rofw.utils.formatting import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Spread = Literal["quartiles", "sd", "range", "none"]
# The colour-blind-safe palette of Okabe and Ito, and three more colours.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#7B3294", "#8C6D31", "#777777"),
)
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vP<>X*h"
_AXIS_NAMES = {"iteration": "iterations", "seconds": "search time (s)", "best": "best value"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
FIGURE_SIZE = (5.2, 3.6)
MAX_VECTOR_POINTS = 1000  # more are rasterized, since each takes about 150 bytes of SVG


@attrs.frozen
class LineStyles:
    """Assigns each label one line style for all figures. `spread` selects what bands show."""

    spread: Spread = "quartiles"
    _colours: dict[str, str] = attrs.field(factory=dict, init=False)

    def assign_colours(self, algorithms: Mapping[str, str]) -> "LineStyles":
        """Give a colour to each new label in `algorithms`, which maps labels to algorithm names."""
        self._colours.update(choose_colours(algorithms, self._colours))
        return self

    def get_colour(self, label: str) -> str:
        if label not in self._colours:
            self._colours[label] = choose_spare_colour(self._colours.values())
        return self._colours[label]

    def get_line_style(self, label: str) -> dict[str, Any]:
        """Return the Matplotlib line properties for `label`."""
        colour, index = self.get_colour(label), list(self._colours).index(label)
        return {
            "color": colour,
            "linestyle": _DASHES[index % len(_DASHES)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "markersize": 4,
            "linewidth": 1.4,
        }


def get_small_font_size() -> float:
    """Return Matplotlib's current font size "small", in points."""
    from matplotlib.font_manager import FontProperties

    return FontProperties(size="small").get_size_in_points()


def escape_label(text: object) -> str:
    """Escape `text`, so that Matplotlib neither parses mathtext nor hides it for a leading `_`."""
    escaped = printable(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def get_axis_label(column: str) -> str:
    """Return the axis label for a trace column or metric. Figure names are derived from it."""
    return _AXIS_NAMES.get(column, column.replace("_", " "))


def get_value_label(column: str, objective_label: str) -> str:
    """Return the axis label for `column`, using the problem's `objective_label` if it has one."""
    if objective_label and column in ("best", "current"):
        return objective_label if column == "best" else f"current {objective_label}"
    return get_axis_label(column)


def ensure_axes(ax: "Axes | None" = None) -> "Axes":
    """Return `ax`, or else the axes of a new pyplot figure, which `plt.show()` displays."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=FIGURE_SIZE, layout="constrained")[1]
    return ax


def label_axes(ax: "Axes", x: str, y: str, title: str = "") -> "Axes":
    """Set the axis labels, title and legend of a figure, in the style of the built-in figures.

    Parameters
    ----------
    ax
        The Matplotlib axes, with their data already drawn.
    x, y
        The axis labels, or the names of trace columns.
    title
        The figure's title.

    Returns
    -------
    Axes
        `ax`.
    """
    return label_axes_verbatim(ax, get_axis_label(x), get_axis_label(y), title)


def label_axes_verbatim(ax: "Axes", x_label: str, y_label: str, title: str = "") -> "Axes":
    """Like `label_axes`, for labels that must not be interpreted as the names of columns."""
    ax.set_xlabel(escape_label(x_label))
    ax.set_ylabel(escape_label(y_label))
    ax.set_title(escape_label(title), fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)
    widen_hidden_lines(ax)
    add_legend(ax)
    return ax


def set_log_scale(ax: "Axes", axis_letter: str) -> None:
    """Set a log scale on the "x" or "y" axis, without minor ticks, which dominate drawing time."""
    from matplotlib.ticker import LogLocator, NullLocator

    getattr(ax, f"set_{axis_letter}scale")("log")
    axis = getattr(ax, f"{axis_letter}axis")
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_data_interval()
    if 0 < low <= high < 30 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
    else:
        axis.set_major_formatter(_format_power_of_ten)


def _format_power_of_ten(value: float, position: int | None) -> str:
    """Format a tick with Unicode superscripts, because Matplotlib's mathtext is slow."""
    exponent = math.log10(value) if value > 0 else 0.5
    if not math.isclose(exponent, round(exponent), abs_tol=1e-9):
        return f"{value:g}"
    return "10" + str(round(exponent)).translate(_SUPERSCRIPTS)
