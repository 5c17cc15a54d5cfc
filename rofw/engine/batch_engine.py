"""The part of the engine that evaluates matrices of candidates."""

import functools
import weakref
from collections.abc import Iterable

import attrs
import numpy as np

from rofw.engine.archive import compute_vector_costs
from rofw.engine.engine_base import BudgetExhaustedError, EngineBase
from rofw.engine.event_dispatch import EventSink
from rofw.engine.job import Job
from rofw.engine.population_loops import (
    ESTIMATED_COSTS,
    NO_BREEDING,
    PENALIZED_COSTS,
    UNPENALIZED_COSTS,
    RecordReader,
    call_breed_by_pointer,
    make_batch_loop,
    make_repair_loop,
    wrap_bool_result,
)
from rofw.engine.protocol.budget import BudgetWindow
from rofw.engine.protocol.populations import Batch, ConstraintRequest, ConstraintResult, Generations
from rofw.engine.protocol.run import Run
from rofw.engine.state.penalty_weights import LATEST_ROW, set_term_mode
from rofw.jit.compile import compiled, specialize
from rofw.jit.decorator import Kernel, is_kernel
from rofw.jit.excluded_time import exclude_from_timing
from rofw.jit.function_pointers import make_function_pointer
from rofw.model.evaluators.base import EvaluationKernel, Evaluator, Steps
from rofw.model.evaluators.evaluations import Evaluations, stack_padded, sum_violations
from rofw.model.evaluators.values import WORST
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


@attrs.define
class _OpenBatch:
    """A batch whose first `done` rows are counted. The budget allows `count` of them.

    `costs` has a column for each of several objectives, and is then filled from the records. An
    earlier run has counted the rows that `is_restored` marks.
    """

    rows: Array
    costs: Array
    loop_costs: Array  # `costs`, unless there are several objectives
    cost_mode: int
    window: BudgetWindow
    count: int
    is_restored: list[bool] = attrs.field(factory=list)
    constraint_blocks: list[Array] = attrs.field(factory=list)
    done: int = 0


