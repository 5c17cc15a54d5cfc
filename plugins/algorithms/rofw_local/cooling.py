"""Cooling schedules: the kernel that lowers the temperature, and its state."""

import math
from typing import Any, Literal

import numpy as np

import rofw

Schedule = Literal["geometric", "exponential", "arithmetic", "slow-fast", "adaptive"]

CALIBRATING, BY_DECAY, GEOMETRIC, ARITHMETIC, SLOW_FAST, ADAPTIVE = range(6)
BUDGET_SCHEDULE_MODES = {
    "geometric": GEOMETRIC,
    "exponential": GEOMETRIC,
    "arithmetic": ARITHMETIC,
    "slow-fast": SLOW_FAST,
    "adaptive": ADAPTIVE,
}
MIN_TEMPERATURE = 1e-300  # replaces 0, and avoids slow subnormal numbers
_MAX_SPEED_FACTOR = 3.0


def make_cooling_state() -> Any:
    return rofw.record(
        mode=CALIBRATING,
        random_bits=np.uint64(0),  # for the Metropolis test
        temperature=0.0,
        inverse_temperature=math.inf,
        t0=0.0,
        t_min=0.0,
        factor=1.0,
        decrement=0.0,
        chain_length=1,  # iterations per temperature
        chain_step=0,
        start_progress=0.0,  # the budget fraction used by calibration
        elapsed=0.0,
        cooled_fraction=0.0,
        reference_cost=0.0,
        deviation_sum=0.0,
        deviation_square_sum=0.0,
        mean_cost_sd=0.0,
    )


def set_decay(cooling: rofw.Record, schedule: Schedule, decay: float) -> None:
    """Set `cooling` to apply a fixed `decay` per iteration, whatever the budget."""
    cooling["mode"] = BY_DECAY
    if schedule == "arithmetic":
        cooling["decrement"] = decay
    else:
        cooling["factor"] = math.exp(-decay) if schedule == "exponential" else decay


@rofw.kernel
def _advance_adaptive_schedule(cooling: rofw.Record, elapsed: float) -> float:
    """Return the completed fraction of the cooling, at budget fraction `elapsed`.

    Cool slowly where the cost's standard deviation divided by the temperature is high, and faster
    elsewhere. That ratio is the square root of the heat capacity, which peaks at a phase
    transition.
    """
    mean = cooling.deviation_sum / cooling.chain_length
    cost_sd = math.sqrt(max(cooling.deviation_square_sum / cooling.chain_length - mean * mean, 0.0))
    cooling.deviation_sum = cooling.deviation_square_sum = 0.0
    cost_sd = min(cost_sd, 1e100)
    cooling.mean_cost_sd += (cost_sd - cooling.mean_cost_sd) * 0.02
    speed = (cooling.mean_cost_sd + MIN_TEMPERATURE) / (cost_sd + MIN_TEMPERATURE)
    speed = min(max(speed, 1 / _MAX_SPEED_FACTOR), _MAX_SPEED_FACTOR)
    fraction_of_remainder = (elapsed - cooling.elapsed) / max(1 - cooling.elapsed, 1e-12)
    cooling.cooled_fraction += min(max(speed * fraction_of_remainder, 0.0), 1.0) * (
        1 - cooling.cooled_fraction
    )
    cooling.elapsed = elapsed
    return 1.0 if elapsed >= 1 else float(cooling.cooled_fraction)


@rofw.kernel
def update_temperature(cooling: rofw.Record, walk: rofw.Walk, cost: float) -> None:
    """Count one iteration, and lower the temperature after every `chain_length` of them."""
    if rofw.rarely(cooling.mode == ADAPTIVE):
        if cooling.chain_step == 0:
            cooling.reference_cost = cost
        scaled_deviation = min(
            max((cost - cooling.reference_cost) * cooling.inverse_temperature, -1e100), 1e100
        )
        cooling.deviation_sum += scaled_deviation
        cooling.deviation_square_sum += scaled_deviation * scaled_deviation
    cooling.chain_step += 1
    if not rofw.rarely(cooling.chain_step >= cooling.chain_length):
        return
    cooling.chain_step = 0
    if cooling.mode == BY_DECAY:
        temperature = cooling.temperature * cooling.factor - cooling.decrement
    else:
        fraction = max(rofw.progress(walk) - cooling.start_progress, 0.0) / max(
            1 - cooling.start_progress, 1e-12
        )
        if cooling.mode == ADAPTIVE:
            fraction = _advance_adaptive_schedule(cooling, fraction)
        elif cooling.mode == SLOW_FAST:
            fraction *= fraction
        if cooling.mode == ARITHMETIC:
            temperature = cooling.t0 + fraction * (cooling.t_min - cooling.t0)
        else:
            temperature = cooling.t0 * (cooling.t_min / cooling.t0) ** fraction
    cooling.temperature = walk.readings[0] = max(temperature, cooling.t_min)
    cooling.inverse_temperature = 1 / cooling.temperature
