"""Vectors of real numbers. A move sets `x[move.i]` to `move.value`."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, copy, rarely, record
from rofw.jit.random import Rng, below, normal, random_bits, uniform
from rofw.model.spaces.crossovers import Crossover
from rofw.model.spaces.integers import advance_sweep
from rofw.model.spaces.moves import Move, Moves
from rofw.model.spaces.space import Space, describe_out_of_range, expand_per_variable
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

# The step size is stationary at a 30% acceptance rate, near the optimum for one variable.
_GROWTH_FACTOR, _SHRINK_FACTOR = math.exp(0.35), math.exp(-0.15)
_MIN_STEP = 1e-150


class RealBounds(NamedTuple):
    """The bounds and the sampling distribution of a `Reals` space, for kernels."""

    low: Array
    high: Array
    centre: Array
    spread: Array


class StepSizes(NamedTuple):
    """One run's step size for each variable, and the state of its adaptation."""

    bounds: RealBounds
    steps: Array
    max_steps: Array
    adaptive: bool
    sweep: Record


@kernel
def sample_reals(bounds: RealBounds, x: Array, rng: Rng) -> None:
    """Fill `x` uniformly where both bounds are finite, and from a normal distribution elsewhere."""
    for i in range(x.size):
        if math.isfinite(bounds.high[i] - bounds.low[i]):
            x[i] = bounds.low[i] + uniform(rng) * (bounds.high[i] - bounds.low[i])
        else:
            x[i] = reflect(
                bounds.centre[i] + bounds.spread[i] * normal(rng), bounds.low[i], bounds.high[i]
            )


@kernel
def reflect(value: float, low: float, high: float) -> float:
    """Reflect a value at the bound that it exceeds.

    Parameters
    ----------
    value
        The value to bring into range.
    low, high
        The bounds, which may be infinite.

    Returns
    -------
    float
        The reflected value, clipped to the opposite bound.
    """
    if value < low:
        return min(2 * low - value, high)
    if value > high:
        return max(2 * high - value, low)
    return value


@kernel
def set_variable(x: Array, move: Move) -> None:
    x[move.i] = move.value


@kernel
def fill_step_move(step_sizes: StepSizes, x: Array, i: int, length: float, move: Move) -> None:
    """Fill `move` to add `length` step sizes to `x[i]`, clipped to the bounds."""
    move.i = i
    low = step_sizes.bounds.low[i]
    high = step_sizes.bounds.high[i]
    step = length * step_sizes.steps[i]
    # Reverse at a bound: the clipped move would change nothing, yet count as accepted.
    if rarely(x[i] == (high if step > 0 else low)):
        step = -step
    move.value = min(max(x[i] + step, low), high)


@kernel
def get_nth_step(step_sizes: StepSizes, x: Array, index: int, move: Move) -> None:
    fill_step_move(step_sizes, x, index >> 1, 2.0 * (index & 1) - 1, move)


@kernel
def draw_step(step_sizes: StepSizes, x: Array, rng: Rng, move: Move) -> None:
    fill_step_move(step_sizes, x, below(rng, x.size), normal(rng), move)


@kernel
def draw_sweep_step(step_sizes: StepSizes, x: Array, rng: Rng, move: Move) -> None:
    fill_step_move(step_sizes, x, advance_sweep(step_sizes.sweep, x.size), normal(rng), move)


@kernel
def adapt_step(step_sizes: StepSizes, move: Move, accepted: bool) -> None:
    if step_sizes.adaptive:
        step = step_sizes.steps[move.i] * (_GROWTH_FACTOR if accepted else _SHRINK_FACTOR)
        step_sizes.steps[move.i] = min(max(step, _MIN_STEP), step_sizes.max_steps[move.i])


@kernel
def reset_steps(step_sizes: StepSizes) -> None:
    if step_sizes.adaptive:
        copy(step_sizes.steps, step_sizes.bounds.spread)


@kernel
def crossover_blend(
    bounds: RealBounds, mother: Array, father: Array, child: Array, rng: Rng
) -> None:
    """BLX-0.5 (Eshelman and Schaffer, 1993): sample the parents' interval, doubled in width."""
    for i in range(child.size):
        value = mother[i] + (2 * uniform(rng) - 0.5) * (father[i] - mother[i])
        child[i] = reflect(value, bounds.low[i], bounds.high[i])


