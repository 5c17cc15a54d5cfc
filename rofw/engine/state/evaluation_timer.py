"""The timer with which compiled loops sample the duration of their evaluations."""

import math

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Struct, rarely, read_nanoseconds


class EvaluationTimer(Struct):
    """One pass of a loop in every `stride` is timed: the one in which `countdown` is 0.

    `inside` and `outside` sum the nanoseconds of those passes in the problem's functions and
    elsewhere, since the engine last read them. No interval counts more than `max_interval`.
    """

    countdown: int = 1
    stride: int = 1
    last_reading: int = 0
    inside: float = 0.0
    outside: float = 0.0
    max_interval: float = math.inf


@kernel
def _end_interval(timer: EvaluationTimer) -> float:
    """Return the time since the last call, without the clock's latency, which exceeds a delta's."""
    end, start = read_nanoseconds(), timer.last_reading
    timer.last_reading = read_nanoseconds()
    interval = float((end - start) - (timer.last_reading - end))
    return min(max(interval, -timer.max_interval), timer.max_interval)


@kernel
def begin_timed_pass(timer: EvaluationTimer) -> None:
    """Count a pass of the loop, whose evaluation is about to start."""
    timer.countdown -= 1
    if rarely(timer.countdown <= 0):
        interval = _end_interval(timer)
        if timer.countdown < 0:
            timer.outside, timer.countdown = timer.outside + interval, timer.stride - 1


@kernel
def start_timer(timer: EvaluationTimer) -> None:
    if rarely(timer.countdown == 0):
        timer.outside += _end_interval(timer)


@kernel
def stop_timer(timer: EvaluationTimer) -> None:
    if rarely(timer.countdown == 0):
        timer.inside += _end_interval(timer)
