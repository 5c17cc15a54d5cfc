"""The view of the selected configuration's best solution, using its problem's `picture`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content

from rofw.analysis.effects import VariableEffect
from rofw.frontends.tui.canvas import BrailleCanvas, CachedLinesWidget, make_segments
from rofw.model.problems.pictures import Bars, Drawing, Grid, Picture
from rofw.utils.formatting import format_variable_value, printable

# These are legible on both dark and light backgrounds.
COLOURS = (
    *("#3b8eea", "#f0762b", "#1fa968", "#d957a8", "#c49a00"),
    *("#14a8b8", "#9470f0", "#e04848", "#7f9a2e", "#a07d55"),
)
_CONFLICT_COLOUR = "#e04848"


class NamedSolution(NamedTuple):
    """A solution of named variables, with each variable's effect on the objective value."""

    solution: dict[str, object]
    effects: Sequence[VariableEffect]

    @property
    def caption(self) -> str:
        return "value against each variable, and its importance" if self.effects else ""


class PictureView(CachedLinesWidget):
    _picture: Picture | NamedSolution | None = None
    _colour = COLOURS[0]

    def show_picture(
        self, picture: Picture | NamedSolution | None, title: str, colour: str
    ) -> None:
        self._picture, self._colour = picture, colour
        self.border_title = Content(printable(title))
        self.border_subtitle = Content(printable(picture.caption if picture else ""))
        self.invalidate_lines()

    def render_segments(self) -> list[list[Segment]]:
        if isinstance(self._picture, Grid):
            return self._render_grid(self._picture)
        if isinstance(self._picture, NamedSolution):
            return self._render_named_solution(self._picture)
        canvas = BrailleCanvas(*self.size)
        if isinstance(self._picture, Drawing):
            self._draw_graph(self._picture, canvas)
        elif isinstance(self._picture, Bars):
            self._draw_bars(self._picture, canvas)
        else:
            return self.render_centred_text("no solution yet")
        return canvas.render_segments(self.rich_style)

    def _render_named_solution(self, named_solution: NamedSolution) -> list[list[Segment]]:
        """Render a line per variable and, if it fits, a scatter plot of objective rank by value."""
        (width, height), style, lines = self.size, self.rich_style, []
        if not named_solution.effects:
            texts = (
                f"{name} = {format_variable_value(v)}"
                for name, v in named_solution.solution.items()
            )
            return [[Segment(printable(text).replace("\n", " "), style)] for text in texts]
        plot_height = min(height // max(len(named_solution.effects), 1) - 1, 6)
        for effect in named_solution.effects:
            value = format_variable_value(named_solution.solution.get(effect.name, "–"))
            importance_bar = f" {'▇' * round(8 * effect.importance):<8}{effect.importance:4.0%}"
            text = set_cell_size(
                printable(f"{effect.name} = {value}").replace("\n", " "),
                max(width - len(importance_bar), 0),
            )
            lines.append([Segment(text, style), Segment(importance_bar, style + Style(dim=True))])
            if plot_height > 0:
                canvas = BrailleCanvas(width, plot_height)
                positions = (
                    np.log(effect.variable_values)
                    if effect.kind == "log"
                    else effect.variable_values
                )
                heights = -effect.objective_values.argsort().argsort()
                points = np.column_stack([positions, heights])
                if len(points):
                    points = (points - points.min(axis=0)) / np.maximum(
                        np.ptp(points, axis=0), 1e-300
                    )
                canvas.draw_points(points * [canvas.width - 1, canvas.height - 1], self._colour)
                lines += canvas.render_segments(style)
        return lines

    def _draw_graph(self, drawing: Drawing, canvas: BrailleCanvas) -> None:
        """Draw the points and lines of `drawing`, centred and with their aspect ratio kept."""
        extent = np.array([canvas.width - 1, canvas.height - 1])
        points = drawing.points * [1, -1]
        points = points - (points.min(axis=0) + points.max(axis=0)) / 2
        points = points * (extent / np.maximum(np.ptp(points, axis=0), 1e-300)).min() + extent / 2
        line_colour = self._colour if drawing.groups is None else self.make_tint("#888888", 0.5)
        for lines, colour in ((drawing.lines, line_colour), (drawing.stressed, _CONFLICT_COLOUR)):
            if lines is not None:
                canvas.draw_lines(points[lines[:, 0]], points[lines[:, 1]], colour)
        if drawing.groups is None:
            canvas.draw_points(points, self._colour)
            return
        for group_index, colour in enumerate(COLOURS):
            group_points = points[drawing.groups % len(COLOURS) == group_index]
            canvas.draw_points(
                np.vstack(
                    [
                        group_points,
                        group_points + 1,
                        group_points + np.eye(2)[0],
                        group_points + np.eye(2)[1],
                    ]
                ),
                colour,
            )

    def _draw_bars(self, bars: Bars, canvas: BrailleCanvas) -> None:
        heights = np.nan_to_num(np.asarray(bars.heights, float))
        positions = (np.arange(canvas.width) + 0.5) * len(heights) / canvas.width
        if len(heights) <= canvas.width // 4:
            positions = np.where(positions % 1 < 0.75, positions, np.nan)
        x = np.flatnonzero(~np.isnan(positions))
        low, high = min(heights.min(), 0), max(heights.max(), 0)
        scale = (canvas.height - 1) / max(high - low, 1e-300)
        tops = np.column_stack([x, (high - heights[positions[x].astype(int)]) * scale])
        canvas.draw_lines(np.column_stack([x, np.full(len(x), high * scale)]), tops, self._colour)

    def _render_grid(self, grid: Grid) -> list[list[Segment]]:
        """Render `grid` with half-block characters, which make the pixels square."""
        width, height = self.size.width, 2 * self.size.height
        cells = grid.folded(math.ceil(math.sqrt(grid.cells.size * width / height)))
        scale = min(height / cells.shape[0], width / cells.shape[1])
        scale = math.floor(scale) if scale >= 1 else scale
        rows, columns = (
            (np.arange(max(1, int(n * scale))) / scale).astype(int) for n in cells.shape
        )
        pixels = cells[np.ix_(rows, columns)]
        checkerboard = (rows[:, np.newaxis] + columns) % 2
        empty_colours = [self.make_tint("#888888", strength) for strength in (0.16, 0.26)]
        colours = [
            None,
            _CONFLICT_COLOUR,
            *empty_colours,
            self._colour,
            *(c for c in COLOURS if c != self._colour),
        ]
        colour_indices = np.where(
            pixels > 0, 4 + (pixels - 1) % len(COLOURS), pixels + 2 + checkerboard * (pixels == 0)
        )
        top, left = (height - len(rows)) // 2, (width - len(columns)) // 2
        colour_indices = np.pad(colour_indices, ((top, height - len(rows) - top), (left, 0)))
        upper, lower = colour_indices[0::2], colour_indices[1::2]
        code_points = np.where(upper, ord("▀"), np.where(lower, ord("▄"), ord(" ")))
        return make_segments(
            code_points,
            np.where(upper, upper, lower),
            lower * (upper > 0),
            colours,
            self.rich_style,
        )
