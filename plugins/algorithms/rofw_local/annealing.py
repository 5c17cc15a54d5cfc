"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983)."""

import math
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw_local import calibration, cooling
from rofw_local.base import NeighbourhoodSearch
from rofw_local.cooling import CALIBRATING, MIN_TEMPERATURE, Schedule, update_temperature

_MAX_UPHILL_SAMPLES = 2048
_TEMPERATURE_LEVEL_COUNT = 2000
_MAX_CHAIN_LENGTH = 1000
_MAX_CALIBRATION_FRACTION = 0.05
# An ordered sweep counts as this many sweeps of random moves, which skip some variables and undo
# their own changes.
_ORDERED_SWEEP_WEIGHT = 3
# Without a penalty, the sampled deltas include constraint violations, which are larger than the
# deltas that matter at the end of the run.
_HARD_CONSTRAINT_T_MIN_FACTOR = 0.3
_BIN_BITS = 9
# -log(u) at the bin edges of a uniform u in (0, 1]: the largest accepted delta / temperature.
_ACCEPTANCE_THRESHOLDS = -np.log(np.linspace(2.0**-64, 1, 2**_BIN_BITS + 1))


class AnnealingState(NamedTuple):
    cooling: rofw.Record
    descent: rofw.Record
    uphill_deltas: rofw.Array  # ring buffer of the latest cost increases


