"""The plot widget: convergence curves, or the Pareto fronts of a multi-objective problem."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.content import Content

from rofw.analysis.plotting.bands import AXES, Band, compute_band
from rofw.engine.results.front import Front
from rofw.frontends.tui.axes import Axis, get_next_choice
from rofw.frontends.tui.canvas import BrailleCanvas, CachedLinesWidget
from rofw.frontends.tui.study_state import RunView
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.containers import Array
from rofw.utils.formatting import printable

_MARGIN = 9
_GREY = "#888888"
_MAX_SINGLE_RUNS = 12
_ZOOM_FACTOR = 1.6
FRONT = "front"
_MARKER_OFFSETS = np.array(
    [(x, y) for x in range(-2, 3) for y in range(-2, 3) if 2 < x * x + y * y < 8]
)


class Curve(NamedTuple):
    """The runs of one configuration, which the plot aggregates into one curve."""

    label: str
    colour: str
    runs: Sequence[RunView]
    is_selected: bool

    @property
    def front(self) -> Front | None:
        """The Pareto front of the best run."""
        return min(self.runs, key=lambda run: run.cost).front if self.runs else None


class Plot(CachedLinesWidget):
    """Median curves with shaded interquartile ranges. The selected curve is drawn on top."""

    def __init__(self) -> None:
        super().__init__()
        self.x, self.y = Axis("evaluations", log=True), Axis("best")
        self.shows_single_runs = False
        self.marked_index: int | None = None  # the highlighted point of the selected front
        self._curves: Sequence[Curve] = ()
        self._hidden_count = 0
        self._objectives: list[str] = []
        self._saved_curve_axis: Axis | None = None  # the x axis of curves, while fronts are shown

    @property
    def reading(self) -> str:
        return FRONT if self._saved_curve_axis else self.y.column

    def select_reading(self, reading: str) -> None:
        """Plot `reading`, which is one of `list_readings()`."""
        curve_axis = self._saved_curve_axis or self.x
        log = self.y.log and not self._saved_curve_axis
        self.x, self.y, self._saved_curve_axis = curve_axis, Axis(reading, log), None
        if reading == FRONT:
            self.x = Axis(self._objectives[0])
            self.y = Axis(self._objectives[1])
            self._saved_curve_axis = curve_axis

    def select_next_x_axis(self) -> None:
        """Cycle the x axis through evaluations, iterations and seconds, or the objective pairs."""
        if self._saved_curve_axis:
            pairs = list(itertools.permutations(self._objectives, 2))
            pairs.sort(key=lambda pair: pair != tuple(sorted(pair, key=self._objectives.index)))
            self.x, self.y = map(Axis, get_next_choice(pairs, (self.x.column, self.y.column)))
        else:
            self.x = Axis(get_next_choice(AXES, self.x.column), self.x.log)

    def show_curves(
        self, curves: Sequence[Curve], hidden_count: int, objectives: Sequence[str]
    ) -> None:
        self._curves, self._hidden_count = curves, hidden_count
        objectives_changed = self._objectives != list(objectives)
        self._objectives = list(objectives)
        if objectives_changed or self.reading not in self.list_readings():
            self.select_reading(self.list_readings()[0])
        scale = {True: " (log)", False: ""}
        x = (
            "iterations"
            if self.x.column == "iteration" and not self._saved_curve_axis
            else self.x.column
        )
        title = f"{self.y.column}{scale[self.y.log]} against {x}{scale[self.x.log]}"
        self.border_title = Content(printable(title))
        subtitle = (
            "best runs' fronts" if self._saved_curve_axis else "median and interquartile range"
        )
        self.border_subtitle = "single runs" if self.shows_single_runs else subtitle
        self.invalidate_lines()

    def list_readings(self) -> list[str]:
        """Return the names of the quantities that the y axis can show."""
        if self._objectives:
            return [FRONT, "hypervolume", "front size"]
        runs = [curve.runs[0] for curve in self._curves if curve.runs]
        others = [name for run in runs for name in run.trace if name not in AXES]
        declared = [metric for run in runs for metric in run.declared_metrics]
        primary_metrics = {
            metric.name for metric in declared if metric.role in ("score", "headline")
        }
        others.sort(key=lambda name: name not in primary_metrics)
        gap = ["gap"] if any(run.optimum is not None for run in runs) else []
        return list(dict.fromkeys(["best", "current", *gap, *others]))

    def zoom_by(self, factor: float, anchor: tuple[float, float] | None = None) -> None:
        """Zoom by `factor` around `anchor` (axis fractions), by default the end of the curves."""
        runs = [run for curve in self._curves for run in curve.runs]
        is_best_at_top = (
            bool(runs) and runs[0].sense == "max" and self.y.column in ("best", "current")
        )
        for axis, fraction in zip(
            (self.x, self.y), anchor or (1.0, float(is_best_at_top)), strict=True
        ):
            axis.zoom_by(factor, fraction)
        self.invalidate_lines()

    def _get_pointer_fractions(self, event: events.MouseEvent) -> tuple[float, float]:
        """Return the mouse position as fractions of the x and y axes."""
        x_fraction = (event.x - 1 - _MARGIN) / max(self.size.width - _MARGIN, 1)
        return x_fraction, 1 - (event.y - 2) / max(self.size.height - 2, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.zoom_by(_ZOOM_FACTOR**0.5, self._get_pointer_fractions(event))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.zoom_by(_ZOOM_FACTOR**-0.5, self._get_pointer_fractions(event))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self.x.pan_by(-event.delta_x / self.size.width)
            self.y.pan_by(event.delta_y / self.size.height)
            self.invalidate_lines()

    def _find_training_metric(self) -> str | None:
        """Return the training counterpart of the plotted held-out metric, if there is one."""
        declared = [
            m for curve in self._curves for run in curve.runs[:1] for m in run.declared_metrics
        ]
        plotted_quantities = {
            m.quantity for m in declared if m.name == self.y.column and m.role != "baseline"
        }
        training = (
            m.name for m in declared if m.quantity in plotted_quantities and m.split == "train"
        )
        training_metric = next(training, None)
        return None if training_metric == self.y.column else training_metric

    def _compute_bands(self) -> list[tuple[Curve, Band]]:
        """Return each curve with its median and quartiles in scaled units, in drawing order."""
        curves = sorted(self._curves, key=lambda curve: curve.is_selected)
        layers = [(curve, self.y.column) for curve in curves]
        if training_metric := self._find_training_metric():
            layers[:0] = [
                (c._replace(colour=self.make_tint(c.colour, 0.5)), training_metric) for c in curves
            ]
        bands = []
        for curve, column in layers:
            single_run_groups = [[run] for run in curve.runs[:_MAX_SINGLE_RUNS]]
            for runs in single_run_groups if self.shows_single_runs else [curve.runs]:
                point_count = 400 if self.x.zoom else 120
                if curve_band := compute_band(runs, self.x.column, column, self.x.log, point_count):
                    scaled_band = Band(
                        x=self.x.apply_scale(curve_band.x),
                        low=self.y.apply_scale(curve_band.low),
                        median=self.y.apply_scale(curve_band.median),
                        high=self.y.apply_scale(curve_band.high),
                    )
                    bands.append((curve, scaled_band))
        return bands

    def _get_scaled_optimum(self) -> Array:
        """Return the optimum's scaled y value in an array, which is empty if there is none."""
        optimum = find_known_optimum(run for curve in self._curves for run in curve.runs)
        if optimum is None or self.y.column not in ("best", "current", "gap"):
            return np.zeros(0)
        return self.y.apply_scale(np.array([0.0 if self.y.column == "gap" else optimum]))

    def render_segments(self) -> list[list[Segment]]:
        legend = self._render_legend()
        canvas = BrailleCanvas(self.size.width - _MARGIN, self.size.height - 1 - len(legend))
        if not (self._draw_fronts if self._saved_curve_axis else self._draw_bands)(canvas):
            return self.render_centred_text("nothing to draw yet")
        return [*legend, *self._render_with_ticks(canvas)]

    def _to_canvas_x(self, canvas: BrailleCanvas, scaled: Array) -> Array:
        return self.x.to_fraction(scaled) * (canvas.width - 1)

    def _to_canvas_y(self, canvas: BrailleCanvas, scaled: Array) -> Array:
        heights: Array = (1 - self.y.to_fraction(scaled)) * (canvas.height - 1)
        return heights.clip(-50, canvas.height + 50)

    def _draw_bands(self, canvas: BrailleCanvas) -> bool:
        """Draw the curves and the optimum on `canvas`. Return whether there was any data."""
        bands, optimum = self._compute_bands(), self._get_scaled_optimum()
        if not bands:
            return False
        self.x.fit_range(np.concatenate([curve_band.x for _, curve_band in bands]))
        self.y.fit_range(np.concatenate([optimum, *(curve_band.median for _, curve_band in bands)]))
        for level in self._to_canvas_y(canvas, optimum):
            dots = np.arange(0, canvas.width, 3)
            canvas.draw_points(np.column_stack([dots, np.full(len(dots), level)]), _GREY)
        columns = 2 * np.arange(canvas.columns) + 0.5
        for curve, curve_band in bands:
            x = self._to_canvas_x(canvas, curve_band.x)
            y, *edges = (
                self._to_canvas_y(canvas, e)
                for e in (curve_band.median, curve_band.high, curve_band.low)
            )
            top, bottom = (np.interp(columns, x, edge, np.nan, np.nan) for edge in edges)
            canvas.fill_between(top, bottom, self.make_tint(curve.colour, 0.22))
            points = np.column_stack([x, y])[~np.isnan(x + y)]
            canvas.draw_lines(points, np.vstack([points[1:], points[-1:]]), curve.colour)
        return True

    def _draw_fronts(self, canvas: BrailleCanvas) -> bool:
        """Draw the fronts and the marker on `canvas`. Return whether there was any data."""
        curves, layers = sorted(self._curves, key=lambda curve: curve.is_selected), []
        for curve in curves:
            singles = [run.front for run in curve.runs[:_MAX_SINGLE_RUNS]]
            fronts = singles if self.shows_single_runs else [curve.front]
            layers += [(front.values, curve.colour) for front in fronts if front]
        if not layers:
            return False
        if (known := self._get_true_front()) is not None:
            layers.insert(0, (known, self.make_tint(_GREY, 0.6)))
        first, second = map(self._objectives.index, (self.x.column, self.y.column))
        all_values = np.vstack([values for values, _ in layers])
        self.x.fit_range(self.x.apply_scale(all_values[:, first]))
        self.y.fit_range(self.y.apply_scale(all_values[:, second]))

        def to_canvas_points(values: Array) -> Array:
            x = self._to_canvas_x(canvas, self.x.apply_scale(values[:, first]))
            return np.column_stack(
                [x, self._to_canvas_y(canvas, self.y.apply_scale(values[:, second]))]
            )

        for values, colour in layers:
            canvas.draw_points(to_canvas_points(values), colour)
        if (front := curves[-1].front) and self.marked_index is not None:
            canvas.draw_points(
                to_canvas_points(front.values[[self.marked_index]]) + _MARKER_OFFSETS,
                self.colors[3].hex6,
            )
        return True

    def _get_true_front(self) -> Array | None:
        fronts = (run.front for curve in self._curves for run in curve.runs[:1])
        return next((front.known for front in fronts if front and self._saved_curve_axis), None)

    def _render_with_ticks(self, canvas: BrailleCanvas) -> list[list[Segment]]:
        dim_style = self.rich_style + Style(dim=True)
        ticks = self.y.compute_ticks(max(2, canvas.rows // 2))
        labels = {
            round((1 - fraction) * (canvas.height - 1)) // 4: text for fraction, text in ticks
        }
        marks = dict.fromkeys(labels, "┤")
        rows = [
            [
                Segment(
                    f"{labels.get(y, ''):>{_MARGIN - 1}.{_MARGIN - 1}}{marks.get(y, '│')}",
                    dim_style,
                ),
                *row,
            ]
            for y, row in enumerate(canvas.render_segments(self.rich_style))
        ]
        line = ""
        for fraction, text in self.x.compute_ticks(max(2, canvas.columns // 7)):
            start = _MARGIN + round(fraction * (canvas.columns - 1)) - len(text) // 2
            start = min(start, self.size.width - len(text))
            line = line.ljust(start) + text if start > len(line) else line
        return [*rows, [Segment(line, dim_style)]]

    def _render_legend(self) -> list[list[Segment]]:
        entries = [
            (f"━ {printable(c.label)[:30]}  ", Style(color=c.colour, bold=c.is_selected))
            for c in self._curves
        ]
        if len(self._get_scaled_optimum()):
            entries.append(("┄ optimum  ", Style(dim=True)))
        if self._get_true_front() is not None:
            entries.append(("┄ true front  ", Style(dim=True)))
        if self._find_training_metric():
            entries.append(("faint: training rows  ", Style(dim=True)))
        if self._hidden_count:
            entries.append((f"and {self._hidden_count} more", Style(dim=True)))
        lines: list[list[Segment]] = [[]]
        for text, style in entries:
            if Segment.get_line_length(lines[-1]) + len(text) - 2 > self.size.width:
                lines.append([])
            lines[-1].append(Segment(text, self.rich_style + style))
        return lines[: max(1, self.size.height // 4)]