@kernel
def crossover_simulated_binary(
    bounds: RealBounds, mother: Array, father: Array, child: Array, rng: Rng
) -> None:
    """SBX (Deb and Agrawal, 1995) with distribution index 15, on a random half of the genes."""
    copy(child, mother)
    mask = np.uint64(0)
    for i in range(child.size):
        if i % 64 == 0:
            mask = random_bits(rng)
        if (mask >> np.uint64(i % 64)) & np.uint64(1):
            # The spread factor is the 16th root of a uniform variate, or its reciprocal.
            drawn = 4 * uniform(rng)
            quarter, half = int(drawn), (father[i] - mother[i]) / 2
            spread = math.sqrt(math.sqrt(math.sqrt(math.sqrt(quarter + 1 - drawn))))
            spread = (1 - 2 * (quarter & 1)) * (1 / spread if quarter > 1 else spread)
            child[i] = min(max(mother[i] + half + spread * half, bounds.low[i]), bounds.high[i])


class Reals(Space):
    """Vectors of `n` real numbers, with optional bounds.

    Random solutions are uniform where both bounds are finite, and normal otherwise.

    Parameters
    ----------
    n
        The number of variables.
    low, high
        The bounds: one number, or one per variable. None means unbounded.
    scale
        The standard deviation of unbounded variables. By default, random solutions are centred on a
        run's `start` and scaled by its magnitudes. Without a `start`, the scale is about 1.

    Attributes
    ----------
    bounded
        Whether all bounds are finite.
    shape
        A named tuple of `low`, `high`, `spread`, and the `centre` of unbounded variables.
    spread
        The standard deviation of each variable in random solutions: the natural unit for a step.
    """

    wide = np.float64

    def __init__(
        self,
        n: int,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        super().__init__(n)
        self.low = expand_per_variable("low", -np.inf if low is None else low, self.n)
        self.high = expand_per_variable("high", np.inf if high is None else high, self.n)
        centre, self._has_scale = np.clip(0.0, self.low, self.high), scale is not None
        valid = (self.low <= self.high) & (self.low < np.inf) & (self.high > -np.inf)
        if not valid.all():
            i = valid.argmin()
            raise InputError(f"variable {i} has low {self.low[i]:g} and high {self.high[i]:g}")
        scales = expand_per_variable(
            "scale", np.maximum(abs(centre), 1) if scale is None else scale, self.n
        )
        if not (np.isfinite(scales) & (scales > 0)).all():
            raise InputError("scale must be above 0")
        width = self.high - self.low
        self.bounded = bool(np.isfinite(width).all())
        self.spread = np.where(np.isfinite(width), width / math.sqrt(12), scales)
        self.shape = RealBounds(self.low, self.high, centre, self.spread)
        self.sample = sample_reals

    @functools.cached_property
    def box(self) -> "Reals | None":
        return self if self._inherits_capabilities else None

    @property
    def is_continuous(self) -> bool:
        """False for named variables that include integers, choices or conditions."""
        return True

    def around(self, start: Array) -> "Reals":
        if self.bounded or self._has_scale or self.is_restricted:
            return self
        space = Reals(self.n, self.low, self.high, np.where(start == 0, 1.0, abs(start)))
        space.shape.centre[:] = start
        return space

    def scale_at(self, x: Array) -> Array:
        """Return a characteristic length for each variable near `x`.

        This is `spread`, or `abs(x)` where that is far smaller, or is larger and unbounded.
        """
        size = np.abs(x)
        is_unbounded = ~np.isfinite(self.high - self.low)
        is_off_scale = (size > 0) & (
            (size < 1e-3 * self.spread) | (is_unbounded & (size > self.spread))
        )
        return np.where(is_off_scale, size, self.spread)

    def _get_equality_key(self) -> tuple[ArrayLike, ...]:
        return self.low, self.high, self.spread

    def describe_invalid(self, x: Array) -> str | None:
        return describe_out_of_range(x, self.low, self.high, is_integer=False)

    def any_solution(self) -> Array:
        return np.array(self.shape.centre)

    @property
    def log_size(self) -> float:
        return math.inf

    def _make_step_sizes(self, step: float | None) -> StepSizes:
        steps = self.spread.copy() if step is None else np.full(self.n, step)
        # On a plateau every step is accepted, so step sizes need an upper bound.
        width = self.high - self.low
        max_steps = np.where(np.isfinite(width), width, 1e3 * self.spread)
        return StepSizes(self.shape, steps, max_steps, step is None, record(next=0))

    @functools.cached_property
    def moves(self) -> Mapping[str, Moves]:
        return {
            name: Moves(
                kind="set",
                draw=draw,
                nth=get_nth_step,
                count=2 * self.n,
                apply=set_variable,
                adapt=adapt_step,
                forget=reset_steps,
                state=self._make_step_sizes,
                steps=lambda state: state.steps,
                in_order=name == "sweep",
            )
            for name, draw in {"one": draw_step, "sweep": draw_sweep_step}.items()
        }

    def _make_crossovers(self) -> dict[str, Crossover]:
        return {
            "blend": Crossover(crossover_blend, lambda: self.shape),
            "sbx": Crossover(crossover_simulated_binary, lambda: self.shape),
            **super()._make_crossovers(),
        }
