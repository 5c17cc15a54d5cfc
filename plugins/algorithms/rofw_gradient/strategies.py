"""The strategies of `auto` that begin with a gradient method or a local solver."""

import math

import numpy as np

import rofw
from rofw_gradient.objective import find_gradient_function
from rofw_gradient.stochastic import StochasticDescent

_MAX_CMAES_VARIABLES = 100
_MAX_SIMPLEX_VARIABLES = 20
_MAX_SLSQP_VARIABLES = 300
_MAX_NEWTON_VARIABLES, _MAX_NEWTON_EVALS = 300, 300  # each step factorizes the Hessian
_UNLIMITED_RESTARTS = 10**9
_EVALS_PER_RESTART_AND_VARIABLE = 100
_LINE_SEARCH_FRACTION, _FIRST_DESCENT_FRACTION = 0.1, 0.15  # of the whole budget
_LAST_DESCENT_FRACTION = 0.3  # of what remains after those
_FIRST_RATE, _LAST_RATE = 0.5, 0.05
# Each step runs in Python, and under constraints it also solves least-squares problems.
_MAX_DESCENT_EVALS, _MAX_CONSTRAINED_DESCENT_EVALS = 50_000, 5000
_MAX_SURROGATE_EVALS, _MAX_SURROGATE_EVALS_PER_VARIABLE = 300, 40


def _is_continuous(run: rofw.Run) -> bool:
    """Return whether the problem has one deterministic objective of continuous variables."""
    problem, box = run.problem, run.space.box
    return bool(box and box.is_continuous) and not (problem.objective_senses or problem.noisy)


def _is_unconstrained(run: rofw.Run) -> bool:
    return _is_continuous(run) and not run.problem.constrained


def _is_constrained(run: rofw.Run) -> bool:
    return _is_continuous(run) and run.problem.constrained


def _solve_constrained(run: rofw.Run) -> rofw.Requests:
    """Alternate `slsqp` (`lbfgs` on many variables) with `de` and `cmaes`, under constraints."""
    solver = "slsqp" if run.space.n <= _MAX_SLSQP_VARIABLES else "lbfgs"
    run.explain(f"{solver} from many points, then de and cmaes, because there are constraints")
    restarts = _UNLIMITED_RESTARTS
    if find_gradient_function(run.problem) and (evals := run.counted_evals()):
        # A descent now takes few evaluations, but as much time as one by finite differences.
        restarts = evals // (_EVALS_PER_RESTART_AND_VARIABLE * run.space.n) + 2
    yield rofw.make_stage(run, solver, 0.4, restarts=restarts)
    for search in ("de", "cmaes"):
        explored = rofw.make_stage(run, search, 0.5, restart=search == "de")
        yield explored
        yield rofw.Stage(rofw.get_algorithm(solver), (1 - run.progress) / 4, start=explored.end)
    yield rofw.make_stage(run, solver, restarts=restarts)
    yield rofw.make_stage(run, "de")


def _has_noisy_gradient(run: rofw.Run) -> bool:
    problem, space = run.problem, run.space
    is_continuous = space.box and space.box.is_continuous and not space.repair
    has_gradient = find_gradient_function(problem) and not problem.objective_senses
    return problem.noisy and bool(is_continuous and has_gradient)


def _descend_with_noise(run: rofw.Run) -> rofw.Requests:
    """Take stochastic gradient steps on a noisy problem, before and after a global search."""
    problem, start = run.problem, run.start if run.best is None else run.best
    if problem.constrained:
        run.explain("a test that found noise in the constraints, which rules out gradient steps")
        _, values = yield rofw.ConstraintRequest(run.first_population(1).repeat(2, axis=0))
        if not np.array_equal(*values):
            return
    global_search = "bo" if _has_surrogate_budget(run) else "cmaes"
    chosen = f"{'' if problem.constrained else 'lbfgs, '}sgd, {global_search} and sgd"
    run.explain(f"{chosen}, because the objective is noisy and has a gradient")
    limit = _MAX_CONSTRAINED_DESCENT_EVALS if problem.constrained else _MAX_DESCENT_EVALS
    max_evals = limit if run.evals else None  # under a time limit, the rate must follow the clock
    if not problem.constrained:  # it is far faster while the improvements exceed the noise
        yield rofw.make_stage(
            run, "lbfgs", _LINE_SEARCH_FRACTION, max_evals, restarts=_UNLIMITED_RESTARTS
        )
        start = run.best
    first, last = StochasticDescent(max_rate=_FIRST_RATE), StochasticDescent(max_rate=_LAST_RATE)
    yield rofw.Stage(first, _FIRST_DESCENT_FRACTION, max_evals, start)
    remaining_evals = max(run.evals - run.spent, 1) if run.evals else 1
    last_fraction = min(_LAST_DESCENT_FRACTION, limit / remaining_evals)
    yield rofw.make_stage(run, global_search, 1 - last_fraction, restart=True)

    def recommend_solution() -> tuple[rofw.Array, float]:
        estimates = first.list_estimates() + last.list_estimates()
        best = min(estimates, key=lambda estimate: estimate.cost)
        return best.x, problem.sign * best.cost

    # Noisy values cannot distinguish an end point from its neighbours, but the gradient did.
    if first.list_estimates() and not problem.recommend:
        run.recommend = recommend_solution
    yield rofw.Stage(last, start=run.closest)


