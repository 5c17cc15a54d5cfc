"""The functions that execute a single run: `optimize`, `minimize` and `maximize`."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from rofw.engine.event_dispatch import EventDispatcher, as_list, split_observers
from rofw.engine.job import Job, JournalLocation
from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.result import Design, Result
from rofw.host import get_algorithm, get_host, get_observer
from rofw.model.objective import Sense
from rofw.model.problems.problem import Problem
from rofw.model.spaces.space import Space
from rofw.model.spaces.variables import Variable
from rofw.parallel.process_tree import track_child_processes
from rofw.parallel.signals import handle_termination_signals
from rofw.study.execution.resume import find_journal, open_journal
from rofw.study.execution.supervision import ParallelOptions, run_with_supervision
from rofw.study.planning.problem_identity import identify_problem
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.files.output import check_outputs, list_input_files, list_output_files
from rofw.utils.params import validate_argument


def optimize(
    problem: Problem,
    algorithm: str | Algorithm | None = None,
    *,
    evals: float | None = None,
    iterations: float | None = None,
    seconds: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    start: Any = None,
    observers: Iterable[Any] = (),
    stop_at_optimum: bool = True,
    jobs: int = 1,
    history: bool = False,
    journal: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    on_error: Literal["raise", "skip"] | None = None,
) -> Result:
    """Run one algorithm on one problem until the first limit is reached.

    Ctrl-C, SIGTERM and SIGHUP raise `Interrupted`. Like any other exception that ends the run, it
    has the partial result as its `result` attribute.

    Parameters
    ----------
    problem
        A `Problem`, for example from `get_problem`.
    algorithm
        A name, or an object from `get_algorithm`. By default, `auto`.
    evals, iterations, seconds
        The budget. By default, 1,000 evaluations per variable.
    target
        Stop at an objective value at least this good.
    seed
        The seed that makes the run reproducible. By default, one is drawn and recorded.
    start
        The solution to evaluate first, or a list of solutions.
    observers
        Names, objects from `get_observer`, or functions that receive each `Iteration`.
    stop_at_optimum
        Whether to stop at a known optimum.
    jobs
        The number of concurrent evaluations. More than 1 helps with a slow objective.
    history
        Whether to keep every evaluation in `result.history`.
    journal
        The path of a store that saves each evaluation as it completes. Repeating the call resumes
        from it.
    timeout, on_error
        Overrides of the problem's options of the same names.

    Returns
    -------
    result
        The `Result` of the run.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"{problem!r:.80} is not a Problem: use rofw.get_problem or rofw.Problem")
    limits = {"evals": evals, "iterations": iterations, "seconds": seconds, "target": target}
    budget = Budget.create({**limits, "stop_at_optimum": stop_at_optimum})
    overrides: dict[str, Any] = {"timeout": timeout, "on_error": on_error}
    if overrides := {name: value for name, value in overrides.items() if value is not None}:
        problem = attrs.evolve(problem, **overrides)
    job, dispatcher = prepare_job(problem, algorithm, budget, seed, start, observers)
    job = attrs.evolve(job, history=validate_argument("history", history, bool))
    jobs = validate_argument("jobs", jobs, int, low=1, high=1024)
    if journal is not None:
        job = attach_journal(job, journal, uses_stored_seed=seed is None)
    with track_child_processes(problem), handle_termination_signals():
        notify_start(job, dispatcher)
        try:
            result = run_with_supervision(job, dispatcher.make_event_sink(), ParallelOptions(jobs))
        except BaseException as error:
            notify_end(job, dispatcher, getattr(error, "result", None))
            raise
        notify_end(job, dispatcher, result)
    if result.message and (result.best is not None or result.front):  # easy to miss otherwise
        is_called_by_wrapper = sys._getframe(1).f_code is _optimize_function.__code__
        warnings.warn(result.message, stacklevel=4 if is_called_by_wrapper else 2)
    return result


