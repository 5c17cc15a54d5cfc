"""`explain`: fitness landscape analysis within an evaluation budget."""

from typing import Any

import attrs
import numpy as np

from rofw.analysis.landscape import figures, interpretation, measures
from rofw.analysis.landscape.climbs import HillClimbProbe
from rofw.analysis.landscape.equivalence import OptimumClusters, RelabellingProbe, count_labels
from rofw.analysis.landscape.features import LandscapeFeatures, SolutionSample
from rofw.analysis.landscape.interactions import (
    MAX_PROBED_VARIABLES,
    InteractionProbe,
    can_vary_independently,
)
from rofw.analysis.landscape.probe_runner import ProbeRunner
from rofw.analysis.landscape.walks import RandomSampleProbe, RandomWalkProbe
from rofw.engine.results.chart import Chart
from rofw.host import get_algorithm, get_host
from rofw.jit.compile import compiled
from rofw.jit.decorator import kernel
from rofw.model.problems.problem import Problem
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.json_values import to_json_value
from rofw.utils.params import validate_argument

# Evaluations.
_EVALS_PER_VARIABLE = 5000
_EVALS_PER_MOVE = 300
_MIN_EVALS = 100_000
_MAX_EVALS = 5_000_000
DEFAULT_SECONDS = 30.0
_WALK_STEP, _CLIMB_STEP = 0.3, 0.02  # of a real variable's spread
_SYMMETRY_SAMPLE_SIZE = 16  # random solutions
_MAX_REFERENCE_SOLUTIONS = 20  # tied best solutions from which distances are measured
_EXPORTED_FIELDS = (
    *("problem", "move", "budget", "evaluations", "autocorrelation", "correlation_length"),
    *("neutrality", "climbs", "local_optima", "estimated_optima", "distance_correlation"),
    *(
        "optima_correlation",
        "best",
        "optimum",
        "feasible_share",
        "noise",
        "interactions",
        "interactions_settled",
        "sentences",
    ),
)


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Explanation(LandscapeFeatures):
    """The result of `explain`. Print it for a textual summary."""

    @property
    def sentences(self) -> list[str]:
        """The findings as sentences, with the kind of algorithm that they suggest."""
        return interpretation.describe_landscape(self)

    @property
    def charts(self) -> dict[str, Chart]:
        """The figures, by name. `chart.draw(ax)` draws one on your own Matplotlib axes."""
        return {chart.name: chart for chart in figures.make_landscape_charts(self)}

    def to_dict(self) -> dict[str, Any]:
        """Return the features and the sentences as a JSON-serializable dict."""
        return {name: to_json_value(getattr(self, name)) for name in _EXPORTED_FIELDS}

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def explain(
    problem: Problem,
    *,
    evals: float | None = None,
    seconds: float = DEFAULT_SECONDS,
    seed: int = 0,
    objective: str | None = None,
) -> Explanation:
    """Analyze the fitness landscape of a problem under its default neighbourhood.

    Parameters
    ----------
    problem
        The problem to analyze.
    evals
        The evaluation budget. By default the problem's own, or else the larger of 5,000 per
        variable and 300 per move, clipped to between 100,000 and 5,000,000.
    seconds
        The time limit, which ends the analysis early if the objective is slow.
    seed
        The random seed.
    objective
        The name of the objective to analyze in a multi-objective problem. By default the first.

    Returns
    -------
    Explanation
        The landscape's features, a textual summary and figures.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"{problem!r:.80} is not a problem: use rofw.get_problem or rofw.Problem")
    scaled_budgets = (
        _EVALS_PER_VARIABLE * problem.space.n,
        _EVALS_PER_MOVE * problem.find_moves()[1].count,
    )
    default_budget = problem.evals or min(max(*scaled_budgets, _MIN_EVALS), _MAX_EVALS)
    budget = default_budget if evals is None else validate_argument("evals", evals, int, low=1)
    runner = ProbeRunner(
        budget,
        validate_argument("seconds", seconds, float, above=0),
        validate_argument("seed", seed, int, low=0),
    )
    return _measure_landscape(_select_objective(problem, objective), runner)


def _select_objective(problem: Problem, name: str | None) -> Problem:
    """Return `problem` reduced to the objective `name`, by default its first objective."""
    names = list(problem.objective_senses)
    if name is not None and name not in names:
        raise make_unknown_name_error("objective", name, names)
    if not names:
        return problem
    name, vector_objective = name or names[0], problem.objective
    python_objective = (
        getattr(vector_objective, "py_func", vector_objective) if problem.space.variables else None
    )
    index = names.index(name)

    def evaluate_component(*args: Any) -> Any:
        return np.asarray((python_objective or compiled(vector_objective))(*args))[..., index]

    return attrs.evolve(
        problem,
        objective=evaluate_component,
        sense=problem.objective_senses[name],
        objectives=None,
        known_front=None,
        name=f"{problem.name}: {name}",
    )


@kernel
def _keep_step_sizes(state: Any, move: Any = None, accepted: bool = False) -> None:
    """Do nothing, in place of a move's callbacks that would change the step sizes."""
    pass


