"""The user's options for a report's figures and tables."""

import re
from typing import TYPE_CHECKING, Any, Literal

from rofw.analysis.plotting.style import FIGURE_SIZE, Spread, escape_label, set_log_scale
from rofw.analysis.selection import match_name
from rofw.engine.results.chart import Chart
from rofw.utils.errors import InputError
from rofw.utils.params import Parameterized, param

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Format = Literal["png", "pdf", "svg", "csv", "md", "tex"]
Scale = Literal["linear", "log"]
_NAMED_WIDTHS = {"column": 3.3, "page": 7.0}
_INCHES_PER_UNIT = {"": 1.0, "in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
_NARROW_WIDTH, _WIDE_WIDTH = 4.5, 9.0  # inches


def _parse_inches(name: str, length: float | str) -> float:
    """Return `length` in inches. `name` is the option's name, for the error message."""
    text = str(length).strip().lower()
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(in|cm|mm|pt|)", text)
    inches = float(match[1]) * _INCHES_PER_UNIT[match[2]] if match else _NAMED_WIDTHS.get(text, 0.0)
    if not 1 <= inches <= 30:
        raise InputError(
            f"{name} must be column, page, or 1 to 30 inches (e.g. 3.3 or 8.4cm), not "
            f"{length!r:.40}"
        )
    return inches


class ReportOptions(Parameterized, name="report"):
    """Each parameter is an option of `rofw report`, and a keyword of `write_report`."""

    only: list[str] | str | None = param(
        None, help="Keep the figures and tables with these words in their name. Repeatable."
    )
    formats: list[Format] | Format | None = param(
        None, help="The file formats of figures and tables. By default all but svg."
    )
    band: Spread = param("quartiles", help="The measure of spread in curves and tables.")
    width: float | str | None = param(
        None, help="Figure width: column, page, or a length such as 8.4cm."
    )
    height: float | str | None = param(
        None, help="Figure height. By default derived from the width."
    )
    font_size: float | None = param(
        None, low=4, high=40, help="In points. By default 8 at column width, otherwise 10."
    )
    title: str | None = param(None, help="Replaces each figure's title. Empty omits it.")
    xlabel: str | None = param(None, help="Replaces each x-axis label.")
    ylabel: str | None = param(None, help="Replaces each y-axis label.")
    xscale: Scale | None = param(None, help="The x-axis scale. By default chosen from the data.")
    yscale: Scale | None = param(None, help="The y-axis scale. By default chosen from the data.")
    xlim: list[float] | None = param(None, help="The x-axis limits, as in 100,1e5.")
    ylim: list[float] | None = param(None, help="The y-axis limits.")

    def validate(self) -> None:
        width = FIGURE_SIZE[0] if self.width is None else _parse_inches("width", self.width)
        height = (
            min(0.68 * width, 0.62 * FIGURE_SIZE[0])
            if self.height is None
            else _parse_inches("height", self.height)
        )
        self.size = width, height
        self.patterns = [self.only] if isinstance(self.only, str) else self.only or []
        self.extensions = (
            [self.formats]
            if isinstance(self.formats, str)
            else self.formats or ["png", "pdf", "csv", "md", "tex"]
        )
        for name, limits, scale in (
            ("xlim", self.xlim, self.xscale),
            ("ylim", self.ylim, self.yscale),
        ):
            if limits is not None and (len(limits) != 2 or limits[0] == limits[1]):
                raise InputError(f"{name} must be two different numbers, not {limits}")
            if limits and scale == "log" and min(limits) <= 0:
                raise InputError(f"{name} must be positive on a log scale")

    def is_selected(self, name: str) -> bool:
        return not self.patterns or any(match_name(pattern, name) for pattern in self.patterns)

    @property
    def rc_params(self) -> dict[Any, Any]:
        """The Matplotlib `rcParams` under which figures are drawn and saved."""
        size = self.font_size or (8 if self.size[0] < _NARROW_WIDTH else 10)
        return {
            "font.size": size,
            "svg.fonttype": "none",
            "pdf.fonttype": 42,
            "axes.linewidth": 0.08 * size,
        }

    def make_figure(self, chart: Chart) -> "Figure":
        """Draw `chart` on a new figure, whose layout is computed once for all formats.

        Unless `height` is set, the legend's height is added to the figure's.
        """
        from matplotlib.figure import Figure

        width, height = self.size
        if chart.is_wide and self.width is None:
            width = _WIDE_WIDTH
        if chart.compute_height and self.height is None:
            em = self.rc_params["font.size"] / 72
            height = em * chart.compute_height(width / em)
        figure = Figure((width, height))
        chart.draw(figure.add_subplot())
        self._apply_overrides(ax := figure.axes[0])
        if (legend := ax.get_legend()) and self.height is None:
            figure.set_figheight(height + legend.get_window_extent().height / figure.dpi)
        for _ in range(2 if legend else 1):  # the legend moves with the axes
            figure.tight_layout(pad=0.4)
        figure.set_layout_engine(None)
        return figure

    def _apply_overrides(self, ax: "Axes") -> None:
        """Apply the user's title, axis labels, scales and limits to `ax`."""
        title = ax.get_title() if self.title is None else escape_label(self.title)
        ax.set_title(title, fontsize="medium", wrap=True)
        if ax.images or not (ax.axison or ax.name == "3d"):
            return  # heat maps and pictures have no scales to change
        for axis_letter in "xy":
            label, scale, limits = (
                getattr(self, axis_letter + part) for part in ("label", "scale", "lim")
            )
            if label is not None:
                ax.set(**{f"{axis_letter}label": escape_label(label)})
            if limits and min(limits) <= 0:
                scale = "linear"
            if scale == "log" and ax.name != "3d":
                set_log_scale(ax, axis_letter)
            elif scale == "linear":
                ax.set(**{f"{axis_letter}scale": scale})
            if limits:
                ax.set(**{f"{axis_letter}lim": limits})