class BatchEngine(EngineBase):
    """Handles `Batch`, `ConstraintRequest` and `Generations`, for one objective or several."""

    def __init__(self, job: Job, event_sink: EventSink, evaluator: Evaluator | None = None) -> None:
        super().__init__(job, event_sink, evaluator)
        self._loops: dict[Kernel, Kernel] = {}
        self._breeders = weakref.WeakKeyDictionary[Generations, Array]()
        self._reader = RecordReader(self._problem.space)
        self._is_multi_objective = bool(self._problem.objective_senses)
        self._is_restricted = self._problem.space.is_restricted
        self._max_batch_size = 1

    def _evaluate_batch(self, request: Batch, run: Run) -> Steps[Array]:
        """Return the candidates' costs. Raise `BudgetExhaustedError` if not all fit."""
        if self._is_multi_objective:
            unpenalized = ConstraintRequest(request.candidates, request.new_iteration)
            result = yield from self._evaluate_with_constraints(unpenalized, run)
            return _penalize_vector_costs(result, self._problem.penalty)
        cost_mode = PENALIZED_COSTS if request.estimates is None else ESTIMATED_COSTS
        batch = self._open_batch(run, request.candidates, request.new_iteration, cost_mode)
        if request.estimates is not None:
            values = np.array(request.estimates, float).reshape(len(batch.rows))
            estimates = Evaluations(batch.rows, values, np.zeros((len(values), 0)))
            self._count_record(batch, estimates.select_rows(0, batch.count))
        yield from self._complete_batch(batch, needs_records=False)
        return batch.costs

    def _evaluate_with_constraints(
        self, request: ConstraintRequest, run: Run
    ) -> Steps[ConstraintResult]:
        batch = self._open_batch(run, request.candidates, request.new_iteration, UNPENALIZED_COSTS)
        yield from self._complete_batch(batch, self._constrained or self._is_multi_objective)
        # A constraint that lists only its violated entries gets as many columns as it ever had.
        width = self._run_state.penalty_weights.state.count
        if not width:
            return ConstraintResult(batch.costs, np.zeros((len(batch.costs), 0)))
        return ConstraintResult(
            batch.costs, stack_padded([np.zeros((0, width)), *batch.constraint_blocks])
        )

    def _open_batch(
        self, run: Run, candidates: Array, new_iteration: bool, cost_mode: int
    ) -> _OpenBatch:
        """Count the iteration, and convert, repair and validate `candidates`."""
        window, space = run.window, run.space
        # An algorithm's first candidates are its starting point, not an iteration.
        new_iteration = new_iteration and self._evaluations > window.start.evaluations
        if new_iteration:
            self._finish_iteration()
        self._require_budget(window, new_iteration)
        self._iterations += new_iteration
        rows = np.ascontiguousarray(candidates, space.dtype)
        if rows.ndim != 2 or rows.shape[1] != space.n or not len(rows):
            raise ValueError(f"candidates must be rows of length {space.n}, not shape {rows.shape}")
        if space.repair:
            compiled(make_repair_loop(space.repair))(space.shape, rows, run.rng)
        self._require_in_space(rows)
        count, is_restored = min(len(rows), window.end.evaluations - self._evaluations), []
        if self._job.earlier is not None and run.known and not run.spent:
            is_restored = self._evaluator.restore_from_journal(rows)
            count = int(np.searchsorted(np.cumsum(np.logical_not(is_restored)), count, "right"))
        self._max_batch_size = max(self._max_batch_size, count)
        if self._run_state.penalty_weights.term_weights.size:
            set_term_mode(self._run_state.penalty_weights, False)
        return _OpenBatch(rows, *self._allocate_costs(rows), cost_mode, window, count, is_restored)

    def _allocate_costs(self, rows: Array) -> tuple[Array, Array]:
        costs, count = np.empty(len(rows)), len(self._problem.objective_senses)
        return np.empty((len(rows), count)) if count else costs, costs

    def _require_in_space(self, solutions: Iterable[Array]) -> None:
        """Raise `InputError` if an operator has left a plugin's restricted space."""
        space = self._problem.space
        for x in solutions if self._is_restricted else ():
            if reason := space.describe_invalid(x):
                raise InputError(
                    f"{self._job.algorithm.name} made the candidate {x.tolist()!s:.200}, which is "
                    f"not in {space}: {reason}. Call rofw.testing.check_problem to find the "
                    "sample, move or crossover that leaves the space."
                )

    def _complete_batch(self, batch: _OpenBatch, needs_records: bool) -> Steps[None]:
        """Evaluate and count the remaining rows, inside the loop unless `needs_records`."""
        evaluator = self._evaluator
        is_inline = evaluator.is_inline and not (needs_records or batch.is_restored)
        if not is_inline and batch.done < batch.count:
            evaluator.submit_rows(batch.rows[: batch.count])
        while batch.done < batch.count:
            if is_inline:
                self._count_chunk(batch, evaluator.kernel, batch.count, self._get_chunk_size())
            else:
                rows = batch.rows[batch.done : batch.count]
                steps = evaluator.take_evaluations(rows, self._chunk_controller.chunk_size)
                self._count_records(batch, (yield from self._objective_clock.time_steps(steps)))
            if self._stop_reason or self._seconds >= batch.window.end.seconds:
                break
        self._check_targets()
        if batch.done < len(batch.rows):
            raise BudgetExhaustedError

    def _count_records(self, batch: _OpenBatch, records: list[Evaluations]) -> None:
        """Count `records`. If one ends the run, first count all else that has been evaluated."""
        for index, record in enumerate(records):
            if error := self._evaluator.find_fatal_error(record):
                for other in records[index:] + self._evaluator.finish_calls():
                    if other.status == "ok":
                        rows = np.ascontiguousarray(other.solutions, batch.rows.dtype)
                        rest = _OpenBatch(
                            rows,
                            *self._allocate_costs(rows),
                            batch.cost_mode,
                            batch.window,
                            len(rows),
                        )
                        self._count_record(rest, other)
                raise error
            self._count_record(batch, record)

    def _count_record(self, batch: _OpenBatch, record: Evaluations) -> None:
        first, end = batch.done, batch.done + len(record.values)
        kernel = self._reader.load_record(record, first)
        if self._is_multi_objective:
            compute_vector_costs(self._problem, record, batch.costs[first:end])
        while batch.done < end:
            size = 1 if batch.is_restored else min(end - batch.done, self._count_until_due())
            part = record.select_rows(batch.done - first, batch.done - first + size)
            self._count_chunk(batch, kernel, end, size, part)
        constraint_values, weights = record.constraint_values, self._run_state.penalty_weights
        if record.status != "ok":  # the loop has substituted others
            constraint_values = weights.table[np.newaxis, LATEST_ROW, : weights.state.count].copy()
        batch.constraint_blocks.append(constraint_values)

    def _count_chunk(
        self,
        batch: _OpenBatch,
        kernel: EvaluationKernel,
        end: int,
        size: int,
        record: Evaluations | None = None,
    ) -> None:
        """Run the loop on the next `size` rows before `end`. `kernel` may be reading `record`."""
        is_new = not (batch.is_restored and batch.is_restored[batch.done])
        if record and is_new:
            self._incumbent.add_evaluations(record, batch.costs[batch.done : batch.done + size])
            if len(self._run_state.log.rows):
                self._collector.add_record(record)
        span, options = (
            (batch.done, min(end, batch.done + size)),
            (self._iterations, batch.cost_mode, is_new),
        )
        loop, shared = self._get_loop(kernel, batch.rows), (self._run_state, kernel.data)
        batch.done, _ = loop(shared, batch.rows, batch.loop_costs, span, options, *NO_BREEDING)
        self._finish_chunk(batch.window, batch.rows[min(batch.done, end - 1)])

    def _get_loop(self, kernel: EvaluationKernel, rows: Array) -> Kernel:
        """Return the compiled loop that evaluates rows with `kernel`."""
        if kernel.evaluate not in self._loops:
            with exclude_from_timing():
                may_log = kernel.is_pointer or len(self._run_state.log.rows) > 0
                loop = make_batch_loop(
                    kernel.evaluate, kernel.is_pointer, self._constrained, may_log
                )
                options = int(self._counters.iterations), PENALIZED_COSTS, True
                arguments = (self._run_state, kernel.data), rows, np.empty(0), (0, 0), options
                self._loops[kernel.evaluate] = specialize(loop, *arguments, *NO_BREEDING)
        return self._loops[kernel.evaluate]

    def _run_generations(self, request: Generations, run: Run) -> Steps[None]:
        """Alternate evaluation and breeding, fusing fast generations into one compiled call."""
        window, rows, size = run.window, request.candidates, len(request.candidates)
        can_fuse, breed, state = is_kernel(request.breed), request.breed, request.state
        if can_fuse:  # call by pointer, to compile once and not unbox the state per call
            if request not in self._breeders:
                example = np.empty((size, 1) if self._is_multi_objective else size)
                self._breeders[request] = make_function_pointer(
                    wrap_bool_result(breed), state, (example,)
                )
            breed, state = compiled(call_breed_by_pointer), self._breeders[request]
        can_fuse &= not (run.space.repair or self._is_restricted or self._is_multi_objective)
        can_fuse &= rows.dtype == run.space.dtype and rows.flags.c_contiguous
        costs = (
            (yield from self._evaluate_batch(Batch(rows), run))
            if request.costs is None
            else request.costs
        )
        should_continue, was_fused = breed(state, np.ascontiguousarray(costs, float)), False
        while should_continue:
            self._finish_iteration()
            self._require_budget(window, new_iteration=True)
            chunk = self._get_chunk_size(1 if self._reporter.is_due_exactly else size)
            count = min(
                min(chunk, window.end.evaluations - self._evaluations) // size,
                min(window.end.iterations, self._reporter.due_iteration) - self._iterations,
            )
            if not (can_fuse and self._evaluator.is_inline and count > 0):
                was_fused = False
                should_continue = breed(state, (yield from self._evaluate_batch(Batch(rows), run)))
                continue
            kernel, options = self._evaluator.kernel, (self._iterations + 1, PENALIZED_COSTS, True)
            shared = self._run_state, kernel.data
            call_loop = functools.partial(
                self._get_loop(kernel, rows), shared, rows, np.empty(size)
            )
            if was_fused:
                self._resume_clock(functools.partial(call_loop, (0, 0), options, state, 0))
            row, should_continue = call_loop((0, size), options, state, count)
            was_fused, self._iterations = True, int(self._counters.iterations)
            self._finish_chunk(window, rows[row])
            self._check_targets()


def _penalize_vector_costs(result: ConstraintResult, penalty: float | None) -> Array:
    if not result.constraint_values.size:
        return result.costs
    if penalty is None:
        return result.strict_costs
    violations = np.minimum(sum_violations(result.constraint_values), WORST)[:, np.newaxis]
    return np.asarray(np.minimum(result.costs + penalty * violations, WORST))
