"""The runs of a suite, grouped by function, instance and algorithm."""

import math
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.entries import MAX_COMPARED_ENTRIES, make_comparison_entries
from rofw.analysis.ranking import (
    RunSortKey,
    choose_ranking_metric,
    compute_ranks,
    compute_sort_keys,
)
from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.model.problems.optimum import find_known_optimum
from rofw.utils.containers import Array, group_by

_MIN_SUITE_SIZE = 4

RunsByAlgorithm = Mapping[str, Sequence[Result]]


class SuiteInstance(NamedTuple):
    """One problem of a study. `runs` has the finished runs, and `keys` also the failed ones.

    `sign` converts the ranking metric to a cost. `optimum` is None unless that metric is the
    objective value.
    """

    label: str
    runs: RunsByAlgorithm
    keys: Mapping[str, Sequence[RunSortKey]]
    sign: float
    optimum: float | None

    @property
    def lowest_cost(self) -> float:
        """The cost of the optimum if it is known, else the lowest finite cost of a run, else 0."""
        if self.optimum is not None:
            return self.sign * self.optimum
        costs = (key.cost for sample in self.keys.values() for key in sample)
        return min(filter(math.isfinite, costs), default=0.0)

    def compute_median_key(self, algorithm: str) -> RunSortKey:
        """Return the median cost and, if that reaches the target, the median time to it."""
        keys = self.keys[algorithm]
        time_to_target = statistics.median(key.time_to_target or math.inf for key in keys)
        cost = statistics.median(key.cost for key in keys)
        return RunSortKey(cost, time_to_target if time_to_target < math.inf else 0.0)


class SuiteProblem(NamedTuple):
    """A function with all of its instances: one block of the tests across problems."""

    label: str
    instances: Sequence[SuiteInstance]

    def select_instances(self, algorithms: Sequence[str]) -> "SuiteProblem":
        """Return the problem with only the instances on which all `algorithms` ran."""
        complete = [i for i in self.instances if all(label in i.keys for label in algorithms)]
        return self._replace(instances=complete)

    def compute_ranks(self, algorithms: Sequence[str], by_speed: bool = False) -> Array:
        """Return the rank of each algorithm's median, averaged over the instances."""
        ranks = [
            compute_ranks(_get_ranked_keys([*map(i.compute_median_key, algorithms)], by_speed))
            for i in self.instances
        ]
        return np.asarray(np.mean(ranks, axis=0))

    def rank_runs(self, by_speed: bool) -> list[dict[str, Array]]:
        """Return, for each instance, the ranks of each algorithm's runs among all of its runs."""
        tables = []
        for instance in self.instances:
            keys = [key for sample in instance.keys.values() for key in sample]
            ends = np.cumsum([len(sample) for sample in instance.keys.values()])
            samples = np.split(compute_ranks(_get_ranked_keys(keys, by_speed)), ends[:-1])
            tables.append(dict(zip(instance.keys, samples, strict=True)))
        return tables


class Suite(NamedTuple):
    """The problems and algorithms of a study. `common_label` is what the problems' labels omit."""

    problems: Sequence[SuiteProblem]
    algorithms: Sequence[str]
    common_label: str

    @property
    def instances(self) -> list[SuiteInstance]:
        return [instance for problem in self.problems for instance in problem.instances]

    @property
    def is_large(self) -> bool:
        """Whether there are enough problems to lead with the results across them."""
        return len(self.instances) >= _MIN_SUITE_SIZE

    @property
    def is_comparable(self) -> bool:
        """Whether its algorithms are ranked and tested across problems without being asked."""
        has_valid_count = 1 < len(self.algorithms) <= MAX_COMPARED_ENTRIES
        return self.is_large and has_valid_count and bool(self.select_complete_problems())

    def select_complete_problems(self) -> list[SuiteProblem]:
        """Return the problems, with only the instances on which every algorithm ran."""
        selected = (problem.select_instances(self.algorithms) for problem in self.problems)
        return [problem for problem in selected if problem.instances]


def _get_ranked_keys(keys: list[RunSortKey], by_speed: bool) -> list[RunSortKey]:
    return keys if by_speed else [RunSortKey(key.cost) for key in keys]


def _get_entry_label(result: Result) -> str:
    return result.design.algorithm_entry or result.algorithm_label


