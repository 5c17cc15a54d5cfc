"""Ranks and significance tests across problems, after Demšar (2006) and Benavoli et al. (2016)."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.selection import find_baseline
from rofw.analysis.statistics import (
    SIGNIFICANCE_LEVEL,
    apply_holm_correction,
    compute_effect_size,
    compute_friedman_p,
    run_signed_rank_test,
    run_stratified_rank_test,
)
from rofw.analysis.study_result import StudyResult, as_study
from rofw.analysis.suite.problems import Suite, make_suite
from rofw.engine.results.result import Result
from rofw.utils.containers import Array
from rofw.utils.errors import InputError
from rofw.utils.params import validate_argument

if TYPE_CHECKING:
    import pandas as pd

Outcome = Literal["win", "tie", "loss"]
OUTCOMES: tuple[Outcome, ...] = ("win", "tie", "loss")


@attrs.frozen(eq=False, repr=False)
class AlgorithmComparison:
    """A comparison of algorithms across problems, from `compare_algorithms`.

    Attributes
    ----------
    average_ranks
        By algorithm label, the mean over problems of the rank of its median. 1 is best, and the
        best algorithm comes first.
    friedman_p_value
        The p-value of the Friedman test that all algorithms perform alike. NaN for one problem.
    baseline
        The label of the algorithm that `outcomes` and `win_tie_loss` refer to.
    ranks
        A data frame of the ranks, with a row for each problem and a column for each algorithm.
    pairwise_tests
        A data frame with a row for each pair of algorithms: `better`, `worse`, and the `p_value`
        of the Wilcoxon signed-rank test, with Holm correction.
    outcomes
        By algorithm label and problem label, "win", "tie" or "loss" against the baseline.
    """

    average_ranks: Mapping[str, float]
    friedman_p_value: float
    baseline: str
    ranks: "pd.DataFrame"
    pairwise_tests: "pd.DataFrame"
    outcomes: Mapping[str, Mapping[str, Outcome]]

    def __repr__(self) -> str:
        ranks = ", ".join(f"{label!r} {rank:.2f}" for label, rank in self.average_ranks.items())
        return f"<Average ranks: {ranks}; Friedman p = {self.friedman_p_value:.2g}>"

    @property
    def win_tie_loss(self) -> "pd.DataFrame":
        """A data frame of each algorithm's `win`, `tie` and `loss` counts against the baseline."""
        import pandas as pd

        counts = [Counter(self.outcomes[label].values()) for label in self.average_ranks]
        rows = [[count[outcome] for outcome in OUTCOMES] for count in counts]
        return pd.DataFrame(rows, pd.Index(self.average_ranks, name="algorithm"), list(OUTCOMES))

    @property
    def significant_pairs(self) -> set[tuple[str, str]]:
        """The pairs of labels `(better, worse)` whose difference is significant."""
        tests = self.pairwise_tests[self.pairwise_tests["p_value"] < SIGNIFICANCE_LEVEL]
        return set(zip(tests["better"], tests["worse"], strict=True))

    @property
    def cliques(self) -> list[list[str]]:
        """The maximal groups of consecutively ranked algorithms with no significant difference."""
        labels, pairs = list(self.average_ranks), set(map(frozenset, self.significant_pairs))
        cliques: list[list[str]] = []
        for start in range(len(labels)):
            clique: list[str] = []
            for label in labels[start:]:
                if any(frozenset((other, label)) in pairs for other in clique):
                    break
                clique.append(label)
            if len(clique) > 1 and not (cliques and clique[-1] in cliques[-1]):
                cliques.append(clique)
        return cliques


def _find_outcome(strata: Sequence[tuple[Array, Array]]) -> Outcome:
    """Return the first algorithm's outcome, given both algorithms' run ranks on each instance."""
    p_value, is_first_better = run_stratified_rank_test(strata)
    return "tie" if p_value >= SIGNIFICANCE_LEVEL else "win" if is_first_better else "loss"


