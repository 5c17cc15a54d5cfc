"""A braille canvas, vectorized with NumPy so that drawing does not take a core from the runs."""

import itertools

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from rofw.utils.containers import Array

_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_MAX_DOTS_PER_CALL = 400_000


class BrailleCanvas:
    """A grid of cells of 2 × 4 dots, with (0, 0) at the top left. Later drawing covers earlier."""

    def __init__(self, columns: int, rows: int) -> None:
        self.columns, self.rows = max(columns, 1), max(rows, 1)
        self.width, self.height = 2 * self.columns, 4 * self.rows
        self._dots = np.zeros((self.height, self.width), np.int16)
        self._backgrounds = np.zeros((self.rows, self.columns), np.int16)
        self._colours: list[str | None] = [None]

    def _register_colour(self, colour: str) -> int:
        """Append `colour` to the palette, and return its index."""
        self._colours.append(colour)
        return len(self._colours) - 1

    def draw_points(self, points: Array, colour: str) -> None:
        x, y = np.rint(points).T
        inside = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        self._dots[y[inside].astype(int), x[inside].astype(int)] = self._register_colour(colour)

    def draw_lines(self, starts: Array, ends: Array, colour: str) -> None:
        """Draw a line segment from each (x, y) in `starts` to the same row of `ends`."""
        lengths = np.minimum(np.abs(ends - starts).max(axis=1, initial=0), 4 * self.width)
        counts = np.ceil(lengths).astype(int) + 1
        if counts.sum() > _MAX_DOTS_PER_CALL:  # the canvas is saturated, so draw a subsample
            subsample = slice(None, None, counts.sum() // _MAX_DOTS_PER_CALL + 1)
            starts, ends, counts = starts[subsample], ends[subsample], counts[subsample]
        line_indices = np.repeat(np.arange(len(counts)), counts)
        fractions = (
            np.arange(len(line_indices)) - (counts.cumsum() - counts)[line_indices]
        ) / np.maximum(counts - 1, 1)[line_indices]
        self.draw_points(
            starts[line_indices] + (ends - starts)[line_indices] * fractions[:, np.newaxis], colour
        )

    def fill_between(self, tops: Array, bottoms: Array, colour: str) -> None:
        """Set the background between `tops` and `bottoms`, which are y in dots per cell column."""
        middles = 4 * np.arange(self.rows)[:, np.newaxis] + 1.5
        self._backgrounds[(middles >= tops) & (middles <= bottoms)] = self._register_colour(colour)

    def render_segments(self, base_style: Style) -> list[list[Segment]]:
        cells = self._dots.reshape(self.rows, 4, self.columns, 2).transpose(0, 2, 1, 3)
        codes = ((cells > 0) * _DOT_BITS).sum(axis=(2, 3))
        code_points = np.where(codes, 0x2800 + codes, ord(" "))
        return make_segments(
            code_points, cells.max(axis=(2, 3)), self._backgrounds, self._colours, base_style
        )


def make_segments(
    code_points: Array,
    foregrounds: Array,
    backgrounds: Array,
    colours: list[str | None],
    base_style: Style,
) -> list[list[Segment]]:
    """Convert a matrix of `code_points` to rows of segments, merging adjacent cells of one style.

    `foregrounds` and `backgrounds` hold each cell's indices into `colours`.
    """
    style_ids, styles, rows = foregrounds.astype(int) * len(colours) + backgrounds, {}, []
    for style_id in np.unique(style_ids).tolist():
        foreground, background = divmod(style_id, len(colours))
        styles[style_id] = base_style + Style(
            color=colours[foreground], bgcolor=colours[background]
        )
    for codes, row in zip(code_points.astype("<u4"), style_ids, strict=True):
        text = codes.tobytes().decode("utf-32-le")
        boundaries = [0, *(np.flatnonzero(np.diff(row)) + 1).tolist(), len(row)]
        rows.append([Segment(text[a:b], styles[row[a]]) for a, b in itertools.pairwise(boundaries)])
    return rows


class CachedLinesWidget(Widget):
    """A widget that renders all lines at once, and caches them until it is invalidated."""

    _lines: list[Strip] | None = None
    _cache_key: tuple[Size, Style] | None = None

    def render_segments(self) -> list[list[Segment]]:
        raise NotImplementedError

    def invalidate_lines(self) -> None:
        self._lines = None
        self.refresh()

    def make_tint(self, colour: str, strength: float) -> str:
        """Return `colour` blended with the background. `strength` is the fraction of `colour`."""
        return self.background_colors[1].blend(Color.parse(colour), strength).hex

    def render_centred_text(self, text: str) -> list[list[Segment]]:
        line = [Segment(text.center(self.size.width), self.rich_style + Style(dim=True))]
        return [*([] for _ in range(self.size.height // 2)), line]

    def render_line(self, y: int) -> Strip:
        style, width = self.rich_style, self.size.width
        if self._lines is None or self._cache_key != (self.size, style):
            self._cache_key = self.size, style
            self._lines = [
                Strip(row).adjust_cell_length(width, style) for row in self.render_segments()
            ]
        return self._lines[y] if y < len(self._lines) else Strip.blank(width, style)
