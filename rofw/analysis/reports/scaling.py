"""The report sections on scaling with the problem size, or with another ordered parameter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from rofw.analysis.entries import ComparisonEntry
from rofw.analysis.plotting.bands import SPREAD_DESCRIPTIONS
from rofw.analysis.plotting.style import LineStyles, get_axis_label, get_value_label
from rofw.analysis.ranking import MIN_MEASURABLE_SECONDS
from rofw.analysis.reports import charts
from rofw.analysis.reports.contents import ReportSection, ReportTable
from rofw.analysis.reports.scaling_charts import draw_scaling, draw_scaling_panels, format_exponent
from rofw.analysis.scaling import (
    PowerLaw,
    ProblemSeries,
    Quantity,
    find_problem_series,
    fit_power_law,
)
from rofw.analysis.summary import group_metrics_by_quantity
from rofw.engine.results.chart import Chart
from rofw.engine.results.result import Result
from rofw.utils.containers import group_by

_MAX_SECTIONS = 4
_PANELS_PER_FIGURE, _MAX_PANEL_FIGURES = 6, 4
_FIT_DESCRIPTION = (
    "Lines are fitted power laws. Hollow points are censored, and excluded from the fits."
)
_TABLE_COLUMNS = ("algorithm", "quantity", "exponent", "95% interval", "fitted", "censored")
_TABLE_CAPTION = (
    "Exponents of power laws, by least squares on log-log axes, with the sizes that were fitted "
    "and censored. An interval needs three uncensored sizes."
)


def _make_metric_getter(name: str) -> Callable[[Result], float | None]:
    return lambda result: result.metrics.get(name)


def _make_trend_charts(series: ProblemSeries, styles: LineStyles) -> Iterator[Chart]:
    """Yield the figures of final values against the parameter of `series`."""
    lines = {
        label: {size: [cost.result for cost in costs] for size, costs in by_size.items()}
        for label, by_size in series.costs.items()
    }
    sample = next(runs[0] for by_size in lines.values() for runs in by_size.values())
    quantities: dict[str, dict[str, Callable[[Result], float | None]]] = {
        "best": {"best": lambda result: result.best}
    }
    if sample.optimum is not None:
        quantities["gap"] = {"gap": lambda result: result.gap}
    if not series.quantities:
        quantities["seconds"] = {"seconds": lambda result: result.seconds}
    for quantity, metrics in group_metrics_by_quantity([sample]).items():
        if any(metric.role == "headline" for metric in metrics):
            quantities[quantity] = {m.split or m.name: _make_metric_getter(m.name) for m in metrics}
    for y, values in quantities.items():
        names = (series.parameter, get_value_label(y, sample.objective_label), series.title)
        yield Chart(
            f"{get_axis_label(y)} against {series.parameter}".replace(" (s)", ""),
            f"The {names[1]}: {SPREAD_DESCRIPTIONS[styles.spread]}.",
            partial(
                charts.draw_trend,
                lines=lines,
                styles=styles,
                values=values,
                names=names,
                log_y=y == "seconds",
            ),
        )


def _describe_quantity(series: ProblemSeries, quantity: Quantity) -> str:
    if quantity == "time per evaluation":
        return "median search time per evaluation"
    goal = f"to reach {series.target_name}" if series.target_name else "until a run stops"
    return f"{'expected running time (ERT)' if quantity == 'ERT' else f'median {quantity}'} {goal}"


def _describe_censoring(series: ProblemSeries) -> str:
    cause = "missed the target" if series.target_name else "were stopped by the budget"
    return f"A size is censored if at least half of its runs {cause}."


def _format_interval(fit: PowerLaw | None) -> str:
    return " to ".join(map(format_exponent, fit.interval)) if fit and fit.interval else "–"


def _describe_exponents(series: ProblemSeries, quantity: Quantity) -> str:
    """Return a sentence with each algorithm's exponent for `quantity`, lowest first."""
    fits = {label: fit_power_law(p) for label, p in series.compute_points(quantity).items()}
    fitted = sorted(
        ((label, fit) for label, fit in fits.items() if fit), key=lambda pair: pair[1].exponent
    )
    phrases = [
        f"{series.parameter}^{format_exponent(fit.exponent)} for {label} "
        + (f"(95% interval {_format_interval(fit)})" if fit.interval else "(from two sizes only)")
        for label, fit in fitted
    ]
    description = _describe_quantity(series, quantity)
    sentences = [f"The {description} scales as {', '.join(phrases)}."] if fitted else []
    if unfitted := [label for label, fit in fits.items() if not fit]:
        sentences.append(
            f"The {description} has no exponent for {', '.join(unfitted)}: "
            "fewer than two sizes are uncensored."
        )
    return " ".join(sentences)


