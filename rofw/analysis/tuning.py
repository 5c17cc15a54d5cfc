"""Parameter tuning by successive halving: each round adds seeds and eliminates the worse half."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.ranking import (
    RunSortKey,
    choose_ranking_metric,
    compute_final_costs,
    compute_ranks,
    compute_sort_keys,
)
from rofw.engine.results.result import Result, RunInfo
from rofw.model.spaces.variables import Choice, Variable, parse_variable
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.inline_grids import get_declared_parameters, move_inline_grids
from rofw.study.planning.notation import format_entry
from rofw.study.planning.plan import Plan, make_plan, replace_configurations
from rofw.study.planning.schema import (
    MAX_TUNING_CANDIDATES,
    StudyEntry,
    infer_problem_name,
    select_entries,
)
from rofw.study.planning.sweeps import SWEEP_KEYS, ParameterValues, Sweep
from rofw.utils.containers import group_by
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.json_values import to_json_value
from rofw.utils.params import Parameter

FOLD_COUNT = 5
FIRST_VALIDATION_SEED = 1_000_000
_INITIAL_TRIAL_COUNT = 2
_MAX_TRIALS_PER_ROUND = 8
_GRID_VALUE_COUNT = 4

Ranges = Mapping[str, tuple[float, float] | list[object] | Variable]
PlanRunner = Callable[[Plan], Sequence[Result]]  # plans with the same name belong to one study


class RaceCandidate(NamedTuple):
    """A configuration in a race, as of the last of its `round_count` rounds.

    `mean_rank` is among the candidates of that round. `values` has the ranking metric per trial.
    """

    label: str
    round_count: int
    mean_rank: float
    values: list[float]


class TuningResult(NamedTuple):
    """The outcome of a race. `validation_results` compares `winner` and defaults on new seeds."""

    winner: ParameterValues
    candidates: list[RaceCandidate]  # the winner first
    metric_name: str
    run_count: int
    validation_results: Sequence[Result] = ()  # labelled "tuned" and "defaults"


RaceRounds = Generator[Plan, Sequence[Result], TuningResult]


def _make_sweep(ranges: Ranges, parameters: Mapping[str, Parameter], draws: int | None) -> Sweep:
    """Return a sweep of `draws` random configurations from `ranges`, or a grid without `draws`."""
    variables: dict[str, Variable] = {}
    for name, value_range in ranges.items():
        if name not in parameters:
            raise make_unknown_name_error("parameter to tune", name, parameters)
        if not isinstance(value_range, tuple):
            variables[name] = parse_variable(value_range)
            continue
        low, high = (int(bound) if bound % 1 == 0 else bound for bound in value_range)
        specification = {"low": low, "high": high, "log": low > 0 and high >= 20 * low}
        variables[name] = parse_variable(specification, parameters[name].is_real)
    if draws:
        return Sweep(random=variables, draws=draws)
    return Sweep(grid={name: _make_grid_values(variable) for name, variable in variables.items()})


def _make_grid_values(variable: Variable) -> list[object]:
    """Return all values of a choice, or evenly spaced and rounded values of a numeric variable."""
    if isinstance(variable, Choice):
        return list(variable.values)
    values = (variable.at(fraction) for fraction in np.linspace(0, 1, _GRID_VALUE_COUNT).tolist())
    return list(
        dict.fromkeys(
            type(value)(float(f"{value:.{13 if variable.step else 3}g}")) for value in values
        )
    )


class Race:
    """Successive halving for one algorithm `entry`, on all problems of `definition`.

    The trials use consecutive seeds from `first_seed`.
    """

    def __init__(
        self, definition: StudyDefinition, entry: Mapping[str, Any], first_seed: int = 0
    ) -> None:
        definition.load_plugins()
        self._first_seed, self._is_random_sweep = first_seed, False
        entry = move_inline_grids(entry, get_declared_parameters("algorithm", entry["name"]))
        self._base_entry = {
            k: v for k, v in entry.items() if k not in (*SWEEP_KEYS, "label", "seeds")
        }
        self._entry = StudyEntry.from_table(entry)
        problems = list(map(infer_problem_name, definition.values.get("problems", ())))
        if requested := self._base_entry.pop("problems", None):
            problems = [
                problem for selector in requested for problem in select_entries(problems, selector)
            ]
        self._definition = definition.replace_values(problems=[_drop_seeds(p) for p in problems])
        self._jobs = [c.job for c in self._make_plan({"defaults": {}}, [0]).configurations]
        problem_labels = ", ".join(dict.fromkeys(job.info.problem_label for job in self._jobs))
        self._title = f"{self._jobs[0].info.algorithm} on {problem_labels}"
        self._families = {job.info.problem: job.problem.family for job in self._jobs}
        # A problem that supports cross-validation is ranked on held-out folds, never on its
        # objective. One that is already built takes no parameters, so it cannot hold out a fold.
        self._is_cross_validated = all(
            isinstance(problem["name"], str) and problem["name"] in self._families
            for problem in problems
        ) and all(f and f.held_out(0, FOLD_COUNT) for f in self._families.values())
        self._algorithm_class = type(self._jobs[0].algorithm)
        # An algorithm that is given as an object has its own fixed parameters.
        given = {*getattr(entry["name"], "changed", ()), *map(str.lower, self._entry.params)}
        self._fixed = {
            name: value
            for name, value in self._jobs[0].algorithm.params.items()
            if name in given or name.lower() in given
        }

    def _make_plan(
        self, configurations: Mapping[str, ParameterValues], seeds: list[int], **changes: object
    ) -> Plan:
        algorithms = [
            {**self._base_entry, **params, "label": label}
            for label, params in configurations.items()
        ]
        return make_plan(
            self._definition.replace_values(algorithms=algorithms, seeds=seeds, **changes)
        )

    def _make_round_plan(
        self, configurations: Mapping[str, ParameterValues], seeds: list[int], **changes: object
    ) -> Plan:
        """Plan one round as a sweep of one entry, so that a report groups its configurations."""
        plan = self._make_plan(configurations, seeds, name=f"race of {self._title}", **changes)

        def mark_as_swept(info: RunInfo) -> RunInfo:
            varied = to_json_value(configurations[info.algorithm_label])
            design = info.design._replace(
                algorithm_entry=info.algorithm,
                algorithm_varied=varied,
                is_random_sweep=self._is_random_sweep,
            )
            return attrs.evolve(info, design=design)

        return replace_configurations(
            plan, [c.replace_info(mark_as_swept(c.job.info)) for c in plan.configurations]
        )

    def get_default_ranges(self) -> dict[str, Any]:
        """Return the tuning ranges that the algorithm declares for parameters that are not set."""
        parameters = self._algorithm_class.get_parameters()
        return {
            name: p.tune for name, p in parameters.items() if p.tune and name not in self._fixed
        }

    def generate_candidates(self, ranges: Ranges, draws: int | None) -> list[ParameterValues]:
        """Return the distinct configurations to race, starting with the defaults.

        They come from `ranges`, else the entry's sweep, else the algorithm's own tuning ranges.
        Invalid values are dropped only in the last case.
        """
        algorithm_class, default_ranges = self._algorithm_class, self.get_default_ranges()
        is_swept = self._entry.sweep != Sweep()
        if not (ranges or is_swept or default_ranges):
            raise InputError(
                f"{algorithm_class.name} declares nothing to tune: give ranges with --over"
            )
        sweep = self._entry.sweep
        if ranges or not is_swept:
            sweep = _make_sweep(ranges or default_ranges, algorithm_class.get_parameters(), draws)
        if sweep.count > MAX_TUNING_CANDIDATES:
            raise InputError(
                f"{sweep.count:,} configurations exceed the limit of {MAX_TUNING_CANDIDATES:,}"
            )
        self._is_random_sweep = bool(sweep.random)
        drawn = sweep.list_configurations(self._definition.values.get("draw_seed", 0))
        if not ranges and not is_swept:
            drawn = [self._drop_invalid_values(configuration) for configuration in drawn]
        return list({repr(configuration): configuration for configuration in ({}, *drawn)}.values())

    def _drop_invalid_values(self, configuration: ParameterValues) -> ParameterValues:
        """Return `configuration` without values that conflict with a problem or other values."""
        valid: ParameterValues = {}
        for name, value in configuration.items():
            try:
                for job in self._jobs:
                    self._algorithm_class.create({**self._fixed, **valid, name: value}).fit(
                        job.problem, job.budget
                    )
            except InputError:
                continue
            valid[name] = value
        return valid

    def _run_trials(
        self, configurations: Mapping[str, ParameterValues], trials: range
    ) -> Generator[Plan, Sequence[Result], list[Result]]:
        """Run each configuration once per trial, whose index selects the seed and the fold."""
        if not self._is_cross_validated:
            seeds = [self._first_seed + trial for trial in trials]
            return list((yield self._make_round_plan(configurations, seeds)))
        results: list[Result] = []
        for trial in trials:
            held_out = {
                n: f and f.held_out(trial % FOLD_COUNT, FOLD_COUNT)
                for n, f in self._families.items()
            }
            problem_entries = self._definition.values["problems"]
            problems = [
                {**problem, **(held_out[problem["name"]] or {})} for problem in problem_entries
            ]
            results += yield self._make_round_plan(
                configurations, [self._first_seed + trial], problems=problems
            )
        return results

    def _rank_results(
        self, results: list[Result]
    ) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
        """Return the ranks and the values per trial, each by label. A failed run ranks last."""
        ranks_by_label = defaultdict[str, list[float]](list)
        values = defaultdict[str, list[float]](list)
        self._ranking_metric = choose_ranking_metric(
            results := convert_to_hypervolume(results), for_selection=True
        )
        column, sign = self._ranking_metric
        for trial_results in group_by(results, lambda r: (r.problem_label, r.seed)).values():
            worst_key = RunSortKey(math.inf, math.inf)
            keyed_results = zip(
                trial_results, compute_sort_keys(trial_results, for_selection=True), strict=True
            )
            ranked = compute_ranks(
                [key if result.status == "ok" else worst_key for result, key in keyed_results]
            )
            for result, rank, cost in zip(
                trial_results, ranked, compute_final_costs(trial_results, column, sign), strict=True
            ):
                ranks_by_label[result.algorithm_label].append(float(rank))
                values[result.algorithm_label].append(sign * float(cost))
        return ranks_by_label, values

    def run(
        self, candidates: Sequence[ParameterValues], fresh_seeds: int, run_plan: PlanRunner
    ) -> TuningResult:
        """Race `candidates`, then run the winner and the defaults on `fresh_seeds` new seeds.

        The result's `winner` includes the entry's fixed parameters.
        """
        rounds = self.generate_rounds(candidates)
        plan = next(rounds)
        try:
            while True:
                plan = rounds.send(run_plan(plan))
        except StopIteration as stop:
            outcome: TuningResult = stop.value
        seeds = list(range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + fresh_seeds))
        finalists = {"tuned": outcome.winner, "defaults": {}}
        return outcome._replace(
            winner={**self._entry.params, **outcome.winner},
            validation_results=run_plan(
                self._make_plan(finalists, seeds, name=f"tuned {self._title}")
            ),
        )

    def generate_rounds(self, candidates: Sequence[ParameterValues]) -> RaceRounds:
        """Yield the plans of the race, receive their results, and return its outcome."""
        remaining = {
            format_entry("", to_json_value(params))[1:] or "defaults": params
            for params in candidates
        }
        results, ranking, trial_count = list[Result](), list[RaceCandidate](), 0
        for round_number in itertools.count(1):
            trials = range(
                trial_count,
                trial_count
                + min(_INITIAL_TRIAL_COUNT * 2 ** (round_number - 1), _MAX_TRIALS_PER_ROUND),
            )
            results += yield from self._run_trials(remaining, trials)
            trial_count = trials.stop
            ranks_by_label = self._rank_results(
                [r for r in results if r.algorithm_label in remaining]
            )[0]
            round_ranking = [
                RaceCandidate(label, round_number, float(np.mean(ranks_by_label[label])), [])
                for label in remaining
            ]
            round_ranking.sort(key=lambda candidate: candidate.mean_rank)
            if len(round_ranking) < 4:
                ranking[:0] = round_ranking
                break
            ranking[:0] = round_ranking[len(round_ranking) // 2 :]
            survivors = {candidate.label for candidate in round_ranking[: len(round_ranking) // 2]}
            remaining = {label: params for label, params in remaining.items() if label in survivors}
        # One call, so that hypervolumes share a reference point.
        values = self._rank_results(results)[1]
        ranking = [candidate._replace(values=values[candidate.label]) for candidate in ranking]
        winner = remaining[ranking[0].label]
        metric_name = (
            "value"
            if self._ranking_metric[0] == "best"
            else self._ranking_metric[0].replace("_", " ")
        )
        metric_name = (
            metric_name.replace("validation", "cross-validated")
            if self._is_cross_validated
            else metric_name
        )
        return TuningResult(winner, ranking, metric_name, len(results))


def _drop_seeds(entry: Mapping[str, object]) -> ParameterValues:
    return {key: value for key, value in entry.items() if key != "seeds"}
