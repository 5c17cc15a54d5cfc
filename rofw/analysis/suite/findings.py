"""The textual summary of a comparison across problems."""

import math
from collections import Counter
from collections.abc import Iterator

from rofw.analysis.findings import join_labels
from rofw.analysis.statistics import SIGNIFICANCE_LEVEL, compute_min_problem_count
from rofw.analysis.suite.comparison import AlgorithmComparison
from rofw.analysis.suite.problems import Suite

_MAX_LISTED_PROBLEMS = 5


def _format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _describe_position(comparison: AlgorithmComparison, label: str) -> str:
    """Return the rank of the algorithm `label`, its significant differences, and its outcomes."""
    ranks, pairs = comparison.average_ranks, comparison.significant_pairs
    position = 1 + sum(rank < ranks[label] - 1e-9 for rank in ranks.values())
    is_shared = sum(math.isclose(rank, ranks[label]) for rank in ranks.values()) > 1
    is_baseline = label == comparison.baseline
    text = (
        f"{label}{', the baseline,' if is_baseline else ''} "
        f"{'shares position' if is_shared else 'is in position'} {position} of {len(ranks)}, "
        f"with an average rank of {ranks[label]:.2f}."
    )
    others_by_relation = {
        "better": [other for other in ranks if (label, other) in pairs],
        "worse": [other for other in ranks if (other, label) in pairs],
    }
    relations = [
        f"{relation} than "
        + ("all others" if len(others) == len(ranks) - 1 > 2 else join_labels(others))
        for relation, others in others_by_relation.items()
        if others
    ]
    if relations:
        text += f" It is significantly {', and '.join(relations)}."
    if is_baseline:
        return text
    counts = Counter(comparison.outcomes[label].values())
    return (
        f"{text} Against {comparison.baseline} it has {_format_count(counts['win'], 'win')}, "
        f"{_format_count(counts['tie'], 'tie')} and "
        f"{_format_count(counts['loss'], 'loss', 'losses')}."
    )


def describe_suite_comparison(suite: Suite, comparison: AlgorithmComparison) -> Iterator[str]:
    """Yield the overall result, each algorithm's position, and the ranks with speed counted."""
    problems, p_value = suite.select_complete_problems(), comparison.friedman_p_value
    instance_count = sum(len(problem.instances) for problem in problems)
    details = [suite.common_label] if suite.common_label else []
    if instance_count > len(problems):
        details.append(f"{instance_count:,} instances, pooled by function")
    scope = f"On {_format_count(len(problems), 'problem')}"
    scope += f" ({'; '.join(details)})" if details else ""
    if math.isnan(p_value):
        yield f"{scope}, no test across problems is possible."
    else:
        result = "a" if p_value < SIGNIFICANCE_LEVEL else "no"
        yield (
            f"{scope}, the Friedman test finds {result} significant difference between the "
            f"{len(suite.algorithms)} algorithms (p = {p_value:.2g})."
            + ("" if comparison.significant_pairs else " No pair differs significantly.")
        )
    labels = list(comparison.average_ranks)
    yield from (_describe_position(comparison, label) for label in labels)
    speed_ranks = [problem.compute_ranks(labels, by_speed=True) for problem in problems]
    if tied_count := int((comparison.ranks.to_numpy() != speed_ranks).any(axis=1).sum()):
        means = [sum(column) / len(problems) for column in zip(*speed_ranks, strict=True)]
        ranking = [f"{label} {mean:.2f}" for mean, label in sorted(zip(means, labels, strict=True))]
        yield (
            f"On {_format_count(tied_count, 'problem')}, several algorithms reach the optimum or "
            "the target, and tie. If fewer evaluations break these ties, the average ranks are "
            f"{join_labels(ranking)}."
        )


def list_suite_caveats(suite: Suite, comparison: AlgorithmComparison) -> Iterator[str]:
    """Yield warnings about missing and failed runs, unequal budgets and too small samples."""
    instances, labels = suite.instances, suite.algorithms
    for label in labels:
        if missing := [instance.label for instance in instances if label not in instance.keys]:
            listed = ", ".join(missing[:_MAX_LISTED_PROBLEMS])
            yield (
                f"{label} has no runs on {_format_count(len(missing), 'problem')} "
                f"({listed}{', …' if len(missing) > _MAX_LISTED_PROBLEMS else ''}), which the "
                "ranks, the tests across problems, the ECDF and the profiles therefore omit."
            )
        keys = (key for instance in instances for key in instance.keys.get(label, ()))
        if count := sum(key.cost == math.inf for key in keys):
            yield f"{count:,} of {label}'s runs failed or stayed infeasible, and rank last."
    if count := sum(
        any(runs[0].budget != samples[0][0].budget for runs in samples)
        for samples in ([runs for runs in i.runs.values() if runs] for i in instances)
    ):
        yield (
            f"The algorithms have different budgets on {_format_count(count, 'problem')}, and "
            "this comparison uses their final results."
        )
    if len(comparison.ranks) < (count := compute_min_problem_count(len(comparison.pairwise_tests))):
        yield (
            f"With {len(labels)} algorithms, a pair can differ significantly across problems only "
            f"on at least {count} problems."
        )
    ordering_count = max(
        math.prod(math.comb(2 * (n := max(map(len, i.keys.values()))), n) for i in p.instances)
        for p in suite.problems
    )
    if 2 / ordering_count >= SIGNIFICANCE_LEVEL:
        yield "There are too few seeds for a significant win or loss, so every outcome is a tie."
