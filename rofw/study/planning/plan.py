"""Expand a study's definition into a validated list of runs, in execution order."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from rofw.engine.event_dispatch import split_observers
from rofw.engine.job import Job
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.events import Observer, Stopper
from rofw.engine.results.result import Design, RunInfo
from rofw.host import get_host
from rofw.model.problems.identity import ProblemIdentity
from rofw.model.problems.problem import Problem
from rofw.study.planning import entries, identity
from rofw.study.planning.budgets import resolve_budget, select_formulas
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.inline_grids import MAX_CONFIGURATIONS
from rofw.study.planning.labels import LabelParts, make_unique_labels
from rofw.study.planning.problem_identity import identify_problem
from rofw.study.planning.schema import MAX_RUNS, ParsedStudy, StudyEntry
from rofw.utils.digests import compute_digest, digest_content
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.files.output import list_input_files
from rofw.utils.json_values import to_json_value


class ProblemContext(NamedTuple):
    """What the configurations on one problem share. `entry` describes it without a sweep."""

    entry: Mapping[str, object]
    resolved: entries.ResolvedProblem
    start: object
    stoppers: list[Stopper]
    stopper_keys: list[str]
    identity: ProblemIdentity
    content_key: str


class Configuration(NamedTuple):
    """One algorithm with fixed parameters on one problem. It is run once for each of `seeds`.

    `key` identifies what the study specifies, and `key_without_budget` omits the budget.
    `content_key` identifies the problem's current code and data. Stored runs that match both `key`
    and `content_key` are reused without `resume` only if it is `reproducible`.
    `algorithm_entry` describes the algorithm without a sweep.
    """

    job: Job
    key: str
    key_without_budget: str
    content_key: str
    reproducible: bool
    seeds: Sequence[int]
    rebuild: Callable[[], Problem] | None
    context: ProblemContext
    algorithm_entry: Mapping[str, object]

    def replace_info(self, info: RunInfo) -> "Configuration":
        return self._replace(job=attrs.evolve(self.job, info=info))


class Task(NamedTuple):
    """One run: a configuration of the plan with one seed.

    `journal_name` stays the same under another budget or release, unlike `key`.
    """

    info: RunInfo
    configuration_index: int
    key: str
    journal_name: str


@attrs.frozen(eq=False)
class Plan:
    """A validated study: its configurations, and its `tasks` in execution order."""

    name: str
    definition: StudyDefinition
    configurations: list[Configuration]
    tasks: list[Task]
    observers: list[Observer]
    inputs: set[Path]  # every file that was read to build the plan
    tuning_candidate_count: int | None = None  # the study's `tune`, which `tune_study` applies


def make_plan(definition: StudyDefinition) -> Plan:
    """Build and validate every problem and algorithm, so that errors surface before any run."""
    with prefix_errors(definition.origin):
        definition.load_plugins()
        directory = definition.directory
        builder = entries.ProblemBuilder(directory)
        study = ParsedStudy.from_values(
            definition.values, bool(definition.origin), builder.get_parameters
        )
        _check_study_size(study)
        observers, stoppers = _create_observers(study, directory)
        problems = []
        for entry in study.problems:
            with prefix_errors(entry.location):
                for varied in entry.sweep.list_configurations(study.draw_seed):
                    resolved = builder.resolve_entry(entry.name, {**entry.params, **varied})
                    problems.append((entry, LabelParts.from_entry(entry, varied), resolved))

        configurations = []
        problem_labels = make_unique_labels([label_parts for _, label_parts, _ in problems])
        for (entry, label_parts, resolved), (group, label) in zip(
            problems, problem_labels, strict=True
        ):
            problem_stoppers = [
                stopper
                for stopper_entry, stopper in stoppers
                if stopper_entry.is_applicable_to(entry)
            ]
            table = {"name": entry.name, **entry.params, **label_parts.varied}
            context = _make_problem_context(table, resolved, study.start, problem_stoppers)
            problem_configurations = list(
                _generate_configurations(study, directory, entry, context)
            )
            if not problem_configurations:
                raise InputError(f"no algorithm is meant for {label}")
            algorithm_labels = make_unique_labels([n for n, _ in problem_configurations])
            for (algorithm_parts, configuration), names in zip(
                problem_configurations, algorithm_labels, strict=True
            ):
                algorithm_entry, algorithm_label = names
                design = configuration.job.info.design._replace(
                    problem_entry=group,
                    problem_varied=to_json_value(label_parts.varied),
                    algorithm_entry=algorithm_entry,
                    algorithm_varied=to_json_value(algorithm_parts.varied),
                )
                info = attrs.evolve(
                    configuration.job.info,
                    design=design,
                    problem_label=label,
                    algorithm_label=algorithm_label,
                )
                configurations.append(configuration.replace_info(info))

    name = study.name or ", ".join(
        dict.fromkeys(label_parts.base for _, label_parts, _ in problems)
    )
    parts = [*observers, *(s for _, s in stoppers), *(c.job.algorithm for c in configurations)]
    inputs = {*builder.inputs, *list_input_files(parts), *filter(None, [definition.file])}
    inputs.update(file for sources in get_host().files.values() for file in sources)
    tasks = _make_tasks(configurations)
    return Plan(
        name, definition, configurations, tasks, observers, inputs, study.tuning_candidate_count
    )


def replace_configurations(plan: Plan, configurations: list[Configuration]) -> Plan:
    return attrs.evolve(plan, configurations=configurations, tasks=_make_tasks(configurations))


def replace_algorithm_params(plan: Plan, params: Mapping[int, Mapping[str, object]]) -> Plan:
    """Return `plan` with `params`, by configuration index, set. All labels stay the same."""
    configurations = list(plan.configurations)
    for index, values in params.items():
        old = configurations[index]
        entry = {**old.algorithm_entry, **values}
        new = _make_configuration(
            old.context, entry, old.job.budget, old.seeds, plan.definition.directory
        )
        info = attrs.evolve(
            new.job.info,
            problem_label=old.job.info.problem_label,
            algorithm_label=old.job.info.algorithm_label,
            design=old.job.info.design._replace(algorithm_key=new.job.info.design.algorithm_key),
        )
        configurations[index] = new.replace_info(info)
    return replace_configurations(plan, configurations)


def _check_study_size(study: ParsedStudy) -> None:
    """Raise `InputError` if `study` exceeds `MAX_RUNS` or `MAX_CONFIGURATIONS`."""
    run_count = configuration_count = 0
    for problem, algorithm in itertools.product(study.problems, study.algorithms):
        count = (
            problem.sweep.count * algorithm.sweep.count
            if algorithm.is_applicable_to(problem)
            else 0
        )
        configuration_count += count
        run_count += count * len(study.get_seeds(problem, algorithm))
    if run_count > MAX_RUNS or configuration_count > MAX_CONFIGURATIONS:
        raise InputError(
            f"the study has {run_count:,} runs of {configuration_count:,} configurations, "
            f"and the limits are {MAX_RUNS:,} and {MAX_CONFIGURATIONS:,}"
        )


def _create_observers(
    study: ParsedStudy, directory: Path
) -> tuple[list[Observer], list[tuple[StudyEntry, Stopper]]]:
    """Return the study's passive observers, and its stoppers paired with their entries."""
    observers, stoppers = [], []
    for entry in study.observers:
        with prefix_errors(entry.location):
            observer = entries.create_component("observer", entry.name, entry.params, directory)
            entry_observers, entry_stoppers = split_observers([observer])
            if entry_observers and entry.problems is not None:
                raise InputError("only an observer that stops runs can choose its problems")
        observers += entry_observers
        stoppers += [(entry, stopper) for stopper in entry_stoppers]
    return observers, stoppers


