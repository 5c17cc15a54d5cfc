"""The worker's side of parallel evaluation, and the messages that it exchanges with its pool."""

import functools
import pickle
import secrets
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rofw.engine.run_job import format_error
from rofw.engine.timing import SearchClock
from rofw.host import get_host
from rofw.jit.excluded_time import EXCLUDED_TIME
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.problems.problem import Problem
from rofw.parallel.generators import (
    Generators,
    GeneratorStates,
    GeneratorStreams,
    find_named_generators,
    get_generator_states,
    set_generator_states,
)
from rofw.parallel.process import Reply
from rofw.parallel.serialization import (
    PICKLING_ERRORS,
    deserialize,
    serialize,
    serialize_with_generators,
)
from rofw.parallel.settings import InterpreterSettings
from rofw.parallel.signals import InterruptHandler
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

NO_ROWS = np.zeros((0, 0))


class WorkerSetup(NamedTuple):
    """The pickled problem and the environment that an `EvaluationService` needs.

    The worker continues from `generator_states` if they are given, and otherwise reseeds.
    """

    plugins: dict[Path, dict[Path, bytes]]
    problem: bytes
    timeout: float | None
    settings: InterpreterSettings
    generators: Generators  # the originals, which are not sent
    generator_states: GeneratorStates | None = None

    def prepare_for_worker(self, continues_generators: bool) -> "WorkerSetup":
        """Return a copy to send, with the generators' current states if `continues_generators`."""
        states = get_generator_states(self.generators) if continues_generators else None
        return self._replace(generators={}, generator_states=states)


def make_worker_setup(problem: Problem) -> WorkerSetup:
    """Serialize `problem` as the first request for an `EvaluationService`."""
    try:
        pickled, generators = serialize_with_generators(problem)
    except PICKLING_ERRORS as error:
        raise InputError(f"{problem.name} cannot be sent to other processes: {error}") from None
    generators |= find_named_generators()
    return WorkerSetup(
        get_host().files,
        pickled,
        problem.timeout,
        InterpreterSettings.capture_current(),
        generators,
    )


class EvaluationResponse(NamedTuple):
    """A worker's response. The error of its last record travels separately, as `pickled_error`."""

    records: list[Evaluations]
    pickled_error: bytes
    generator_states: GeneratorStates  # of the continued generators that changed
    seconds: float

    def load_records(self) -> list[Evaluations]:
        if self.pickled_error:
            self.records[-1] = self.records[-1]._replace(error=pickle.loads(self.pickled_error))
        return self.records


class LoadingStatus(NamedTuple):
    """A worker's report of loading or compiling, which does not count against the timeout."""

    is_active: bool = False
    seconds: float = 0.0  # completed loading time within this call


class EvaluationService:
    """The worker side of parallel evaluation: receives a `WorkerSetup`, then candidate matrices."""

    def __init__(self, reply: Reply, interrupts: InterruptHandler) -> None:
        self._reply, self._timeout = reply, 0.0
        self._generators: Generators = {}
        self._generator_states: GeneratorStates = {}

    def try_handle_immediately(self, request: object) -> bool:
        return False

    def handle_request(self, request: WorkerSetup | Array) -> None:
        """Load the setup or evaluate the rows in `request`, and send an `EvaluationResponse`."""
        records, pickled_error, clock = [], b"", SearchClock()
        if self._timeout:
            EXCLUDED_TIME.on_change = functools.partial(
                self._report_loading, clock, EXCLUDED_TIME.seconds
            )
        if isinstance(request, WorkerSetup):
            self._timeout = request.timeout or 0.0
            try:
                with request.settings.apply_around_loading():
                    self._load_problem(request)
            except (Exception, SystemExit) as error:
                records = [Evaluations.from_failure(NO_ROWS, error)]
        else:
            records = self._evaluator.evaluate_rows(request)
        EXCLUDED_TIME.on_change, seconds = None, clock.read_seconds()
        if records and records[-1].error:
            pickled_error = _serialize_error(records[-1].error)
            records[-1] = records[-1]._replace(error=None)
        previous = self._generator_states
        self._generator_states = get_generator_states(self._generators)
        changed = dict(self._generator_states.items() - previous.items())
        self._reply(EvaluationResponse(records, pickled_error, changed, seconds))

    def _load_problem(self, setup: WorkerSetup) -> None:
        """Unpickle the problem, and either continue or reseed the user's random generators."""

        def load_evaluator() -> Generators:
            for path, sources in setup.plugins.items():
                get_host().add_file(path, sources)
            unpacked = deserialize(setup.problem)
            self._evaluator = make_evaluator(unpacked.value)
            return unpacked.generators

        if setup.generator_states is None:
            streams = GeneratorStreams()
            with streams.collect_generators() as group:
                load_evaluator()
            streams.select_stream(secrets.token_hex(), group)
        else:
            self._generators = load_evaluator() | find_named_generators()
            set_generator_states(self._generators, setup.generator_states)
            self._generator_states = get_generator_states(self._generators)

    def _report_loading(
        self, clock: SearchClock, initial_loading_seconds: float, is_active: bool
    ) -> None:
        """Send a `LoadingStatus` to the parent, unless the call has exceeded its timeout."""
        if is_active and clock.read_seconds() > self._timeout:
            # otherwise a hung call that keeps loading would never time out
            EXCLUDED_TIME.on_change = None
        else:
            self._reply(LoadingStatus(is_active, EXCLUDED_TIME.seconds - initial_loading_seconds))


def _serialize_error(error: BaseException) -> bytes:
    """Pickle `error` with its traceback as a note, or a `RuntimeError` if it cannot round-trip."""
    text = format_error(error)
    error.add_note(f"In a worker:\n{text}")
    try:
        pickle.loads(pickled := serialize(error))
    except Exception:  # for example, if its constructor takes other arguments
        return serialize(RuntimeError(f"in a worker:\n{text}"))
    return pickled