def attach_journal(job: Job, path: str | os.PathLike[str], uses_stored_seed: bool) -> Job:
    """Return `job` set to resume from the journal at `path`, optionally with its stored seed."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"journal must be the path of a file, not {path!r:.80}")
    job = attrs.evolve(job, journal=JournalLocation(str(Path(path).absolute()), "", resume=True))
    with open_journal(job) as journal:
        stored = find_journal(job, journal, jobs=1) if uses_stored_seed else None
    return (
        attrs.evolve(job, info=attrs.evolve(job.info, seed=stored.header.seed)) if stored else job
    )


def notify_start(job: Job, dispatcher: EventDispatcher) -> None:
    """Send the start events of a single run, which counts as a study of one."""
    dispatcher.send_event("study_started", job.problem.name, [job.info])
    dispatcher.send_event("run_started", job.info)


def notify_end(job: Job, dispatcher: EventDispatcher, result: Result | None) -> None:
    """Send the end events of a single run. `result` is None if the run produced none."""
    results = [result.copy()] if isinstance(result, Result) else []
    for finished in results:
        dispatcher.send_result(finished)
    dispatcher.send_event("study_finished", job.problem.name, results)


def prepare_job(
    problem: Problem,
    algorithm: str | Algorithm | None,
    budget: Budget,
    seed: int | None,
    start: Any,
    observers: Iterable[Any],
) -> tuple[Job, EventDispatcher]:
    """Validate the arguments of a single run, and return its job and its event dispatcher."""
    if not isinstance(algorithm, Algorithm):
        algorithm = get_algorithm(
            get_host().get_default("algorithm") if algorithm is None else algorithm
        )
    resolved_observers = (
        get_observer(given) if isinstance(given, str) else given for given in as_list(observers)
    )
    passive_observers, stoppers = split_observers(resolved_observers)
    job = Job.create_validated(problem, algorithm, budget, seed, start, stoppers)
    identity = identify_problem(problem)
    info = attrs.evolve(job.info, design=Design(problem_key=identity.key))
    job = attrs.evolve(job, info=info, identity=identity)
    input_paths = list_input_files(
        [*filter(None, [problem.family]), algorithm, *passive_observers, *stoppers]
    )
    check_outputs(
        list_output_files(passive_observers),
        dict.fromkeys(input_paths, "a file that the run reads"),
    )
    return job, EventDispatcher([*passive_observers, *get_host().make_hook_observers()])


def minimize(
    objective: Callable[..., Any],
    space: Space | Mapping[str, Variable],
    algorithm: str | Algorithm | None = None,
    **options: Any,
) -> Result:
    """Minimize a function.

    Parameters
    ----------
    objective
        The function that maps a solution to its value.
    space
        A `Space`, or a dict of named variables.
    algorithm
        A name, or an object from `get_algorithm`. By default, `auto`.
    **options
        Any keyword arguments of `optimize` and of `Problem`.

    Returns
    -------
    result
        The `Result` of the run.
    """
    return _optimize_function(objective, space, "min", algorithm, options)


def maximize(
    objective: Callable[..., Any],
    space: Space | Mapping[str, Variable],
    algorithm: str | Algorithm | None = None,
    **options: Any,
) -> Result:
    """Maximize a function.

    Parameters
    ----------
    objective, space, algorithm, **options
        As in `minimize`.

    Returns
    -------
    result
        The `Result` of the run.
    """
    return _optimize_function(objective, space, "max", algorithm, options)


# `evals` and `start` go to `optimize`, because the problem's are only defaults for those.
_PROBLEM_OPTIONS = attrs.fields_dict(Problem).keys() - {
    "objective",
    "space",
    "sense",
    "family",
    "evals",
    "start",
}


def _optimize_function(
    objective: Callable[..., Any],
    space: Space | Mapping[str, Variable],
    sense: Sense,
    algorithm: str | Algorithm | None,
    options: dict[str, Any],
) -> Result:
    """Split `options` between `Problem` and `optimize`, and execute the run."""
    known_options = [*_PROBLEM_OPTIONS, *(optimize.__kwdefaults__ or ())]
    if unknown_names := options.keys() - set(known_options):
        advice = "An algorithm's parameters go to rofw.get_algorithm."
        raise InputError(
            f"{make_unknown_name_error('option', next(iter(unknown_names)), known_options)} "
            f"{advice}"
        )
    problem_options = {name: options.pop(name) for name in _PROBLEM_OPTIONS if name in options}
    return optimize(Problem(objective, space, sense, **problem_options), algorithm, **options)