def _make_problem_context(
    entry: Mapping[str, object],
    resolved: entries.ResolvedProblem,
    default_start: object,
    stoppers: list[Stopper],
) -> ProblemContext:
    start = default_start if resolved.start is None else resolved.start
    problem_identity = identify_problem(resolved.problem)
    stopper_keys = [*map(identity.compute_component_key, stoppers)]
    content_key = compute_digest(attrs.astuple(problem_identity), digest_content(start))
    return ProblemContext(
        entry, resolved, start, stoppers, stopper_keys, problem_identity, content_key
    )


def _make_configuration(
    context: ProblemContext,
    algorithm_entry: Mapping[str, object],
    budget: Budget,
    seeds: Sequence[int],
    directory: Path,
) -> Configuration:
    """Create and validate the algorithm of `algorithm_entry` on one problem, without labels."""
    resolved, stoppers = context.resolved, context.stoppers
    params = {key: value for key, value in algorithm_entry.items() if key != "name"}
    algorithm = entries.create_component("algorithm", algorithm_entry["name"], params, directory)
    job = Job.create_validated(resolved.problem, algorithm, budget, 0, context.start, stoppers)
    algorithm_key = identity.compute_component_key(algorithm)
    design = Design(
        problem_key=context.identity.key,
        algorithm_key=compute_digest([algorithm_key, *context.stopper_keys]),
    )
    job = attrs.evolve(job, info=attrs.evolve(job.info, design=design), identity=context.identity)
    shared = resolved.key, to_json_value(context.start), context.stopper_keys
    key_without_budget = compute_digest(shared, algorithm_key)
    return Configuration(
        job,
        compute_digest(key_without_budget, job.budget.params),
        key_without_budget,
        context.content_key,
        resolved.reproducible and identity.is_reproducible([algorithm, stoppers]),
        seeds,
        resolved.rebuild,
        context,
        algorithm_entry,
    )