@rofw.kernel
def propose_move(state: AnnealingState, walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose a random move, and draw the random bits for its Metropolis test.

    Drawing them first gives a rejection threshold, at which evaluation can stop early.
    """
    cooling = state.cooling
    cooling.random_bits = rofw.random_bits(rng)
    if cooling.mode != CALIBRATING:
        threshold = _ACCEPTANCE_THRESHOLDS[cooling.random_bits >> np.uint64(64 - _BIN_BITS)]
        rofw.set_rejection_threshold(walk, threshold * cooling.temperature)
    return rofw.RANDOM_MOVE


@rofw.kernel
def is_metropolis_accepted(bits: Any, delta: float) -> bool:
    """Apply the Metropolis criterion: return True with probability min(1, exp(-delta)).

    `delta` is the cost increase divided by the temperature. `bits` is a uniform 64-bit integer.
    """
    bin_index = bits >> np.uint64(64 - _BIN_BITS)
    # The leading bits nearly always decide, without `exp` or an unpredictable branch.
    accepted = delta <= _ACCEPTANCE_THRESHOLDS[bin_index + np.uint64(1)]
    if rofw.rarely((delta <= _ACCEPTANCE_THRESHOLDS[bin_index]) != accepted):
        return float(bits) * 2.0**-64 < math.exp(-delta)
    return bool(accepted)


@rofw.kernel
def should_accept_move(
    state: AnnealingState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    """Apply the Metropolis criterion and cool. During calibration, sample uphill deltas instead."""
    delta = proposed - current
    if not rofw.rarely(state.cooling.mode == CALIBRATING):
        accepted = is_metropolis_accepted(
            state.cooling.random_bits, delta * state.cooling.inverse_temperature
        )
        update_temperature(state.cooling, walk, current)
        return accepted
    descent = state.descent
    # A larger delta is a move into the infeasible region, and says nothing about the cost's scale.
    if 1e-200 < delta < 1e200:
        state.uphill_deltas[descent.uphill_count % _MAX_UPHILL_SAMPLES] = delta
        descent.uphill_count += 1
    descent.remaining_steps -= 1
    descent.progress = rofw.progress(walk)
    if descent.remaining_steps == 0 or descent.progress > _MAX_CALIBRATION_FRACTION:
        rofw.finish(walk)
    if state.cooling.temperature == 0:
        return delta <= 0
    return is_metropolis_accepted(
        state.cooling.random_bits, delta * state.cooling.inverse_temperature
    )


class SimulatedAnnealing(NeighbourhoodSearch, name="sa", reproducible=True):
    """Simulated annealing: accept worse moves with a probability that falls with the temperature.

    If `t0` or `t_min` is not set, it is calibrated in the first steps, which count toward the
    budget. Those steps are a descent, or run at the one temperature that is set.
    See Kirkpatrick, Gelatt and Vecchi (1983).
    """

    colour = "#D55E00"

    t0: float | None = rofw.param(
        None, above=0, tune=(1e-2, 1e3), help="The initial temperature. By default, calibrated."
    )
    decay: float | None = rofw.param(
        None,
        low=0,
        help="Cooling per iteration: geometric multiplies by it, exponential by e^-decay, and "
        "arithmetic subtracts it. By default the cooling is spread over the budget.",
    )
    t_min: float | None = rofw.param(
        None,
        low=0,
        help="The minimum temperature. By default 0 with a decay, otherwise calibrated.",
    )
    schedule: Schedule = rofw.param(
        "geometric",
        tune=["geometric", "arithmetic", "slow-fast", "adaptive"],
        help="The cooling schedule. slow-fast cools slowly at high temperatures, and adaptive at "
        "phase transitions.",
    )

    def validate(self) -> None:
        if self.t0 is not None and self.t_min is not None and self.t_min > self.t0:
            raise rofw.InputError(f"t_min ({self.t_min:g}) must not be above t0 ({self.t0:g})")
        if self.decay is not None and self.schedule in ("slow-fast", "adaptive"):
            raise rofw.InputError(f"{self.schedule} cooling spans the budget, so takes no decay")
        if self.decay is not None and self.schedule == "geometric" and not 0 < self.decay <= 1:
            raise rofw.InputError(f"a geometric decay must be in (0, 1], not {self.decay:g}")

    def search(self, run: rofw.Run) -> rofw.Requests:
        evals, moves = run.expected_evals(), self.resolve_moves(run.problem)
        descent_length = calibration.compute_descent_length(evals, run.space.n, moves)
        descent = rofw.record(remaining_steps=descent_length, uphill_count=0, progress=0.0)
        state = AnnealingState(cooling.make_cooling_state(), descent, np.empty(_MAX_UPHILL_SAMPLES))
        walk = self.make_local_search(run, propose_move, should_accept_move, state, "temperature")
        t0, t_min = self.t0, 0.0 if self.t_min is None and self.decay is not None else self.t_min
        if t0 is None or t_min is None:
            # A temperature that the user set applies from the first step.
            if fixed_temperature := t0 or t_min:
                state.cooling["temperature"] = run.readings("temperature")[0] = fixed_temperature
                state.cooling["inverse_temperature"] = 1 / max(fixed_temperature, MIN_TEMPERATURE)
            yield walk
            uphill_deltas = state.uphill_deltas[: descent["uphill_count"]]
            is_ordered_sweep = moves.in_order and not moves.steps
            sweeps = evals / run.space.n * (_ORDERED_SWEEP_WEIGHT if is_ordered_sweep else 1)
            calibrated_t0, calibrated_t_min = calibration.calibrate_temperatures(
                uphill_deltas, sweeps, bool(moves.steps)
            )
            if run.problem.constrained and run.problem.penalty is None:
                calibrated_t_min *= _HARD_CONSTRAINT_T_MIN_FACTOR
            if t0 is None:
                t0 = max(calibrated_t0, t_min or 0.0)
            if t_min is None:
                t_min = min(calibrated_t_min, t0)
        run.used.update(t0=t0, t_min=t_min)
        self._start_cooling(state.cooling, t0, t_min, evals, descent["progress"])
        run.readings("temperature")[0] = t0
        yield walk

    def _start_cooling(
        self, cooling_state: Any, t0: float, t_min: float, evals: int, start_progress: float
    ) -> None:
        """Set `cooling_state` to cool from `t0` to `t_min`.

        `start_progress` is the fraction of the budget that calibration used.
        """
        cooling_state["temperature"] = cooling_state["t0"] = t0
        cooling_state["inverse_temperature"] = 1 / max(t0, MIN_TEMPERATURE)
        cooling_state["start_progress"] = start_progress
        if self.decay is None:
            # Geometric cooling never reaches 0, so replace `t_min == 0` with `t0 * 1e-9`.
            cooling_state["t_min"] = max(t_min or t0 * 1e-9, MIN_TEMPERATURE)
            cooling_state["mode"] = cooling.BUDGET_SCHEDULE_MODES[self.schedule]
            min_chain_length = 32 if self.schedule == "adaptive" else 1
            cooling_state["chain_length"] = min(
                max(evals // _TEMPERATURE_LEVEL_COUNT, min_chain_length), _MAX_CHAIN_LENGTH
            )
        else:
            cooling_state["t_min"] = max(t_min, MIN_TEMPERATURE)
            cooling.set_decay(cooling_state, self.schedule, self.decay)
