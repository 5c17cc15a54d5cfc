"""Comparisons across problems agree with SciPy, with enumeration and with simulation."""

import itertools
import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import rofw
from rofw.analysis.statistics import run_signed_rank_test, run_stratified_rank_test
from rofw.analysis.suite.problems import shorten_labels
from rofw.engine.results.result import Design
from synthetic import make_result


def make_runs(problem_label, values_by_algorithm, **fields):
    return [
        make_result(label, seed, value, problem_label=problem_label, **fields)
        for label, values in values_by_algorithm.items()
        for seed, value in enumerate(values)
    ]


def make_suite_runs(values, labels="abcd"):
    """Return the runs of `values`, which is indexed by problem, algorithm and seed."""
    return [
        run
        for index, table in enumerate(np.asarray(values, float).tolist())
        for run in make_runs(f"f n=8 function={index}", dict(zip(labels, table, strict=False)))
    ]


def make_ordered_values(problem_count, means):
    noise = np.random.default_rng(0).random((problem_count, len(means), 5))
    return noise + np.array(means)[:, np.newaxis]


def get_line_data(results, name):
    rofw.charts_of(results)[f"Overview: {name}"].draw(ax := Figure().add_subplot())
    return {line.get_label(): line.get_data() for line in ax.lines}


def test_ranks_and_tests_match_scipy_with_mixed_senses_and_ties():
    values = np.random.default_rng(1).integers(0, 6, (9, 4, 7)) + np.arange(4)[:, np.newaxis]
    runs = []
    for index, table in enumerate(values):
        sense, sign = ("max", -1) if index % 2 else ("min", 1)
        samples = dict(zip("abcd", (sign * 10.0**index * table).tolist(), strict=True))
        runs += make_runs(f"p{index}", samples, sense=sense)
    comparison, medians = rofw.compare_algorithms(runs, "b"), np.median(values, axis=2)
    expected_ranks = stats.rankdata(medians, axis=1).mean(axis=0)
    assert comparison.average_ranks == pytest.approx(dict(zip("abcd", expected_ranks, strict=True)))
    assert comparison.friedman_p_value == pytest.approx(stats.friedmanchisquare(*medians.T).pvalue)
    assert list(comparison.win_tie_loss) == ["win", "tie", "loss"]
    assert comparison.win_tie_loss.loc["b"].tolist() == [0, 9, 0]
    exact = stats.PermutationMethod(n_resamples=np.inf)
    loss_count = sum(stats.mannwhitneyu(t[3], t[1], method=exact).pvalue < 0.05 for t in values)
    assert loss_count and comparison.win_tie_loss.loc["d"].tolist() == [
        0,
        9 - loss_count,
        loss_count,
    ]


@pytest.mark.parametrize(("count", "decimals"), [(25, 9), (12, 0), (300, 1)])
def test_signed_rank_test_matches_scipy(count, decimals):
    differences = np.random.default_rng(2).normal(0.3, 2, count).round(decimals)
    assert run_signed_rank_test(differences)[0] == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_stratified_test_matches_enumeration():
    strata = [([1, 1, 2], [2, 5, 7, 7]), ([30, 10], [30, 40]), ([0, 0], [0])]
    ranks = [(stats.rankdata(first + second), len(first)) for first, second in strata]
    subset_sums = [[*map(sum, itertools.combinations(r, n))] for r, n in ranks]
    deviations = np.array([*map(sum, itertools.product(*subset_sums))])
    deviations -= deviations.mean()
    expected = np.mean(np.abs(deviations) >= abs(deviations[0]) - 1e-9)
    assert run_stratified_rank_test(strata) == (pytest.approx(expected), True)


def test_large_strata_use_the_normal_approximation():
    first, second = np.random.default_rng(3).normal([[0], [0.3]], 1, (2, 70))
    p_value, _ = run_stratified_rank_test([(first, second), (np.zeros(2), np.zeros(2))])
    assert p_value == pytest.approx(stats.mannwhitneyu(first, second).pvalue)


def test_false_positive_rates_are_within_the_significance_level():
    generator = np.random.default_rng(4)
    comparisons = [
        rofw.compare_algorithms(make_suite_runs(generator.integers(0, 9, (12, 3, 5))))
        for _ in range(120)
    ]
    limit = stats.binom.ppf(0.99, len(comparisons), 0.05)
    assert sum(c.friedman_p_value < 0.05 for c in comparisons) <= limit
    assert sum(bool(c.significant_pairs) for c in comparisons) <= limit
    assert np.mean([c.win_tie_loss.loc["b", "tie"] for c in comparisons]) >= 0.95 * 12