def _has_surrogate_budget(run: rofw.Run) -> bool:
    max_evals = min(_MAX_SURROGATE_EVALS, _MAX_SURROGATE_EVALS_PER_VARIABLE * run.space.n)
    is_small = (run.counted_evals() or math.inf) <= max_evals
    is_bounded = run.space.box is not None and run.space.box.bounded
    return is_small and is_bounded and rofw.supports_problem("bo", run.problem)


def _is_training(run: rofw.Run) -> bool:
    problem = run.problem
    return _is_unconstrained(run) and bool(problem.samples and find_gradient_function(problem))


def _train_model(run: rofw.Run) -> rofw.Requests:
    """Run `rprop`, then `rhc`, on a loss on data that has a gradient."""
    run.explain("rprop, then rhc, because the objective is a loss on data with a gradient")
    yield rofw.make_stage(run, "rprop", 0.9)
    yield rofw.make_stage(run, "rhc", restarts=0)


def _is_least_squares(run: rofw.Run) -> bool:
    problem = run.problem
    return _is_continuous(run) and problem.sense == "min" and rofw.supports_problem("lm", problem)


def _fit_residuals(run: rofw.Run) -> rofw.Requests:
    """Run `lm` on the `residuals`, and leave the remaining budget to the next strategy."""
    run.explain("lm on the residuals")
    yield rofw.make_stage(run, "lm", 0.6)


def _has_gradient(run: rofw.Run) -> bool:
    return _is_unconstrained(run) and bool(run.problem.gradient) and not _is_least_squares(run)


def _has_hessian(run: rofw.Run) -> bool:
    is_affordable = run.space.n <= _MAX_NEWTON_VARIABLES
    return _has_gradient(run) and bool(run.problem.hessian) and is_affordable


def _take_newton_steps(run: rofw.Run) -> rofw.Requests:
    """Run `newton` on the `hessian`, and leave the remaining budget to the next strategy."""
    run.explain("newton on the Hessian")
    yield rofw.make_stage(run, "newton", 0.5, _MAX_NEWTON_EVALS)


def _descend_gradient(run: rofw.Run) -> rofw.Requests:
    """Run `lbfgs` on the `gradient`, and leave the remaining budget to the next strategy."""
    run.explain("lbfgs on the gradient")
    yield rofw.make_stage(run, "lbfgs", 0.9 if run.space.n > _MAX_CMAES_VARIABLES else 0.5)


def _can_refine_start(run: rofw.Run) -> bool:
    has_start = run.start is not None and run.space.n <= _MAX_SIMPLEX_VARIABLES
    has_derivatives = run.problem.gradient or _is_least_squares(run)
    return has_start and _is_unconstrained(run) and not has_derivatives


def _refine_start(run: rofw.Run) -> rofw.Requests:
    """Refine a `start` of few reals by `slsqp` and `nelder-mead`, before the next strategy."""
    run.explain("slsqp and nelder-mead from the start")
    yield rofw.make_stage(run, "slsqp", 0.25)
    yield rofw.make_stage(run, "nelder-mead", 0.7)
    yield rofw.make_stage(run, "slsqp", 0.7)


STRATEGIES = [
    rofw.Strategy("noisy-gradient", 70, _has_noisy_gradient, _descend_with_noise),
    rofw.Strategy("constrained-reals", 50, _is_constrained, _solve_constrained),
    rofw.Strategy("training", 50, _is_training, _train_model),
    rofw.Strategy("residuals", 45, _is_least_squares, _fit_residuals),
    rofw.Strategy("hessian", 42, _has_hessian, _take_newton_steps),
    rofw.Strategy("gradient", 40, _has_gradient, _descend_gradient),
    rofw.Strategy("start-refinement", 30, _can_refine_start, _refine_start),
]
