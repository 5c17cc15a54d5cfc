"""Update rules, which turn a gradient into a step."""

import math

import numpy as np

from rofw import Array
from rofw_gradient.objective import clip_values, compute_norm


class UpdateRule:
    """`rate` is the step size that the trace shows."""

    rate: float

    def compute_step(self, gradient: Array) -> Array:
        raise NotImplementedError

    def report_outcome(self, has_improved: bool) -> bool:
        """Adapt to whether the full cost fell since the last call. Return False to revert."""
        return True


class MomentumRule(UpdateRule):
    """Polyak's heavy ball. If `rate` is None, the rate grows until a step fails (bold driver)."""

    def __init__(self, rate: float | None, momentum: float, scale: Array) -> None:
        self.rate, self._is_adaptive = rate or math.nan, rate is None
        self._momentum, self._initial_step_length = momentum, 0.01 * compute_norm(scale)
        # An adaptive rate is also preconditioned by the variables' scales.
        self._weights = (scale / (scale.max() or 1.0)) ** 2 if self._is_adaptive else 1.0
        self._velocity: Array | float = 0.0
        self._step_count = 0

    def compute_step(self, gradient: Array) -> Array:
        if math.isnan(self.rate):
            self.rate = self._initial_step_length / (
                compute_norm(gradient * self._weights**0.5) or 1.0
            )
        gradient = gradient * self._weights
        self._step_count += 1
        self._velocity = velocity = self._momentum * self._velocity - self.rate * gradient
        return velocity

    def report_outcome(self, has_improved: bool) -> bool:
        if not self._is_adaptive:
            return True
        if has_improved:
            self.rate = min(1.05 * self.rate, 1e150)
        else:
            # With zero velocity, the rate caused the failure. Later, momentum may have.
            self.rate *= 0.7 if self._step_count > 1 else 0.25
            self._velocity, self._step_count = 0.0, 0
        return has_improved


class RpropRule(UpdateRule):
    """iRprop⁻ (Igel and Hüsken, 2000), after Riedmiller and Braun (1993)."""

    def __init__(
        self, initial_steps: Array, min_steps: Array, max_steps: Array, grow: float, shrink: float
    ) -> None:
        self._step_sizes = initial_steps.copy()
        self._min_steps = min_steps
        self._max_steps = max_steps
        self._factors = np.array([1.0, grow, shrink])  # for an agreement of 0, 1 and -1
        self._signs = np.zeros(len(initial_steps))
        self.rate = float(initial_steps.mean())

    def compute_step(self, gradient: Array) -> Array:
        signs = np.sign(gradient)
        agreement = signs * self._signs
        factors = self._factors[agreement.astype(np.intp)]
        self._step_sizes = clip_values(self._step_sizes * factors, self._min_steps, self._max_steps)
        signs[agreement < 0] = 0
        self._signs, self.rate = signs, float(np.add.reduce(self._step_sizes)) / len(signs)
        return np.asarray(-signs * self._step_sizes)


class AdamRule(UpdateRule):
    """Adam (Kingma and Ba, 2015). An adaptive rate falls when the cost rises, then recovers."""

    def __init__(self, rates: Array, is_adaptive: bool, betas: tuple[float, float], epsilon: float):
        self._rates = rates
        self._is_adaptive = is_adaptive
        self._betas = betas
        self._epsilon = epsilon
        self._first_moment, self._second_moment = np.zeros(len(rates)), np.zeros(len(rates))
        self._step_count, self._steps_at_last_report, self._rate_factor = 0, 0, 1.0
        self.rate = self._initial_rate = float(rates.mean())

    def compute_step(self, gradient: Array) -> Array:
        beta1, beta2 = self._betas
        if not self._step_count:  # otherwise `epsilon` would swamp tiny gradients
            self._epsilon *= min(1.0, 1e3 * np.abs(gradient).max()) or 1.0
        self._step_count += 1
        self._first_moment += (1 - beta1) * (gradient - self._first_moment)
        self._second_moment += (1 - beta2) * (gradient * gradient - self._second_moment)
        denominator = np.sqrt(self._second_moment / (1 - beta2**self._step_count)) + self._epsilon
        factor = -self._rate_factor / (1 - beta1**self._step_count)
        return np.asarray(factor * self._rates * self._first_moment / denominator)

    def report_outcome(self, has_improved: bool) -> bool:
        if self._is_adaptive:
            # A step, or an epoch.
            decrease_factor = 0.9 if self._step_count == self._steps_at_last_report + 1 else 0.5
            self._rate_factor = min(
                self._rate_factor * (1.03 if has_improved else decrease_factor), 1e3
            )
            self.rate = self._rate_factor * self._initial_rate
            self._steps_at_last_report = self._step_count
        return True