def _generate_configurations(
    study: ParsedStudy, directory: Path, problem: StudyEntry, context: ProblemContext
) -> Iterator[tuple[LabelParts, Configuration]]:
    """Yield every configuration of every algorithm that applies to `problem`."""
    for entry in (entry for entry in study.algorithms if entry.is_applicable_to(problem)):
        with prefix_errors(entry.location):
            limits, seeds = study.merge_budgets(problem, entry), study.get_seeds(problem, entry)
            budget = resolve_budget(limits, context.resolved.problem.space.n)
            keys = set()
            for varied in entry.sweep.list_configurations(study.draw_seed):
                table = {"name": entry.name, **entry.params, **varied}
                configuration = _make_configuration(context, table, budget, seeds, directory)
                if entry.sweep.random:
                    info = configuration.job.info
                    design = info.design._replace(is_random_sweep=True)
                    configuration = configuration.replace_info(attrs.evolve(info, design=design))
                if configuration.key not in keys or entry.sweep.vary:  # random draws may repeat
                    # A label shows a formula, so that it is the same on every problem.
                    label_budget = {**configuration.job.info.budget, **select_formulas(limits)}
                    label_parts = LabelParts.from_entry(entry, varied)
                    yield label_parts._replace(budget=label_budget), configuration
                keys.add(configuration.key)


def _make_tasks(configurations: list[Configuration]) -> list[Task]:
    """Return the tasks seed by seed across `configurations`, to keep a partial study balanced."""
    software = identity.compute_source_digest(), identity.get_library_versions()
    key_prefixes = [compute_digest(software, c.key, c.content_key) for c in configurations]
    schedule = sorted(
        (seed_index, configuration_index, seed)
        for configuration_index, configuration in enumerate(configurations)
        for seed_index, seed in enumerate(configuration.seeds)
    )
    # Runs that differ in nothing but their budgets must not write to one journal.
    key_counts = Counter(configuration.key_without_budget for configuration in configurations)
    journal_prefixes = [
        c.key_without_budget if key_counts[c.key_without_budget] == 1 else c.key
        for c in configurations
    ]
    tasks = []
    for index, (_, n, seed) in enumerate(schedule):
        info = attrs.evolve(configurations[n].job.info, seed=seed, index=index)
        tasks.append(Task(info, n, f"{key_prefixes[n]}-{seed}", f"{journal_prefixes[n]}-{seed}"))
    return tasks
