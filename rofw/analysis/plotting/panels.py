"""Small multiples: a grid of panels within one Matplotlib axes."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rofw.analysis.plotting.legend import CHARACTER_WIDTH
from rofw.analysis.plotting.style import escape_label, get_small_font_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Bbox

_LINE_HEIGHT, _GAP = 1.25, 0.8  # in units of the font's size
_MAX_TITLE_LINES = 3


def add_panels(frame: "Axes", titles: Sequence[str]) -> list["Axes"]:
    """Fill `frame` with a panel for each of `titles`, and return the panels.

    The panels share their scales and limits with `frame`, which is invisible except for its title,
    axis labels and legend. Options that apply to one axes therefore apply to the whole grid.
    """
    from matplotlib.transforms import Bbox

    column_count = len(titles) if len(titles) <= 3 else math.ceil(math.sqrt(len(titles)))
    row_count = math.ceil(len(titles) / column_count)
    font_size = get_small_font_size() * (1 if column_count <= 3 else 0.85)
    panel_width = 72 * frame.bbox.width / frame.figure.dpi / column_count
    line_length = max(8, int(panel_width / (CHARACTER_WIDTH * font_size)))
    wrapped_titles = [
        textwrap.wrap(title, line_length, max_lines=_MAX_TITLE_LINES, placeholder="…")
        for title in titles
    ]
    title_height = _LINE_HEIGHT * max(map(len, wrapped_titles)) + _GAP

    def locate_panel(index: int, *_: object) -> "Bbox":
        """Return the panel's position. Margins are in points, so it follows the frame's layout."""
        row, column = divmod(index, column_count)
        box, em = frame.bbox, font_size * frame.figure.dpi / 72
        width, height = (box.width + _GAP * em) / column_count, box.height / row_count
        return Bbox.from_bounds(
            box.x0 + column * width,
            box.y1 - (row + 1) * height,
            max(1, width - _GAP * em),
            max(1, height - title_height * em),
        ).transformed(frame.figure.transSubfigure.inverted())

    panels = []
    for index, lines in enumerate(wrapped_titles):
        panel = frame.inset_axes((0, 0, 1, 1), sharex=frame, sharey=frame)
        panel.set_axes_locator(partial(locate_panel, index))
        panel.set_in_layout(False)  # the frame's transparent tick labels reserve the margins
        panel.set_title("\n".join(map(escape_label, lines)), size=font_size, pad=2, y=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25, linewidth=0.5)
        panel.tick_params(
            labelsize=font_size,
            length=2,
            labelleft=index % column_count == 0,
            labelbottom=index >= column_count * (row_count - 1),
        )
        panels.append(panel)
    frame.locator_params("y", nbins=4)
    frame.spines[:].set_visible(False)
    frame.tick_params(labelcolor="none", labelsize=font_size, length=2, color="none")
    frame.tick_params(grid_color="none", grid_linestyle="none")
    return panels
