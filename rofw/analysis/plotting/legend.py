"""Avoidance of overlaps: between the legend and the data, and between coinciding curves."""

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ENTRIES = 12
_TICK_PADDING = 10  # in points, including the padding around labels
_OVERLAP_TOLERANCE = 0.012  # of the axes' size
_HANDLE_LENGTH, _COLUMN_SPACING, CHARACTER_WIDTH = 2.2, 1.0, 0.6  # in units of the font's size


def add_legend(ax: "Axes", lines_below: float = 2.4) -> None:
    """Add a legend `lines_below` text lines under `ax`, in as many columns as fit."""
    from matplotlib import rcParams
    from matplotlib.transforms import ScaledTranslation

    handles, labels = ax.get_legend_handles_labels()
    if not handles:
        return
    omitted_count, labels = len(labels) - _MAX_ENTRIES, labels[:_MAX_ENTRIES]
    font_size, figure = rcParams["font.size"], ax.figure
    subplot_spec = ax.get_subplotspec()
    available_width = (
        0.95
        * 72
        * figure.bbox.width
        / figure.dpi
        / (subplot_spec.get_geometry()[1] if subplot_spec else 1)
    )
    widths = np.array(
        [
            0.833 * font_size * (_HANDLE_LENGTH + 0.5 + _COLUMN_SPACING + CHARACTER_WIDTH * len(t))
            for t in labels
        ]
    )

    def compute_width(column_count: int) -> float:
        return float(sum(part.max() for part in np.array_split(widths, column_count)))

    # The axes are centred to the right of the figure's centre, which reduces the available width.
    max_columns = max(
        (
            n
            for n in range(1, len(labels) + 1)
            if compute_width(n) <= available_width - 2 * font_size
        ),
        default=1,
    )
    offset = ScaledTranslation(
        0, -(lines_below * font_size + _TICK_PADDING) / 72, figure.dpi_scale_trans
    )
    ax.legend(
        handles[:_MAX_ENTRIES],
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + offset,
        ncols=math.ceil(len(labels) / math.ceil(len(labels) / max_columns)),
        title=f"and {omitted_count} more" if omitted_count > 0 else None,
        fontsize="small",
        title_fontsize="small",
        frameon=False,
        borderpad=0,
        labelspacing=0.25,
        handlelength=_HANDLE_LENGTH,
        handletextpad=0.5,
        columnspacing=_COLUMN_SPACING,
    )


def widen_hidden_lines(ax: "Axes") -> None:
    """Widen each labelled line that a later line covers, so that it is visible on both sides."""
    ax.autoscale_view()
    to_axes_coordinates = ax.transScale + ax.transLimits
    labelled = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    lines = [
        line
        for line in labelled
        if line.get_transform() is ax.transData and np.size(line.get_xdata())
    ]
    points = [to_axes_coordinates.transform(np.asarray(line.get_xydata())) for line in lines]
    for index in reversed(range(len(lines))):
        for later, (xs, ys) in zip(
            lines[index + 1 :], (p.T for p in points[index + 1 :]), strict=True
        ):
            x, y = points[index].T
            is_within = (
                xs.min() - _OVERLAP_TOLERANCE <= x.min()
                and x.max() <= xs.max() + _OVERLAP_TOLERANCE
            )
            if (
                is_within
                and np.quantile(np.abs(np.interp(x, xs, ys) - y), 0.9) < _OVERLAP_TOLERANCE
            ):
                hidden_line = lines[index]
                hidden_line.set_linewidth(
                    min(max(hidden_line.get_linewidth(), later.get_linewidth() + 1.2), 6)
                )
                hidden_line.set_markersize(
                    max(hidden_line.get_markersize(), later.get_markersize() + 1.5)
                )
