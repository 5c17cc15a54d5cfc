"""Running a study from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from rofw.analysis.study_result import StudyResult
from rofw.analysis.study_tuning import tune_study
from rofw.engine.event_dispatch import as_list
from rofw.study.execution.execute import ExecutionOptions, StudyExecution
from rofw.study.execution.plan_series import PlanSeries
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.plan import make_plan
from rofw.study.store.database import DEFAULT_PATH


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    *,
    store: str | os.PathLike[str] | None = DEFAULT_PATH,
    jobs: int | None = None,
    cluster: str | None = None,
    fresh: bool = False,
    resume: bool = False,
    tune: int | None = None,
    observers: Iterable[Any] = (),
    set: Mapping[str, Any] | None = None,
) -> StudyResult:
    """Run a study, as `rofw run` does.

    Ctrl-C, SIGTERM and SIGHUP raise `KeyboardInterrupt` after the runs so far are stored. That
    exception, and the `OSError` of a full disk or a lost cluster, has those runs as its `result`.

    Parameters
    ----------
    study
        The path of a study file, the name of a bundled study, or a mapping with the structure of a
        file. In a mapping, problems, algorithms and observers may also be objects.
    store
        The path of the result database, or None to store nothing.
    jobs, cluster, fresh, resume, tune
        As the options of `rofw run` with the same names.
    observers
        Observers to add to those of the study.
    set
        Values that override those of the study, with keys as in `rofw run --set`.

    Returns
    -------
    study_result
        The `StudyResult` with the results of all runs.
    """
    definition = StudyDefinition.from_source(study)
    for key, value in (set or {}).items():
        definition = definition.override_key(key, value)
    if tune is not None:
        definition = definition.replace_values(tune=tune)
    listed = [*definition.values.get("observers", ()), *as_list(observers)]
    plan = make_plan(definition.replace_values(observers=listed))
    options = ExecutionOptions(store=store, jobs=jobs, cluster=cluster, fresh=fresh, resume=resume)
    execution = None
    try:
        if plan.tuning_candidate_count:
            plan = tune_study(plan, PlanSeries(options).run_plan).plan
        execution = StudyExecution(plan, options)
        results = execution.run()
        if execution.control.stop_all:
            raise KeyboardInterrupt
    except (KeyboardInterrupt, OSError) as error:
        finished = execution.results if execution else []
        error.result = StudyResult.from_plan(plan, finished)  # type: ignore[union-attr]
        raise
    for text in execution.warnings:
        warnings.warn(text, stacklevel=2)
    return StudyResult.from_plan(plan, results)