def _set_step_size(problem: Problem, fraction: float, is_adaptive: bool) -> Problem:
    """Return `problem` with its default continuous moves at `fraction` of each variable's spread.

    A continuous space has no natural neighbourhood radius. Other problems are returned unchanged.
    """
    name, moves = problem.find_moves()
    if not ((space := problem.space.box) and moves.steps) or problem.moves:
        return problem
    steps, spread = moves.steps, space.spread
    is_continuous = measures.find_continuous_variables(space)

    def make_state(step: float | None) -> Any:
        move_state = moves.state(None)
        steps(move_state)[:] = np.where(is_continuous, fraction * spread, spread)
        return move_state

    scaled_moves = attrs.evolve(
        moves,
        state=make_state,
        forget=_keep_step_sizes,
        adapt=moves.adapt if is_adaptive else _keep_step_sizes,
    )
    return attrs.evolve(problem, moves={name: scaled_moves})


def _apply_high_penalty(problem: Problem, cost_spread: float, violations: Array) -> Problem:
    """Return `problem` with a fixed penalty weight under which any feasible solution is preferred.

    With a low or adaptive weight, hill climbs would not end at feasible local optima.
    """
    if not problem.constrained:
        return problem
    positive_violations = violations[violations > 0]
    return attrs.evolve(
        problem,
        penalty=1e4
        * (cost_spread or 1.0)
        / (float(np.median(positive_violations)) if positive_violations.size else 1e-3),
    )


