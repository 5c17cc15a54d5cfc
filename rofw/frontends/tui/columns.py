"""The table's cells, and which of its columns fit the screen."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from rofw.analysis.plotting.bands import extract_series
from rofw.analysis.summary import compute_median
from rofw.frontends.tui.study_state import ConfigurationRow
from rofw.model.objective import get_sign
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.formatting import brief, duration, numeral

Cell = tuple[Any, str]  # (sort key, text)
EMPTY_CELL: Cell = math.inf, ""
LABEL_COLUMNS = ("algorithm", "problem")
# A placeholder for the metric columns, whose keys are "metric <name>".
METRIC_COLUMN = "metric"
_DISPLAY_ORDER = (
    *LABEL_COLUMNS,
    "state",
    "runs",
    METRIC_COLUMN,
    "best",
    "median",
    "gap",
    "evals",
    "iters",
    "time",
    "per iter",
    "evals/s",
    "to best",
)
_PRIORITY_ORDER = (
    *LABEL_COLUMNS,
    METRIC_COLUMN,
    "median",
    "state",
    "time",
    "evals/s",
    "gap",
    "evals",
    "runs",
    "to best",
    "per iter",
    "best",
    "iters",
)
_MAX_NUMBER_WIDTH, _MAX_LABEL_WIDTH, _MIN_LABEL_WIDTH = 9, 28, 12
_PADDING = 2


def _format_to_width(value: float | None, width: int = _MAX_NUMBER_WIDTH) -> str:
    """Format `value` within `width` characters by dropping digits, as clipping would change it."""
    texts = [numeral(value), *(f"{value:.{digits}g}" for digits in (5, 4, 3, 2, 1) if value)]
    return next((text for text in texts if len(text) <= width), texts[-1])


def _make_metric_cell(row: ConfigurationRow, evaluation_limit: float) -> dict[str, Cell]:
    """Return {column: cell} for the row's score metric, or else its first headline metric."""
    runs = row.make_run_views(evaluation_limit)
    for metric in sorted(row.info.declared_metrics, key=lambda metric: metric.role != "score"):
        if metric.role in ("score", "headline"):
            columns = (extract_series(run, "evaluations", metric.name)[1] for run in runs)
            final_values = [float(values[-1]) for values in columns if len(values)]
            final_values = final_values or [
                e.metrics[metric.name]
                for e in row.running.values()
                if e and metric.name in e.metrics
            ]
            if (median_value := compute_median(final_values)) is not None:
                cell = (
                    get_sign(metric.sense or "min") * median_value,
                    _format_to_width(float(f"{median_value:.4g}")),
                )
                return {f"{METRIC_COLUMN} {metric.name}": cell}
    return {}


def make_cells(row: ConfigurationRow, evaluation_limit: float) -> dict[str, Cell]:
    """Return the cells of `row` by column, omitting unknown values.

    Counts and times are medians over the row's runs, truncated to `evaluation_limit`.
    """
    runs = row.make_run_views(evaluation_limit)
    finished_count = len(row.results)
    seed_count = len(row.seeds)
    is_replaying = any(result.evaluations > evaluation_limit for result in row.results.values())
    state = "replay" if is_replaying and row.state == "done" else row.state
    cells = make_label_cells(row) | {"state": (state, state)}
    cells["runs"] = (
        finished_count,
        f"{finished_count}/{seed_count}"
        if seed_count < 100
        else f"{finished_count * 100 // seed_count}%",
    )
    if not runs:
        return cells
    optimum, sign = find_known_optimum(runs), get_sign(runs[0].sense)
    costs = {"median": compute_median(run.cost for run in runs) or 0}
    if seed_count > 1:
        costs["best"] = min(run.cost for run in runs)
    for name, cost in costs.items():
        cells[name] = cost, _format_to_width(sign * cost if math.isfinite(cost) else None)
    if optimum is not None and math.isfinite(costs["median"]):
        gap = round((costs["median"] - sign * optimum) / (abs(optimum) or 1), 12 if optimum else 99)
        unit = "%" if optimum and gap else ""
        cells["gap"] = gap, _format_to_width(float(f"{gap * (100 if unit else 1):.3g}"), 6) + unit
    evals, iterations, seconds = (
        compute_median(run.get_last_value(column) for run in runs) or 0.0
        for column in ("evaluations", "iteration", "seconds")
    )
    seconds_per_iteration = seconds / iterations if iterations else math.inf
    speed = evals / max(seconds, 1e-9)
    seconds_to_best = compute_median(run.seconds_to_best for run in runs)
    return (
        cells
        | _make_metric_cell(row, evaluation_limit)
        | {
            "evals": (evals, brief(evals)),
            "iters": (iterations, brief(iterations)),
            "time": (seconds, duration(seconds)),
            "per iter": (seconds_per_iteration, duration(seconds_per_iteration)),
            "evals/s": (-speed, brief(speed)),
            "to best": (seconds_to_best, duration(seconds_to_best)),
        }
    )


def make_label_cells(row: ConfigurationRow) -> dict[str, Cell]:
    return {
        name: (label, label)
        for name, label in zip(LABEL_COLUMNS, row.info.configuration[::-1], strict=True)
    }


def get_column_header(column: str, rows: Sequence[ConfigurationRow]) -> str:
    if column == "median" and all(row.info.objectives for row in rows):
        return "hypervolume"
    if column == "median" and all(len(row.seeds) == 1 for row in rows):
        return "best"
    return column.removeprefix(f"{METRIC_COLUMN} ").replace("_", " ")


def fit_column_widths(
    text_widths: Mapping[str, int], rows: Sequence[ConfigurationRow], available_width: int
) -> dict[str, int]:
    """Return the width of each column that fits in `available_width`, in display order.

    `text_widths` holds the width of the longest text in each non-empty column. Columns are included
    in order of priority, and label columns are always included.
    """

    def get_position(order: Sequence[str], column: str) -> int:
        return order.index(METRIC_COLUMN if column.startswith(METRIC_COLUMN) else column)

    requested_widths = {
        c: max(width + (2 if c == "algorithm" else 0), cell_len(get_column_header(c, rows)))
        for c, width in text_widths.items()
    }
    if len({row.info.problem_label for row in rows}) == 1:
        del requested_widths["problem"]
    labels = [name for name in LABEL_COLUMNS if name in requested_widths]
    max_label_width = min(
        max(available_width // (2 + 2 * len(labels)), _MIN_LABEL_WIDTH), _MAX_LABEL_WIDTH
    )
    widths: dict[str, int] = {}
    for column in sorted(
        requested_widths, key=lambda column: get_position(_PRIORITY_ORDER, column)
    ):
        width = (
            min(requested_widths[column], max_label_width)
            if column in LABEL_COLUMNS
            else requested_widths[column]
        )
        if width + _PADDING <= available_width or column in LABEL_COLUMNS:
            widths[column], available_width = width, available_width - width - _PADDING
    for name in labels:  # give the remaining width to truncated labels
        extra_width = max(min(requested_widths[name] - widths[name], available_width), 0)
        widths[name], available_width = widths[name] + extra_width, available_width - extra_width
    return {
        column: widths[column]
        for column in sorted(widths, key=lambda c: get_position(_DISPLAY_ORDER, c))
    }
