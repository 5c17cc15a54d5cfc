"""The report tables across problems."""

import math
from collections.abc import Sequence

import numpy as np

from rofw.analysis.ranking import RunSortKey, compute_ranks
from rofw.analysis.reports.contents import ReportTable
from rofw.analysis.suite.comparison import OUTCOMES, AlgorithmComparison
from rofw.analysis.suite.problems import Suite, SuiteProblem
from rofw.utils.formatting import numeral

_OUTCOME_MARKS = {"win": "+", "tie": "=", "loss": "-"}


def _compute_cell_costs(
    problem: SuiteProblem, algorithms: Sequence[str], as_gap: bool
) -> dict[str, float]:
    """Return each algorithm's median cost or gap, averaged over the instances that all ran on."""
    present = [a for a in algorithms if any(a in instance.keys for instance in problem.instances)]
    instances = problem.select_instances(present).instances
    offsets = [i.lowest_cost if as_gap else 0.0 for i in instances]
    return {
        label: float(
            np.mean(np.subtract([i.compute_median_key(label).cost for i in instances], offsets))
        )
        for label in (present if instances else ())
    }


def make_results_table(
    suite: Suite, comparison: AlgorithmComparison, supports_bold: bool = True
) -> ReportTable:
    """Return the table of problems by algorithms, with outcomes against the baseline and ranks."""
    labels, rows, best_cells, marks = list(comparison.average_ranks), [], set(), {}
    has_optima = all(instance.optimum is not None for instance in suite.instances)
    is_pooled = len(suite.instances) > len(suite.problems)
    as_gap = has_optima or is_pooled  # the values of instances may have arbitrary offsets
    for row, problem in enumerate(suite.problems):
        costs = _compute_cell_costs(problem, labels, as_gap)
        sign = 1.0 if as_gap else problem.instances[0].sign
        texts = {
            label: numeral(sign * cost, 4 if as_gap else 6) if cost < math.inf else "none"
            for label, cost in costs.items()
        }
        suffix = " (max)" if sign < 0 else ""
        rows.append([problem.label + suffix, *(texts.get(label, "–") for label in labels)])
        ranks = compute_ranks([*map(RunSortKey, costs.values())]) if costs else np.zeros(0)
        for (label, cost), rank in zip(costs.items(), ranks, strict=True):
            cell = row, 1 + labels.index(label)
            if rank == ranks.min() and cost < math.inf:
                best_cells.add(cell)
            outcome = comparison.outcomes[label].get(problem.label)
            if outcome and label != comparison.baseline:
                marks[cell] = _OUTCOME_MARKS[outcome]
    counts = comparison.win_tie_loss.to_numpy().tolist()
    totals = [
        "baseline" if label == comparison.baseline else " / ".join(map(str, count))
        for label, count in zip(labels, counts, strict=True)
    ]
    rows.append([" / ".join(OUTCOMES), *totals])
    rows.append(["average rank", *(f"{rank:.2f}" for rank in comparison.average_ranks.values())])
    reference = "the optimum" if has_optima else "the optimum (or else to the best result)"
    caption = (
        f"The median {f'gap to {reference}' if as_gap else 'final result'}"
        f"{', averaged over instances' if is_pooled else ''}. Lower is better"
        f"{'' if as_gap else ', except in rows marked (max)'}"
        f"{', and the best is bold' if supports_bold else ''}. "
        f"+, = and - mark a win, tie and loss against {comparison.baseline}, by a rank-sum test at "
        "p < 0.05."
    )
    return ReportTable("results", caption, ["problem", *labels], rows, best_cells, marks, 2)


def make_post_hoc_table(comparison: AlgorithmComparison) -> ReportTable:
    pairs = comparison.significant_pairs
    rows = [
        [better, worse, f"{p_value:.2g}", "yes" if (better, worse) in pairs else "no"]
        for better, worse, p_value in comparison.pairwise_tests.itertuples(index=False)
    ]
    caption = "Wilcoxon signed-rank tests across problems, with Holm correction."
    columns = ("better", "worse", "Holm p", "significant")
    return ReportTable("post-hoc tests", caption, columns, rows, is_folded=True)
