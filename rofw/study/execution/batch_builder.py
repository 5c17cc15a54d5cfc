"""Convert a plan's tasks to jobs for this process, or to batches for other processes."""

import functools
from collections.abc import Sequence

import attrs

from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job, JournalLocation
from rofw.host import get_host
from rofw.parallel.generators import find_named_generators, get_generator_states
from rofw.parallel.serialization import PICKLING_ERRORS, serialize
from rofw.parallel.settings import InterpreterSettings
from rofw.study.execution.batches import PickledConfiguration, RunRequest, TaskBatch
from rofw.study.execution.supervision import ParallelOptions
from rofw.study.planning.plan import Plan, Task
from rofw.study.store.store import Store


class BatchBuilder:
    """Converts tasks to jobs or to `TaskBatch`es. Pickles each problem and configuration once."""

    def __init__(
        self,
        plan: Plan,
        event_sink: EventSink,
        parallel_options: ParallelOptions,
        store: Store | None,
        resume: bool,
        is_remote: bool,
    ) -> None:
        """If `is_remote`, each run gets a copy of its journals instead of access to `store`."""
        self._store, self._resume, self._is_remote = store, resume, is_remote
        self._store_path = str(store.path.resolve()) if store else ""
        self._plan, self.event_sink, self._parallel_options = plan, event_sink, parallel_options
        self._pickled_problems: dict[int, bytes] = {}
        self._get_pickled_configuration = functools.cache(self._serialize_configuration)
        self._settings = InterpreterSettings.capture_current()
        self._generator_states = get_generator_states(find_named_generators())

    def make_job(self, task: Task) -> Job:
        job = self._plan.configurations[task.configuration_index].job
        return attrs.evolve(job, info=task.info, journal=self._get_journal_location(task))

    def _get_journal_location(self, task: Task) -> JournalLocation | None:
        """Return where to journal `task`, or None unless it is fault-tolerant or may be slow."""
        configuration = self._plan.configurations[task.configuration_index]
        problem = configuration.job.problem
        has_delta = problem.deltas or (problem.terms and problem.terms.objective)
        is_fast = configuration.reproducible or problem.is_compiled or has_delta
        may_be_slow = not (is_fast or problem.batch or problem.for_run)
        if not (self._store and (problem.is_fault_tolerant or may_be_slow)):
            return None
        snapshot = None
        if self._is_remote:
            snapshot = self._store.copy_journals(task.journal_name) if self._resume else b""
        return JournalLocation(
            self._store_path,
            task.journal_name,
            self._resume,
            is_requested=problem.is_fault_tolerant,
            snapshot=snapshot,
        )

    def describe_pickling_error(self, task: Task) -> str:
        """Return why `task` cannot be sent to another process, or "" if it can."""
        try:
            self._get_pickled_configuration(task.configuration_index)
        except PICKLING_ERRORS as error:
            return f"{task.info.problem_label} cannot be sent to another process: {error}"
        return ""

    def _serialize_configuration(self, configuration_index: int) -> PickledConfiguration:
        """Pickle a configuration. An unpicklable problem is replaced by its builder."""
        configuration = self._plan.configurations[configuration_index]
        job = configuration.job
        if id(job.problem) not in self._pickled_problems:
            try:
                self._pickled_problems[id(job.problem)] = serialize(job.problem)
            except PICKLING_ERRORS:
                if configuration.rebuild is None:
                    raise
                self._pickled_problems[id(job.problem)] = serialize(configuration.rebuild)
        # `problem_params` may be large, so the parent restores them in each result.
        info = attrs.evolve(job.info, problem_params={})
        return PickledConfiguration(
            self._pickled_problems[id(job.problem)],
            serialize(attrs.evolve(job, problem=None, info=info)),  # type: ignore[arg-type]
            has_user_code=not configuration.reproducible,
            has_user_problem=not configuration.context.resolved.reproducible,
        )

    def make_batch(self, tasks: Sequence[Task]) -> TaskBatch:
        requests = [
            RunRequest(
                t.info.index,
                t.info.seed,
                self._get_pickled_configuration(t.configuration_index),
                self._get_journal_location(t),
            )
            for t in tasks
        ]
        return TaskBatch(
            get_host().files,
            requests,
            self.event_sink,
            self._parallel_options,
            self._settings,
            self._generator_states,
        )
