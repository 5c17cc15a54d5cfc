"""Summary statistics of the runs of one configuration."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rofw.engine.results.result import Result
from rofw.model.objective import get_sign
from rofw.model.problems.metrics import Metric
from rofw.model.problems.optimum import get_rounding_tolerance
from rofw.utils.containers import group_by
from rofw.utils.formatting import numeral


def compute_median(values: Iterable[float | None]) -> float | None:
    """Return the median of the `values` that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def get_cost(result: Result) -> float:
    """Return the best value of `result` as a cost to minimize: infinite if none was feasible."""
    return math.inf if result.best is None else get_sign(result.sense) * result.best


def compute_median_best(results: Sequence[Result]) -> float | None:
    """Return the median best value, or None if the median run found no feasible solution."""
    median_cost = compute_median(map(get_cost, results))
    return (
        None
        if median_cost is None or median_cost == math.inf
        else get_sign(results[0].sense) * median_cost
    )


def format_gap(value: float | None, optimum: float | None, sign: float) -> str:
    """Format the gap from `value` to `optimum`: in percent, or absolute if `optimum` is 0."""
    if value is None or optimum is None:
        return "–"
    gap = sign * (value - optimum)
    if abs(gap) <= 10 * get_rounding_tolerance(optimum):
        return "0"
    return f"{numeral(100 * gap / abs(optimum), 3)}%" if optimum else numeral(gap, 3)


def compute_median_metric(results: Iterable[Result], name: str) -> float | None:
    values = (result.metrics.get(name) for result in results)
    return compute_median(value for value in values if isinstance(value, int | float))


def get_declared_metrics(results: Sequence[Result]) -> list[Metric]:
    """Return the problem's metric declarations, for the metrics that occur in `results`."""
    declared = results[0].declared_metrics if results else ()
    return [metric for metric in declared if any(metric.name in r.metrics for r in results)]


def group_metrics_by_quantity(results: Sequence[Result]) -> dict[str, list[Metric]]:
    """Group the declared metrics that share a figure, such as one loss on several data splits."""
    plotted = (m for m in get_declared_metrics(results) if m.role in ("headline", "detail"))
    return group_by(plotted, lambda metric: metric.quantity)


def list_numeric_metrics(results: Sequence[Result]) -> list[str]:
    numeric = (
        n for r in results for n, value in r.metrics.items() if isinstance(value, int | float)
    )
    return list(dict.fromkeys(numeric))


def list_headline_metrics(results: Sequence[Result]) -> list[str]:
    """Return the names of the metrics that a summary shows."""
    declared = [m.name for m in get_declared_metrics(results) if m.role in ("score", "headline")]
    return declared or list_numeric_metrics(results)[:2]


class RunSummary(NamedTuple):
    """The best value and the medians of a set of runs. Failed runs count only if all failed."""

    run_count: int
    best: float | None
    median: float | None
    evaluations: float | None
    seconds: float | None
    evaluations_per_second: float | None  # the median evaluations divided by the median time
    stop_reasons: str

    @classmethod
    def from_results(cls, results: Sequence[Result]) -> "RunSummary":
        started = [result for result in results if result.evaluations]
        included = [result for result in started if result.status != "failed"] or started
        stop_counts = Counter(result.stop for result in results).most_common()
        evaluations = compute_median(result.evaluations for result in included)
        seconds = compute_median(result.seconds for result in included)
        return cls(
            run_count=len(results),
            best=min(started, key=get_cost).best if started else None,
            median=compute_median_best(included),
            evaluations=evaluations,
            seconds=seconds,
            evaluations_per_second=evaluations / seconds if evaluations and seconds else None,
            stop_reasons=", ".join(
                f"{n} {stop}" if len(stop_counts) > 1 else stop for stop, n in stop_counts
            ),
        )