def test_cliques_follow_holm_corrected_tests():
    comparison = rofw.compare_algorithms(make_suite_runs(make_ordered_values(10, [0, 2, 2, 4])))
    assert [set(clique) for clique in comparison.cliques] == [{"b", "c"}]
    assert comparison.pairwise_tests["p_value"].min() == pytest.approx(6 * 2 / 2**10)


def test_two_algorithms_get_the_sign_test():
    comparison = rofw.compare_algorithms(make_suite_runs(make_ordered_values(7, [2, 0])))
    assert list(comparison.average_ranks.items()) == [("b", 1), ("a", 2)]
    assert (comparison.baseline, comparison.friedman_p_value) == ("a", pytest.approx(2 / 2**7))


def test_runs_at_the_optimum_tie_unless_ranked_by_speed():
    runs = [
        run
        for problem, (label, count) in itertools.product("pqrs", {"a": 90, "b": 9, "c": 50}.items())
        for run in make_runs(problem, {label: [0] * 4}, optimum=0, counts=[count], stop="optimum")
    ]
    comparison = rofw.compare_algorithms(runs)
    assert set(comparison.average_ranks.values()) == {2} and comparison.friedman_p_value == 1
    assert comparison.cliques == [["a", "b", "c"]]
    by_speed = rofw.compare_algorithms(runs, by_speed=True)
    assert by_speed.average_ranks == {"b": 1, "c": 2, "a": 3}
    assert by_speed.win_tie_loss.loc["b", "win"] == 4
    assert "b 1.00, c 2.00 and a 3.00" in rofw.write_report(runs, only="Overview").read_text()


def test_instances_pool_unless_there_is_one_function():
    def make_function_runs(label, problem, ids, values):
        labels = (f"{label} {key}" for key in ids)
        return [run for name in labels for run in make_runs(name, values, problem=problem)]

    ids = [f"instance={index}" for index in range(6)]
    pooled = make_function_runs("maxcut", "maxcut", ids, {"a": [0], "b": [1]})
    assert len(rofw.compare_algorithms(pooled).ranks) == 6
    functions = make_function_runs("zdt", "zdt", ["function=1", "function=2"], {"a": [1], "b": [0]})
    comparison = rofw.compare_algorithms(pooled + functions)
    assert list(comparison.ranks.index) == ["maxcut", "zdt function=1", "zdt function=2"]
    assert comparison.average_ranks["a"] == pytest.approx(5 / 3)
    assert comparison.outcomes["b"]["maxcut"] == "loss"  # the sign test gives 2 / 2**6


def test_failed_infeasible_and_missing_runs():
    runs = make_runs("p", {"a": [5] * 4, "b": [None] * 4, "c": [6] * 4})
    runs += make_runs("q", {"a": [5] * 4, "b": [6] * 4})
    runs += make_runs("q", {"c": [0] * 4}, status="failed", trace=rofw.Trace({}))
    runs += make_runs("r", {"a": [5] * 4, "b": [0] * 4})
    runs += make_runs("s", {"a": [None], "b": [None], "c": [None]})
    comparison = rofw.compare_algorithms(runs)
    assert comparison.ranks[["a", "b", "c"]].to_numpy().tolist() == [[1, 3, 2], [1, 2, 3], [2] * 3]
    assert comparison.win_tie_loss.loc["b"].tolist() == [1, 1, 2]
    page = rofw.write_report(runs, only=["Overview", "panels"]).read_text()
    assert "c has no runs on 1 problem (r)" in page and "5 of c&#39;s runs failed" in page


def test_invalid_comparisons_are_rejected():
    runs = make_runs("p", {"ga population=5": [1], "ga population=9": [2], "sa": [3]})
    assert rofw.compare_algorithms(runs, "ga:population=9").baseline == "ga population=9"
    assert math.isnan(rofw.compare_algorithms(runs).friedman_p_value)
    for results, baseline, message in [
        (runs, "ga", "'ga' is ambiguous: it matches ga population=5, ga population=9"),
        (runs, "de", "unknown baseline 'de'"),
        (runs, 3, "baseline"),
        (runs[:1], None, "at least 2 algorithms, got 1"),
        ([], None, "at least 2 algorithms, got 0"),
        (runs + make_runs("q", {"de": [1]}), None, "none of the 2 problems has runs of every"),
    ]:
        with pytest.raises(rofw.InputError, match=message):
            rofw.compare_algorithms(results, baseline)


