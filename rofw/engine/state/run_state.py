"""The parts of a run's state. Each thread of a search would need its own copy of them."""

import math
from typing import NamedTuple

import numpy as np

from rofw.engine.state.best import EXACT_IMPROVEMENTS, Best, BestState
from rofw.engine.state.evaluation_timer import EvaluationTimer
from rofw.engine.state.penalty_weights import PenaltyWeights, make_penalty_weights
from rofw.jit.primitives import Struct
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array

RUNNING, TARGET_REACHED, FAILED = range(3)  # values of `Counters.halt`
EVALUATIONS, ITERATION, BEST, CURRENT, FIRST_READING = range(5)  # columns of `TraceBuffer.rows`
MAX_READINGS = 16
BEST_ROW = 0  # overwritten at each improvement; the scheduled rows follow it
TARGET_ROW = -1  # the first evaluation to reach a target; its population may then beat it
_MAX_LOG_ROWS, _MAX_LOG_NUMBERS = 2**15, 2**20
_LOG_COLUMNS = "number", "value", "violation", "max_constraint"
LOG_ROW = np.dtype([(name, float) for name in _LOG_COLUMNS])


class Counters(Struct):
    evaluations: int = 0
    iterations: int = 0
    failures: int = 0
    halt: int = RUNNING


class CostRule(Struct):
    """The constants that convert an evaluation to a cost."""

    sign: float = 1.0
    penalty: float = -1.0  # negative if the problem has no fixed penalty
    infeasible_value: float = math.nan
    skips_failures: bool = False


class TraceState(Struct):
    row_count: int = 0
    next_evaluation: int = 1  # at which a row is due
    reading_count: int = 0
    current: float = math.nan
    current_cost: float = math.inf


class TraceBuffer(NamedTuple):
    """A row is written at each evaluation count in `schedule`, with the algorithm's `readings`."""

    state: TraceState
    schedule: Array
    rows: Array
    readings: Array


class LogState(Struct):
    row_count: int = 0
    stride: int = 1  # a power of 2


class SampleLog(NamedTuple):
    """The latest chunk's evaluations: one in every `stride`, each improvement and each failure.

    `rows` has the columns of `LOG_ROW`. It is empty if the run keeps no history.
    """

    state: LogState
    rows: Array
    solutions: Array


class RunState(NamedTuple):
    counters: Counters
    cost_rule: CostRule
    best: Best
    trace: TraceBuffer
    log: SampleLog
    penalty_weights: PenaltyWeights
    timer: EvaluationTimer


def make_run_state(
    problem: Problem, trace_schedule: Array, target_cost: float, constrained: bool, has_log: bool
) -> RunState:
    """Return the initial state of a run, whose loops pause when they reach `target_cost`."""
    space = problem.space
    log_size = max(16, min(_MAX_LOG_NUMBERS // space.n, _MAX_LOG_ROWS)) if has_log else 0
    return RunState(
        Counters.create(),
        CostRule.create(
            sign=problem.sign,
            penalty=problem.penalty,
            infeasible_value=problem.infeasible_value,
            skips_failures=problem.is_fault_tolerant,
        ),
        Best(
            BestState.create(target_cost=target_cost),
            np.zeros(space.n, space.dtype),
            np.empty((min(3 * EXACT_IMPROVEMENTS, trace_schedule[-2]), 2)),
        ),
        TraceBuffer(
            TraceState.create(),
            trace_schedule,
            np.full((len(trace_schedule) + 1, FIRST_READING + MAX_READINGS), np.nan),
            np.full(MAX_READINGS, np.nan),
        ),
        SampleLog(
            LogState.create(),
            np.empty((log_size, len(_LOG_COLUMNS))),
            np.empty((log_size, space.n), space.dtype),
        ),
        make_penalty_weights(problem, constrained),
        EvaluationTimer.create(),
    )
