"""Execution of a job, which preserves the partial result however the run ends."""

import contextlib
import traceback
from pathlib import Path

import attrs

from rofw.engine.engine import Engine
from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job
from rofw.engine.results.result import Interrupted, Result
from rofw.jit.decorator import KernelError
from rofw.jit.excluded_time import EXCLUDED_TIME
from rofw.model.evaluators.base import Evaluator
from rofw.utils.errors import ObjectiveError

COMPILING_NOTICE = "Compiling kernels. They are cached, so this happens once."


def run_job(job: Job, event_sink: EventSink, evaluator: Evaluator | None = None) -> Result:
    """Execute `job`. Any exception that ends it has the partial result as its `result`."""
    engine = Engine(job, event_sink, evaluator)
    EXCLUDED_TIME.on_compile = lambda: event_sink.notify(COMPILING_NOTICE)
    try:
        with PartialResultGuard(engine):
            next(engine.execute_run(), None)
            return engine.build_result()
    finally:
        EXCLUDED_TIME.on_compile = None


@attrs.frozen
class PartialResultGuard:
    """A context manager that attaches the engine's partial result to an exception, as `result`."""

    engine: Engine

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, exception_type: object, raised: BaseException | None, frames: object
    ) -> None:
        if isinstance(raised, KeyboardInterrupt):
            raise Interrupted(self.engine.build_partial_result("interrupted")) from None
        if raised is None:
            return
        # Python wraps a StopIteration that leaves a generator in a RuntimeError (PEP 479).
        is_wrapped = isinstance(raised, RuntimeError) and isinstance(
            raised.__cause__, StopIteration
        )
        error = raised.__cause__ if is_wrapped and raised.__cause__ else raised
        result = attrs.evolve(
            self.engine.build_partial_result("failed"), message=format_error(error)
        )
        with contextlib.suppress(AttributeError):  # its class may forbid new attributes
            error.result = result  # type: ignore[attr-defined]
        if is_wrapped:
            raise error from None


def format_error(error: BaseException) -> str:
    """Return `error` with its traceback, without the leading frames that are inside rofw."""
    if isinstance(error, ObjectiveError | KernelError):
        return str(error)
    package_directory, frames = Path(__file__).parents[1], error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(package_directory):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames or error.__traceback__))