def _make_exponent_rows(series: ProblemSeries, quantity: Quantity) -> Iterator[list[str]]:
    for label, points in series.compute_points(quantity).items():
        fit = fit_power_law(points)
        yield [
            label,
            quantity,
            format_exponent(fit.exponent) if fit else "–",
            _format_interval(fit),
            ", ".join(map(str, fit.sizes if fit else ())) or "–",
            ", ".join(str(point.size) for point in points if point.is_censored) or "–",
        ]


def _choose_main_quantity(series: ProblemSeries) -> Quantity:
    return "ERT" if series.target_name else "time per evaluation"


def _make_series_section(series: ProblemSeries, styles: LineStyles) -> ReportSection:
    title, figures = f"{series.title} by {series.parameter}", [*_make_trend_charts(series, styles)]
    if not series.quantities:
        return ReportSection(title, charts=figures)
    scaling_figures = [
        Chart(
            f"{quantity} against {series.parameter}",
            f"The {_describe_quantity(series, quantity)}. {_FIT_DESCRIPTION}",
            partial(draw_scaling, series=series, quantity=quantity, styles=styles),
        )
        for quantity in series.quantities
    ]
    rows = [row for quantity in series.quantities for row in _make_exponent_rows(series, quantity)]
    findings, caveats = [_describe_exponents(series, _choose_main_quantity(series))], []
    if any(p.is_censored for line in series.compute_points("evaluations").values() for p in line):
        remedy = "a larger budget" if series.target_name else "a target or the optimum"
        caveats.append(
            f"{_describe_censoring(series)} Censored sizes are excluded from the fits, which may "
            f"underestimate the growth. To include them, give {remedy}."
        )
    times = (p.value for line in series.compute_points("search time").values() for p in line)
    if min(times, default=0) < MIN_MEASURABLE_SECONDS:
        caveats.append(
            "Some runs took under 10 ms, so a run's fixed overhead lowers the exponents of time."
        )
    table = ReportTable("exponents", _TABLE_CAPTION, _TABLE_COLUMNS, rows)
    return ReportSection(title, findings, caveats, [*scaling_figures, *figures], [table])


def _make_suite_section(all_series: Sequence[ProblemSeries], styles: LineStyles) -> ReportSection:
    """Return one section for many series, with a bounded number of figures."""
    figures, plotted_count = list[Chart](), 0
    groups = group_by(all_series, lambda s: (_choose_main_quantity(s), s.parameter))
    for (quantity, parameter), group in groups.items():
        for start in range(0, len(group), _PANELS_PER_FIGURE)[: _MAX_PANEL_FIGURES - len(figures)]:
            page = group[start : start + _PANELS_PER_FIGURE]
            suffix = f", part {start // _PANELS_PER_FIGURE + 1}" if len(page) < len(group) else ""
            draw = partial(draw_scaling_panels, all_series=page, quantity=quantity, styles=styles)
            caption = f"The {_describe_quantity(page[0], quantity)}. {_FIT_DESCRIPTION}"
            figures.append(Chart(f"{quantity} against {parameter}{suffix}", caption, draw))
            plotted_count += len(page)
    rows = [
        [f"{series.title} by {series.parameter}", *row]
        for series in all_series
        for row in _make_exponent_rows(series, _choose_main_quantity(series))
    ]
    findings = [_describe_censoring(series) for series in all_series if series.target_name][:1]
    if plotted_count < len(all_series):
        findings.append(f"The figures show {plotted_count} of the {len(all_series)} problems.")
    table = ReportTable("exponents", _TABLE_CAPTION, ("problem", *_TABLE_COLUMNS), rows)
    return ReportSection("Scaling", findings, charts=figures, tables=[table])


def make_scaling_sections(
    entries_by_problem: Mapping[str, Sequence[ComparisonEntry]], styles: LineStyles
) -> Iterator[ReportSection]:
    """Yield a section for each series of problems. Many series of sizes share one section."""
    all_series = find_problem_series(entries_by_problem.values())
    size_series = [series for series in all_series if series.quantities]
    if len(size_series) > _MAX_SECTIONS:
        yield _make_suite_section(size_series, styles)
        all_series = [series for series in all_series if not series.quantities]
    all_series.sort(key=lambda series: not series.quantities)
    yield from (_make_series_section(series, styles) for series in all_series[:_MAX_SECTIONS])