def _measure_landscape(original: Problem, runner: ProbeRunner) -> Explanation:
    """Run all probes on `original` within the budget of `runner`, and compute the features."""
    space, sign = original.space, original.sign
    problem = attrs.evolve(
        original, noisy=False, recommend=None, metrics=None, start=None, construct=None
    )
    unpenalized = attrs.evolve(problem, penalty=0.0) if problem.constrained else problem
    runner.run_probe(0.1, unpenalized, sample := RandomSampleProbe(evaluates_twice=original.noisy))
    repeated_costs = measures.mask_nonfinite(sample.costs).reshape(-1, 2 if original.noisy else 1)
    costs, violations = repeated_costs[:, 0], np.array(sample.violations)
    finite, tolerance = costs[~np.isnan(costs)], measures.estimate_rounding_error(costs)
    cost_spread = (
        float(np.subtract(*np.quantile(finite, [0.9, 0.1])) or np.ptp(finite))
        if finite.size
        else 0.0
    )

    walk_problem = _set_step_size(unpenalized, _WALK_STEP, is_adaptive=False)
    runner.run_probe(0.12, walk_problem, walks := RandomWalkProbe(accepts_moves=True))
    runner.run_probe(0.06, walk_problem, neighbourhoods := RandomWalkProbe(accepts_moves=False))
    climbs = HillClimbProbe(cost_spread, tolerance)
    visit_counts: list[int] = []
    if not original.noisy:
        climb_problem = _set_step_size(
            _apply_high_penalty(problem, cost_spread, violations), _CLIMB_STEP, is_adaptive=True
        )
        runner.run_probe(0.55, climb_problem, climbs)
        if climbs.end_points:
            clusters = OptimumClusters(
                space, np.array(climbs.end_points), np.array(climbs.costs), tolerance
            )
            runner.run_probe(0.3, climb_problem, clusters)
            visit_counts = clusters.count_visits()
    is_probed = (
        can_vary_independently(space) and space.n <= MAX_PROBED_VARIABLES and not original.noisy
    )
    interaction_probe = InteractionProbe(
        tolerance, climbs.end_points, np.zeros((space.n, space.n) if is_probed else 0, bool)
    )
    # Hill climbs may miss the global optimum, and deception is only visible relative to it.
    search_result = runner.run_probe(
        0.5 if is_probed else 0.9,
        attrs.evolve(original, metrics=None),
        get_algorithm(get_host().get_default("algorithm")),
    )
    sampled = _filter_feasible(sample.solutions, costs, violations, space.n)
    climb_ends = _filter_feasible(
        climbs.end_points,
        measures.mask_nonfinite(climbs.costs),
        np.array(climbs.violations),
        space.n,
    )
    candidates: list[tuple[float, Array]] = []
    if not original.noisy:
        for rows, row_costs in (climb_ends, sampled):
            candidates += [(float(c), x) for x, c in zip(rows, row_costs, strict=True)]
    if search_result and search_result.best is not None and np.isfinite(search_result.best):
        candidates.append((sign * search_result.best, space.check(search_result.solution)))
    candidates.sort(key=lambda candidate: candidate[0])
    is_symmetric = False
    if candidates and (label_count := count_labels(space)) and not original.noisy:
        tested = np.array([candidates[0][1], *sample.solutions[:_SYMMETRY_SAMPLE_SIZE]])
        runner.run_probe(
            0.2,
            unpenalized,
            relabelling := RelabellingProbe(tested, label_count, tolerance),
        )
        is_symmetric = relabelling.is_symmetric
        candidates = sorted(candidates + relabelling.feasible, key=lambda candidate: candidate[0])
    if is_probed:
        runner.run_probe(1, unpenalized, interaction_probe)
    best_cost = candidates[0][0] if candidates else None
    best_solutions = [
        x
        for cost, x in candidates[:_MAX_REFERENCE_SOLUTIONS]
        if cost <= candidates[0][0] + tolerance
    ]

    def make_sample(rows: Array, row_costs: Array, targets: list[Array]) -> SolutionSample:
        if not targets:
            return SolutionSample(sign * row_costs + 0.0, np.zeros(len(row_costs)))
        target_distances = measures.compute_distances(
            problem, rows, row_costs, targets, is_symmetric
        )
        return SolutionSample(sign * row_costs + 0.0, target_distances)

    def compute_fdc(solution_sample: SolutionSample) -> float | None:
        return measures.compute_correlation(
            solution_sample.distances, sign * solution_sample.values
        )

    # Tied optima would each be at distance 0 from themselves, so they get a single reference
    # solution.
    random = make_sample(*sampled, best_solutions)
    optima = make_sample(*climb_ends, best_solutions[:1])
    repeat_correlation = measures.compute_correlation(costs, repeated_costs[:, -1])
    return Explanation(
        problem=original.name,
        sense=original.sense,
        optimum=search_result.optimum if search_result else original.optimum,
        variables=space.n,
        is_continuous=space.box is not None and space.box.is_continuous,
        move=problem.find_moves()[0],
        budget=runner.evals,
        evaluations=runner.evaluations,
        ran_out_of_time=runner.ran_out_of_time,
        autocorrelations=measures.compute_autocorrelations(measures.mask_nonfinite(walks.rows))
        if walks.rows
        else {},
        neutrality=measures.compute_neutrality(measures.mask_nonfinite(neighbourhoods.rows))
        if neighbourhoods.rows
        else None,
        interactions=interaction_probe.matrix
        if interaction_probe.trial_count or (is_probed and space.n == 1)
        else None,
        interactions_settled=interaction_probe.is_settled,
        climbs=len(climbs.end_points),
        stalled_climbs=climbs.stalled_count,
        rounding=tolerance,
        local_optima=len(visit_counts) or None,
        estimated_optima=measures.estimate_optimum_count(visit_counts, space) or None,
        distance_correlation=compute_fdc(random),
        optima_correlation=compute_fdc(optima),
        best=None if best_cost is None else sign * best_cost + 0.0,
        sample=random,
        optima=optima,
        feasible_share=float((violations <= 0).mean())
        if original.constrained and violations.size
        else None,
        noise=min(1 - (repeat_correlation or 0.0), 1.0) if original.noisy else None,
    )


def _filter_feasible(
    solutions: list[Array], costs: Array, violations: Array, n: int
) -> tuple[Array, Array]:
    """Return the solutions that are feasible and have a finite cost, and their costs."""
    is_feasible = (violations <= 0) & ~np.isnan(costs)
    return np.array(solutions or np.zeros((0, n), int))[is_feasible], costs[is_feasible]
