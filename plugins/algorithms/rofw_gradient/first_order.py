"""The first-order methods and their parameters."""

import numpy as np

import rofw
from rofw import Array
from rofw_gradient import loops, update_rules
from rofw_gradient.method import ConvergenceMonitor, LocalMethod
from rofw_gradient.objective import DifferentiableObjective


def _resolve_step_sizes(
    objective: DifferentiableObjective, name: str, value: float | None, spread_fraction: float
) -> Array:
    """Return `value` for each variable, or if it is None, `spread_fraction` of each one's scale.

    Record the mean in `run.used[name]`.
    """
    sizes = (
        spread_fraction * objective.scale if value is None else np.full(objective.space.n, value)
    )
    objective.run.used[name] = value or float(sizes.mean())
    return sizes


class MinibatchMethod(LocalMethod):
    """A first-order method that can take its gradients from minibatches."""

    batch_size: int | None = rofw.param(
        None,
        low=1,
        help="The maximum rows per minibatch, on a problem with data. By default, the full batch.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        super().check(problem, budget)
        if self.batch_size and not (problem.minibatch and problem.samples):
            raise rofw.InputError(f"batch_size needs minibatches, and {problem.name} has none")
        if self.batch_size and problem.constrained:
            raise rofw.InputError("batch_size cannot work with a constraint: minibatches omit it")

    def get_default_patience(self, problem: rofw.Problem) -> int:
        return 10 if self.batch_size else 100

    def make_update_rule(self, objective: DifferentiableObjective) -> update_rules.UpdateRule:
        raise NotImplementedError

    def run_descent(
        self,
        objective: DifferentiableObjective,
        x: Array,
        cost: float,
        progress: ConvergenceMonitor,
    ) -> rofw.Requests:
        if self.batch_size:
            objective.run.used["derivatives"] = "analytic"
            size = self.batch_size
            return loops.run_minibatch_descent(
                objective, self.make_update_rule(objective), x, cost, progress, size
            )
        return loops.run_full_batch_descent(
            objective, self.make_update_rule(objective), x, cost, progress
        )


class GradientDescent(MinibatchMethod, name="gd", reproducible=True):
    """Gradient descent with momentum, on the full objective or on minibatches.

    The momentum is Polyak's (1964) heavy ball.
    """

    colour = "#BB77EE"

    learning_rate: float | None = rofw.param(
        None,
        above=0,
        high=1e30,
        tune=(1e-4, 1),
        help="The gradient's factor in a step. By default it adapts, and uphill steps are undone.",
    )
    momentum: float = rofw.param(
        0.9, low=0, under=1, tune=(0, 0.99), help="The weight of the previous step."
    )

    def make_update_rule(self, objective: DifferentiableObjective) -> update_rules.UpdateRule:
        return update_rules.MomentumRule(self.learning_rate, self.momentum, objective.scale)


class Adam(MinibatchMethod, name="adam", reproducible=True):
    """Adam: momentum, with each step divided by the root mean square of recent gradients.

    See Kingma and Ba (2015).
    """

    colour = "#BBAA00"

    learning_rate: float | None = rofw.param(
        None,
        above=0,
        high=1e30,
        tune=(1e-4, 0.3),
        help="Roughly the maximum step. By default it starts at 2% of the spread, and adapts.",
    )
    beta1: float = rofw.param(
        0.9, low=0, under=1, tune=(0.5, 0.99), help="The decay rate of the first moment estimate."
    )
    beta2: float = rofw.param(
        0.999,
        low=0,
        under=1,
        tune=(0.9, 0.9999),
        help="The decay rate of the second moment estimate.",
    )
    epsilon: float = rofw.param(
        1e-8,
        above=0,
        help="Added to the denominator of every step, scaled down if the first gradient is tiny.",
    )

    def make_update_rule(self, objective: DifferentiableObjective) -> update_rules.UpdateRule:
        rates = _resolve_step_sizes(objective, "learning_rate", self.learning_rate, 0.02)
        is_adaptive = self.learning_rate is None
        return update_rules.AdamRule(rates, is_adaptive, (self.beta1, self.beta2), self.epsilon)


class Rprop(LocalMethod, name="rprop", reproducible=True):
    """RPROP: each variable's step grows while its gradient keeps its sign, and shrinks if not.

    It is the iRprop⁻ variant (Igel and Hüsken, 2000) of Riedmiller and Braun (1993).
    """

    colour = "#33AAFF"

    step: float | None = rofw.param(
        None, above=0, tune=(1e-3, 0.5), help="The initial step. By default 0.064 of the spread."
    )
    step_min: float | None = rofw.param(
        None, above=0, help="The minimum step. By default a millionth of the spread."
    )
    step_max: float | None = rofw.param(
        None, above=0, tune=(0.1, 50), help="The maximum step. By default 50 times the spread."
    )
    grow: float = rofw.param(
        1.2,
        low=1,
        high=10,
        tune=(1.05, 1.5),
        help="The step's factor while the gradient keeps its sign.",
    )
    shrink: float = rofw.param(
        0.5, above=0, high=1, tune=(0.3, 0.8), help="The step's factor when the sign changes."
    )

    def validate(self) -> None:
        sizes = [size for size in (self.step_min, self.step, self.step_max) if size]
        if sizes != sorted(sizes):
            raise rofw.InputError("step_min, step and step_max must be in ascending order")

    def get_default_patience(self, problem: rofw.Problem) -> int:
        return 50

    def run_descent(
        self,
        objective: DifferentiableObjective,
        x: Array,
        cost: float,
        progress: ConvergenceMonitor,
    ) -> rofw.Requests:
        initial_steps = _resolve_step_sizes(objective, "step", self.step, 0.064)
        initial_steps = initial_steps.clip(self.step_min or 0.0, self.step_max or np.inf)
        min_steps = np.minimum(
            _resolve_step_sizes(objective, "step_min", self.step_min, 1e-6), initial_steps
        )
        max_steps = np.maximum(
            _resolve_step_sizes(objective, "step_max", self.step_max, 50.0), initial_steps
        )
        rule = update_rules.RpropRule(initial_steps, min_steps, max_steps, self.grow, self.shrink)
        return loops.run_full_batch_descent(objective, rule, x, cost, progress)
