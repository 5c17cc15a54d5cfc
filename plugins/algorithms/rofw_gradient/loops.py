"""The two loops of a first-order method: full-batch and minibatch."""

import math
from collections.abc import Iterator

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.method import ConvergenceMonitor
from rofw_gradient.objective import (
    DifferentiableObjective,
    compute_norm,
    is_within_limit,
    validate_derivative,
)
from rofw_gradient.update_rules import UpdateRule

_DIVERGENCE_FACTOR = 1e30
_MAX_STEP_HALVINGS = 40
_MIN_STEPS_PER_FULL_EVALUATION = 10


def _compute_divergence_limits(objective: DifferentiableObjective) -> Array:
    """Return the magnitude of each variable beyond which a descent has diverged."""
    return np.asarray(_DIVERGENCE_FACTOR * np.maximum(objective.space.spread, 1.0))


def run_full_batch_descent(
    objective: DifferentiableObjective,
    rule: UpdateRule,
    x: Array,
    cost: float,
    progress: ConvergenceMonitor,
) -> rofw.Requests:
    """Descend from `x` with projected full gradients, halving steps whose cost is infinite."""
    run = objective.run
    readings = objective.run.readings("step", "gradient")
    divergence_limits = _compute_divergence_limits(objective)
    gradient = yield from objective.compute_gradient(x, cost)
    while True:
        gradient[objective.find_pinned_variables(x, gradient)] = 0
        if not np.count_nonzero(gradient):
            return
        step = rule.compute_step(gradient)
        readings[:] = rule.rate, compute_norm(gradient)
        for halving in range(_MAX_STEP_HALVINGS):
            trial = objective.clip_to_bounds(x + (step / 2**halving if halving else step))
            if not is_within_limit(trial, divergence_limits):
                run.ending = "diverged"
                return
            if (
                trial_cost := (yield from objective.evaluate_cost(trial, not halving))
            ) < rofw.WORST:
                break
        else:
            run.ending = "blocked"
            return
        is_accepted = rule.report_outcome(trial_cost < cost and not halving) or trial_cost < cost
        if is_accepted:
            x, cost = trial, trial_cost
        if progress.check_stall(cost):
            run.ending = "diverged" if cost > progress.initial_cost else "converged"
            return
        if is_accepted:
            gradient = yield from objective.compute_gradient(x, cost)


def _generate_epoch_batches(
    run: rofw.Run, batch_size: int, generator: np.random.Generator
) -> Iterator[Array]:
    """Yield shuffled row indices: one pass over the data, or enough to amortize an evaluation."""
    batch_count = math.ceil(run.problem.samples / batch_size)
    for _ in range(math.ceil(_MIN_STEPS_PER_FULL_EVALUATION / batch_count)):
        # Use equal batches: a short last one would give a noisy step just before the evaluation.
        yield from np.array_split(generator.permutation(run.problem.samples), batch_count)


def run_minibatch_descent(
    objective: DifferentiableObjective,
    rule: UpdateRule,
    x: Array,
    cost: float,
    progress: ConvergenceMonitor,
    batch_size: int,
) -> rofw.Requests:
    """Descend from `x` with minibatch gradients.

    Evaluate the full objective after each epoch, after every 2% of the budget, and at its end.
    """
    run, problem, generator = objective.run, objective.problem, objective.run.generator()
    assert problem.minibatch
    readings = run.readings("step", "gradient")
    has_only_time_limit = not (run.evals or run.iterations)
    last_step = (run.evals or math.inf) - 1
    divergence_limits = _compute_divergence_limits(objective)
    next_evaluation_progress, steps_since_evaluation, latest_cost = 0.02, 0, cost
    while run.spent < last_step:
        epoch_start = x
        for rows in _generate_epoch_batches(run, batch_size, generator):
            value, raw_gradient = problem.minibatch(x.copy(), rows)
            yield rofw.Batch(x[np.newaxis], estimates=np.array([value]))
            gradient = problem.sign * validate_derivative(
                "minibatch gradient", raw_gradient, x.shape, x
            )
            x = objective.clip_to_bounds(x + rule.compute_step(gradient))
            readings[:] = rule.rate, compute_norm(gradient)
            if not is_within_limit(x, divergence_limits):
                run.ending = "diverged"
                return
            steps_since_evaluation, budget_fraction = steps_since_evaluation + 1, run.progress
            is_last_step = budget_fraction >= 1 or run.spent >= last_step
            if is_last_step or (
                budget_fraction >= next_evaluation_progress
                and (
                    has_only_time_limit or steps_since_evaluation >= _MIN_STEPS_PER_FULL_EVALUATION
                )
            ):
                latest_cost = yield from objective.evaluate_cost(x, False)
                steps_since_evaluation = 0
                # Nothing is evaluated after the time limit, so evaluate more often as it nears.
                next_evaluation_progress = min(budget_fraction + 0.02, (1 + budget_fraction) / 2)
            if is_last_step or run.spent > last_step:
                return
            if run.spent == last_step:
                break
        if steps_since_evaluation:
            latest_cost, steps_since_evaluation = (yield from objective.evaluate_cost(x, False)), 0
        if rule.report_outcome(latest_cost < cost):
            cost = latest_cost
        else:
            x = epoch_start
        if progress.check_stall(cost):
            run.ending = "diverged" if cost > progress.initial_cost else "converged"
            return
    # One evaluation remains, which is too few for a minibatch step and a full evaluation.
    if run.spent == last_step:
        if problem.gradient:
            x = objective.clip_to_bounds(x + rule.compute_step(objective.call_gradient(x)))
        yield from objective.evaluate_cost(x)