def _group_by_algorithm(results: Sequence[Result]) -> Iterator[tuple[str, str, Sequence[Result]]]:
    """Yield the problem label, the algorithm label and the runs of each cell of the suite.

    Each configuration is an algorithm, with two exceptions that take the label of their entry:
    one that was chosen per problem, and the best one of a sweep if there are too many to compare.
    """
    cells_by_entry = {
        entry: group_by(runs, lambda result: result.problem_label)
        for entry, runs in group_by(results, _get_entry_label).items()
    }
    sweep_sizes = {
        entry: max(len({run.algorithm_label for run in runs}) for runs in cells.values())
        for entry, cells in cells_by_entry.items()
    }
    has_too_many = sum(sweep_sizes.values()) > MAX_COMPARED_ENTRIES
    for entry, cells in cells_by_entry.items():
        label_count = len({run.algorithm_label for runs in cells.values() for run in runs})
        for problem, runs in cells.items():
            if sweep_sizes[entry] > 1 and has_too_many:
                best = make_comparison_entries([run for run in runs if run.status == "ok"])
                yield problem, f"{entry} (best configuration)", best[0].runs if best else runs
            elif sweep_sizes[entry] == 1 < label_count:
                yield problem, entry, runs
            else:
                for label, sample in group_by(runs, lambda run: run.algorithm_label).items():
                    yield problem, label, sample


def _make_instance(label: str, samples: RunsByAlgorithm) -> SuiteInstance:
    """Rank a failed run last, so that an algorithm gains nothing by failing where it is weak."""
    runs = {name: [r for r in sample if r.status == "ok"] for name, sample in samples.items()}
    finished = [result for sample in runs.values() for result in sample]
    finished_keys = iter(compute_sort_keys(finished))
    keys = {
        name: [next(finished_keys) if r.status == "ok" else RunSortKey(math.inf) for r in sample]
        for name, sample in samples.items()
    }
    column, sign = choose_ranking_metric(finished)
    optimum = find_known_optimum(finished) if column == "best" else None
    return SuiteInstance(label, runs, keys, sign, optimum)


def _remove_instance_ids(result: Result) -> str:
    """Return the problem label of `result` without the parameters that identify an instance."""
    family = get_host().catalog["problem"].get(result.problem)
    parameters = family.get_parameters() if family else {}
    ids = {key for key, parameter in parameters.items() if not parameter.ordered}
    names = "|".join(map(re.escape, (ids | {"instance"}) - {"function"}))
    return re.sub(rf' (?:{names})=(?:"[^"]*"|\S+)', "", result.problem_label)


def shorten_labels(labels: Sequence[str]) -> tuple[list[str], str]:
    """Return `labels` without the words that all of them contain, and those words."""
    word_lists = [label.split(" ") for label in labels]
    common = [word for word in word_lists[0] if all(word in words for words in word_lists)]
    for omitted in (common, common[1:]):  # the first word is needed if a label has no other
        short = [" ".join(word for word in words if word not in omitted) for words in word_lists]
        if all(short) and len(set(short)) == len(short):
            return short, " ".join(omitted)
    return list(labels), ""


def make_suite(results: Sequence[Result]) -> Suite:
    """Group single-objective `results`, without interrupted runs and problems with no finished run.

    Instances of one function are pooled, unless there is only one function. They are then the
    sample from which a comparison generalizes.
    """
    examples = {result.problem_label: result for result in results if result.status == "ok"}
    included = [r for r in results if r.status != "interrupted" and r.problem_label in examples]
    samples: dict[str, dict[str, Sequence[Result]]] = {label: {} for label in examples}
    algorithms: dict[str, None] = {}
    for problem, algorithm, runs in _group_by_algorithm(included):
        samples[problem][algorithm], algorithms[algorithm] = runs, None
    instances = [_make_instance(label, sample) for label, sample in samples.items()]
    groups = group_by(instances, lambda instance: _remove_instance_ids(examples[instance.label]))
    if len(groups) == 1:
        groups = {instance.label: [instance] for instance in instances}
    labels, common_label = shorten_labels(list(groups)) if groups else ([], "")
    return Suite([*map(SuiteProblem, labels, groups.values())], list(algorithms), common_label)
