"""Execute a plan: reuse stored runs, execute the others, store results and notify observers."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import attrs

from rofw.engine.event_dispatch import EventDispatcher, EventSink
from rofw.engine.results.events import Iteration, Observer
from rofw.engine.results.result import Result, Status
from rofw.engine.results.trace import Trace
from rofw.host import get_host
from rofw.jit.decorator import is_jit_disabled
from rofw.parallel.dask.connection import ClusterConnection
from rofw.parallel.signals import InterruptHandler
from rofw.study.execution.batch_builder import BatchBuilder
from rofw.study.execution.batches import JobRunner
from rofw.study.execution.cluster import ClusterScheduler
from rofw.study.execution.messages import (
    JournalWrites,
    Message,
    Notice,
    RunFinished,
    RunLost,
    RunMessage,
    RunProgressed,
    StudyControl,
)
from rofw.study.execution.remote_journal import JournalMirror
from rofw.study.execution.scheduler import Scheduler
from rofw.study.execution.supervision import ParallelOptions
from rofw.study.planning.identity import get_software_versions
from rofw.study.planning.plan import Plan, Task
from rofw.study.store.connection import list_store_files
from rofw.study.store.database import DEFAULT_PATH
from rofw.study.store.store import Store, StudyLocation
from rofw.utils.errors import InputError
from rofw.utils.files.output import check_outputs, is_same_file, list_output_files
from rofw.utils.files.text import FilePath
from rofw.utils.params import validate_argument


@attrs.frozen(kw_only=True)
class ExecutionOptions:
    """Options for executing a plan, none of which changes its results.

    `isolates_user_code` keeps user code out of the calling process, so that a crash fails only one
    run. `isolates_all_runs` keeps every run out of it, and discards what the runs print.
    `target_study_id` is a stored study to which the runs are appended.
    """

    store: FilePath | None = DEFAULT_PATH
    jobs: int | None = None
    cluster: str | None = None
    fresh: bool = False
    resume: bool = False
    isolates_user_code: bool = False
    isolates_all_runs: bool = False
    target_study_id: int | None = None

    def __attrs_post_init__(self) -> None:
        validate_argument("jobs", self.jobs, int | None, low=1, high=1024)
        if self.fresh and self.resume:
            raise InputError("fresh and resume are opposites: choose one")
        if self.resume and self.store is None:
            raise InputError("there is nothing to resume without a store")


def check_files(
    plan: Plan, options: ExecutionOptions, outputs: Iterable[tuple[str, Path]] = ()
) -> None:
    """Reject an output of `plan`, or in `outputs`, that is unwritable or would destroy a file."""
    protected_files = dict.fromkeys(plan.inputs, "a file that the study reads")
    if options.store is not None:
        if any(is_same_file(options.store, path) for path in protected_files):
            raise InputError(f"the store {options.store} is a file that the study reads")
        protected_files |= dict.fromkeys(list_store_files(options.store), "the store")
    check_outputs([*list_output_files(plan.observers), *outputs], protected_files)


class StudyExecution:
    """One execution of a plan. Call `run` once."""

    def __init__(
        self,
        plan: Plan,
        options: ExecutionOptions,
        observers: Iterable[Observer] = (),
        control: StudyControl | None = None,
    ) -> None:
        self._plan, self._options, self.control = plan, options, control or StudyControl()
        self.interrupts = InterruptHandler(lambda: setattr(self.control, "stop_all", True))
        self._dispatcher = EventDispatcher(
            [*observers, *plan.observers, *get_host().make_hook_observers()]
        )
        self._results: dict[int, Result] = {}
        self._latest_events: dict[int, Iteration | None] = {}  # by index of active run
        self._notices: set[str] = set()
        self.warnings: set[str] = set()  # notices that callers without observers also need
        self._store: Store | None = None
        self._mirror: JournalMirror | None = None
        self.store_location = StudyLocation(0, 0)

    @property
    def results(self) -> list[Result]:
        """The results so far, in the plan's order. After an error, some may not be stored."""
        return [self._results[index] for index in sorted(self._results)]

    def run(self) -> list[Result]:
        """Execute the plan and return its results.

        After Ctrl-C, SIGTERM or SIGHUP, `control.stop_all` is set.
        """
        plan, options = self._plan, self._options
        check_files(plan, options)
        with contextlib.ExitStack() as cleanup:
            cluster = None
            if options.cluster:
                cluster = ClusterConnection[Message](options.cluster, get_software_versions)
                cleanup.callback(cluster.close)
            if options.store is not None:
                self._store = cleanup.enter_context(Store(options.store, create=True))
            cleanup.enter_context(self.interrupts.catch_signals())
            reused, resumable_count = self._open_study()
            self._dispatcher.send_event(
                "study_started", plan.name, [task.info for task in plan.tasks]
            )
            try:
                if resumable_count:
                    self._emit_notice(
                        f"The store has {resumable_count:,} of these runs, whole or in part. Their "
                        "code "
                        "may depend on more than rofw can see, so they are run again unless you "
                        "give --resume."
                    )
                self._finish_runs(reused, are_stored=True)
                self._execute_tasks(
                    [t for t in plan.tasks if t.info.index not in self._results], cluster
                )
            finally:
                self._dispatcher.send_event("study_finished", plan.name, self.results)
        return self.results

    def _open_study(self) -> tuple[list[Result], int]:
        """Record the study in the store, and load the results that it reuses.

        Also return the number of other runs that `resume` would have reused or continued.
        """
        plan, options = self._plan, self._options
        if not self._store:
            return [], 0
        if options.fresh:  # otherwise a later --resume could reuse the old runs
            self._store.exclude_from_reuse(plan.tasks)
        found = self._store.find_reusable_runs(plan.tasks)
        reproducible = {i for i in found if self._is_reproducible(plan.tasks[i])}
        reused = found if options.resume else {i: found[i] for i in found if i in reproducible}
        self.store_location = self._store.register_plan(plan, reused, options.target_study_id)
        infos = [task.info for task in plan.tasks]
        results = self._store.read_results(
            self.store_location.study_id, infos, first_position=self.store_location.first_position
        )
        journal_names = (
            set() if options.resume or options.fresh else self._store.list_resumable_journals()
        )
        unfinished_count = sum(
            t.journal_name in journal_names and t.info.index not in found for t in plan.tasks
        )
        return results, len(found) - len(reused) + unfinished_count

    def _is_reproducible(self, task: Task) -> bool:
        return self._plan.configurations[task.configuration_index].reproducible

    def _execute_tasks(self, tasks: list[Task], cluster: ClusterConnection[Message] | None) -> None:
        """Execute `tasks` on executors, or in the calling thread if none are needed."""
        requested = self._dispatcher.make_event_sink()
        # Timed events are always sent, since they hold the best so far if a worker is lost.
        event_sink = EventSink(requested.cadences | {None}, requested.snapshots, last_event=False)
        parallel_options = self._choose_parallel_options(cluster) if tasks else ParallelOptions()
        cluster = None if parallel_options.cluster else cluster
        if self._store and cluster:  # whose workers may not reach the file
            self._mirror = JournalMirror(self._plan, self._store.path.resolve())
        batch_builder = BatchBuilder(
            self._plan,
            event_sink,
            parallel_options,
            self._store,
            self._options.resume,
            is_remote=bool(cluster),
        )
        if not (scheduler := self._choose_scheduler(tasks, batch_builder, cluster)):
            runner = JobRunner(
                event_sink, self.control, self._handle_messages, self.interrupts, parallel_options
            )
            for task in tasks:
                runner.run_job(batch_builder.make_job(task))
            return
        try:
            scheduler.execute_tasks(self._handle_messages)
        finally:
            self._finish_runs(
                [self._make_partial_result(i, "interrupted") for i in list(self._latest_events)]
            )

    def _choose_parallel_options(
        self, cluster: ClusterConnection[Message] | None
    ) -> ParallelOptions:
        """Parallelize evaluations only if the plan has a single run with a slow objective."""
        jobs, configuration = self._options.jobs or 1, self._plan.configurations[0]
        if len(self._plan.tasks) > 1 or (jobs == 1 and not cluster):
            return ParallelOptions()
        problem = configuration.job.problem
        is_fast = configuration.reproducible and not problem.is_fault_tolerant
        if is_fast or problem.is_compiled:
            kind = "a compiled or built-in problem"
        elif problem.for_run:
            kind = "a problem that keeps state"
        elif cluster and not self._options.jobs:
            return ParallelOptions(max(1, cluster.count_threads()), self._options.cluster)
        else:
            return ParallelOptions(jobs, self._options.cluster)
        if jobs > 1:
            self._emit_warning(f"jobs={jobs} has no effect on one run of {kind}")
        return ParallelOptions()

    def _choose_scheduler(
        self,
        tasks: list[Task],
        batch_builder: BatchBuilder,
        cluster: ClusterConnection[Message] | None,
    ) -> Scheduler | None:
        """Return the scheduler for `tasks`, or None to run them in this thread."""
        options, has_user_code = self._options, not all(map(self._is_reproducible, tasks))
        needs_isolation = options.isolates_user_code and has_user_code and not is_jit_disabled()
        is_sequential = options.jobs == 1 or len(tasks) <= 1
        if not tasks or (
            is_sequential and not (cluster or needs_isolation or options.isolates_all_runs)
        ):
            return None
        sample_tasks = (
            {t.configuration_index: t for t in tasks}.values() if has_user_code or cluster else ()
        )
        if pickling_error := next(
            filter(None, map(batch_builder.describe_pickling_error, sample_tasks)), ""
        ):
            if cluster:
                raise InputError(pickling_error)
            self._emit_notice(f"{pickling_error}. Its runs are executed one at a time.")
            return None
        if cluster:
            return ClusterScheduler(tasks, self.control, batch_builder, cluster, options.jobs)
        max_concurrency = 1 if is_sequential else options.jobs or count_usable_cores()
        return Scheduler(
            tasks,
            self.control,
            batch_builder,
            max_concurrency,
            starts_in_thread=not (has_user_code or options.isolates_all_runs or options.jobs),
            quiet=options.isolates_all_runs,
        )

    def _handle_messages(self, *messages: Message) -> None:
        finished: dict[int, Result] = {}
        for message in messages:
            if isinstance(message, Notice):
                self._emit_notice(message.text)
            elif message.index in self._results or message.index in finished:
                continue  # on a cluster, a live event may arrive after the result
            elif not isinstance(message, JournalWrites):
                finished |= self._handle_run_message(message)
            elif self._mirror:
                self._mirror.apply_writes(message)
        self._finish_runs(list(finished.values()))

    def _handle_run_message(self, message: RunMessage) -> dict[int, Result]:
        """Dispatch the events for `message`. Return `{index: result}` if its run has ended."""
        index, info = message.index, self._plan.tasks[message.index].info
        if index not in self._latest_events:
            self._latest_events[index] = None
            self._dispatcher.send_event("run_started", info)
        if isinstance(message, RunProgressed):
            event = attrs.evolve(message.event, run=info)
            if event.trace is not None:
                self._latest_events[index] = event
            self._dispatcher.send_iteration(event)
        elif isinstance(message, RunFinished):
            return {index: attrs.evolve(message.result, problem_params=info.problem_params)}
        elif isinstance(message, RunLost):
            return {index: self._make_partial_result(index, "failed", message.cause)}
        return {}

    def _make_partial_result(self, index: int, status: Status, message: str = "") -> Result:
        """Build the result of a run that could not send one from its latest event."""
        result = Result.from_run_info(
            self._plan.tasks[index].info, status=status, stop=status, message=message
        )
        if (event := self._latest_events[index]) is None:
            return result
        event_fields = {
            n: getattr(event, n) for n in ("best", "solution", "front", "evaluations", "seconds")
        }
        return attrs.evolve(
            result, iterations=event.iteration, trace=event.trace or Trace({}), **event_fields
        )

    def _finish_runs(self, results: list[Result], are_stored: bool = False) -> None:
        """Keep `results` without snapshots, store them unless `are_stored`, and dispatch them."""
        for result in results:  # first, so that they can be shown and saved if the store fails
            self._latest_events.pop(result.index, None)
            if self._mirror:
                self._mirror.discard_run(result.index)
            self._results[result.index] = (
                attrs.evolve(result, snapshots={}) if result.snapshots else result
            )
        if self._store and results and not are_stored:
            self._store.add_results(
                self.store_location, [(self._plan.tasks[r.index], r) for r in results]
            )
        for result in results:
            self._dispatcher.send_result(result)

    def _emit_warning(self, text: str) -> None:
        self.warnings.add(text)
        self._emit_notice(f"Warning: {text}")

    def _emit_notice(self, text: str) -> None:
        """Send `text` to the observers, unless it has been sent before."""
        if text not in self._notices:
            self._notices.add(text)
            self._dispatcher.send_event("notice", text)


def count_usable_cores() -> int:
    from loky import cpu_count

    return int(cpu_count())
