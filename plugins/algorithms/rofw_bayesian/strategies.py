"""The strategy of `auto` for small budgets."""

import rofw

_MAX_EVALS_NAMED, _MAX_EVALS_MULTI_OBJECTIVE = 1000, 300
_MAX_EVALS_REALS, _MAX_EVALS_PER_REAL = 300, 40
_MIN_SECONDS = 0.005  # per evaluation. Below it, fitting a model costs more than it saves


def _has_small_budget(run: rofw.Run) -> bool:
    """Return whether the budget is small enough for Bayesian optimization to pay off."""
    problem, space, evals = run.problem, run.space, run.expected_evals()
    if not space.box or problem.gradient or problem.minibatch:
        return False
    can_differentiate = space.box.is_continuous and (problem.jacobian or not problem.noisy)
    if problem.residuals and can_differentiate:
        return False
    if run.seconds and not run.counted_evals() and run.seconds / evals < _MIN_SECONDS:
        return False
    if space.variables:
        max_evals = _MAX_EVALS_MULTI_OBJECTIVE if problem.objective_senses else _MAX_EVALS_NAMED
    else:
        max_evals = min(_MAX_EVALS_REALS, _MAX_EVALS_PER_REAL * space.n)
    return evals <= max_evals and space.box.bounded and rofw.supports_problem("bo", problem)


def _search_with_surrogate(run: rofw.Run) -> rofw.Requests:
    """Run `bo` on named or bounded real variables, given a small budget and no derivatives."""
    reason = f"bo, because the budget allows only about {run.expected_evals():,} evaluations"
    if run.jobs > 1:
        reason += f", in the order in which {run.jobs} workers finish"
    run.explain(reason)
    yield rofw.make_stage(run, "bo")


STRATEGIES = [rofw.Strategy("small-budget", 85, _has_small_budget, _search_with_surrogate)]
