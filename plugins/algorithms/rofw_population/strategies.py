"""The strategies of `auto` that begin with a population algorithm."""

import rofw

_INDIVIDUALS_PER_WORKER = 5
_MAX_SMS_EMOA_EVALS = 200_000  # with more, the cheaper nsga2 does as well
_MAX_MODEL_VARIABLES = 1000
_MIN_GENERATIONS_WITHOUT_CROSSOVER = 150
_MAX_LINKAGE_VALUES, _MAX_LINKAGE_VARIABLES = 32, 3000
_MAX_CATEGORICAL_VALUES = 8  # more values are probably quantities, not labels
_EVALS_PER_ITERATION = 10  # approximate
_SECOND_SEARCH_EVALS_PER_VARIABLE = 400


def _is_multi_objective(run: rofw.Run) -> bool:
    return bool(run.problem.objective_senses)


def _search_front(run: rofw.Run) -> rofw.Requests:
    """Run `sms-emoa` on a multi-objective problem, or `nsga2` given `jobs` or a large budget."""
    if run.jobs > 1:
        yield from _run_parallel_population(run, "nsga2")
    elif run.expected_evals() > _MAX_SMS_EMOA_EVALS and len(run.problem.objective_senses) == 2:
        run.explain("nsga2, because there are two objectives and many evaluations")
        yield rofw.make_stage(run, "nsga2")
    else:
        run.explain("sms-emoa, because the problem is multi-objective")
        yield rofw.make_stage(run, "sms-emoa")


def _is_noisy(run: rofw.Run) -> bool:
    return run.problem.noisy and not _is_multi_objective(run)


def _average_noise(run: rofw.Run) -> rofw.Requests:
    """Run `cmaes`, `mimic` or `ga` on a noisy problem: a local search sticks at a lucky value."""
    name, reason = "cmaes" if run.space.box else "mimic", "its model averages out the noise"
    if run.space.n > _MAX_MODEL_VARIABLES:
        name, reason = "ga", "the objective is noisy, and there are too many variables for a model"
    elif not rofw.supports_problem(name, run.problem):
        run.explain("sa, then ga, because the objective is noisy and the space offers no model")
        yield rofw.make_stage(run, "sa", 0.3)  # far faster while improvements exceed the noise
        yield rofw.make_stage(run, "ga")
        return
    run.explain(f"{name}, because {reason}")
    yield rofw.make_stage(run, name)


def _can_use_workers(run: rofw.Run) -> bool:
    problem = run.problem
    # A generic population would ignore or violate these.
    has_derivatives = problem.gradient or problem.residuals or problem.minibatch
    has_structure = problem.deltas or problem.moves or problem.equality or problem.groups
    min_evals = _MIN_GENERATIONS_WITHOUT_CROSSOVER * _get_parallel_population_size(run)
    if next(iter(problem.all_crossovers), "copy") == "copy" and run.expected_evals() < min_evals:
        return False  # each generation advances by one move, so a local search gets much further
    return run.jobs > 1 and not (has_derivatives or has_structure or _is_multi_objective(run))


def _search_with_workers(run: rofw.Run) -> rofw.Requests:
    """Run `cmaes` or `ga` on several `jobs`, unless the problem has derivatives or structure."""
    return _run_parallel_population(run, "cmaes" if run.space.box else "ga")


def _get_parallel_population_size(run: rofw.Run) -> int:
    """Return several individuals per worker, because workers idle when a generation ends."""
    return max(_INDIVIDUALS_PER_WORKER * run.jobs, 20)


def _run_parallel_population(run: rofw.Run, name: str) -> rofw.Requests:
    population = _get_parallel_population_size(run)
    run.explain(f"{name}, because its generations of {population} keep {run.jobs} workers busy")
    yield rofw.make_stage(run, name, population=population)


def _has_discrete_variables(run: rofw.Run) -> bool:
    problem, domains = run.problem, run.space.domains
    if not (run.space.variables and domains) or problem.noisy or problem.constrained:
        return False
    is_small = domains.sizes.max() <= _MAX_LINKAGE_VALUES and run.space.n <= _MAX_LINKAGE_VARIABLES
    is_categorical = (domains.sizes <= _MAX_CATEGORICAL_VALUES).mean() >= 0.5
    return bool(is_small and is_categorical) and rofw.supports_problem("gomea", problem)


def _learn_linkage(run: rofw.Run) -> rofw.Requests:
    """Run `gomea` on discrete named variables with few values, before the next strategy."""
    run.explain("gomea on the variables' values")
    yield rofw.make_stage(run, "gomea", 0.5)


def _has_mixed_variables(run: rofw.Run) -> bool:
    box = run.space.box
    return box is not None and not box.is_continuous and not _is_multi_objective(run)


def _search_mixed_variables(run: rofw.Run) -> rofw.Requests:
    """Run `de`, `sa`, `cmaes`, then `rhc` on named variables that are not all plain reals."""
    run.explain("de, sa and cmaes, because the variables are of mixed types")
    yield rofw.make_stage(run, "de", 0.5)
    yield rofw.make_stage(run, "sa", 0.5, restart=True)
    yield rofw.make_stage(run, "cmaes", 0.7, sigma=0.2)
    yield rofw.make_stage(run, "rhc", restarts=0)


def _is_continuous(run: rofw.Run) -> bool:
    return not run.problem.noisy and rofw.supports_problem("lbfgs", run.problem)


def _search_reals(run: rofw.Run) -> rofw.Requests:
    """Run `cmaes` on real variables, and `de` if the budget allows, each refined by `lbfgs`."""
    n = run.space.n
    if run.expected_evals(_EVALS_PER_ITERATION) < _SECOND_SEARCH_EVALS_PER_VARIABLE * n:
        run.explain("cmaes and lbfgs, because the budget allows one search")
        yield rofw.make_stage(run, "cmaes", 0.6, sigma=0.5)
        yield rofw.make_stage(run, "lbfgs")
        yield rofw.make_stage(run, "cmaes", sigma=0.05)
        return
    run.explain("cmaes, de and lbfgs, because the budget allows several")
    # Enough to learn the covariance a few times. CMA-ES is the slowest, so de gets the surplus.
    covariance_evals = 20_000 + 300 * n * n
    yield rofw.make_stage(run, "cmaes", 0.45, covariance_evals, sigma=0.5)
    yield rofw.make_stage(run, "lbfgs", 0.2)
    yield rofw.make_stage(run, "de", 0.8, restart=True)
    yield rofw.make_stage(run, "lbfgs", 0.5)
    yield rofw.make_stage(run, "cmaes", max_evals=covariance_evals, sigma=0.05)
    yield rofw.make_stage(run, "de")


STRATEGIES = [
    rofw.Strategy("multi-objective", 75, _is_multi_objective, _search_front),
    rofw.Strategy("noise", 65, _is_noisy, _average_noise),
    rofw.Strategy("workers", 60, _can_use_workers, _search_with_workers),
    rofw.Strategy("discrete-variables", 20, _has_discrete_variables, _learn_linkage),
    rofw.Strategy("mixed-variables", 10, _has_mixed_variables, _search_mixed_variables),
    rofw.Strategy("reals", 10, _is_continuous, _search_reals),
]