@pytest.mark.parametrize(
    ("configurations", "expected"),
    [
        ([[0, 1], [0, 1]], {"sa t0=0", "sa t0=1"}),
        ([[0], [1]], {"sa"}),
        ([range(25), range(25)], {"sa (best configuration)"}),
    ],
)
def test_swept_configurations(configurations, expected):
    runs = []
    for problem, values in zip("pq", configurations, strict=True):
        runs += make_runs(problem, {"ga": [1, 1]})
        samples = {f"sa t0={value}": [value] * 2 for value in values}
        runs += make_runs(problem, samples, design=Design(algorithm_entry="sa"))
    assert set(rofw.compare_algorithms(runs).average_ranks) == {"ga", *expected}


def test_labels_omit_common_words():
    assert shorten_labels(["f n=2 k=1", "f n=2 k=2"]) == (["k=1", "k=2"], "f n=2")
    assert shorten_labels(["f n=2", "f n=2 k=2"]) == (["f", "f k=2"], "n=2")


def test_ecdf_and_performance_profiles_match_known_hitting_times():
    runs = []
    for problem, (label, count) in itertools.product("pqrs", {"a": 10, "b": 40}.items()):
        best = 1.0 if (problem, label) == ("s", "b") else 0.0
        columns = {"best": np.array([1.0, best, best])}
        runs += make_runs(problem, {label: [best]}, counts=[1, count, 100], columns=columns)
    x, y = get_line_data(runs, "ECDF over problems and targets")["b"]
    np.testing.assert_allclose(y, np.where(x < 40, 0.5, 0.875))
    profiles = get_line_data(runs, "performance profiles")
    assert np.transpose(profiles["b"]).tolist() == [[1, 0], [4, 0.75], [8, 0.75]]
    assert set(profiles["a"][1]) == {1}


def test_suite_report_leads_with_every_position_and_folds_details():
    labels = ["ga", "<mine>_$", "<mine>_$ restarts=false"]
    runs = make_suite_runs(make_ordered_values(50, [2, 0, 4]), labels)
    page = rofw.write_report(runs, figures="out", formats="tex", only="results").read_text()
    visible = page.partition("<details")[0]
    assert "<mine>" not in page and "On 50 problems (f n=8)" in visible
    assert "ga, the baseline, is in position 2 of 3" in visible
    assert re.search(r"_\$ is in position 1 of 3[^<]* 50 wins, 0 ties and 0 losses", visible)
    assert "<summary>f n=8 function=49</summary>" in page
    latex = Path("out/overview-results-table.tex").read_text()
    assert latex.count(r"\textbf") == latex.count("$^{+}$") == 50
    assert r"average rank & 1.00 & 2.00 & 3.00 \\" in latex and latex.count("begin{tabular}") == 2
    if shutil.which("pdflatex"):
        Path("t.tex").write_text(
            r"\documentclass{article}\begin{document}" + latex + r"\end{document}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, capture_output=True)


def test_report_selects_algorithms_and_problems():
    runs = make_suite_runs(make_ordered_values(12, [0, 2, 4]), ["ga", "mine", "mine k=0"])
    selection = {"algorithms": ["ga", "mine"], "problems": "function=1*", "baseline": "mine"}
    page = rofw.write_report(runs, only="results", **selection).read_text()
    assert "On 3 problems" in page and "mine, the baseline" in page
    assert "k=0" not in page and "have finished" not in page
    assert "Convergence: panels" not in rofw.charts_of(runs, problems="function=1")
    with pytest.raises(rofw.InputError, match="unknown algorithm 'mien'"):
        rofw.charts_of(runs, algorithms="mien")


@pytest.mark.parametrize(("sizes", "table_count"), [("4..7", 4), ("4..16", 0)])
def test_console_compares_across_problems(cli, sizes, table_count):
    output = cli(f"run -p onemax:n={sizes} -a rhc -a random --evals 5 --jobs 1").out
    assert "the Friedman test finds" in output and output.count("obj time") == table_count
    assert ("win / tie / loss" in output) == (table_count == 0)
