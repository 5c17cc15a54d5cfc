"""The `tune` key of a study: race each of its configurations, and plan the winners."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import attrs

from rofw.analysis.tuning import PlanRunner, Race, RaceRounds
from rofw.engine.results.result import Result, RunInfo
from rofw.study.planning.plan import (
    Configuration,
    Plan,
    replace_algorithm_params,
    replace_configurations,
)
from rofw.study.planning.sweeps import ParameterValues

_FIRST_TUNING_SEED = 2_000_000
_SEED_BLOCK_SIZE = 1000  # more than the trials of the longest race


class TunedStudy(NamedTuple):
    """A `plan` with tuned algorithms, and the `results` of the runs that tuned them.

    `winners` has the chosen values by configuration index. It omits configurations with nothing to
    tune, and a value is empty if the defaults won.
    """

    plan: Plan
    winners: dict[int, ParameterValues]
    results: list[Result]


def tune_study(
    plan: Plan, run_plan: PlanRunner, on_round: Callable[[int, Plan], None] | None = None
) -> TunedStudy:
    """Race `plan.tuning_candidate_count` candidates for each configuration of `plan`.

    All races advance together, so that each round is one plan that keeps all workers busy.
    `on_round` receives the number and the plan of each round before it runs.
    """
    first_seed = _choose_first_seed(plan)
    races: dict[int, RaceRounds] = {}
    for index, configuration in enumerate(plan.configurations):
        if rounds := _start_race(plan, configuration, first_seed):
            races[index] = rounds
    pending = {index: next(rounds) for index, rounds in races.items()}
    winners: dict[int, ParameterValues] = {}
    all_results: list[Result] = []
    round_number = 0
    while pending:
        round_number += 1
        round_plan, origins = _merge_round_plans(plan, pending)
        if on_round:
            on_round(round_number, round_plan)
        results_by_race: dict[int, list[Result]] = {index: [] for index in pending}
        for result in run_plan(round_plan):
            index, label = origins[round_plan.tasks[result.index].configuration_index]
            results_by_race[index].append(attrs.evolve(result, algorithm_label=label))
            all_results.append(result)
        for index, results in results_by_race.items():
            try:
                pending[index] = races[index].send(results)
            except StopIteration as stop:
                winners[index] = stop.value.winner
                del pending[index]
    winners = dict(sorted(winners.items()))
    return TunedStudy(replace_algorithm_params(plan, winners), winners, all_results)


def _choose_first_seed(plan: Plan) -> int:
    """Return the start of a block of seeds that contains none of the seeds of `plan`."""
    used_blocks = {task.info.seed // _SEED_BLOCK_SIZE for task in plan.tasks}
    block = _FIRST_TUNING_SEED // _SEED_BLOCK_SIZE
    while block in used_blocks:
        block += 1
    return block * _SEED_BLOCK_SIZE


def _start_race(plan: Plan, configuration: Configuration, first_seed: int) -> RaceRounds | None:
    """Return the race of one `configuration`, or None if it has nothing to tune."""
    job, draw_count = configuration.job, (plan.tuning_candidate_count or 1) - 1
    definition = attrs.evolve(plan.definition, origin="").replace_values(
        problems=[{**configuration.context.entry, "label": job.info.problem_label}],
        budget=job.budget.changed,
        observers=list(job.stoppers),
    )
    race = Race(definition, configuration.algorithm_entry, first_seed)
    if not (draw_count and race.get_default_ranges()):
        return None
    candidates = race.generate_candidates({}, draw_count)
    return race.generate_rounds(candidates) if len(candidates) > 1 else None


def _merge_round_plans(
    plan: Plan, round_plans: Mapping[int, Plan]
) -> tuple[Plan, Sequence[tuple[int, str]]]:
    """Merge `round_plans`, whose keys are configuration indices of `plan`.

    Also return the key and the original label of each merged configuration.
    """
    configurations, origins = [], []
    for index, round_plan in round_plans.items():
        tuned_label = plan.configurations[index].job.info.algorithm_label
        for candidate in round_plan.configurations:
            info: RunInfo = candidate.job.info
            origins.append((index, info.algorithm_label))
            info = attrs.evolve(
                info,
                algorithm_label=f"{tuned_label} {info.algorithm_label}",
                design=info.design._replace(algorithm_entry=tuned_label),
            )
            configurations.append(candidate.replace_info(info))
    merged = attrs.evolve(plan, name=f"tuning of {plan.name}", observers=[])
    return replace_configurations(merged, configurations), origins