def _run_pairwise_tests(
    labels: Sequence[str], run_ranks: Sequence[Sequence[Mapping[str, Array]]]
) -> "pd.DataFrame":
    """Test each pair of `labels`. `run_ranks` is indexed by problem, instance and algorithm.

    Objective values have no common scale, and a difference of ranks depends on the other
    algorithms, so the difference on a problem is the pair's Vargha-Delaney A minus one half.
    """
    import pandas as pd

    rows = []
    for first, second in itertools.combinations(labels, 2):
        effect_sizes = [
            sum(compute_effect_size(i[first], i[second]) for i in instances) / len(instances)
            for instances in run_ranks
        ]
        p_value, is_first_better = run_signed_rank_test(np.round(np.array(effect_sizes) - 0.5, 12))
        rows.append((first, second, p_value) if is_first_better else (second, first, p_value))
    tests = pd.DataFrame(rows, columns=["better", "worse", "p_value"])
    return tests.assign(p_value=apply_holm_correction(tests["p_value"].tolist()))


def compare_on_suite(
    suite: Suite, baseline: str | None = None, by_speed: bool = False
) -> AlgorithmComparison:
    """Compare the algorithms of `suite`. The parameters are those of `compare_algorithms`."""
    import pandas as pd

    labels, problems = list(suite.algorithms), suite.select_complete_problems()
    if len(labels) < 2:
        raise InputError(
            f"a comparison needs finished runs of at least 2 algorithms, got {len(labels)}"
        )
    baseline = labels[0] if baseline is None else find_baseline(baseline, labels)
    if not problems:
        counts = Counter(label for instance in suite.instances for label in instance.keys)
        details = ", ".join(f"{label} ran on {count}" for label, count in counts.items())
        raise InputError(
            f"none of the {len(suite.instances)} problems has runs of every algorithm ({details}): "
            "select algorithms that ran on the same problems"
        )
    ranks = pd.DataFrame(
        [problem.compute_ranks(labels, by_speed) for problem in problems],
        pd.Index([problem.label for problem in problems], name="problem"),
        labels,
    )
    means = {label: float(ranks[label].mean()) for label in labels}
    order = sorted(labels, key=means.__getitem__)
    run_ranks = {problem.label: problem.rank_runs(by_speed) for problem in suite.problems}
    outcomes: dict[str, dict[str, Outcome]] = {label: {} for label in order}
    for label, (problem, instances) in itertools.product(order, run_ranks.items()):
        if strata := [(i[label], i[baseline]) for i in instances if {label, baseline} <= i.keys()]:
            outcomes[label][problem] = _find_outcome(strata)
    complete_ranks = [[i for i in run_ranks[p.label] if len(i) == len(labels)] for p in problems]
    return AlgorithmComparison(
        {label: means[label] for label in order},
        compute_friedman_p(ranks.to_numpy()),
        baseline,
        ranks[order],
        _run_pairwise_tests(order, complete_ranks),
        outcomes,
    )


def compare_algorithms(
    study: StudyResult | Iterable[Result], baseline: str | None = None, *, by_speed: bool = False
) -> AlgorithmComparison:
    """Rank and test algorithms [across problems](reports.md#across-problems), by final results.

    Parameters
    ----------
    study
        A study, or any iterable of results.
    baseline
        The label of the algorithm against which wins, ties and losses are counted. By default,
        the first algorithm.
    by_speed
        Whether runs that reached the optimum or the target are ranked by their evaluations to
        reach it. By default they tie.

    Returns
    -------
    AlgorithmComparison
        The average ranks, the tests, and the counts of wins, ties and losses.
    """
    by_speed = validate_argument("by_speed", by_speed, bool)
    suite = make_suite(convert_to_hypervolume(as_study(study).results))
    return compare_on_suite(suite, baseline, by_speed)
