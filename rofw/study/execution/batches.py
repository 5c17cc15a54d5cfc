"""Execute a batch of runs in any thread or process, and report on them in messages."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job, JournalLocation
from rofw.engine.results.result import Result
from rofw.engine.run_job import format_error
from rofw.host import get_host
from rofw.model.problems.problem import Problem
from rofw.parallel.executor import ExecutorDied, Outcome, RequestFinished
from rofw.parallel.generators import (
    GeneratorGroup,
    GeneratorStates,
    GeneratorStreams,
    find_named_generators,
    set_generator_states,
)
from rofw.parallel.process import Reply
from rofw.parallel.process_tree import track_child_processes
from rofw.parallel.serialization import DeserializedValue, deserialize
from rofw.parallel.settings import InterpreterSettings
from rofw.parallel.signals import InterruptHandler
from rofw.study.execution.messages import (
    Message,
    Notice,
    RunFinished,
    RunProgressed,
    RunStarted,
    StudyControl,
)
from rofw.study.execution.remote_journal import open_remote_journal
from rofw.study.execution.supervision import ParallelOptions, run_with_supervision

_MAX_CACHED_PROBLEMS = 256  # a study cycles through all of its problems for each seed


@attrs.frozen
class JobRunner:
    """Runs jobs. `event_sink` selects the events to report, and `send` receives the messages."""

    event_sink: EventSink
    control: StudyControl
    send: Callable[[Message], None]
    interrupts: InterruptHandler = attrs.field(factory=InterruptHandler)
    parallel_options: ParallelOptions = attrs.field(factory=ParallelOptions)

    def run_job(self, job: Job) -> None:
        """Run `job` unless it has been stopped. Any exception becomes the run's result."""
        index, send = job.info.index, self.send
        if not self.control.wait_while_paused(index):
            return
        event_sink = attrs.evolve(
            self.event_sink,
            send=lambda event: send(RunProgressed(index, event)),
            notify=lambda text: send(Notice(text)),
            proceed=lambda: self.control.wait_while_paused(index),
        )
        send(RunStarted(index))
        try:
            with (
                track_child_processes(job.problem),
                open_remote_journal(job, send) as reachable_job,
                self.interrupts.allow_interrupts(),
            ):
                result = run_with_supervision(reachable_job, event_sink, self.parallel_options)
        except BaseException as error:
            result = _make_result_from_error(error, job)
        send(RunFinished(index, result))


def _make_result_from_error(error: BaseException, job: Job) -> Result:
    """Return the partial result attached to `error`, or an empty one if the run never started."""
    if isinstance(result := getattr(error, "result", None), Result):
        return result
    if isinstance(error, KeyboardInterrupt):
        return Result.from_run_info(job.info, status="interrupted", stop="interrupted")
    return Result.from_run_info(
        job.info, status="failed", stop="failed", message=format_error(error)
    )


@contextlib.contextmanager
def report_batch_outcome(send: Callable[[Outcome], None]) -> Iterator[None]:
    """Send `RequestFinished` after the block, or `ExecutorDied` if it raises."""
    try:
        yield
    except BaseException as error:
        send(ExecutorDied(format_error(error)))
    else:
        send(RequestFinished())


class PickledConfiguration(NamedTuple):
    """A pickled configuration. The problem is separate, because configurations share problems."""

    problem: bytes  # a `Problem`, or a function that builds one
    job: bytes
    has_user_code: bool
    has_user_problem: bool


class RunRequest(NamedTuple):
    run_index: int
    seed: int
    configuration: PickledConfiguration
    journal: JournalLocation | None


class TaskBatch(NamedTuple):
    """Runs for another process, which may not have access to the caller's files."""

    plugins: dict[Path, dict[Path, bytes]]
    requests: Sequence[RunRequest]
    event_sink: EventSink
    parallel_options: ParallelOptions
    settings: InterpreterSettings
    generator_states: GeneratorStates


class BatchService:
    """The worker side of a study: executes `TaskBatch`es, and applies `StudyControl` updates.

    If `is_only_worker`, the study has had no other worker, and the user's random generators
    continue from the batch's `generator_states`. Otherwise each run reseeds them.
    """

    def __init__(
        self, reply: Reply, interrupts: InterruptHandler, is_only_worker: bool = False
    ) -> None:
        self._reply, self._interrupts, self._control = reply, interrupts, StudyControl()
        self._is_only_worker = is_only_worker
        self._get_problem = functools.lru_cache(maxsize=_MAX_CACHED_PROBLEMS)(self._load_problem)
        self._task_batch: TaskBatch | None = None
        self._streams: GeneratorStreams | None = None
        self._restored_generators: set[Hashable] = set()

    def try_handle_immediately(self, request: object) -> bool:
        if isinstance(request, StudyControl):
            self._control.copy_from(request)
        return isinstance(request, StudyControl)

    def handle_request(self, task_batch: TaskBatch) -> None:
        runner = JobRunner(
            task_batch.event_sink,
            self._control,
            self._reply,
            self._interrupts,
            task_batch.parallel_options,
        )
        is_first = self._task_batch is None
        self._task_batch, load_job = task_batch, functools.cache(self._load_job)
        with report_batch_outcome(self._reply):
            if is_first:
                with self._load_code(has_user_code=bool(task_batch.plugins)):
                    for path, sources in task_batch.plugins.items():
                        get_host().add_file(path, sources)
            for index, seed, pickled, journal in task_batch.requests:
                problem, deserialized, generators = self._get_problem(
                    pickled.problem, pickled.has_user_code, pickled.has_user_problem
                )
                job = load_job(pickled.job)
                deserialized.make_importable()  # another problem may have had the same names
                if self._streams and generators:
                    self._streams.select_stream((seed, index), generators)
                info = attrs.evolve(job.info, seed=seed, index=index)
                runner.run_job(attrs.evolve(job, problem=problem, info=info, journal=journal))

    @contextlib.contextmanager
    def _load_code(
        self, has_user_code: bool, may_create_generators: bool = True
    ) -> Iterator[GeneratorGroup | None]:
        """Wrap a block that unpickles or imports code. Yield the generators to reseed per run."""
        task_batch, generators = self._task_batch, None
        assert task_batch
        with contextlib.ExitStack() as stack:
            stack.enter_context(task_batch.settings.apply_around_loading())
            if has_user_code and not self._is_only_worker:
                self._streams = self._streams or GeneratorStreams()
                generators = stack.enter_context(
                    self._streams.collect_generators(may_create_generators)
                )
            yield generators
            if has_user_code:
                named = find_named_generators()
                new_keys = named.keys() - self._restored_generators
                set_generator_states(
                    {key: named[key] for key in new_keys}, task_batch.generator_states
                )
                self._restored_generators |= new_keys

    def _load_problem(
        self, pickled: bytes, has_user_code: bool, has_user_problem: bool
    ) -> tuple[Problem, DeserializedValue, GeneratorGroup | None]:
        with self._load_code(has_user_code, has_user_problem) as generators:
            deserialized = deserialize(pickled)
            problem = (
                deserialized.value
                if isinstance(deserialized.value, Problem)
                else deserialized.value()
            )
        return problem, deserialized, generators

    def _load_job(self, pickled: bytes) -> Job:
        with self._streams.restore_for_imports() if self._streams else contextlib.nullcontext():
            job: Job = deserialize(pickled).value
        return job
